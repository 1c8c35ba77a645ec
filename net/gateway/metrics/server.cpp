#include <sys/resource.h>
#include <unistd.h>
#include <algorithm>
#include <filesystem>

#include "drivers/base/kernel_text.hpp"
#include "net/cluster/core.hpp"
#include "net/gateway/metrics/sources.hpp"
#include "net/gateway/shapes.hpp"

namespace troupe::gateway {
namespace {

double seconds(const timeval& time) {
  return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_usec) / 1e6);
}

void measure_process(readings& into) {
  rusage used{};
  ::getrusage(RUSAGE_SELF, &used);
  into.add({"process.cpu_seconds_total", "CPU time that the agent has used.", true},
           seconds(used.ru_utime) + seconds(used.ru_stime));
  const auto status = drivers::read_text("/proc/self/status");
  const auto number = [&](std::string_view label) {
    return drivers::leading_number(drivers::labelled(status, label));
  };
  into.add({"process.resident_memory_bytes", "The agent's resident memory."},
           number("VmRSS:") * 1024);
  into.add({"process.threads", "The agent's threads."}, number("Threads:"));
  std::error_code ignored;
  const std::filesystem::directory_iterator open("/proc/self/fd", ignored);
  into.add({"process.open_fds", "Open file descriptors."}, std::distance(begin(open), end(open)));
  into.add({"process.max_fds", "The limit on open file descriptors."}, ::sysconf(_SC_OPEN_MAX));
}

void measure_actors(const std::vector<std::shared_ptr<runtime::roster>>& rosters, readings& into) {
  for (const auto& roster : rosters) {
    const auto all = roster->totals();
    const labels kind{{"kind", roster->kind()}};
    into.add({"troupe.actors", "Actors that exist."}, all.actors, kind);
    into.add({"troupe.actors.quarantined", "Actors that keep failing."}, all.quarantined, kind);
    into.add({"troupe.actors.mailbox", "Messages that wait."}, all.mailbox, kind);
    into.add({"troupe.actors.messages_total", "Messages handled.", true}, all.messages, kind);
    into.add({"troupe.actors.restarts_total", "Restarts after a failure.", true}, all.restarts,
             kind);
    into.add({"troupe.actors.busy_seconds_total", "Time spent in handlers.", true},
             std::chrono::duration<double>(all.busy).count(), kind);
  }
}

void measure_summary(const pb::JobHead& head, readings& into) {
  labels tags{{"job", head.id()}, {"namespace", head.namespace_()}};
  if (const auto& parent = head.parent_id(); !parent.empty() && head.id().starts_with(parent)) {
    // What follows the parent's ID is "/dispatch-ID" or "/periodic-ID".
    const auto own = std::string_view(head.id()).substr(parent.size());
    tags.emplace_back("parent_id", parent);
    tags.emplace_back(own.starts_with("/periodic-") ? "periodic_id" : "dispatch_id",
                      own.substr(own.find('-') + 1));
  }
  tags.emplace_back("task_group", "");
  for (const auto& [group, count] : head.summary()) {
    tags.back().second = group;
    const auto add = [&](std::string_view name, int value) {
      into.add({name, "A task group's allocations in this state."}, value, tags);
    };
    add("nomad.nomad.job_summary.queued", count.queued());
    add("nomad.nomad.job_summary.starting", count.starting());
    add("nomad.nomad.job_summary.running", count.running());
    add("nomad.nomad.job_summary.complete", count.complete());
    add("nomad.nomad.job_summary.failed", count.failed());
    add("nomad.nomad.job_summary.lost", count.lost());
    add("nomad.nomad.job_summary.unknown", count.unknown());
  }
}

