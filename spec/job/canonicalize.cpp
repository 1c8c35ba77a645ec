#include <chrono>

#include "spec/job/admit.hpp"
#include "spec/job/artifact.hpp"
#include "spec/job/identities.hpp"
#include "spec/job/job_type.hpp"
#include "spec/job/services.hpp"
#include "spec/job/templates.hpp"
#include "spec/schema/fields.hpp"
#include "spec/text/utf8.hpp"
#include "state/base/time.hpp"

namespace troupe::spec {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t nanos(duration length) { return length.count(); }

// Sets whatever `block` leaves unset from `base`.
template <class Block>
void fill_from(Block base, Block& block) {
  base.MergeFrom(block);
  block = std::move(base);
}

pb::UpdateStrategy default_update() {
  pb::UpdateStrategy update;
  update.set_stagger(nanos(30s));
  update.set_max_parallel(1);
  update.set_health_check("checks");
  update.set_min_healthy_time(nanos(10s));
  update.set_healthy_deadline(nanos(5min));
  update.set_progress_deadline(nanos(10min));
  update.set_canary(0);
  update.set_auto_revert(false);
  update.set_auto_promote(false);
  return update;
}

pb::MigrateStrategy default_migrate() {
  pb::MigrateStrategy migrate;
  migrate.set_max_parallel(1);
  migrate.set_health_check("checks");
  migrate.set_min_healthy_time(nanos(10s));
  migrate.set_healthy_deadline(nanos(5min));
  return migrate;
}

pb::RestartPolicy default_restart(const pb::Job& job) {
  pb::RestartPolicy restart;
  restart.set_interval(is_batch_work(job) ? nanos(24h) : nanos(30min));
  restart.set_attempts(is_batch_work(job) ? 3 : 2);
  restart.set_delay(nanos(15s));
  restart.set_mode("fail");
  restart.set_render_templates(false);
  return restart;
}

pb::ReschedulePolicy default_reschedule(const pb::Job& job) {
  const bool is_batch = is_batch_work(job);
  pb::ReschedulePolicy reschedule;
  reschedule.set_attempts(is_batch ? 1 : 0);
  reschedule.set_interval(is_batch ? nanos(24h) : 0);
  reschedule.set_delay(is_batch ? nanos(5s) : nanos(30s));
  reschedule.set_delay_function(is_batch ? "constant" : "exponential");
  reschedule.set_max_delay(is_batch ? 0 : nanos(1h));
  reschedule.set_unlimited(!is_batch);
  return reschedule;
}

template <class Block>
void canonicalize_rules(Block& block) {
  constexpr int default_weight = 50;
  for (pb::Constraint& rule : *block.mutable_constraints()) {
    if (rule.operand().empty()) rule.set_operand("=");
  }
  for (pb::Affinity& rule : *block.mutable_affinities()) {
    if (rule.operand().empty()) rule.set_operand("=");
    if (!rule.has_weight()) rule.set_weight(default_weight);
  }
  if constexpr (requires { block.spreads(); }) {
    for (pb::Spread& rule : *block.mutable_spreads()) {
      if (!rule.has_weight()) rule.set_weight(default_weight);
    }
  }
}

void canonicalize(pb::Network& network) {
  network.set_mbits(network.mbits());
  for (auto* ports : {network.mutable_reserved_ports(), network.mutable_dynamic_ports()}) {
    for (pb::Port& port : *ports) {
      if (port.host_network().empty()) port.set_host_network("default");
    }
  }
}

void canonicalize(pb::Resources& resources) {
  if (!resources.has_cpu()) resources.set_cpu(resources.cores() == 0 ? 100 : 0);
  if (!resources.has_memory()) resources.set_memory(300);
  resources.set_cores(resources.cores());
  resources.set_memory_max(resources.memory_max());
  resources.set_disk(resources.disk());
  resources.set_iops(resources.iops());
  for (pb::Network& network : *resources.mutable_networks()) canonicalize(network);
}

void canonicalize(pb::LogConfig& logs) {
  if (!logs.has_max_files()) logs.set_max_files(10);
  if (!logs.has_max_file_size()) logs.set_max_file_size(10);
  logs.set_disabled(logs.disabled() || (logs.has_enabled() && !logs.enabled()));
  logs.clear_enabled();
}

void canonicalize(const pb::TaskGroup& group, pb::Task& task) {
  canonicalize_artifacts(task);
  canonicalize_rules(task);
  canonicalize(*task.mutable_resources());
  canonicalize(*task.mutable_logs());
  for (pb::Template& file : *task.mutable_templates()) fill_template_defaults(file);
  fill_from(group.restart(), *task.mutable_restart());
  if (!task.has_kill_timeout()) task.set_kill_timeout(nanos(5s));
  if (!task.kill_signal().empty()) task.set_kill_signal(to_upper(task.kill_signal()));
  for (pb::VolumeMount& mount : *task.mutable_volume_mounts()) {
    mount.set_read_only(mount.read_only());
    if (mount.propagation_mode().empty()) mount.set_propagation_mode("private");
  }
  if (task.has_lifecycle() && asks_nothing(task.lifecycle())) task.clear_lifecycle();
  canonicalize_credentials(task);
}

void canonicalize_count(const pb::Job& job, pb::TaskGroup& group) {
  if (!group.has_count()) {
    const std::int64_t least = group.scaling().has_min() ? group.scaling().min() : 1;
    group.set_count(static_cast<int>(std::clamp<std::int64_t>(least, 0, max_job_count + 1)));
  }
  if (!group.has_scaling()) return;
  pb::ScalingPolicy& scaling = *group.mutable_scaling();
  if (!scaling.has_min()) scaling.set_min(group.count());
  if (!scaling.has_enabled()) scaling.set_enabled(true);
  if (scaling.type().empty()) scaling.set_type("horizontal");
  auto& target = *scaling.mutable_target();
  target["Namespace"] = job.namespace_();
  target["Job"] = job.id();
  target["Group"] = group.name();
}

void inherit_policies(const pb::Job& job, pb::TaskGroup& group) {
  if (job.has_update() || group.has_update()) {
    fill_from(job.has_update() ? job.update() : default_update(), *group.mutable_update());
  }
  if (job.type() == "service" || job.has_migrate() || group.has_migrate()) {
    fill_from(job.migrate(), *group.mutable_migrate());
    fill_from(default_migrate(), *group.mutable_migrate());
  }
  fill_from(default_restart(job), *group.mutable_restart());
  fill_from(job.reschedule(), *group.mutable_reschedule());
  if (!runs_on_every_node(job)) {
    fill_from(default_reschedule(job), *group.mutable_reschedule());
  } else if (group.reschedule().attempts() == 0 && !group.reschedule().unlimited()) {
    group.clear_reschedule();
  }
}

void canonicalize(const pb::Job& job, pb::TaskGroup& group) {
  canonicalize_rules(group);
  canonicalize_count(job, group);
  inherit_policies(job, group);
  pb::EphemeralDisk& disk = *group.mutable_ephemeral_disk();
  if (!disk.has_size()) disk.set_size(300);
  disk.set_sticky(disk.sticky());
  disk.set_migrate(disk.migrate());
  if (group.has_disconnect()) {
    pb::DisconnectStrategy& disconnect = *group.mutable_disconnect();
    if (!disconnect.has_replace()) disconnect.set_replace(!group.prevent_reschedule_on_lost());
    if (disconnect.reconcile().empty()) disconnect.set_reconcile("best_score");
  }
  canonicalize_services(job, group);
  for (pb::Network& network : *group.mutable_networks()) canonicalize(network);
  for (pb::Task& task : *group.mutable_tasks()) canonicalize(group, task);
}

void canonicalize(pb::PeriodicConfig& periodic) {
  if (!periodic.has_enabled()) periodic.set_enabled(true);
  if (periodic.spec_type().empty()) periodic.set_spec_type("cron");
  if (periodic.time_zone().empty()) periodic.set_time_zone("UTC");
  periodic.mutable_cron();
  periodic.set_prohibit_overlap(periodic.prohibit_overlap());
}

void canonicalize_identity(pb::Job& job) {
  if (job.id().empty()) job.set_id(job.name());
  if (job.name().empty()) job.set_name(job.id());
  if (job.namespace_().empty()) job.set_namespace_("default");
  if (job.region().empty()) job.set_region("global");
  if (job.type().empty()) job.set_type("service");
  if (job.node_pool().empty()) job.set_node_pool("default");
  if (job.priority() == 0) job.set_priority(50);
  if (job.datacenters().empty()) job.add_datacenters(std::string("*"));
  job.clear_consul_token();
  job.clear_vault_token();
  job.clear_nomad_token_id();
}

// Clients of the API take these to be present.
void make_present(pb::Job& job) {
  job.set_all_at_once(job.all_at_once());
  job.set_stop(job.stop());
  job.mutable_parent_id();
  job.mutable_status();
  job.mutable_status_description();
  job.set_stable(job.stable());
  job.set_version(job.version());
  job.set_create_index(job.create_index());
  job.set_modify_index(job.modify_index());
  job.set_job_modify_index(job.job_modify_index());
}

// A max_parallel of 0 turns rolling updates off. The job's own block then says so for every group
// that has none, which keeps a second pass from turning them back on.
void drop_disabled_updates(pb::Job& job) {
  for (pb::TaskGroup& group : *job.mutable_task_groups()) {
    if (!group.has_update() || group.update().max_parallel() != 0) continue;
    group.clear_update();
    if (job.has_update()) job.mutable_update()->set_max_parallel(0);
  }
}

result<> check_handed_down(const pb::Job& job) {
  constexpr std::size_t most_bytes = 1024;
  std::vector<std::pair<std::string_view, std::size_t>> sizes{
      {"the job's ID", job.id().size()},         {"name", job.name().size()},
      {"namespace", job.namespace_().size()},    {"update", job.update().ByteSizeLong()},
      {"migrate", job.migrate().ByteSizeLong()}, {"reschedule", job.reschedule().ByteSizeLong()}};
  for (const pb::TaskGroup& group : job.task_groups()) {
    sizes.emplace_back("a group's name", group.name().size());
    sizes.emplace_back("a group's restart", group.restart().ByteSizeLong());
  }
  for (const auto& [name, bytes] : sizes) {
    if (bytes > most_bytes)
      return fail(fault::invalid, "{} is larger than {} bytes", name, most_bytes);
  }
  return {};
}

}  // namespace

result<> canonicalize(pb::Job& job) {
  if (result<> fits = check_handed_down(job); !fits) return fits;
  canonicalize_identity(job);
  make_present(job);
  canonicalize_rules(job);
  if (job.has_periodic()) canonicalize(*job.mutable_periodic());
  if (job.has_parameterized() && job.parameterized().payload().empty()) {
    job.mutable_parameterized()->set_payload("optional");
  }
  // Nomad prints an update block of zeros for a job that has none.
  if (job.update().has_stagger() && asks_nothing(job.update())) job.clear_update();
  if (job.has_update() || job.type() == "service")
    fill_from(default_update(), *job.mutable_update());

  for (pb::TaskGroup& group : *job.mutable_task_groups()) canonicalize(job, group);
  drop_disabled_updates(job);
  job.clear_reschedule();
  job.clear_migrate();
  return {};
}

}  // namespace troupe::spec
