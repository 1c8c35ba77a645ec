#include "net/gateway/topics.hpp"

#include <unordered_set>

#include "state/services.hpp"
#include "state/store/decode.hpp"

namespace troupe::gateway {
namespace {

enum class subject : std::uint8_t { table, job, work, record, node_allocations, service, variable };

topic make(subject kind, std::string_view first, std::string_view second = {}) {
  const std::hash<std::string_view> hash;
  return topic{(((hash(first) * 31) + hash(second)) * 31) + static_cast<std::size_t>(kind)};
}

template <class Record, class Visit>
void visit_topics(const Record& record, const Visit& visit) {
  constexpr bool has_id = requires { record.id(); };
  constexpr bool has_job = requires { record.job_id(); };
  visit(table_topic<Record>());
  if constexpr (std::is_same_v<Record, pb::JobHead>) {
    visit(make(subject::job, record.namespace_(), record.id()));
  } else if constexpr (std::is_same_v<Record, pb::Variable>) {
    visit(variable_topic(record.namespace_(), record.path()));
  } else if constexpr (has_id) {
    visit(record_topic(record.id()));
  }
  if constexpr (has_job) {
    visit(make(has_id ? subject::work : subject::job, record.namespace_(), record.job_id()));
  }
  if constexpr (std::is_same_v<Record, pb::Placement> || std::is_same_v<Record, pb::Observation>) {
    visit(node_allocations_topic(record.node_id()));
  }
}

}  // namespace

topic table_topic(const google::protobuf::Descriptor& table) {
  return make(subject::table, table.name());
}
topic job_topic(const state::job_key& job) { return make(subject::job, job.space, job.id); }
topic work_topic(const state::job_key& job) { return make(subject::work, job.space, job.id); }
topic record_topic(std::string_view id) { return make(subject::record, id); }
topic node_allocations_topic(std::string_view node_id) {
  return make(subject::node_allocations, node_id);
}
topic service_topic(std::string_view space, std::string_view name) {
  return make(subject::service, space, name);
}
topic variable_topic(std::string_view space, std::string_view path) {
  return make(subject::variable, space, path);
}

std::uint64_t subscriptions::add(std::vector<topic> topics, std::function<void()> wake) {
  const std::scoped_lock lock(mutex_);
  const auto number = ++next_number_;
  for (const auto each : topics) watchers_[each][number] = wake;
  topics_[number] = std::move(topics);
  return number;
}

void subscriptions::remove(std::uint64_t number) {
  const std::scoped_lock lock(mutex_);
  const auto found = topics_.extract(number);
  if (!found) return;
  for (const auto each : found.mapped()) {
    watchers_[each].erase(number);
    if (watchers_[each].empty()) watchers_.erase(each);
  }
}

void subscriptions::publish(std::span<const state::change> applied) {
  const std::scoped_lock lock(mutex_);
  std::unordered_set<topic> touched;
  const auto note = [&](topic each) {
    if (watchers_.contains(each)) touched.insert(each);
  };
  for (const auto& change : applied) {
    for (const auto& fact : change.facts()) {
      if (fact.erased && std::holds_alternative<state::shared<pb::Placement>>(fact.value)) {
        last_erasure_ = change.index();
      }
      if (watchers_.empty()) continue;
      std::visit([&](const auto& record) { visit_topics(*record, note); }, fact.value);
      for (const auto& each : state::service_changes(fact)) {
        note(table_topic<pb::ServiceInstance>());
        note(service_topic(each.holder->namespace_(), each.instance->service_name()));
      }
    }
  }
  for (const auto each : touched) {
    for (const auto& [number, wake] : watchers_[each]) wake();
  }
}

void subscriptions::publish(std::string_view writes, std::uint64_t index) {
  std::unique_lock lock(mutex_);
  const bool watched = !watchers_.empty();
  lock.unlock();
  const auto decoded = state::decode_writes(writes, watched);
  if (writes.empty() || decoded.erases_allocations) last_erasure_ = index;
  if (writes.empty() || decoded.erases || !watched) return wake_all();
  publish(std::span(&decoded.puts, 1));
}

void subscriptions::wake_all() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [watched, all] : watchers_) {
    for (const auto& [number, wake] : all) wake();
  }
}

}  // namespace troupe::gateway
