// Nomad's events, as they follow from applied changes.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "net/gateway/shapes.hpp"
#include "state/change.hpp"

namespace troupe::gateway {

// It shares its records with their writers, so keeping one copies nothing.
struct event {
  std::string_view topic;
  std::string_view type;
  state::fact about;
  const pb::ServiceInstance* service = nullptr;  // It points into `about`.
};

// Only the kinds of record that have a topic, so never a variable, a key or a job's source.
std::vector<event> events_of(const state::change& applied);

// Turns events into JSON, with what their records leave out from the store.
class event_writer {
 public:
  explicit event_writer(const state::snapshot& records) : records_(records), shaper_(records) {}

  std::string json_of(const event& told, std::uint64_t index);

 private:
  void append_subject(std::string& out, const event& told, std::uint64_t index);

  const state::snapshot& records_;
  allocation_shaper shaper_;
};

class event_filter {
 public:
  // Whether the reader may see an event with this topic, namespace and key.
  using clearance = std::function<bool(std::string_view, std::string_view, std::string_view)>;

  // Each topic is TOPIC or TOPIC:KEY. Either part, and the namespace, may be `*`.
  event_filter(const std::vector<std::string>& topics, std::string space,
               clearance is_cleared = {});

  [[nodiscard]] bool admits(const event& told) const;

 private:
  struct wish {
    std::string topic;
    std::string key;
  };

  std::vector<wish> wishes_;
  std::string space_;
  clearance is_cleared_;
};

}  // namespace troupe::gateway
