// The input is an address template of an agent's config.
#include <linux/if.h>

#include "spec/template/template.hpp"
#include "tests/fuzz/target.hpp"

namespace troupe::fuzz {

void try_input(std::string_view input) {
  constexpr unsigned wired = IFF_UP | IFF_BROADCAST | IFF_MULTICAST;
  static const std::vector<templating::interface_address> interfaces{
      {"lo", IFF_UP | IFF_LOOPBACK, *spec::parse_address("127.0.0.1"), 8, false},
      {"eth0", wired, *spec::parse_address("10.0.0.2"), 24, true},
      {"eth0", wired, *spec::parse_address("fe80::1"), 64, true},
      {"eth1", wired, *spec::parse_address("203.0.113.7"), 32, false},
      {"tun0", IFF_POINTOPOINT, *spec::parse_address("fd00::2"), 0, false}};
  templating::render_address("bind_addr", input, interfaces);
  templating::render_address("bind_addr", input, {});
}

}  // namespace troupe::fuzz
