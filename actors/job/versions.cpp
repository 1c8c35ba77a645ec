#include "actors/job/versions.hpp"

#include <re2/re2.h>
#include <algorithm>
#include <ranges>
#include <set>

#include "spec/job/admit.hpp"
#include "spec/job/impact.hpp"

namespace troupe::job {
namespace {

constexpr int scaling_events_kept = 20;

bool is_parameterized(const pb::Job& spec) {
  return spec.has_parameterized() && !spec.dispatched();
}

void begin_incarnation(turn& now) {
  const auto& old = now.head();
  pb::JobHead head;
  head.set_namespace_(now.self.key.space);
  head.set_id(now.self.key.id);
  head.set_revision(old.revision());
  head.set_first_revision(old.revision() + 1);
  head.set_incarnation(now.world.random.next());
  head.set_collect_at(old.collect_at());
  head.mutable_children();
  now.edit_head() = std::move(head);

  auto& self = now.self;
  for (auto& [id, each] : self.children) each = {};
  self.children_by_token.clear();
  self.children_pending = self.children_running = self.children_active = 0;
}

void describe(pb::JobHead& head, const pb::Job& spec) {
  head.set_name(spec.name());
  head.set_type(spec.type());
  head.set_priority(spec.priority());
  *head.mutable_datacenters() = spec.datacenters();
  head.set_node_pool(spec.node_pool());
  head.set_parameterized(is_parameterized(spec));
  head.set_periodic(spec.has_periodic());
  head.set_stop(spec.stop());
  head.set_version(spec.version());
  head.set_submit_time(spec.submit_time());
  for (const auto& group : spec.task_groups()) (*head.mutable_summary())[group.name()];
}

// A scaling policy keeps its ID from version to version.
void identify_policies(turn& now, pb::Job& spec) {
  for (auto& group : *spec.mutable_task_groups()) {
    if (!group.has_scaling()) continue;
    const auto* before =
        now.exists() ? state::find_group(now.current()->job(), group.name()) : nullptr;
    auto& policy = *group.mutable_scaling();
    policy.set_id(before != nullptr && before->has_scaling() ? before->scaling().id()
                                                             : now.world.random.uuid());
    policy.set_namespace_(spec.namespace_());
    auto& target = *policy.mutable_target();
    target["Namespace"] = spec.namespace_();
    target["Job"] = spec.id();
    target["Group"] = group.name();
  }
}

void cancel_deployment(turn& now, const char* why) {
  const auto active = now.active_deployment();
  if (!active) return;
  auto next = *active;
  next.set_status(pb::DEPLOYMENT_CANCELLED);
  next.set_status_description(why);
  now.put(std::move(next));
}

result<> check_index(const turn& now, std::optional<std::uint64_t> expected) {
  const auto actual = now.exists() ? now.head().job_modify_index() : 0;
  if (!expected || *expected == actual) return {};
  // Nomad's CLI knows this refusal by its first words.
  const auto why = actual == 0      ? std::string("job does not exist")
                   : *expected == 0 ? std::string("job already exists")
                                    : fmt::format("the job is at index {}", actual);
  return fail(fault::conflict, "Enforcing job modify index {}: {}", *expected, why);
}

state::shared<pb::JobVersion> find_version(const turn& now, std::uint64_t number) {
  const auto found = now.self.versions.find(now.head().first_revision() + number);
  const bool right = found != now.self.versions.end() && found->second->job().version() == number;
  return right ? found->second : nullptr;
}

runtime::receipt evaluated(turn& now, const char* why, int priority = 0) {
  return {.job_modify_index = now.head().job_modify_index(),
          .eval_id = now.is_parent() ? "" : now.add_evaluation(why, priority)};
}

void record_scaling(turn& now, pb::ScalingEvent event) {
  pb::ScalingHistory next;
  next.set_namespace_(now.self.key.space);
  next.set_job_id(now.self.key.id);
  const auto& group = (*next.add_events() = std::move(event)).group();
  if (now.self.scaling) {
    next.set_create_index(now.self.scaling->create_index());
    int kept = 1;
    for (const auto& older : now.self.scaling->events()) {
      if (older.group() != group || kept++ < scaling_events_kept) *next.add_events() = older;
    }
  }
  now.self.scaling = now.out.change.put(std::move(next));
}

result<> install_count(turn& now, const pb::TaskGroup& group, std::int64_t count) {
  const auto& policy = group.scaling();
  if (count < policy.min()) {
    return fail(fault::invalid, "count {} is below the group's minimum of {}", count, policy.min());
  }
  const auto most = policy.has_max() ? policy.max() : std::numeric_limits<std::int32_t>::max();
  if (count > most) {
    return fail(fault::invalid, "count {} is above the group's maximum of {}", count, most);
  }
  if (count == group.count()) return {};
  auto spec = now.current()->job();
  for (auto& each : *spec.mutable_task_groups()) {
    if (each.name() == group.name()) each.set_count(static_cast<std::int32_t>(count));
  }
  if (const auto admitted = spec::admit(spec); !admitted) return fail(admitted);
  install(now, std::move(spec));
  return {};
}

}  // namespace

void install(turn& now, pb::Job spec) {
  identify_policies(now, spec);
  if (!now.exists()) begin_incarnation(now);
  cancel_deployment(now, spec.stop() ? "Cancelled because job is stopped"
                                     : "Cancelled due to newer version of job");

  auto& head = now.edit_head();
  head.set_revision(head.revision() + 1);
  head.set_job_modify_index(0);
  spec.set_version(head.revision() - head.first_revision());
  spec.set_stable(false);
  spec.set_submit_time(now.now());
  spec.clear_status();
  spec.clear_status_description();
  spec.clear_create_index();
  spec.clear_modify_index();
  spec.clear_job_modify_index();
  describe(head, spec);
  if (spec.has_periodic()) head.set_last_launch(std::max(head.last_launch(), now.now()));

  pb::JobVersion version;
  version.set_namespace_(head.namespace_());
  version.set_job_id(head.id());
  version.set_revision(head.revision());
  *version.mutable_job() = std::move(spec);
  now.self.versions[head.revision()] = now.out.change.put(std::move(version));
  now.self.next_launch.reset();
  if (now.self.evaluating) now.self.evaluating->superseded = true;
  trim_versions(now);
}

result<> prepare_successor(const turn& now, pb::Job& spec) {
  const auto& before = now.exists() ? now.current()->job() : pb::Job::default_instance();
  spec.set_parent_id(before.parent_id());
  spec.set_dispatched(before.dispatched());
  spec.set_dispatch_idempotency_token(before.dispatch_idempotency_token());
  spec.set_payload(before.payload());
  if (!now.exists()) {
    static const RE2 child_name(R"(/(periodic|dispatch)-(.*-)?\d+(-[0-9a-f]{8})?$)");
    if (spec.id().find('/') == std::string::npos || !RE2::PartialMatch(spec.id(), child_name)) {
      return {};
    }
    return fail(fault::invalid, "the ID {:?} has the form kept for a job's children", spec.id());
  }
  if (before.type() != spec.type()) {
    return fail(fault::invalid, "a {} job cannot become a {} job: purge it first", before.type(),
                spec.type());
  }
  if (before.has_periodic() != spec.has_periodic() ||
      before.has_parameterized() != spec.has_parameterized()) {
    return fail(fault::invalid,
                "a job cannot gain or lose a periodic or parameterized block: purge it first");
  }
  return {};
}

outcome carry_out(turn& now, submit& order) {
  auto& spec = order.job;
  if (const auto fresh = check_index(now, order.check_index); !fresh) return fail(fresh);
  if (const auto allowed = prepare_successor(now, spec); !allowed) return fail(allowed);
  if (order.preserve_counts && now.exists()) {
    for (auto& group : *spec.mutable_task_groups()) {
      const auto* before = state::find_group(now.current()->job(), group.name());
      if (before != nullptr) group.set_count(before->count());
    }
  }
  if (!now.exists() || !spec::same_specification(now.current()->job(), spec)) {
    install(now, std::move(spec));
    if (order.source) {
      pb::JobSource source;
      source.set_namespace_(now.self.key.space);
      source.set_job_id(now.self.key.id);
      source.set_revision(now.head().revision());
      *source.mutable_submission() = std::move(*order.source);
      now.out.change.put(std::move(source));
    }
  }
  return evaluated(now, cause::registered, order.eval_priority);
}

outcome carry_out(turn& now, const stop& order) {
  if (!now.exists()) return runtime::receipt{};
  if (!now.head().stop()) {
    auto spec = now.current()->job();
    spec.set_stop(true);
    install(now, std::move(spec));
  }
  for (const auto& [id, member] : now.self.allocations) {
    if (!order.no_shutdown_delay || member.finished()) continue;
    auto next = *member.placement;
    next.set_no_shutdown_delay(true);
    now.put(std::move(next));
  }
  if (order.purge) {
    now.edit_head().set_purged(true);
    if (now.self.scaling) now.out.change.erase(std::exchange(now.self.scaling, nullptr));
  }
  return evaluated(now, cause::deregistered, order.eval_priority);
}

outcome carry_out(turn& now, const revert& order) {
  const auto present = now.head().version();
  if (order.prior_version && *order.prior_version != present) {
    return fail(fault::conflict, "the job is at version {}, not {}", present, *order.prior_version);
  }
  if (order.version == present) {
    return fail(fault::invalid, "version {} is the current one already", present);
  }
  const auto target = find_version(now, order.version);
  if (!target) return fail(fault::not_found, "the job has no version {}", order.version);
  install(now, target->job());
  return evaluated(now, cause::registered);
}

outcome carry_out(turn& now, const set_stability& order) {
  const auto target = find_version(now, order.version);
  if (!target) return fail(fault::not_found, "the job has no version {}", order.version);
  mark_stable(now, target->revision(), order.stable);
  return runtime::receipt{};
}

outcome carry_out(turn& now, const scale& order) {
  auto event = order.event;
  const auto version = now.current();
  const auto* group = state::find_group(version->job(), event.group());
  if (group == nullptr) return fail(fault::invalid, "the job has no group {:?}", event.group());
  if (const auto fresh = check_index(now, order.check_index); !fresh) return fail(fresh);
  event.set_time(now.now());
  event.set_previous_count(group->count());

  runtime::receipt done{.job_modify_index = now.head().job_modify_index()};
  if (event.has_count()) {
    if (event.error()) return fail(fault::invalid, "a scaling error cannot come with a count");
    if (state::runs_everywhere(now.head().type())) {
      return fail(fault::invalid, "a {} job runs on every node, and has no count to scale",
                  now.head().type());
    }
    if (const auto scaled = install_count(now, *group, event.count()); !scaled) return fail(scaled);
    done = evaluated(now, cause::scaled);
    event.set_eval_id(done.eval_id);
  }
  record_scaling(now, std::move(event));
  return done;
}

void mark_stable(turn& now, std::uint64_t revision, bool stable) {
  auto& stored = now.self.versions.at(revision);
  if (stored->job().stable() == stable) return;
  auto next = *stored;
  next.mutable_job()->set_stable(stable);
  stored = now.out.change.put(std::move(next));
  now.edit_head();  // The job's index is its head's.
}

state::shared<pb::JobVersion> revert_target(const turn& now) {
  for (const auto& [revision, version] : std::views::reverse(now.self.versions)) {
    if (revision < now.head().first_revision()) break;
    if (!version->job().stable()) continue;
    // Going back to the same specification would fail the same way, for ever.
    return spec::same_specification(version->job(), now.current()->job()) ? nullptr : version;
  }
  return nullptr;
}

void erase_version(turn& now, const state::shared<pb::JobVersion>& version) {
  auto source = std::make_shared<pb::JobSource>();
  source->set_namespace_(version->namespace_());
  source->set_job_id(version->job_id());
  source->set_revision(version->revision());
  now.out.change.erase<pb::JobSource>(std::move(source));
  now.out.change.erase(version);
}

void trim_versions(turn& now) {
  auto& versions = now.self.versions;
  const auto& head = now.head();
  const auto tracked =
      static_cast<std::uint64_t>(std::max(1, now.world.config.job_tracked_versions));
  const auto recent = [&](std::uint64_t revision) {
    return revision >= head.first_revision() && revision + tracked > head.revision();
  };
  if (recent(versions.begin()->first)) return;

  std::set<std::uint64_t> needed;
  for (const auto& [id, member] : now.self.allocations)
    needed.insert(member.placement->job_revision());
  if (const auto latest = now.latest_deployment()) {
    for (const auto& [name, group] : latest->task_groups()) needed.insert(group.base_revision());
  }
  std::uint64_t last_stable = 0;
  for (const auto& [revision, version] : versions) {
    if (version->job().stable() && revision >= head.first_revision()) last_stable = revision;
  }
  std::erase_if(versions, [&](const auto& entry) {
    const auto& [revision, version] = entry;
    if (recent(revision) || revision == last_stable || needed.contains(revision)) return false;
    erase_version(now, version);
    return true;
  });
}

}  // namespace troupe::job
