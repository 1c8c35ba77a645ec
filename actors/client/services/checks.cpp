#include "actors/client/services/checks.hpp"

#include <spdlog/spdlog.h>
#include <algorithm>

#include "actors/client/premises.hpp"
#include "actors/client/services/monitor.hpp"
#include "actors/client/services/probe.hpp"
#include "drivers/consul/registrar.hpp"
#include "spec/text/words.hpp"
#include "state/base/utf8.hpp"

namespace troupe::client::services {
namespace {

constexpr std::size_t max_quoted_bytes = 160;
constexpr duration resend_delay = std::chrono::seconds(1);

std::string in_one_line(const reading& latest) {
  auto text = fmt::to_string(fmt::join(spec::words(latest.output), " "));
  if (text.size() > max_quoted_bytes) text = mend_utf8(text.substr(0, max_quoted_bytes)) + "...";
  if (latest.http_status == 0) return text;
  return fmt::format("HTTP {}{}{}", latest.http_status, text.empty() ? "" : ": ", text);
}

// Unset unless all of them that have not finished are running.
std::optional<instant> running_since(const entry& own, const std::string& task) {
  std::optional<instant> since;
  for (const auto* one : tasks_behind(own, task)) {
    const auto& record = own.task(one->name()).record();
    if (record.step() == pb::STEP_DEAD) continue;
    if (record.step() != pb::STEP_RUNNING) return std::nullopt;
    since = std::max(since.value_or(instant()), from_nanos(record.state().started_at()));
  }
  return since;
}

// So that a restart of the client takes no healthy instance out of lookups.
bool was_reported_passing(const entry& own, const offer& offered) {
  return std::ranges::any_of(own.progress().report().services(), [&](const auto& instance) {
    return instance.id() == offered.id && !instance.failing();
  });
}

}  // namespace

struct check_set::check : std::enable_shared_from_this<check> {
  check(post& self, const offer& offered, const planned_check& planned, status initial)
      : plan(planned),
        service(offered.rules.name()),
        holder(offered.holder),
        consul_id(offered.is_for_consul() ? drivers::consul::check_prefix + planned.id : ""),
        watch(planned.rules, initial, self.now()) {
    if (consul_id.empty() || plan.is_script()) run = make_probe(self.home(), plan, self.ending());
  }

  void tend(post& self, const consul::answer* said) {
    watch.follow(running_since(*self.own(), plan.rules.task()), self.now());
    const reading* seen = nullptr;
    if (said != nullptr && said->checks.contains(consul_id)) seen = &said->checks.at(consul_id);
    if (run) {
      try_if_due(self);
      if (!consul_id.empty() && said != nullptr && said->trouble.empty()) tell_consul(self, seen);
    } else if (said != nullptr) {
      watch.adopt(seen != nullptr ? *seen : reading(), self.now());
    }
    if (const auto due = watch.restart_at(self.now()); due && *due > self.now()) {
      self.wake_by(*due);
    } else if (due) {
      demand_restart(self);
    }
  }

  void try_if_due(post& self) {
    if (is_trying) return;
    if (self.now() < watch.due()) return self.wake_by(watch.due());
    is_trying = true;
    run(self.own(), self.later<reading>([weak = weak_from_this(), &self](reading tried) {
      const auto same = weak.lock();
      if (!same) return;
      same->is_trying = false;
      same->has_tried = same->is_unsent = true;
      same->watch.take(std::move(tried), self.now());
    }));
  }

  // Each result is sent, and sent again if Consul has lost it.
  void tell_consul(post& self, const reading* seen) {
    const auto& state = watch.state();
    if (is_sending || !has_tried || state.found == status::pending) return;
    if (!is_unsent && (seen == nullptr || seen->found == state.found)) return;
    if (!is_unsent && self.now() < resend_at) return self.wake_by(resend_at);
    is_unsent = false;
    is_sending = true;
    resend_at = self.now() + resend_delay;
    pb::ConsulCheckState update;
    update.set_status(name_of(state.found));
    update.set_output(state.output);
    drivers::consul::update_check(
        self.home().consul, consul_id, update, self.ending(),
        self.later<result<>>([weak = weak_from_this()](const result<>& sent) {
          if (!sent)
            spdlog::debug("a script's result did not reach Consul: {}", sent.error().message);
          if (const auto same = weak.lock()) same->is_sending = false;
        }));
  }

  void demand_restart(post& self) {
    pb::LocalDemand restart;
    restart.set_kind(pb::DEMAND_RESTART_AS_FAILURE);
    restart.set_reason(fmt::format("healthcheck: check {:?} unhealthy: {}", plan.rules.name(),
                                   in_one_line(watch.state())));
    for (const auto& [name, task] : self.own()->tasks) {
      const bool is_meant = plan.rules.task().empty() || plan.rules.task() == name;
      if (is_meant && task.record().step() == pb::STEP_RUNNING) self.demand(name, restart);
    }
    watch.follow(std::nullopt, self.now());
  }

  planned_check plan;
  std::string service;
  std::string holder;
  std::string consul_id;  // Empty in the built-in registry.
  monitor watch;
  probe run;  // Null if Consul runs it.
  bool is_trying = false;
  bool has_tried = false;
  bool is_unsent = false;
  bool is_sending = false;
  instant resend_at;
};

void check_set::tend(post& self, const std::vector<const offer*>& offers,
                     const consul::answer* said) {
  auto before = std::exchange(checks_, {});
  for (const auto* offered : offers) {
    for (const auto& planned : offered->checks) {
      auto& one = checks_[planned.id] = before[planned.id];
      if (!one || one->consul_id.empty() == offered->is_for_consul()) {
        const auto initial = is_new_ && was_reported_passing(*self.own(), *offered)
                                 ? status::passing
                                 : status_named(planned.rules.initial_status());
        one = std::make_shared<check>(self, *offered, planned, initial);
      }
      one->tend(self, said);
    }
  }
  is_new_ = false;
}

std::vector<check_state> check_set::states() const {
  std::vector<check_state> all;
  all.reserve(checks_.size());
  for (const auto& [id, one] : checks_) {
    all.push_back({.id = id,
                   .name = one->plan.rules.name(),
                   .service = one->service,
                   .task = one->holder,
                   .gates_health = one->plan.rules.on_update() != "ignore",
                   .latest = one->watch.state(),
                   .since = one->watch.changed_at()});
  }
  return all;
}

bool check_set::all_pass(const offer& offered) const {
  return std::ranges::all_of(offered.checks, [&](const planned_check& planned) {
    return checks_.at(planned.id)->watch.state().found == status::passing;
  });
}

std::optional<wait> check_set::health_wait() const {
  for (const auto& [id, one] : checks_) {
    if (one->watch.allows_health()) continue;
    const auto& latest = one->watch.state();
    const auto answer = in_one_line(latest);
    const auto* verdict = latest.found == status::warning ? "warns" : "is failing";
    if (latest.found == status::pending || answer.empty()) verdict = "has not passed yet";
    return wait{.reason = fmt::format("check {:?} of service {:?} {}{}{}", one->plan.rules.name(),
                                      one->service, verdict, answer.empty() ? "" : ": ", answer)};
  }
  return std::nullopt;
}

}  // namespace troupe::client::services
