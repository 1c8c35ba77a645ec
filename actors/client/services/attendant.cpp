// An allocation's `services` attendant. It works out what is offered now, runs or reads the checks,
// and publishes the result, which the allocation's runner reports and judges health by.
#include <algorithm>
#include <set>

#include "actors/client/attendants/stage.hpp"
#include "actors/client/consul/desk.hpp"
#include "actors/client/launch.hpp"
#include "actors/client/premises.hpp"
#include "actors/client/services/checks.hpp"
#include "actors/client/services/hiring.hpp"

namespace troupe::client {
namespace services {
namespace {

using namespace std::chrono_literals;

// One block that is offered, or should be.
struct held {
  std::string stamp;  // It differs whenever `made` may.
  std::string name;   // As written.
  result<offer> made;
  shared<pb::ConsulService> definition;
};

// After a restart of the client, the network and the templates' variables are found again.
bool has_inputs(const entry& own, const source& from) {
  if (!own.network && std::ranges::count(duties_for(own.group()), duty::network) > 0) return false;
  return from.holder == nullptr ||
         std::ranges::none_of(from.holder->templates(), [](auto& one) { return one.env(); }) ||
         from.block->SerializeAsString().find("${") == std::string::npos ||
         !first_unready(own, *from.holder);
}

std::string stamp_of(const entry& own, const source& from) {
  const auto& run = own.task(from.block->task()).record();
  return fmt::format("{} {} {} {} {}", own.placement().job_revision(),
                     own.placement().role() == pb::ROLE_CANARY, run.run(), run.address(),
                     own.network ? own.network->status.address() : "");
}

// Nobody is using a job's service when that job first starts, and its instances may need each
// other.
bool is_first_start(const entry& own) {
  return own.placement().job_version() == 0 && own.placement().previous_allocation().empty() &&
         std::ranges::all_of(own.tasks, [](const auto& task) {
           return task.second.record().state().restarts() == 0;
         });
}

bool has_yet_to_pass(const entry& own, const offer& offered) {
  const auto& last = own.services ? own.services->listed : own.progress().report().services();
  const auto known = std::ranges::find(last, offered.id, &pb::ServiceInstance::id);
  return known != last.end() ? known->starting() : !is_first_start(own);
}

// A check cannot pass while its task is not running, so the task is the better cause.
std::optional<std::string> absent_task(const entry& own) {
  for (const auto* task : tasks_behind(own, "")) {
    if (own.task(task->name()).record().step() == pb::STEP_RUNNING) continue;
    return fmt::format("task {:?} is not running", task->name());
  }
  return std::nullopt;
}

pb::ServiceInstance instance_of(const entry& own, const offer& offered,
                                const std::string& datacenter, bool failing) {
  pb::ServiceInstance instance;
  instance.set_id(offered.id);
  instance.set_service_name(offered.rules.name());
  instance.set_datacenter(datacenter);
  *instance.mutable_tags() = offered.rules.tags();
  *instance.mutable_meta() = offered.rules.meta();
  instance.set_address(offered.place.host);
  instance.set_port(offered.place.port);
  instance.set_failing(failing);
  instance.set_starting(failing && has_yet_to_pass(own, offered));
  return instance;
}

class registrar final : public attendant {
 public:
  explicit registrar(std::shared_ptr<consul::desk> shared_desk) : desk_(std::move(shared_desk)) {}

  void look(post& self) override {
    if (self.wanted() == stage::hold) return;
    const auto& own = *self.own();
    if (!make_offers(self)) {
      self.wake_by(self.now() + 250ms);
      return;
    }
    const bool awaits_verdict = watch_needs_checks(own) && !own.progress().has_health();
    ask_consul(self, awaits_verdict);
    std::vector<const offer*> offers;
    for (const auto& [key, one] : held_) {
      if (one.made) offers.push_back(&*one.made);
    }
    checks_.tend(self, offers, is_answered() ? &consul_.latest : nullptr);

    const auto unregistered = registration_wait(self);
    const auto unhealthy = unregistered ? unregistered : checks_.health_wait();
    if (unhealthy || !is_complete_) {
      healthy_since_.reset();
    } else if (!healthy_since_) {
      healthy_since_ = self.now();
    }
    const bool is_in_consul = uses_consul_ && consul_.latest.trouble.empty() && !own.finished() &&
                              (!definitions().empty() || !is_answered());
    publish(self, offers, is_in_consul);

    if (self.wanted() == stage::release || !has_services(own)) {
      if (is_in_consul) return self.wait_for({.reason = "Consul has not removed its services"});
      desk_->forget(own.placement().id());
      return self.released();
    }
    self.ready({}, {});
    show(self, awaits_verdict && is_complete_ ? unhealthy : unregistered, awaits_verdict);
  }

 private:
  // False while there is one that cannot be worked out yet, so that nothing should change.
  bool make_offers(post& self) {
    const auto& own = *self.own();
    std::map<std::string, held> next;
    std::set<std::string> ids;
    bool is_known = true;
    is_complete_ = true;
    for (const auto& from : sources_of(own.group())) {
      uses_consul_ |= from.block->provider() != "nomad";
      const auto* task = own.find_task(from.block->task());
      if (!is_offered(own, from, self.now())) {
        is_complete_ &= task != nullptr && hook_of(*task) != hook::main && !is_sidecar(*task);
        continue;
      }
      const auto key = fmt::format("{}/{}/{}", from.holder != nullptr ? from.holder->name() : "",
                                   from.block->name(), from.block->port());
      auto known = held_.extract(key);
      const auto stamp = stamp_of(own, from);
      if ((!known || known.mapped().stamp != stamp) && has_inputs(own, from)) {
        next[key] = hold(self, from, stamp);
      } else if (known) {
        next.insert(std::move(known));
      } else {
        is_known = false;
        continue;
      }
      if (auto& one = next[key]; one.made && !ids.insert(one.made->id).second) {
        one.made = fail(fault::invalid, "another service comes out with its name and port");
      }
    }
    held_ = std::move(next);
    for (const auto& [name, task] : own.tasks) {
      const auto start_at = from_nanos(task.record().start_at());
      if (start_at > self.now()) self.wake_by(start_at);
    }
    return is_known;
  }

