// Wakes blocking queries when something that they read has changed.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "state/change.hpp"

namespace troupe::gateway {

// A hash of what is watched. Two that collide only cause a needless look.
enum class topic : std::size_t {};

topic table_topic(const google::protobuf::Descriptor& table);
template <class Record>
topic table_topic() {
  return table_topic(*Record::descriptor());
}
// A job's head, versions, sources and scaling history.
topic job_topic(const state::job_key& job);
// The same job's evaluations, deployments and allocations.
topic work_topic(const state::job_key& job);
// An evaluation, deployment, allocation or node.
topic record_topic(std::string_view id);
topic node_allocations_topic(std::string_view node_id);
// Any service's change also touches table_topic<pb::ServiceInstance>().
topic service_topic(std::string_view space, std::string_view name);
topic variable_topic(std::string_view space, std::string_view path);

// Safe from any thread.
class subscriptions {
 public:
  // `wake` is called with a lock held, so it must only schedule work.
  std::uint64_t add(std::vector<topic> topics, std::function<void()> wake);
  void remove(std::uint64_t number);

  void publish(std::span<const state::change> applied);
  // For what the journal has followed. `index` is the store's by then.
  void publish(std::string_view writes, std::uint64_t index);
  void wake_all();

  // The index of the last change that erased an allocation, which leaves no record to carry it.
  [[nodiscard]] std::uint64_t last_erasure() const { return last_erasure_; }

 private:
  std::mutex mutex_;
  std::unordered_map<std::uint64_t, std::vector<topic>> topics_;
  std::unordered_map<topic, std::map<std::uint64_t, std::function<void()>>> watchers_;
  std::uint64_t next_number_ = 0;
  std::atomic<std::uint64_t> last_erasure_ = 0;
};

}  // namespace troupe::gateway
