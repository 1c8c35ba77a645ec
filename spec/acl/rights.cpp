#include <algorithm>
#include <limits>

#include "spec/acl/policy.hpp"

namespace troupe::acl {
namespace {

// It parts a variable's namespace from its path. No name holds one, so no `*` can reach across it.
constexpr char before_path = '\0';

std::string variable_name(std::string_view space, std::string_view path) {
  return std::string(space).append(1, before_path).append(path);
}

bool matches(std::string_view pattern, std::string_view text) {
  auto star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == text;
  if (!text.starts_with(pattern.substr(0, star))) return false;
  text.remove_prefix(star);
  pattern.remove_prefix(star + 1);
  while ((star = pattern.find('*')) != std::string_view::npos) {
    const auto found = text.find(pattern.substr(0, star));
    if (found == std::string_view::npos) return false;
    text.remove_prefix(found + star);
    pattern.remove_prefix(star + 1);
  }
  return text.ends_with(pattern);
}

bool grants(capabilities held, capabilities wanted) {
  return (held & can::deny) == 0 && (held & wanted) != 0;
}

}  // namespace

rights rights::management() {
  rights all;
  all.is_management_ = true;
  return all;
}

void rights::grant(subject about, std::string_view name, capabilities granted) {
  rules_.at(static_cast<std::size_t>(about))[std::string(name)] |= granted;
}

void rights::grant_variables(std::string_view space, std::string_view path, capabilities granted) {
  grant(subject::variable, variable_name(space, path), granted);
}

void rights::merge(const rights& other) {
  for (std::size_t about = 0; about < subject_count; ++about) {
    for (const auto& [name, granted] : other.rules_.at(about)) rules_.at(about)[name] |= granted;
  }
}

const rights::rules& rights::rules_for(subject about) const {
  return rules_.at(static_cast<std::size_t>(about));
}

// The closest pattern is the one whose stars stand for the fewest characters. Of those equally
// close the first counts, unless another denies.
capabilities rights::held(subject about, std::string_view name) const {
  const auto& all = rules_for(about);
  if (const auto exact = all.find(name); exact != all.end()) return exact->second;
  capabilities closest = 0;
  auto least = std::numeric_limits<std::size_t>::max();
  for (const auto& [pattern, granted] : all) {
    if (!matches(pattern, name)) continue;
    const std::size_t distance = name.size() + std::ranges::count(pattern, '*') - pattern.size();
    if (distance < least) closest = granted;
    if (distance == least) closest |= granted & can::deny;
    least = std::min(least, distance);
  }
  return closest;
}

bool rights::allows(subject about, capabilities wanted, std::string_view name) const {
  return is_management_ || grants(held(about, name), wanted);
}

bool rights::allows_variable(capabilities wanted, std::string_view space,
                             std::string_view path) const {
  return !denies_namespace(space) && allows(subject::variable, wanted, variable_name(space, path));
}

bool rights::denies_namespace(std::string_view space) const {
  return (held(subject::space, space) & can::deny) != 0;
}

bool rights::denies_variable(std::string_view space, std::string_view path) const {
  return denies_namespace(space) ||
         (held(subject::variable, variable_name(space, path)) & can::deny) != 0;
}

bool rights::allows_everywhere(subject about, capabilities wanted) const {
  const auto& all = rules_for(about);
  return is_management_ ||
         (all.contains("*") && std::ranges::all_of(all, [wanted](const auto& rule) {
            return grants(rule.second, wanted);
          }));
}

bool rights::allows_somewhere(subject about, capabilities wanted) const {
  return is_management_ || std::ranges::any_of(rules_for(about), [wanted](const auto& rule) {
           return grants(rule.second, wanted);
         });
}

bool rights::sees_namespace(std::string_view space) const {
  if (is_management_) return true;
  const auto own = held(subject::space, space);
  if (own != 0) return grants(own, can::anything);
  return std::ranges::any_of(rules_for(subject::variable), [space](const auto& rule) {
    const std::string_view name = rule.first;
    return grants(rule.second, can::anything) &&
           matches(name.substr(0, name.find(before_path)), space);
  });
}

}  // namespace troupe::acl
