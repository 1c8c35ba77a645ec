#pragma once

#include <sys/types.h>
#include <string>
#include <vector>

#include "state/base/result.hpp"

namespace troupe::drivers {

// A user of this machine.
struct account {
  std::string name;
  std::string home;
  uid_t user = 0;
  gid_t group = 0;
  std::vector<gid_t> groups;
};

// By name or number. It may block on a directory service.
result<account> find_account(const std::string& name);

}  // namespace troupe::drivers
