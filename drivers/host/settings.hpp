#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "state/schema/records.pb.h"

namespace troupe::drivers {

// What an operator says about the machine. Zero or empty means "detect it".
struct host_settings {
  std::string network_interface;  // By default the one with the default route, or else loopback.
  int network_speed = 0;          // In Mbit/s.
  std::int64_t cpu_total_compute = 0;
  std::int64_t memory_total_mb = 0;
  std::int64_t disk_total_mb = 0;
  std::int64_t disk_free_mb = 0;
  int min_dynamic_port = 20000;
  int max_dynamic_port = 32000;
  pb::ReservedResources reserved;
  std::vector<pb::HostNetwork> host_networks;
};

}  // namespace troupe::drivers
