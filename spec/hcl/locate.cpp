// Follows the words of a fault through an outline.
#include <algorithm>
#include <set>

#include "spec/hcl/outline.hpp"
#include "spec/text/words.hpp"

namespace troupe::hcl {
namespace {

using nodes = std::vector<const outline*>;

// Takes a name, a number or a quoted text off the front, or else one character.
std::string_view take_word(std::string_view& rest) {
  const auto is_in_word = [](char each) {
    return spec::is_letter(each) || spec::is_digit(each) || each == '_' || each == '.' ||
           each == '-';
  };
  std::size_t length = 1;
  if (rest.starts_with('"')) {
    while (length < rest.size() && rest[length] != '"') length += rest[length] == '\\' ? 2 : 1;
    ++length;
  } else {
    length = std::max<std::size_t>(std::ranges::find_if_not(rest, is_in_word) - rest.begin(), 1);
  }
  const std::string_view word = rest.substr(0, length);
  rest.remove_prefix(word.size());
  return word;
}

bool spells(std::string_view word, const std::string& text) {
  return word.starts_with('"') ? word.size() > text.size() && word == fmt::format("{:?}", text)
                               : word == text;
}

bool has_value(const outline& node, std::string_view word) {
  return std::ranges::any_of(node.values, [&](const auto& each) { return spells(word, each); });
}

// `name` may be a path with dots, or one name in quotes.
nodes parts_named(nodes holders, std::string_view name) {
  for (const std::string_view step :
       name.starts_with('"') ? std::vector{name} : spec::split(name, ".")) {
    nodes found;
    for (const outline* holder : holders) {
      for (const outline& part : holder->parts) {
        if (spells(step, part.name)) found.push_back(&part);
      }
    }
    holders = std::move(found);
  }
  return holders;
}

// A block with no label is told apart by one of its values. JSON writes a label as an inner block.
nodes labelled(const nodes& blocks, std::string_view label) {
  nodes found;
  nodes unlabelled;
  for (const outline* block : blocks) {
    if (!block->label.empty()) {
      if (spells(label, block->label)) found.push_back(block);
    } else if (const nodes inner = parts_named({block}, label); !inner.empty()) {
      found.push_back(inner.back());
    } else if (std::ranges::any_of(block->parts,
                                   [&](const outline& part) { return has_value(part, label); })) {
      found.push_back(block);
    } else {
      unlabelled.push_back(block);
    }
  }
  return found.empty() ? unlabelled : found;
}

class locator {
 public:
  locator(const outline& root, const locating& how) : root_(&root), how_(&how) {}

  span place_of(std::string_view fault) {
    // What each step of the path may mean, from the outermost inwards.
    std::vector<nodes> path{{root_}};
    std::string_view message = fault;
    while (take_step(message, path)) {
    }
    std::vector<std::string_view> words;
    while (!message.empty()) words.push_back(take_word(message));

    nodes meant = subjects(path.back(), words);
    for (auto level = path.rbegin(); meant.empty(); ++level) {
      if (are_one(*level) || level + 1 == path.rend()) meant = *level;
    }
    // A fault that comes twice is at two places.
    const auto fresh = std::find_if(meant.rbegin(), meant.rend(), [&](const outline* each) {
      return blamed_.emplace(fault, each).second;
    });
    return (fresh == meant.rend() ? meant.back() : *fresh)->where;
  }

 private:
  // Takes `type "label": ` off the front, if that was written.
  bool take_step(std::string_view& message, std::vector<nodes>& path) const {
    std::string_view rest = message;
    const std::string_view type = take_word(rest);
    std::string_view label;
    if (rest.starts_with(" \"")) {
      rest.remove_prefix(1);
      label = take_word(rest);
    }
    if (!rest.starts_with(": ")) return false;

    nodes found = inner(path, type);
    if (!label.empty()) found = labelled(found, label);
    if (found.empty()) return false;
    path.push_back(std::move(found));
    message = rest.substr(2);
    return true;
  }

  // The nearest comes last.
  [[nodiscard]] nodes inner(const std::vector<nodes>& path, std::string_view type) const {
    const bool inherits = spec::is_one_of(type, how_->inherited);
    nodes found;
    for (const nodes& level : std::span(path).last(inherits ? path.size() : 1)) {
      std::ranges::copy(parts_named(level, type), std::back_inserter(found));
    }
    return found;
  }

  // Whether they are parts of one thing, so that the last can stand for all.
  [[nodiscard]] bool are_one(const nodes& blocks) const {
    return blocks.size() == 1 || how_->merges_blocks || !blocks.front()->label.empty() ||
           spec::is_one_of(blocks.front()->name, how_->inherited);
  }

  // The settings that a message speaks of: by name and value, else by name, else by value.
  [[nodiscard]] nodes subjects(const nodes& blocks,
                               const std::vector<std::string_view>& words) const {
    const auto is_quoted = [](std::string_view word) { return word.starts_with('"'); };
    for (std::size_t i = 0; i < words.size(); ++i) {
      const nodes named = parts_named(blocks, words[i]);
      // In mid-sentence, "task" or "server" is a plain word.
      if (named.empty() || (i > 0 && !is_quoted(words[i]) && named.back()->is_block)) continue;
      // After `name is "value"`, no other value is meant, even if that one was not written here.
      const bool is_stated =
          i + 4 < words.size() && words[i + 2] == "is" && is_quoted(words[i + 4]);
      const auto values = is_stated ? std::span(words).subspan(i + 4, 1) : std::span(words);
      nodes exact;
      std::ranges::copy_if(named, std::back_inserter(exact), [&](const outline* each) {
        return std::ranges::any_of(values, [&](auto word) { return has_value(*each, word); });
      });
      if (is_stated || !exact.empty()) return exact;
      const bool is_certain = are_one(blocks) || is_quoted(words[i]) || named.back()->is_block;
      if (is_certain) return named;
    }
    nodes holding;
    for (const outline* block : blocks) {
      for (const outline& part : block->parts) {
        const auto is_held = [&](auto word) { return is_quoted(word) && has_value(part, word); };
        if (std::ranges::any_of(words, is_held)) holding.push_back(&part);
      }
    }
    return holding;
  }

  const outline* root_;
  const locating* how_;
  std::set<std::pair<std::string_view, const outline*>> blamed_;
};

}  // namespace

std::string locate(const outline& root, std::string_view faults, const locating& how) {
  locator finder(root, how);
  std::vector<std::pair<span, std::string_view>> placed;
  std::vector<std::string> others;
  while (!faults.empty()) {
    std::size_t end = faults.find('\n');
    while (end < faults.size() && faults.substr(end + 1).starts_with(' ')) {
      end = faults.find('\n', end + 1);
    }
    const std::string_view fault = faults.substr(0, end);
    faults.remove_prefix(std::min(fault.size() + 1, faults.size()));
    const std::string_view first_line = fault.substr(0, fault.find('\n'));
    if (const span where = finder.place_of(first_line); where.file != nullptr) {
      placed.emplace_back(where, fault);
    } else {
      others.emplace_back(fault);
    }
  }
  std::ranges::stable_sort(placed, {}, [](const auto& each) {
    return std::pair(std::string_view(each.first.file->name), each.first.begin);
  });
  std::vector<std::string> shown;
  shown.reserve(placed.size() + others.size());
  for (const auto& [where, fault] : placed) shown.push_back(annotate(where, how.severity, fault));
  std::ranges::move(others, std::back_inserter(shown));
  return fmt::to_string(fmt::join(shown, "\n"));
}

}  // namespace troupe::hcl
