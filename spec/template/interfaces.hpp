#pragma once

#include <string>

#include "spec/text/address.hpp"

namespace troupe::templating {

// One address of one of a machine's network interfaces.
struct interface_address {
  std::string name;
  unsigned flags = 0;  // IFF_UP and the like.
  spec::ip_address address;
  int prefix = 0;
  bool has_default_route = false;
};

}  // namespace troupe::templating
