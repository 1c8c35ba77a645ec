#include "actors/placer/condition.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <re2/re2.h>
#include <algorithm>
#include <compare>
#include <set>

#include "actors/placer/version.hpp"

namespace troupe::placer {
namespace {

const std::string* look_up(const google::protobuf::Map<std::string, std::string>& values,
                           std::string_view key) {
  const auto found = values.find(std::string(key));
  return found == values.end() ? nullptr : &found->second;
}

// As whole numbers if both are, else as decimals if both are, else as text.
std::partial_ordering compare(const std::string& left, const std::string& right) {
  if (std::int64_t a = 0, b = 0; absl::SimpleAtoi(left, &a) && absl::SimpleAtoi(right, &b)) {
    return a <=> b;
  }
  if (double a = 0, b = 0; absl::SimpleAtod(left, &a) && absl::SimpleAtod(right, &b)) {
    return a <=> b;
  }
  return left <=> right;
}

std::set<std::string> members(const std::string& list) {
  std::set<std::string> found;
  for (const auto each : absl::StrSplit(list, ',')) found.emplace(absl::StripAsciiWhitespace(each));
  return found;
}

}  // namespace

const std::string* resolve(const std::string& target, const pb::Node& node) {
  if (!target.starts_with("${") || !target.ends_with('}')) return &target;
  const auto name = std::string_view(target).substr(2, target.size() - 3);
  const auto key = name.substr(name.find('.') + 1);
  if (name.starts_with("attr.")) return look_up(node.attributes(), key);
  if (name.starts_with("meta.")) return look_up(node.meta(), key);
  if (name == "node.unique.id") return &node.id();
  if (name == "node.unique.name") return &node.name();
  if (name == "node.datacenter") return &node.datacenter();
  if (name == "node.class") return &node.node_class();
  if (name == "node.pool") return &node.node_pool();
  return nullptr;
}

condition::condition(std::string left, std::string operand, std::string right)
    : left_(std::move(left)),
      operand_(operand.empty() ? "=" : std::move(operand)),
      right_(std::move(right)) {
  if (operand_ == "regexp" && !right_.starts_with("${")) {
    pattern_ = std::make_shared<RE2>(right_, RE2::Quiet);
  }
}

bool condition::holds(const pb::Node& node) const {
  const std::string* left = resolve(left_, node);
  if (operand_ == "is_set") return left != nullptr;
  if (operand_ == "is_not_set") return left == nullptr;
  const std::string* right = resolve(right_, node);
  const bool both = left != nullptr && right != nullptr;
  if (operand_ == "!=" || operand_ == "not") return both ? *left != *right : left != right;
  return both && holds(*left, *right);
}

bool condition::holds(const std::string& left, const std::string& right) const {
  if (operand_ == "=" || operand_ == "==" || operand_ == "is") return left == right;
  if (operand_ == "<") return compare(left, right) < 0;
  if (operand_ == "<=") return compare(left, right) <= 0;
  if (operand_ == ">") return compare(left, right) > 0;
  if (operand_ == ">=") return compare(left, right) >= 0;
  if (operand_ == "version" || operand_ == "semver") {
    return version_meets(left, right, operand_ == "semver");
  }
  if (operand_ == "regexp") {
    return pattern_ ? RE2::PartialMatch(left, *pattern_)
                    : RE2::PartialMatch(left, RE2(right, RE2::Quiet));
  }
  const auto present = members(left);
  const auto is_present = [&](const std::string& each) { return present.contains(each); };
  if (operand_ == "set_contains_any") return std::ranges::any_of(members(right), is_present);
  return (operand_ == "set_contains" || operand_ == "set_contains_all") &&
         std::ranges::all_of(members(right), is_present);
}

std::string condition::text() const { return fmt::format("{} {} {}", left_, operand_, right_); }

}  // namespace troupe::placer
