// What the parts of one driver share.
#pragma once

#include <memory>
#include <string>

#include "drivers/base/workers.hpp"
#include "drivers/docker/api.pb.h"
#include "drivers/docker/docker.hpp"
#include "drivers/docker/engine.hpp"
#include "drivers/files/folder.hpp"

namespace troupe::drivers::docker {

namespace api = pb::engine;

inline constexpr const char* allocation_label = "com.hashicorp.nomad.alloc_id";
inline constexpr const char* node_label = "troupe.node";
inline constexpr const char* task_label = "troupe.task";  // Empty for an allocation's network.
inline constexpr const char* notes_label = "troupe.notes";

// For a call that no caller's deadline bounds.
inline deadline in_good_time() { return deadline_in(std::chrono::seconds(30)); }

struct site {
  const docker_settings node;
  const pb::DockerPlugin allowed;
  const std::unique_ptr<engine> daemon;
  const folder state;

  workers callers{32};  // Wait for the engine. Keyed by container or image.
  workers copiers{4};   // Pass output on, and never wait for the engine.
  workers chores{2};    // So that a hung engine is noticed, however many callers wait for it.
  watcher timers;

  bool is_podman() const { return node.driver == "podman"; }

  void after(duration delay, workers& pool, std::string key, workers::job work) {
    timers.watch(
        -1, deadline_in(delay),
        [&pool, key = std::move(key), work = std::move(work)](bool) { pool.post(key, work); });
  }
};

// Empty if there is none.
inline std::string label_in(const google::protobuf::Map<std::string, std::string>& labels,
                            const std::string& name) {
  const auto found = labels.find(name);
  return found != labels.end() ? found->second : "";
}

}  // namespace troupe::drivers::docker
