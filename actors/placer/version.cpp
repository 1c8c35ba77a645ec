#include "actors/placer/version.hpp"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>
#include <algorithm>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace troupe::placer {
namespace {

struct parsed_version {
  std::vector<std::uint64_t> numbers;
  // In this order because numeric parts sort before words.
  std::vector<std::variant<std::uint64_t, std::string>> prerelease;

  std::uint64_t number(std::size_t at) const { return at < numbers.size() ? numbers[at] : 0; }
};

std::optional<parsed_version> parse(const std::string& text) {
  static const RE2 form(R"(\s*v?(\d+(?:\.\d+)*)(?:(?:-|([A-Za-z]))([\w.~-]*))?(?:\+[\w.~-]+)?\s*)");
  std::string numbers;
  std::string initial;
  std::string rest;
  if (!RE2::FullMatch(text, form, &numbers, &initial, &rest)) return std::nullopt;
  parsed_version parsed;
  for (const auto part : absl::StrSplit(numbers, '.')) {
    if (!absl::SimpleAtoi(part, &parsed.numbers.emplace_back())) return std::nullopt;
  }
  const std::string prerelease = initial + rest;
  for (const auto part : absl::StrSplit(prerelease, '.', absl::SkipEmpty())) {
    if (std::uint64_t number = 0; absl::SimpleAtoi(part, &number)) {
      parsed.prerelease.emplace_back(number);
    } else {
      parsed.prerelease.emplace_back(std::string(part));
    }
  }
  return parsed;
}

// How many leading numbers the two share, counting a missing one as 0.
std::size_t shared_numbers(const parsed_version& left, const parsed_version& right) {
  std::size_t at = 0;
  const std::size_t longest = std::max(left.numbers.size(), right.numbers.size());
  while (at < longest && left.number(at) == right.number(at)) ++at;
  return at == longest ? std::string::npos : at;
}

bool meets(const parsed_version& version, const std::string& rule, bool semver) {
  static const RE2 form(R"(\s*(~>|[<>!]=|[<>=]|)(.*))");
  std::string relation;
  std::string text;
  const auto bound = RE2::FullMatch(rule, form, &relation, &text) ? parse(text) : std::nullopt;
  if (!bound) return false;

  const std::size_t shared = shared_numbers(version, *bound);
  const bool same_numbers = shared == std::string::npos;
  const bool released = version.prerelease.empty();
  auto order = version.number(shared) <=> bound->number(shared);
  if (order == 0) order = released <=> bound->prerelease.empty();
  if (order == 0) order = version.prerelease <=> bound->prerelease;

  if (relation.empty() || relation == "=") return order == 0;
  if (relation == "!=") return order != 0;
  if (!semver && !released && (bound->prerelease.empty() || !same_numbers)) return false;
  if (relation == "~>") {
    const bool same_stage = semver || released == bound->prerelease.empty();
    return same_stage && order >= 0 && shared >= bound->numbers.size() - 1;
  }
  if (order == 0) return relation.ends_with('=');
  return relation.starts_with(order < 0 ? '<' : '>');
}

}  // namespace

bool version_meets(std::string_view version, std::string_view rules, bool semver) {
  const auto parsed = parse(std::string(version));
  const std::vector<std::string> each = absl::StrSplit(std::string(rules), ',');
  return parsed && std::ranges::all_of(
                       each, [&](const std::string& rule) { return meets(*parsed, rule, semver); });
}

}  // namespace troupe::placer