// Returns how many of the job's evaluations are blocked.
std::int64_t measure_blockage(const state::snapshot& records, const pb::JobHead& head,
                              readings& into) {
  const auto waits = [](const auto& group) { return group.second.queued() > 0; };
  if (std::ranges::none_of(head.summary(), waits)) return 0;
  const auto blocked = std::ranges::count(records.all_of<pb::Evaluation>(state::job_of(head)),
                                          pb::EVAL_BLOCKED, &pb::Evaluation::status);
  if (blocked == 0) return 0;
  double cpu = 0;
  double memory = 0;
  const auto version = current_version(records, head);
  for (const auto& group : version->job().task_groups()) {
    const auto counts = head.summary().find(group.name());
    const double queued = counts == head.summary().end() ? 0 : counts->second.queued();
    for (const auto& task : group.tasks()) {
      cpu += queued * static_cast<double>(task.resources().cpu());
      memory += queued * static_cast<double>(task.resources().memory());
    }
  }
  const labels tags{{"job", head.id()}, {"namespace", head.namespace_()}};
  into.add({"nomad.nomad.blocked_evals.job.cpu", "MHz that a job waits for."}, cpu, tags);
  into.add({"nomad.nomad.blocked_evals.job.memory", "MiB that a job waits for."}, memory, tags);
  return blocked;
}

void measure_jobs(const state::snapshot& records, bool with_dispatched, readings& into) {
  std::map<pb::JobStatus, int> jobs;
  std::int64_t blocked = 0;
  records.scan<pb::JobHead>({}, [&](const auto& row) {
    const auto head = row.parse();
    if (head->purged()) return true;
    ++jobs[head->status()];
    blocked += measure_blockage(records, *head, into);
    if (with_dispatched || !head->id().starts_with(head->parent_id() + "/dispatch-")) {
      measure_summary(*head, into);
    }
    return true;
  });
  into.add({"nomad.nomad.job_status.pending", "Pending jobs."}, jobs[pb::JOB_PENDING]);
  into.add({"nomad.nomad.job_status.running", "Running jobs."}, jobs[pb::JOB_RUNNING]);
  into.add({"nomad.nomad.job_status.dead", "Dead jobs."}, jobs[pb::JOB_DEAD]);
  into.add({"nomad.nomad.blocked_evals.total_blocked", "Evaluations that wait for room."}, blocked);
}

void measure_heartbeats(const state::snapshot& records, readings& into) {
  int live = 0;
  records.scan<pb::Node>({}, [&](const auto& row) {
    const auto status = row.parse()->status();
    if (status == pb::NODE_READY || status == pb::NODE_INITIALIZING) ++live;
    return true;
  });
  into.add({"nomad.nomad.heartbeat.active", "Nodes whose heartbeats are awaited."}, live);
}

}  // namespace

void measure_agent(const context& agent, readings& into) {
  measure_process(into);
  if (agent.leader != nullptr) measure_actors(agent.leader->rosters(), into);
  if (agent.client != nullptr) measure_actors(agent.client->rosters(), into);
}

void measure_server(const context& agent, readings& into) {
  const auto records = agent.store->read();
  const auto last = agent.journal->last();
  const auto appended = std::max(last.index, records.index());
  const bool leading = agent.leader->leading();
  into.add({"nomad.raft.appliedIndex", "The last change that is durable."}, records.index());
  into.add({"nomad.raft.lastIndex", "The last change that was appended."}, appended);
  into.add({"troupe.journal.leading", "1 if this server leads."}, leading);
  into.add({"troupe.journal.term", "The term that it leads in."}, last.term);
  into.add({"troupe.journal.unapplied_changes", "Changes that wait for the disk."},
           appended - records.index());
  into.add({"troupe.journal.saturated", "1 while writers are held back."},
           agent.journal->saturated());
  into.add({"nomad.raft.peers", "The region's Raft members."},
           agent.journal->standing().members.size());
  if (!leading) return;
  const auto health = agent.members->internals().health();
  into.add({"nomad.nomad.autopilot.healthy", "1 if every server keeps up."}, health.healthy());
  into.add({"nomad.nomad.autopilot.failure_tolerance", "How many more servers may fail."},
           health.failure_tolerance());
  measure_jobs(records, !agent.config.telemetry().disable_dispatched_job_summary_metrics(), into);
  measure_heartbeats(records, into);
}

}  // namespace troupe::gateway
