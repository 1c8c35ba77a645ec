#pragma once

#include <memory>
#include <string>
#include <vector>

#include "actors/client/link.hpp"
#include "actors/runtime/system.hpp"

namespace troupe::client {

// A node that speaks the real protocol and runs nothing. It reports tasks running at once, healthy
// after min_healthy_time, and complete when told to stop. It has no thread and no actor, only the
// system's timers, so it is deterministic under a simulated system. What it runs outlives a
// disconnection. Every method is safe from any thread.
class simulated_node : public link {
 public:
  // Fills in the node's ID and secret if they are empty. `system` must outlive the result.
  static std::shared_ptr<simulated_node> make(runtime::system& system, pb::Node node,
                                              std::string region);

  virtual const std::string& node_id() const = 0;
  // Whether it has told a server on the current stream that it is ready.
  virtual bool ready() const = 0;
  // The IDs of the allocations that it runs, in order.
  virtual std::vector<std::string> running() const = 0;
  // Ends a running allocation's tasks, as if they had exited.
  virtual void finish(const std::string& id, bool failed) = 0;
};

}  // namespace troupe::client