  static held hold(post& self, const source& from, const std::string& stamp) {
    const auto& task = from.holder != nullptr ? *from.holder : pb::Task::default_instance();
    held one{.stamp = stamp,
             .name = from.block->name(),
             .made = make_offer(*self.own(), from, context_of(self.home(), *self.own(), task))};
    if (one.made && one.made->is_for_consul()) one.definition = consul::definition_of(*one.made);
    return one;
  }

  std::vector<shared<pb::ConsulService>> definitions() const {
    std::vector<shared<pb::ConsulService>> all;
    for (const auto& [key, one] : held_) {
      if (one.made && one.definition) all.push_back(one.definition);
    }
    return all;
  }

  void ask_consul(post& self, bool awaits_verdict) {
    if (!uses_consul_) return;
    consul::request asked{.services = definitions()};
    for (const auto& from : sources_of(self.own()->group())) {
      for (const auto& check : from.block->checks()) {
        if (check.check_restart().limit() > 0) asked.watching = consul::interest::restarts;
      }
    }
    if (awaits_verdict && !asked.services.empty()) asked.watching = consul::interest::health;
    consul_ = desk_->ask(self.own()->placement().id(), std::move(asked));
    if (consul_.is_news) self.home().attendants.nudge_node(duty::consul);
    if (!self.home().consul.agent) consul_.latest.trouble = "this client has no `consul` block";
  }

  bool is_answered() const { return consul_.latest.number == consul_.number; }

  std::optional<wait> registration_wait(post& self) {
    for (const auto& [key, one] : held_) {
      if (!one.made) {
        return lasting(self, fmt::format("service {:?} cannot be registered: {}", one.name,
                                         one.made.error().message));
      }
      if (!one.definition) continue;
      const auto& name = one.definition->name();
      const auto& said = consul_.latest;
      if (!said.trouble.empty()) {
        return wait{.reason = fmt::format("Consul cannot be asked about service {:?}: {}", name,
                                          said.trouble),
                    .remedy =
                        "See that the node's Consul agent runs, and that the `consul` block "
                        "has its address and token."};
      }
      if (!is_answered()) {
        return wait{.reason = fmt::format("Consul has not registered service {:?} yet", name)};
      }
      if (const auto why = said.refusals.find(one.made->id); why != said.refusals.end()) {
        return lasting(self, fmt::format("Consul refuses service {:?}: {}", name, why->second));
      }
    }
    return std::nullopt;
  }

  // A wait that will not end by itself also goes into the events, where more people look.
  wait lasting(post& self, std::string reason) {
    if (std::exchange(noted_, reason) != reason) note(self, "Service Registration", reason);
    return {.reason = std::move(reason)};
  }

  static void note(post& self, const std::string& type, const std::string& text) {
    pb::LocalDemand event;
    event.set_event_type(type);
    event.set_reason(text);
    for (const auto* task : tasks_behind(*self.own(), "")) self.demand(task->name(), event);
  }

  void show(post& self, std::optional<wait> waiting, bool awaits_verdict) {
    const auto deadline = from_nanos(self.own()->placement().health_watch().deadline());
    const auto in_the_way = std::exchange(in_the_way_, "");
    if (!in_the_way.empty() && self.now() >= deadline) {
      note(self, "Alloc Unhealthy", "Not healthy by its healthy_deadline, because " + in_the_way);
    }
    if (!waiting) return;
    if (awaits_verdict && self.now() < deadline) {
      waiting->until = deadline;
      in_the_way_ = absent_task(*self.own()).value_or(waiting->reason);
    }
    self.wait_for(std::move(*waiting));
  }

  void publish(post& self, const std::vector<const offer*>& offers, bool is_in_consul) const {
    const auto& own = *self.own();
    auto next = std::make_shared<standing>(standing{.job_revision = own.placement().job_revision(),
                                                    .checks = checks_.states(),
                                                    .healthy_since = healthy_since_,
                                                    .is_in_consul = is_in_consul});
    for (const auto* one : offers) {
      if (one->is_for_consul()) continue;
      *next->listed.Add() =
          instance_of(own, *one, self.home().configured.datacenter, !checks_.all_pass(*one));
    }
    if (own.services && *own.services == *next) return;
    self.publish([next](entry& stored) { stored.services = next; });
  }

  std::shared_ptr<consul::desk> desk_;
  std::map<std::string, held> held_;
  bool is_complete_ = false;  // All that stay while the allocation runs are offered.
  check_set checks_;
  std::optional<instant> healthy_since_;
  bool uses_consul_ = false;  // Or did, before an update.
  consul::desk::receipt consul_;
  std::string noted_;
  std::string in_the_way_;  // Of its health, at the last look before the deadline.
};

}  // namespace
}  // namespace services

void hire_for_services(const std::shared_ptr<premises>& home) {
  const auto desk = std::make_shared<consul::desk>();
  home->attendants.hire(home, duty::consul, consul::attendants(desk));
  home->attendants.hire(home, duty::services,
                        [desk] { return std::make_unique<services::registrar>(desk); });
}

}  // namespace troupe::client
