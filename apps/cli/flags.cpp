#include "apps/cli/flags.hpp"

#include <algorithm>
#include <boost/program_options/errors.hpp>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <cstdlib>
#include <sstream>

#include "apps/cli/failure.hpp"
#include "spec/text/duration.hpp"
#include "spec/text/words.hpp"

namespace troupe::cli {
namespace {

namespace po = boost::program_options;

std::optional<bool> as_truth(std::string_view text) {
  if (spec::is_one_of(text, "1 t T true TRUE True")) return true;
  if (spec::is_one_of(text, "0 f F false FALSE False")) return false;
  return std::nullopt;
}

const flag* find_flag(std::span<const flag> flags, std::string_view name) {
  const auto found = std::ranges::find(flags, name, &flag::name);
  return found == flags.end() ? nullptr : &*found;
}

// Takes one flag, or all the operands, off `rest`. Boost's own styles would refuse `-token=`, read
// an unknown flag as an operand, and find flags among the operands.
std::vector<po::option> take_in_go_style(std::span<const flag> flags,
                                         std::vector<std::string>& rest) {
  const std::string word = rest.front();
  if (word.size() < 2 || word[0] != '-' || word == "--") {
    std::vector<po::option> operands;
    for (const auto& operand : std::span(rest).subspan(word == "--" ? 1 : 0)) {
      operands.emplace_back("", std::vector{operand});
    }
    rest.clear();
    return operands;
  }
  rest.erase(rest.begin());
  const auto start = word[1] == '-' ? 2U : 1U;
  const auto equals = word.find('=', start + 1);
  const auto name = word.substr(start, equals - start);
  if (equals != std::string::npos) return {{name, {word.substr(equals + 1)}}};
  const flag* known = find_flag(flags, name);
  if (known == nullptr || known->value.empty()) return {{name, {"true"}}};
  if (rest.empty()) throw misuse("-{} needs a value: -{}=<{}>", name, name, known->value);
  const std::string value = rest.front();
  rest.erase(rest.begin());
  return {{name, {value}}};
}

std::vector<po::option> parse(std::span<const flag> flags, const std::vector<std::string>& words) {
  po::options_description known;
  std::vector<std::string> names;
  for (const flag& each : flags) {
    known.add_options()(std::string(each.name).c_str(), po::value<std::string>());
    names.push_back(fmt::format("-{}", each.name));
  }
  try {
    return po::command_line_parser(words)
        .options(known)
        .style(po::command_line_style::allow_long | po::command_line_style::long_allow_adjacent)
        .extra_style_parser([&](auto& rest) { return take_in_go_style(flags, rest); })
        .run()
        .options;
  } catch (const po::unknown_option& unknown) {
    const auto name = "-" + unknown.get_option_name();
    throw misuse("Unknown flag {}.{}", name, suggestion(name, names));
  }
}

}  // namespace

arguments::arguments(std::span<const flag> flags, const std::vector<std::string>& words) {
  for (const po::option& option : parse(flags, words)) {
    if (option.string_key.empty()) {
      operands_.push_back(option.value.front());
    } else {
      accept(*find_flag(flags, option.string_key), "-" + option.string_key, option.value.front());
    }
  }
  for (const flag& each : flags) {
    const char* value = each.variable == nullptr ? nullptr : std::getenv(each.variable);
    if (value == nullptr || *value == '\0' || given(each.name)) continue;
    accept(each, each.variable,
           each.value.empty() ? fmt::to_string(as_truth(value).value_or(true)) : value);
  }
  // A template is applied to what -json would print.
  if (!text("t").empty() && find_flag(flags, "t")->value == "template") {
    if (on("json")) throw misuse("Give -json or -t, but not both");
    values_["json"].emplace_back("true");
  }
}

void arguments::accept(const flag& known, const std::string& source, const std::string& value) {
  const bool asks = known.value.empty() ? truth(value, source) : !value.empty();
  if (known.refused && asks) throw misuse("{} is not supported: {}", source, known.help);
  if (known.value == "n") whole_number(value, source);
  if (known.value == "key=value") key_and_value(value, source);
  if (known.value == "duration" && !spec::parse_duration(value)) {
    throw misuse(R"({} must be a duration such as 30s or 1h15m, not "{}")", source, value);
  }
  values_[std::string(known.name)].push_back(value);
}

bool arguments::on(std::string_view name, bool otherwise) const {
  return given(name) ? truth(text(name), name) : otherwise;
}

std::string arguments::text(std::string_view name, std::string_view otherwise) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::string(otherwise) : found->second.back();
}

std::optional<std::int64_t> arguments::number(std::string_view name) const {
  if (!given(name)) return std::nullopt;
  return whole_number(text(name), name);
}

int arguments::count(std::string_view name) const {
  const auto value = number(name).value_or(0);
  if (!std::in_range<int>(value)) throw misuse("-{} is too large: {}", name, value);
  return static_cast<int>(value);
}

std::optional<duration> arguments::time(std::string_view name) const {
  if (!given(name)) return std::nullopt;
  return must(spec::parse_duration(text(name)));
}

std::vector<std::string> arguments::all(std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::vector<std::string>() : found->second;
}

std::map<std::string, std::string> arguments::pairs(std::string_view name) const {
  std::map<std::string, std::string> found;
  for (const auto& pair : all(name)) {
    auto [key, value] = key_and_value(pair, name);
    found[key] = std::move(value);
  }
  return found;
}

std::string arguments::operand(std::size_t position) const {
  return position < operands_.size() ? operands_[position] : "";
}

std::int64_t whole_number(std::string_view text, std::string_view what) {
  const auto number = spec::parse_integer<std::int64_t>(text);
  if (!number || *number < 0) {
    throw misuse(R"({} must be a whole number, 0 or more, not "{}")", what, text);
  }
  return *number;
}

bool truth(std::string_view text, std::string_view what) {
  if (const auto value = as_truth(text)) return *value;
  throw misuse(R"({} must be true or false, not "{}")", what, text);
}

std::pair<std::string, std::string> key_and_value(std::string_view text, std::string_view what) {
  const auto equals = text.find('=');
  if (equals == std::string_view::npos || equals == 0) {
    throw misuse(R"({} must have the form key=value, not "{}")", what, text);
  }
  return {std::string(text.substr(0, equals)), std::string(text.substr(equals + 1))};
}

std::vector<std::string> comma_separated(std::string_view text) {
  std::vector<std::string> parts;
  std::istringstream stream{std::string(text)};
  for (std::string part; std::getline(stream >> std::ws, part, ',');) parts.push_back(part);
  return parts;
}

std::string suggestion(std::string_view word, const std::vector<std::string>& candidates) {
  const std::vector<std::string_view> known(candidates.begin(), candidates.end());
  const auto meant = spec::likely_meant(word, known);
  return meant.empty() ? "" : fmt::format(R"( Did you mean "{}"?)", meant);
}

}  // namespace troupe::cli
