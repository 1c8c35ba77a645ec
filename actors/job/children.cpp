#include "actors/job/children.hpp"

#include <algorithm>
#include <cctype>

#include "actors/job/versions.hpp"
#include "spec/cron/schedule.hpp"

namespace troupe::job {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t largest_payload = 16384;
constexpr std::size_t longest_id_prefix = 64;
constexpr std::size_t longest_token = 256;
// A launch that is later than this stands for every instant that was missed.
constexpr duration tolerated_lateness = 5s;

std::int64_t unix_seconds(instant time) {
  return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

std::string random_suffix(const turn& now) { return now.world.random.uuid().substr(0, 8); }

void count(job& self, const child& each, int sign) {
  if (!each.counted) return;
  if (each.status == pb::JOB_PENDING) self.children_pending += sign;
  if (each.status == pb::JOB_RUNNING) self.children_running += sign;
  if (each.active) self.children_active += sign;
}

// Writes the child's first state in the parent's change. The child's actor is handed it.
runtime::receipt launch(turn& now, pb::Job spec, const std::string& id, const char* why) {
  spec.set_id(id);
  spec.set_name(id);
  spec.set_parent_id(now.self.key.id);
  const auto token = spec.dispatch_idempotency_token();

  job born{.key = {now.self.key.space, id}};
  turn first(born, now.world, now.out);
  install(first, std::move(spec));
  runtime::receipt done{.child_id = id};
  if (!first.is_parent()) done.eval_id = first.add_evaluation(why);
  auto& head = first.edit_head();
  head.set_parent_id(now.self.key.id);
  head.set_parent_incarnation(now.head().incarnation());
  head.set_idempotency_token(token);
  head.set_active(true);
  first.write_head();

  now.edit_head().set_children_launched(now.head().children_launched() + 1);
  note_child(now, *born.head, false);
  return done;
}

std::string periodic_id(const turn& now, instant time) {
  return fmt::format("{}/periodic-{}", now.self.key.id, unix_seconds(time));
}

runtime::receipt launch_periodic(turn& now, const std::string& id) {
  auto spec = now.current()->job();
  spec.clear_periodic();
  spec.clear_dispatch_idempotency_token();
  return launch(now, std::move(spec), id, cause::periodic);
}

// A job that is both launches nothing itself: its dispatched children are periodic.
bool launches_periodically(const turn& now) {
  return now.exists() && now.head().periodic() && !now.head().parameterized();
}

result<> check_meta(const pb::ParameterizedConfig& rules, const dispatch& order) {
  const auto lists = [](const auto& names, const std::string& name) {
    return std::ranges::find(names, name) != names.end();
  };
  for (const auto& [name, value] : order.meta) {
    if (!lists(rules.meta_required(), name) && !lists(rules.meta_optional(), name)) {
      return fail(fault::invalid, "meta key {:?} is in neither meta_required nor meta_optional",
                  name);
    }
    if (value.find('\0') != std::string::npos) {
      return fail(fault::invalid, "meta key {:?} has a NUL byte in its value", name);
    }
  }
  for (const auto& name : rules.meta_required()) {
    if (!order.meta.contains(name)) return fail(fault::invalid, "meta key {:?} is required", name);
  }
  return {};
}

result<> check(const pb::ParameterizedConfig& rules, const dispatch& order) {
  if (rules.payload() == "required" && order.payload.empty()) {
    return fail(fault::invalid, "the job requires a payload");
  }
  if (rules.payload() == "forbidden" && !order.payload.empty()) {
    return fail(fault::invalid, "the job forbids a payload");
  }
  if (order.payload.size() > largest_payload) {
    return fail(fault::invalid, "the payload has {} bytes, and the limit is {}",
                order.payload.size(), largest_payload);
  }
  if (order.idempotency_token.size() > longest_token) {
    return fail(fault::invalid, "an idempotency token has at most {} bytes", longest_token);
  }
  if (order.id_prefix.size() > longest_id_prefix ||
      !std::ranges::all_of(order.id_prefix,
                           [](unsigned char c) { return std::isgraph(c) && c != '/'; })) {
    return fail(fault::invalid,
                "an ID prefix is at most {} ASCII characters, with no space or slash",
                longest_id_prefix);
  }
  if (order.priority < 0 || order.priority > 100) {
    return fail(fault::invalid, "the priority must be between 1 and 100");
  }
  return check_meta(rules, order);
}

}  // namespace

outcome carry_out(turn& now, dispatch& order) {
  if (!now.head().parameterized()) return fail(fault::invalid, "the job is not parameterized");
  if (now.stopped()) return fail(fault::invalid, "the job is stopped");
  if (const auto valid = check(now.current()->job().parameterized(), order); !valid) {
    return fail(valid);
  }
  const auto earlier = now.self.children_by_token.find(order.idempotency_token);
  if (earlier != now.self.children_by_token.end())
    return runtime::receipt{.child_id = earlier->second};
  if (now.self.children_pending >= now.world.config.max_pending_dispatches) {
    return fail(fault::overloaded,
                "{} of the job's children are waiting to run, which is the servers' "
                "max_pending_dispatches: try again later",
                now.self.children_pending);
  }

  auto spec = now.current()->job();
  spec.set_dispatched(true);
  spec.set_dispatch_idempotency_token(order.idempotency_token);
  spec.set_payload(std::move(order.payload));
  if (order.priority != 0) spec.set_priority(order.priority);
  for (const auto& [name, value] : order.meta) (*spec.mutable_meta())[name] = value;

  const auto stem = fmt::format("{}/dispatch-{}{}{}-", now.self.key.id, order.id_prefix,
                                order.id_prefix.empty() ? "" : "-", unix_seconds(now.world.now));
  auto id = stem + random_suffix(now);
  while (now.self.children.contains(id)) id = stem + random_suffix(now);
  return launch(now, std::move(spec), id, cause::registered);
}

outcome carry_out(turn& now, force_launch /*order*/) {
  if (!launches_periodically(now)) return fail(fault::invalid, "the job is not periodic");
  if (now.stopped()) return fail(fault::invalid, "the job is stopped");
  const auto stem = periodic_id(now, now.world.now);
  // This second's child may have been launched and collected already.
  const auto second = to_nanos(std::chrono::floor<std::chrono::seconds>(now.world.now));
  auto id = stem;
  while (now.self.children.contains(id) || (id == stem && now.head().last_launch() == second)) {
    id = stem + '-' + random_suffix(now);
  }
  now.edit_head().set_last_launch(std::max(now.head().last_launch(), second));
  now.self.next_launch.reset();
  return launch_periodic(now, id);
}

void advance_schedule(turn& now) {
  if (!launches_periodically(now) || now.stopped()) return;
  const auto& schedule = now.current()->job().periodic();
  if (!schedule.enabled()) return;
  auto& next = now.self.next_launch;
  while (true) {
    if (!next) {
      const auto found = spec::next_launch(schedule, from_nanos(now.head().last_launch()));
      if (!found) throw std::runtime_error(found.error().message);
      next = *found;
    }
    if (!*next) return;
    const auto due = **next;
    if (now.world.now < due) return now.out.wake_by(due);

    // The launch is committed with its overlap check, and with the mark that it is done.
    const auto id = periodic_id(now, due);
    const bool overlaps = schedule.prohibit_overlap() && now.self.children_active > 0;
    if (!overlaps && !now.self.children.contains(id)) launch_periodic(now, id);
    const bool late = now.world.now - due > tolerated_lateness;
    now.edit_head().set_last_launch(late ? now.now() : to_nanos(due));
    next.reset();
  }
}

void note_child(turn& now, const pb::JobHead& head, bool erased) {
  auto& self = now.self;
  auto& each = self.children[head.id()];
  count(self, each, -1);
  if (each.counted) self.children_by_token.erase(each.token);
  if (erased) {
    self.children.erase(head.id());
    return;
  }
  each = {.status = head.status(),
          .counted = !head.purged() && head.parent_incarnation() == now.head().incarnation(),
          .active = head.active(),
          .token = head.idempotency_token()};
  count(self, each, 1);
  if (each.counted && !each.token.empty()) self.children_by_token[each.token] = head.id();
}

// Whatever was launched and is neither pending nor running is dead, collected or not.
void update_child_counts(turn& now) {
  const auto& self = now.self;
  const auto dead = now.head().children_launched() - self.children_pending - self.children_running;
  const auto& shown = now.head().children();
  if (shown.pending() == self.children_pending && shown.running() == self.children_running &&
      shown.dead() == dead) {
    return;
  }
  auto& counts = *now.edit_head().mutable_children();
  counts.set_pending(self.children_pending);
  counts.set_running(self.children_running);
  counts.set_dead(dead);
}

}  // namespace troupe::job
