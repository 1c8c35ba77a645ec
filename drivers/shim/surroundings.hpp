#pragma once

#include <sys/types.h>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "drivers/shim/new_root.hpp"
#include "drivers/shim/protocol.hpp"

namespace troupe::shim {

// The namespaces, cgroups and privileges that the steps give a process. Failures set errno.
class surroundings {
 public:
  bool take(const step& next);
  // Like fork(2).
  pid_t make_process() const;

  // In that process, before and after it changes its user.
  bool enter() const;
  bool give_up_privileges() const;

  bool ran_out_of_memory() const;

 private:
  new_root root_;
  std::array<int, 4> task_lists_{};
  std::size_t cgroups_ = 0;
  int cgroup_folder_ = -1;
  int kill_counter_ = -1;
  int joined_ = 0;
  bool terminal_ = false;
  std::optional<std::uint64_t> capabilities_;
};

}  // namespace troupe::shim
