// Removes this node's containers that a crash or a hung engine left behind, and unused images.
#pragma once

#include <functional>
#include <mutex>

#include "drivers/docker/container.hpp"

namespace troupe::drivers::docker {

class janitor {
 public:
  // Runs a job on a task's container, in turn with all others on it.
  using visitor = std::function<void(const run_id&, const std::function<void(container&)>&)>;

  janitor(site& home, image_store& images, visitor visit)
      : home_(home), images_(images), visit_(std::move(visit)) {}

  // Both are safe from any thread.
  void engine_reached();
  void sweep_soon();

 private:
  void sweep_in(duration delay);
  void sweep();
  void tidy(const api::Listed& listed);

  site& home_;
  image_store& images_;
  const visitor visit_;
  std::mutex mutex_;
  deadline due_ = deadline::max();
};

}  // namespace troupe::drivers::docker
