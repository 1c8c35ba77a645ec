#pragma once

#include <filesystem>
#include <string>

#include "actors/runtime/reply.hpp"
#include "state/base/time.hpp"

namespace troupe::client {

// Reaches the ephemeral disks of allocations on other nodes.
class disk_source {
 public:
  struct request {
    std::string space;  // The namespace.
    std::string allocation_id;
    std::filesystem::path file;  // To create or overwrite.
    duration deadline{};
  };

  virtual ~disk_source() = default;
  // Stores what client::write_disk gives on the allocation's node, without blocking the caller.
  // Fails with not_found if there is nothing to wait for: the allocation is gone or lost, or its
  // node is down. The client tries again after any other failure.
  virtual void fetch(request wanted, runtime::reply<void> done) = 0;
};

}  // namespace troupe::client
