// Regular expressions. Go's are RE2's.
#include <re2/re2.h>
#include <array>

#include "spec/template/functions/function.hpp"
#include "spec/template/print.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::templating {
namespace {

// The matches of a pattern in a text, one after another.
class search {
 public:
  search(const std::string& pattern, std::string text)
      : pattern_(pattern, RE2::Quiet), text_(std::move(text)) {
    if (!pattern_.ok()) reject("the pattern is not a regular expression");
    spend(static_cast<std::size_t>(pattern_.ProgramSize()) + 32, 2 * step_cost);
    spend(text_.size(), static_cast<std::size_t>(pattern_.ProgramSize()) / 8);
    groups_.resize(1 + pattern_.NumberOfCapturingGroups());
  }

  bool next() {
    while (from_ <= text_.size()) {
      spend((text_.size() - from_) / 16, 1);  // Any search may have to read to the end.
      if (!pattern_.Match(text_, from_, text_.size(), RE2::UNANCHORED, groups_.data(),
                          static_cast<int>(groups_.size()))) {
        break;
      }
      const std::size_t begin = groups_[0].data() - text_.data();
      // As in Go, an empty match just after another does not count.
      const bool counts = !groups_[0].empty() || begin != end_ || from_ == 0;
      std::string_view after = std::string_view(text_).substr(begin + groups_[0].size());
      const std::size_t end = text_.size() - after.size();
      spend(end - from_ + (4 * step_cost), groups_.size());
      if (groups_[0].empty() && !after.empty()) spec::take_code_point(after);
      from_ = groups_[0].empty() && end == text_.size() ? end + 1 : text_.size() - after.size();
      if (!counts) continue;
      skipped_ = std::string_view(text_).substr(end_, begin - end_);
      end_ = end;
      return true;
    }
    return false;
  }

  std::string_view found(std::size_t group = 0) const {
    return group < groups_.size() ? std::string_view(groups_[group].data(), groups_[group].size())
                                  : "";
  }
  std::string_view skipped() const { return skipped_; }
  std::string_view rest() const { return std::string_view(text_).substr(end_); }

  // Puts groups in place of $1, $name and ${name}.
  void expand(std::string& out, std::string_view form) const {
    static const RE2 reference(R"(\$(?:(\$)|(\w+)|\{(\w+)\}))");
    for (auto at = form.find('$'); at != form.npos; at = form.find('$')) {
      spend(4);
      append_text(out, form.substr(0, at));
      form.remove_prefix(at);
      re2::StringPiece rest(form.data(), form.size());
      std::array<std::string, 3> parts;
      if (!RE2::Consume(&rest, reference, parts.data(), &parts[1], &parts[2]))
        rest.remove_prefix(1);
      const std::string name = parts[1] + parts[2];
      append_text(out, name.empty() ? "$" : found(number_of(name)));
      form = {rest.data(), rest.size()};
    }
    append_text(out, form);
  }

 private:
  std::size_t number_of(const std::string& name) const {
    const auto& named = pattern_.NamedCapturingGroups();
    if (const auto known = named.find(name); known != named.end()) return known->second;
    return spec::parse_integer<std::size_t>(name).value_or(groups_.size());
  }

  RE2 pattern_;
  std::string text_;
  std::vector<re2::StringPiece> groups_;
  std::size_t from_ = 0;
  std::size_t end_ = 0;  // Of the latest match.
  std::string_view skipped_;
};

template <std::size_t Text, std::size_t Form, bool Expands = true>
value replace_all(arguments given) {
  search matches(given.text(0), given.text(Text));
  const std::string form = given.text(Form);
  std::string out;
  while (matches.next()) {
    out += matches.skipped();
    if (Expands) {
      matches.expand(out, form);
    } else {
      append_text(out, form);
    }
  }
  return out.append(matches.rest());
}

value match(arguments given) { return search(given.text(0), given.text(1)).next(); }

value find(arguments given) {
  search matches(given.text(0), given.text(1));
  return matches.next() ? matches.found() : "";
}

value find_all(arguments given) {
  search matches(given.text(0), given.text(1));
  value::list all;
  while (std::ssize(all) != given.integer(2) && matches.next()) all.emplace_back(matches.found());
  return all;
}

value split(arguments given) {
  search matches(given.text(0), given.text(1));
  value::list pieces;
  if (given.integer(2) == 0) return pieces;
  while (std::ssize(pieces) + 1 != given.integer(2) && matches.next()) {
    if (matches.found().empty() && matches.skipped().empty()) continue;
    pieces.emplace_back(matches.skipped());
    if (matches.found().empty() && matches.rest().empty()) return pieces;
  }
  pieces.emplace_back(matches.rest());
  return pieces;
}

value quote(arguments given) {
  std::string out;
  for (const char letter : given.text(0)) {
    if (std::string_view(R"(\.+*?()|[]{}^$)").find(letter) != out.npos) out += '\\';
    out += letter;
  }
  return out;
}

constexpr auto table = std::to_array<function>({
    {"regexMatch", 2, 2, match},
    {"regexReplaceAll", 3, 3, replace_all<2, 1>},

    {"sprig_regexFind", 2, 2, find},
    {"sprig_regexFindAll", 3, 3, find_all},
    {"sprig_regexMatch", 2, 2, match},
    {"sprig_regexQuoteMeta", 1, 1, quote},
    {"sprig_regexReplaceAll", 3, 3, replace_all<1, 2>},
    {"sprig_regexReplaceAllLiteral", 3, 3, replace_all<1, 2, false>},
    {"sprig_regexSplit", 3, 3, split},
});

}  // namespace

std::span<const function> pattern_functions() { return table; }

}  // namespace troupe::templating
