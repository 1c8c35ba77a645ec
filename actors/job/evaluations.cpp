#include "actors/job/evaluations.hpp"

#include <algorithm>
#include <set>

#include "actors/job/versions.hpp"
#include "spec/job/impact.hpp"
#include "state/encoded.hpp"

namespace troupe::job {
namespace {

using namespace std::chrono_literals;

constexpr int attempts_before_failing = 5;
constexpr duration pause_after_failing = 30s;
// Replacements that fall due this close together share an evaluation.
constexpr duration delay_window = 1s;

state::shared<pb::Evaluation> blocked_evaluation(const job& self) {
  for (const auto& [id, record] : self.open_evaluations) {
    if (record->status() == pb::EVAL_BLOCKED) return record;
  }
  return nullptr;
}

evaluation::brief brief_of(const turn& now, std::string eval_id) {
  evaluation::brief given{
      .job = now.self.key,
      .eval_id = std::move(eval_id),
      .attempt = now.world.serial,
      .versions = now.self.versions,
      .first_revision = now.head().first_revision(),
      .stopped = now.stopped(),
      .first_of_revision = now.head().planned_revision() < now.head().revision(),
      .deployment = now.latest_deployment()};
  if (now.stored()) given.current = now.current();
  given.allocations.reserve(now.self.allocations.size());
  for (const auto& [id, member] : now.self.allocations) given.allocations.push_back(member);
  return given;
}

bool is_current(const turn& now, const std::string& key) {
  return now.self.evaluating && now.self.evaluating->key == key;
}

void dismiss(turn& now, const std::string& key) {
  now.out.to_evaluations.emplace_back(key, evaluation::dismiss{});
}

attempt end_attempt(turn& now) {
  auto ended = std::exchange(now.self.evaluating, std::nullopt).value();
  dismiss(now, ended.key);
  return ended;
}

void retry(turn& now) { now.want_evaluation(end_attempt(now).cause); }

void close(turn& now, const pb::Evaluation& open, pb::EvalStatus status, const char* why) {
  auto next = open;
  next.set_status(status);
  next.set_status_description(why);
  now.put(std::move(next));
}

std::string add_waiting_evaluation(turn& now, const char* cause, instant until, const char* why) {
  auto record = now.draft_evaluation(cause);
  record.set_wait_until(to_nanos(until));
  record.set_status_description(why);
  auto id = record.id();
  now.put(std::move(record));
  return id;
}

bool applies(const turn& now, const evaluation::plan& made) {
  return !now.self.evaluating.value().superseded &&
         std::ranges::all_of(made.edits, [&](const evaluation::edit& change) {
           const auto found = now.self.allocations.find(change.before->id());
           return found != now.self.allocations.end() && found->second.placement == change.before;
         });
}

// Gives each delayed replacement a waiting evaluation, and cancels those that nothing waits for.
void schedule_delays(turn& now, std::vector<evaluation::delay> delays) {
  auto& self = now.self;
  std::set<std::string> awaited;
  std::ranges::stable_sort(delays, std::greater{}, &evaluation::delay::until);
  std::optional<std::pair<std::string, instant>> window;
  for (const auto& [id, until] : delays) {
    const auto member = self.allocations.find(id);
    if (member == self.allocations.end()) continue;
    const auto known = self.open_evaluations.find(member->second.placement->followup_eval_id());
    if (known != self.open_evaluations.end()) {
      const auto lateness = from_nanos(known->second->wait_until()) - until;
      if (lateness >= 0s && lateness <= delay_window) {
        awaited.insert(known->first);
        continue;
      }
    }
    if (!window || window->second - until > delay_window) {
      window = {add_waiting_evaluation(now, cause::allocation_failure, until,
                                       "waiting to replace allocations"),
                until};
    }
    awaited.insert(window->first);
    auto next = *member->second.placement;
    next.set_followup_eval_id(window->first);
    now.put(std::move(next));
  }
  for (const auto& [id, record] : by_id<pb::Evaluation>(self.open_evaluations)) {
    if (record->wait_until() != 0 && !awaited.contains(id)) {
      close(now, *record, pb::EVAL_CANCELED, "nothing is waiting for it any more");
    }
  }
}

void record_failures(pb::Evaluation& record, const evaluation::plan& made) {
  *record.mutable_failed_tg_allocs() = {made.failures.begin(), made.failures.end()};
  *record.mutable_queued_allocations() = {made.queued.begin(), made.queued.end()};
}

// Keeps one blocked evaluation for as long as anything is unplaced. Returns its ID, if there is
// one.
std::string update_blocked(turn& now, const evaluation::plan& made, const attempt& ended) {
  const auto blocked = blocked_evaluation(now.self);
  if (made.failures.empty()) {
    if (!blocked) return "";
    auto next = *blocked;
    record_failures(next, made);
    const bool ran = blocked->id() == ended.eval_id;
    if (ran && made.deployment) next.set_deployment_id(made.deployment->id());
    close(now, next, ran ? pb::EVAL_COMPLETE : pb::EVAL_CANCELED,
          ran ? "" : "a later evaluation left nothing unplaced");
    return "";
  }
  auto next = blocked ? *blocked : now.draft_evaluation(cause::queued);
  if (!blocked) {
    next.set_status(pb::EVAL_BLOCKED);
    next.set_status_description("created to place remaining allocations");
    next.set_previous_eval(ended.eval_id);
  }
  next.set_job_revision(now.head().revision());
  record_failures(next, made);
  auto id = next.id();
  if (!blocked || !state::same(next, *blocked)) {
    now.put(std::move(next));
  }
  return id;
}

void finish_evaluations(turn& now, const evaluation::plan& made, const attempt& ended) {
  auto& self = now.self;
  std::vector<pb::Evaluation> finished;
  for (const auto& id : ended.covered) finished.push_back(*self.open_evaluations.at(id));
  const bool acted = !made.placed.empty() || !made.edits.empty() || made.deployment ||
                     (!made.failures.empty() && !blocked_evaluation(self));
  if (acted && !self.open_evaluations.contains(ended.eval_id)) {
    finished.push_back(now.draft_evaluation(ended.cause));
    finished.back().set_id(ended.eval_id);
  }

  const auto blocked_id = update_blocked(now, made, ended);
  const auto active = now.active_deployment();
  for (auto& record : finished) {
    record_failures(record, made);
    record.set_blocked_eval(blocked_id);
    if (active) record.set_deployment_id(active->id());
    close(now, record, pb::EVAL_COMPLETE, "");
  }
}

void record_queued(turn& now, const evaluation::plan& made) {
  std::vector<std::pair<std::string, int>> changed;
  for (const auto& [group, summary] : now.head().summary()) {
    const auto found = made.queued.find(group);
    const int queued = found == made.queued.end() ? 0 : found->second;
    if (summary.queued() != queued) changed.emplace_back(group, queued);
  }
  for (const auto& [group, queued] : changed) {
    now.edit_head().mutable_summary()->at(group).set_queued(queued);
  }
}

void begin_deployment(turn& now, pb::Deployment record) {
  record.set_job_modify_index(now.head().job_modify_index());
  record.set_job_create_index(now.head().create_index());
  record.set_job_spec_modify_index(now.head().job_modify_index());
  record.set_create_time(now.now());
  now.edit_head().set_latest_deployment_id(record.id());
  now.self.progress.clear();
  now.put(std::move(record));
}

void request_replacement(turn& now, const state::allocation& member, bool no_shutdown_delay) {
  auto next = *member.placement;
  next.set_replace_requested(true);
  next.set_no_shutdown_delay(no_shutdown_delay);
  now.put(std::move(next));
}

}  // namespace

outcome carry_out(turn& now, const evaluate& order) {
  if (now.is_parent()) {
    return fail(fault::invalid, "a periodic or parameterized job has nothing to evaluate");
  }
  for (const auto& [id, member] : now.self.allocations) {
    if (order.force_reschedule && member.wanted() && member.status() == pb::CLIENT_FAILED) {
      request_replacement(now, member, false);
    }
  }
  auto record =
      now.draft_evaluation(order.node_id.empty() ? cause::registered : cause::node_update);
  record.set_node_id(order.node_id);
  runtime::receipt done{.job_modify_index = now.head().job_modify_index(), .eval_id = record.id()};
  now.put(std::move(record));
  return done;
}

outcome carry_out(turn& now, const stop_allocation& order) {
  const auto found = now.self.allocations.find(order.id);
  if (found == now.self.allocations.end()) return fail(fault::not_found, "allocation not found");
  const auto& member = found->second;
  // Work that is done stays done.
  if (member.wanted() && member.status() != pb::CLIENT_COMPLETE) {
    request_replacement(now, member, order.no_shutdown_delay);
  }
  return runtime::receipt{.eval_id = now.add_evaluation(cause::allocation_stop)};
}

void advance_evaluations(turn& now) {
  auto& self = now.self;
  if (self.evaluating) return;
  attempt next{.cause = self.evaluation_cause, .pass = std::move(now.pass)};
  bool by_operator = false;
  std::int64_t newest = -1;
  for (const auto& [id, record] : self.open_evaluations) {
    if (record->status() != pb::EVAL_PENDING) continue;
    if (record->wait_until() > now.now()) {
      now.out.wake_by(from_nanos(record->wait_until()));
      continue;
    }
    next.covered.push_back(id);
    by_operator = by_operator || record->wait_until() == 0;
    if (record->create_time() > newest) next.eval_id = id;
    newest = std::max(newest, record->create_time());
  }
  if (next.covered.empty()) {
    if (next.cause == nullptr) return;
    // When nodes fail, thousands of jobs want one. Each waits its turn, and its causes merge.
    if (!next.pass) {
      now.out.wants_admission = !std::exchange(self.awaits_admission, true);
      return;
    }
    const auto blocked = next.cause == cause::queued ? blocked_evaluation(self) : nullptr;
    next.eval_id = blocked ? blocked->id() : now.world.random.uuid();
  }
  self.evaluation_cause = nullptr;
  if (next.cause == nullptr) next.cause = cause::registered;

  auto given = brief_of(now, next.eval_id);
  // A parent runs nothing, but may have taken the name of a purged job that did.
  given.stopped = given.stopped || now.is_parent();
  given.retry_failed = by_operator;
  next.key = evaluation::key_of(given);
  now.out.to_evaluations.emplace_back(next.key, evaluation::begin{.given = std::move(given)});
  self.evaluating = std::move(next);
}

void take(turn& now, evaluation::plan& made) {
  auto& self = now.self;
  if (!is_current(now, made.evaluation)) return dismiss(now, made.evaluation);
  if (!applies(now, made)) return retry(now);

  const auto ended = end_attempt(now);
  self.broken_attempts = 0;
  self.paced = made.paced;
  self.review_due = true;
  if (now.head().planned_revision() != now.head().revision()) {
    now.edit_head().set_planned_revision(now.head().revision());
  }
  if (made.deployment) begin_deployment(now, *made.deployment);
  now.out.withdraw = !made.placer_epoch;
  finish_evaluations(now, made, ended);
  for (auto& change : made.edits) now.put(std::move(change.after));
  for (auto& placement : made.placed) {
    // One that falls back on an older version may turn out to suit the current one where it is.
    if (placement.job_revision() != now.head().revision()) now.want_evaluation(cause::deployment);
    now.put(std::move(placement));
  }
  schedule_delays(now, std::move(made.delays));
  record_queued(now, made);
}

void take(turn& now, const grants_expired& event) {
  if (is_current(now, event.evaluation)) return retry(now);
  dismiss(now, event.evaluation);
}

void take(turn& now, const evaluation_waiting& event) {
  if (!is_current(now, event.evaluation)) return dismiss(now, event.evaluation);
  if (!event.broken) return;
  if (++now.self.broken_attempts < attempts_before_failing) return retry(now);
  now.self.broken_attempts = 0;
  now.out.withdraw = true;
  for (const auto& id : end_attempt(now).covered) {
    close(now, *state::shared<pb::Evaluation>(now.self.open_evaluations.at(id)), pb::EVAL_FAILED,
          "it failed repeatedly: the server's log has the cause");
  }
  add_waiting_evaluation(now, cause::follow_up, now.world.now + pause_after_failing,
                         "waiting to try again after an evaluation failed");
}

void take(turn& now, admission& given) {
  now.self.awaits_admission = false;
  now.pass = std::move(given.pass);
}

void take(turn& now, room_changed /*event*/) {
  const bool follows_nodes = now.head().type() == "system" && !now.stopped();
  const bool blocked = blocked_evaluation(now.self) != nullptr;
  // An evaluation in progress may have left a demand that the job has yet to hear of.
  if (blocked || follows_nodes || now.self.evaluating) {
    now.want_evaluation(follows_nodes && !blocked ? cause::node_update : cause::queued);
  } else {
    now.out.withdraw = true;
  }
}

void take(turn& now, plan& asked) {
  if (const auto allowed = prepare_successor(now, asked.job); !allowed) {
    now.out.refused_plans.emplace_back(asked.reply, allowed.error());
    return;
  }
  auto given = brief_of(now, now.world.random.uuid());
  preview seen;
  if (now.exists()) seen = {now.current(), now.head().job_modify_index()};
  if (!now.exists() || !spec::same_specification(now.current()->job(), asked.job)) {
    auto proposed = std::make_shared<pb::JobVersion>();
    proposed->set_namespace_(given.job.space);
    proposed->set_job_id(given.job.id);
    proposed->set_revision(now.head().revision() + 1);
    *proposed->mutable_job() = std::move(asked.job);
    given.current = given.versions[proposed->revision()] = proposed;
    given.stopped = proposed->job().stop();
    given.first_of_revision = true;
    if (!now.exists()) given.first_revision = proposed->revision();
    if (const auto active = now.active_deployment()) {
      auto cancelled = std::make_shared<pb::Deployment>(*active);
      cancelled->set_status(pb::DEPLOYMENT_CANCELLED);
      given.deployment = std::move(cancelled);
    }
  }
  auto key = evaluation::key_of(given);
  now.out.to_evaluations.emplace_back(
      std::move(key), evaluation::begin{std::move(given), std::move(seen), asked.reply});
}

const char* cause_for(const turn& now, const state::allocation& member,
                      const pb::Observation& was) {
  if (!member.wanted()) return nullptr;
  const auto& seen = member.observed();
  const auto status = member.status();
  const bool once = state::runs_once(member.placement->job_type());
  if (status != was.client_status()) {
    if (status == pb::CLIENT_LOST || status == pb::CLIENT_UNKNOWN) return cause::node_update;
    if (was.client_status() == pb::CLIENT_UNKNOWN) return cause::node_update;
    if (status == pb::CLIENT_FAILED) return cause::allocation_failure;
    if (status == pb::CLIENT_COMPLETE && !once) return cause::allocation_failure;
  }
  if (seen.preempted_by() != was.preempted_by()) return cause::preemption;
  if (seen.eviction() != was.eviction()) return cause::node_drain;
  // A plan still being made may turn out to be paced.
  const bool progress =
      status != was.client_status() || seen.health().time() != was.health().time();
  if (!progress || once || (!now.self.paced && !now.self.evaluating)) return nullptr;
  return now.active_deployment() ? cause::deployment : cause::rolling_update;
}

}  // namespace troupe::job
