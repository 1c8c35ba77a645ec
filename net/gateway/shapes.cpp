#include "net/gateway/shapes.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <stdexcept>

#include "state/encoded.hpp"
#include "state/json/codec.hpp"

namespace troupe::gateway {
namespace {

// A policy has no record of its own. Its ID follows from its target, so it outlives versions.
void identify_policy(pb::ScalingPolicy& policy, const std::string& group,
                     const pb::JobVersion& version, const pb::JobHead& head) {
  const boost::uuids::name_generator_sha1 generate(boost::uuids::ns::url());
  policy.set_id(
      to_string(generate(fmt::format("{}\n{}\n{}", head.namespace_(), head.id(), group))));
  policy.set_namespace_(head.namespace_());
  auto& target = *policy.mutable_target();
  target["Namespace"] = head.namespace_();
  target["Job"] = head.id();
  target["Group"] = group;
  policy.set_create_index(head.create_index());
  policy.set_modify_index(version.create_index());
}

using network_list = google::protobuf::RepeatedPtrField<pb::Network>;

// The network block that a group or task asked for, with the ports that it was granted.
void add_network(const network_list& asked, const pb::GrantedResources& granted,
                 const std::string& task, network_list& into) {
  if (asked.empty()) return;
  auto& network = *into.Add() = asked[0];
  network.set_mbits(network.mbits());
  for (auto* ports : {network.mutable_reserved_ports(), network.mutable_dynamic_ports()}) {
    for (auto& port : *ports) {
      for (const auto& given : granted.ports()) {
        if (given.task() != task || given.label() != port.label()) continue;
        port.set_value(given.value());
        network.set_ip(given.host_ip());
      }
    }
  }
}

const network_list& networks_of(const pb::TaskGroup& group, const std::string& task) {
  const auto found = std::ranges::find(group.tasks(), task, &pb::Task::name);
  return (found == group.tasks().end() ? pb::Task::default_instance() : *found)
      .resources()
      .networks();
}

pb::Resources older_resources(std::int64_t cpu, std::int64_t memory, std::int64_t disk) {
  pb::Resources shown;
  shown.set_cpu(cpu);
  shown.set_cores(0);
  shown.set_memory(memory);
  shown.set_memory_max(0);
  shown.set_disk(disk);
  return shown;
}

void add_older_resources(const pb::GrantedResources& granted, pb::Allocation& shown) {
  const auto& allocated = shown.allocated_resources();
  auto& shared = *shown.mutable_shared_resources() = older_resources(0, 0, granted.disk_mb());
  *shared.mutable_networks() = allocated.shared().networks();
  auto& total = *shown.mutable_resources() = shared;
  total.set_cpu(granted.cpu());
  total.set_memory(granted.memory_mb());
  for (const auto& task : granted.tasks()) {
    auto& own = (*shown.mutable_task_resources())[task.name()] =
        older_resources(task.cpu(), task.memory_mb(), 0);
    own.set_cores(task.cores_size());
    own.set_memory_max(task.memory_max_mb());
    *own.mutable_networks() = allocated.tasks().at(task.name()).networks();
    total.mutable_networks()->MergeFrom(own.networks());
    total.set_memory_max(total.memory_max() + std::max(task.memory_mb(), task.memory_max_mb()));
  }
}

void add_health(const state::allocation& joined, pb::Allocation& shown) {
  const bool canary = joined.placement->role() == pb::ROLE_CANARY;
  const auto* verdict = joined.verdict();
  if (!canary && verdict == nullptr) return;
  auto& health = *shown.mutable_deployment_status();
  health.set_canary(canary);
  health.set_modify_index(shown.modify_index());
  if (verdict == nullptr) return;
  health.set_healthy(verdict->healthy());
  health.set_timestamp(verdict->time());
}

}  // namespace

state::shared<pb::JobHead> live_head(const state::snapshot& records, const state::job_key& job) {
  auto head = records.find<pb::JobHead>(job);
  return head && !head->purged() ? head : nullptr;
}

state::shared<pb::JobVersion> current_version(const state::snapshot& records,
                                              const pb::JobHead& head) {
  auto version = records.find<pb::JobVersion>(state::job_of(head), head.revision());
  if (!version)
    throw std::runtime_error(fmt::format("job {} has lost its current version", head.id()));
  return version;
}

pb::Job job_shape(const pb::JobVersion& version, const pb::JobHead& head) {
  const bool current = version.revision() == head.revision();
  pb::Job job = version.job();
  job.set_status(json::text_of(head.status()));
  job.set_status_description("");
  job.set_create_index(head.create_index());
  job.set_modify_index(current ? head.modify_index() : version.modify_index());
  job.set_job_modify_index(current ? head.job_modify_index() : version.create_index());
  for (auto& group : *job.mutable_task_groups()) {
    if (group.has_scaling()) identify_policy(*group.mutable_scaling(), group.name(), version, head);
  }
  return job;
}

pb::JobSummary summary_shape(const pb::JobHead& head) {
  pb::JobSummary summary;
  summary.set_job_id(head.id());
  summary.set_namespace_(head.namespace_());
  *summary.mutable_summary() = head.summary();
  *summary.mutable_children() = head.children();
  summary.set_create_index(head.create_index());
  summary.set_modify_index(head.modify_index());
  return summary;
}

pb::JobStub job_stub(const pb::JobHead& head) {
  pb::JobStub stub;
  stub.set_id(head.id());
  stub.set_parent_id(head.parent_id());
  stub.set_name(head.name());
  stub.set_namespace_(head.namespace_());
  *stub.mutable_datacenters() = head.datacenters();
  stub.set_node_pool(head.node_pool());
  stub.set_type(head.type());
  stub.set_priority(head.priority());
  stub.set_periodic(head.periodic());
  stub.set_parameterized_job(head.parameterized());
  stub.set_stop(head.stop());
  stub.set_status(head.status());
  *stub.mutable_job_summary() = summary_shape(head);
  stub.set_create_index(head.create_index());
  stub.set_modify_index(head.modify_index());
  stub.set_job_modify_index(head.job_modify_index());
  stub.set_submit_time(head.submit_time());
  return stub;
}

std::vector<pb::ScalingPolicy> scaling_policies(const state::snapshot& records,
                                                const state::range& jobs) {
  std::vector<pb::ScalingPolicy> found;
  records.scan<pb::JobHead>(jobs, [&](const auto& row) {
    const auto head = row.parse();
    if (head->purged() || !head->parent_id().empty()) return true;
    const auto version = current_version(records, *head);
    for (const auto& group : version->job().task_groups()) {
      if (group.has_scaling())
        identify_policy(found.emplace_back(group.scaling()), group.name(), *version, *head);
    }
    return true;
  });
  return found;
}

pb::Node node_shape(const pb::Node& node) {
  pb::Node shown = node;
  shown.clear_secret_id();
  // Nomad's CLI takes it that every part of these is there.
  auto& has = *shown.mutable_node_resources();
  auto& kept = *shown.mutable_reserved_resources();
  kept.mutable_networks();
  *shown.mutable_resources() =
      older_resources(has.mutable_cpu()->cpu_shares(), has.mutable_memory()->memory_mb(),
                      has.mutable_disk()->disk_mb());
  *shown.mutable_resources()->mutable_networks() = has.networks();
  *shown.mutable_reserved() =
      older_resources(kept.mutable_cpu()->cpu_shares(), kept.mutable_memory()->memory_mb(),
                      kept.mutable_disk()->disk_mb());
  return shown;
}

std::uint64_t modify_index_of(const state::allocation& joined) {
  return std::max(joined.placement->modify_index(), joined.observed().modify_index());
}

pb::Allocation allocation_stub(const state::allocation& joined) {
  const auto& placed = *joined.placement;
  const auto& observed = joined.observed();
  pb::Allocation shown;
  shown.set_id(placed.id());
  shown.set_eval_id(placed.eval_id());
  shown.set_name(state::name_of(placed));
  shown.set_namespace_(placed.namespace_());
  shown.set_node_id(placed.node_id());
  shown.set_node_name(placed.node_name());
  shown.set_job_id(placed.job_id());
  shown.set_job_type(placed.job_type());
  shown.set_job_version(placed.job_version());
  shown.set_task_group(placed.task_group());
  shown.set_desired_status(placed.desired_status());
  shown.set_desired_description(placed.desired_description());
  auto& transition = *shown.mutable_desired_transition();
  if (placed.migrated()) transition.set_migrate(true);
  if (placed.replace_requested()) transition.set_reschedule(true);
  if (placed.no_shutdown_delay()) transition.set_no_shutdown_delay(true);
  shown.set_client_status(observed.client_status());
  shown.set_client_description(observed.client_description());
  *shown.mutable_task_states() = observed.task_states();
  shown.set_deployment_id(placed.deployment_id());
  shown.set_followup_eval_id(placed.followup_eval_id());
  shown.set_previous_allocation(placed.previous_allocation());
  shown.set_next_allocation(placed.next_allocation());
  if (!placed.reschedules().empty())
    *shown.mutable_reschedule_tracker()->mutable_events() = placed.reschedules();
  for (const auto& victim : placed.preempts())
    shown.add_preempted_allocations(victim.allocation_id());
  shown.set_preempted_by_allocation(placed.preempted_by());
  shown.set_create_index(placed.create_index());
  shown.set_modify_index(modify_index_of(joined));
  shown.set_alloc_modify_index(placed.modify_index());
  shown.set_create_time(placed.create_time());
  shown.set_modify_time(std::max(placed.modify_time(), observed.modify_time()));
  add_health(joined, shown);
  return shown;
}

pb::Job& allocation_shaper::job_of(const pb::Placement& placement) {
  const auto job = state::job_of(placement);
  const auto [entry, fresh] = jobs_.try_emplace({job, placement.job_revision()});
  if (!fresh) return entry->second;
  const auto head = records_.find<pb::JobHead>(job);
  const auto version = records_.find<pb::JobVersion>(job, placement.job_revision());
  if (head && version) entry->second = job_shape(*version, *head);
  return entry->second;
}

pb::Allocation allocation_shaper::with_resources(const state::allocation& joined) {
  const auto& granted = joined.placement->resources();
  const auto* found = state::find_group(job_of(*joined.placement), joined.placement->task_group());
  const auto& group = found != nullptr ? *found : pb::TaskGroup::default_instance();
  auto shown = allocation_stub(joined);
  auto& allocated = *shown.mutable_allocated_resources();
  auto& shared = *allocated.mutable_shared();
  shared.set_disk_mb(granted.disk_mb());
  add_network(group.networks(), granted, "", *shared.mutable_networks());
  for (const auto& port : granted.ports()) {
    if (port.task().empty()) *shared.add_ports() = port;
  }
  for (const auto& task : granted.tasks()) {
    auto& own = (*allocated.mutable_tasks())[task.name()];
    own.mutable_cpu()->set_cpu_shares(task.cpu());
    *own.mutable_cpu()->mutable_reserved_cores() = task.cores();
    own.mutable_memory()->set_memory_mb(task.memory_mb());
    own.mutable_memory()->set_memory_max_mb(task.memory_max_mb());
    add_network(networks_of(group, task.name()), granted, task.name(), *own.mutable_networks());
  }
  return shown;
}

pb::Allocation allocation_shaper::without_job(const state::allocation& joined) {
  auto shown = with_resources(joined);
  add_older_resources(joined.placement->resources(), shown);
  *shown.mutable_metrics() = state::metrics_of(*joined.placement);
  *shown.mutable_network_status() = joined.observed().network_status();
  return shown;
}

state::shared<pb::Allocation> allocation_shaper::whole_briefly(const state::allocation& joined) {
  const auto give_back = [](pb::Allocation* borrower) {
    borrower->unsafe_arena_release_job();
    delete borrower;
  };
  const std::shared_ptr<pb::Allocation> shown(new pb::Allocation(without_job(joined)), give_back);
  shown->unsafe_arena_set_allocated_job(&job_of(*joined.placement));
  return shown;
}

pb::Allocation allocation_shaper::whole(const state::allocation& joined) {
  auto shown = without_job(joined);
  *shown.mutable_job() = job_of(*joined.placement);
  return shown;
}

}  // namespace troupe::gateway
