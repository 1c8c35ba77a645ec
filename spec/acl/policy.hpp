// Nomad's policy language, and what a set of policies allows.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "state/base/result.hpp"

namespace troupe::acl {

// What a rule of a policy is about.
enum class subject : std::uint8_t {
  space,
  variable,
  node_pool,
  host_volume,
  node,
  agent,
  operations,  // The `operator` rule.
  plugin,
  quota,
};
inline constexpr std::size_t subject_count = 9;

// Capabilities are bits, whose meaning depends on the subject.
using capabilities = std::uint32_t;

namespace can {

inline constexpr capabilities deny = 1U << 0U;

// For all but namespaces. A host volume is mounted to `read` or to `write`.
inline constexpr capabilities list = 1U << 1U;
inline constexpr capabilities read = 1U << 2U;
inline constexpr capabilities write = 1U << 3U;
inline constexpr capabilities destroy = 1U << 4U;

inline constexpr capabilities list_jobs = 1U << 5U;
inline constexpr capabilities parse_job = 1U << 6U;
inline constexpr capabilities read_job = 1U << 7U;
inline constexpr capabilities submit_job = 1U << 8U;
inline constexpr capabilities dispatch_job = 1U << 9U;
inline constexpr capabilities read_logs = 1U << 10U;
inline constexpr capabilities read_fs = 1U << 11U;
inline constexpr capabilities alloc_exec = 1U << 12U;
inline constexpr capabilities alloc_node_exec = 1U << 13U;
inline constexpr capabilities alloc_lifecycle = 1U << 14U;
inline constexpr capabilities list_scaling_policies = 1U << 15U;
inline constexpr capabilities read_scaling_policy = 1U << 16U;
inline constexpr capabilities read_job_scaling = 1U << 17U;
inline constexpr capabilities scale_job = 1U << 18U;
// Any that governs a feature which Troupe lacks, such as CSI.
inline constexpr capabilities other = 1U << 19U;

inline constexpr capabilities anything = ~deny;

}  // namespace can

// What some policies allow together. A new one allows nothing.
class rights {
 public:
  static rights management();

  // `name` may hold `*`, and is empty for a subject that has no names.
  void grant(subject about, std::string_view name, capabilities granted);
  void grant_variables(std::string_view space, std::string_view path, capabilities granted);
  void merge(const rights& other);

  [[nodiscard]] bool is_management() const { return is_management_; }

  // Each asks for any one of `wanted`. The rule with that very name decides, or else the closest
  // pattern.
  [[nodiscard]] bool allows(subject about, capabilities wanted, std::string_view name = {}) const;
  [[nodiscard]] bool allows_variable(capabilities wanted, std::string_view space,
                                     std::string_view path) const;
  // Whether some rule grants it, whatever name that is for.
  [[nodiscard]] bool allows_somewhere(subject about, capabilities wanted) const;
  // Whether it is granted for every name, present and future.
  [[nodiscard]] bool allows_everywhere(subject about, capabilities wanted) const;
  [[nodiscard]] bool denies_namespace(std::string_view space) const;
  // By its own rule or by its namespace's.
  [[nodiscard]] bool denies_variable(std::string_view space, std::string_view path) const;
  // Whether it allows anything in a namespace, be it only with a variable.
  [[nodiscard]] bool sees_namespace(std::string_view space) const;

 private:
  using rules = std::map<std::string, capabilities, std::less<>>;

  [[nodiscard]] const rules& rules_for(subject about) const;
  [[nodiscard]] capabilities held(subject about, std::string_view name) const;

  std::array<rules, subject_count> rules_;
  bool is_management_ = false;
};

// As policies write them, such as "read-logs or read-fs".
std::string names_of(subject about, capabilities wanted);

// Reads HCL or JSON. An error shows each fault at its place in a file called `name`.
result<rights> parse_policy(std::string_view name, std::string_view text);

}  // namespace troupe::acl
