#include "actors/allocation/logic.hpp"

#include <algorithm>
#include <set>

#include "actors/allocation/handover.hpp"
#include "state/base/overloaded.hpp"

namespace troupe::allocation {
namespace {

template <class Holder>
std::uint64_t restarts_in(const Holder& holder) {
  std::uint64_t sum = 0;
  for (const auto& [name, task] : holder.task_states()) sum += task.restarts();
  return sum;
}

// One decision. The observation is copied only if something changes it.
class turn {
 public:
  turn(allocation& self, instant now) : self_(self), now_(now) {}

  void take(report& heard) {
    out_.answers.push_back({heard.reply, runtime::receipt{}});
    auto& content = heard.content;
    if (!open() || heard.node_id != placement().node_id()) return;
    if (content.sequence() <= observed().report_sequence()) return;
    const auto status = content.client_status();
    if (!pb::ClientStatus_IsValid(status) || status == pb::CLIENT_UNKNOWN) return;

    auto& next = edit();
    next.set_report_sequence(content.sequence());
    take_services(content);
    next.mutable_task_states()->swap(*content.mutable_task_states());
    if (content.has_network_status()) *next.mutable_network_status() = content.network_status();
    if (state::finished(status) || next.client_status() != pb::CLIENT_UNKNOWN) {
      next.set_client_status(status);
      next.set_client_description(content.client_description());
    }
    if (awaits_verdict() && !placement().health_watch().manual() &&
        content.health().watch_id() == placement().health_watch().id()) {
      judge(content.health().healthy());
    }
  }

  void take(const delete_service& command) {
    const auto& all = observed().services();
    const auto found = std::ranges::find(all, command.instance_id, &pb::ServiceInstance::id);
    if (found == all.end() || found->service_name().empty()) {
      out_.answers.push_back(
          {command.reply, fail(fault::not_found, "service registration not found")});
      return;
    }
    const auto position = static_cast<int>(found - all.begin());
    edit().mutable_services(position)->clear_service_name();
    out_.answers.push_back({command.reply, runtime::receipt{}});
  }

  runtime::step finish() {
    if (open() && self_.heard) obey(*self_.heard);
    if (open()) watch_disconnection();
    watch_health();
    watch_services();
    if (draft_) write();
    out_.finished = !open();
    return std::move(out_);
  }

 private:
  const pb::Placement& placement() const { return *self_.records.placement; }
  const pb::Observation& observed() const { return draft_ ? *draft_ : self_.records.observed(); }
  bool open() const {
    return self_.records.placement && !state::finished(observed().client_status());
  }
  bool awaits_verdict() const {
    return placement().has_health_watch() && self_.records.verdict() == nullptr &&
           observed().health().watch_id() != placement().health_watch().id();
  }

  pb::Observation& edit() {
    if (!draft_) draft_ = self_.records.observed();
    return *draft_;
  }

  // An instance with no name was deleted, and stays so while its client reports it, or until a task
  // restarts: the report that lacked it meanwhile may have been overtaken by the next.
  void take_services(const pb::Report& content) {
    std::set<std::string> deleted;
    for (const auto& known : observed().services()) {
      if (known.service_name().empty() && restarts_in(observed()) == restarts_in(content)) {
        deleted.insert(known.id());
      }
    }
    *edit().mutable_services() = content.services();
    for (auto& instance : *edit().mutable_services()) {
      if (deleted.contains(instance.id())) instance.clear_service_name();
    }
  }

  void judge(bool healthy) {
    auto& verdict = *edit().mutable_health();
    verdict.set_watch_id(placement().health_watch().id());
    verdict.set_healthy(healthy);
    verdict.set_time(to_nanos(now_));
  }

  void become(pb::ClientStatus status, const char* why) {
    edit().set_client_status(status);
    edit().set_client_description(why);
    edit().set_unknown_since(status == pb::CLIENT_UNKNOWN ? to_nanos(now_) : 0);
  }

  void obey(const notice& word) {
    const bool unknown = observed().client_status() == pb::CLIENT_UNKNOWN;
    const bool may_return = placement().lost_after() != 0 && self_.records.wanted();
    if (word.status == pb::NODE_DOWN || (word.status == pb::NODE_DISCONNECTED && !may_return)) {
      return become(pb::CLIENT_LOST, "its node is down");
    }
    if (word.status == pb::NODE_DISCONNECTED && !unknown) {
      become(pb::CLIENT_UNKNOWN, "its node is disconnected");
    } else if (word.status == pb::NODE_READY && unknown) {
      const bool started = std::ranges::any_of(observed().task_states(), [](const auto& task) {
        return task.second.state() == pb::TASK_RUNNING;
      });
      become(started ? pb::CLIENT_RUNNING : pb::CLIENT_PENDING, "its node has reconnected");
    }
    if (word.eviction != observed().eviction()) edit().set_eviction(word.eviction);
    if (!word.preempted_by.empty() && observed().preempted_by().empty()) {
      edit().set_preempted_by(word.preempted_by);
    }
  }

  void watch_disconnection() {
    if (observed().client_status() != pb::CLIENT_UNKNOWN || placement().lost_after() < 0) return;
    const auto due = later(from_nanos(observed().unknown_since()), placement().lost_after());
    if (now_ < due) return out_.wake_by(due);
    become(pb::CLIENT_LOST, "its node stayed disconnected for too long");
  }

  // Those of a disconnected allocation are kept for its return, and the store does not list them.
  void watch_services() {
    if (observed().services().empty() || (open() && self_.records.wanted())) return;
    if (open() && gave_way_to_canary(placement())) {
      const auto due = from_nanos(placement().modify_time()) + handover_time;
      if (now_ < due) return out_.wake_by(due);
    }
    edit().clear_services();
  }

  void watch_health() {
    if (!self_.records.placement || self_.records.finished() || !awaits_verdict()) return;
    if (observed().client_status() == pb::CLIENT_FAILED) return judge(false);
    const auto deadline = placement().health_watch().deadline();
    if (!open() || !self_.records.wanted() || deadline == 0) return;
    if (now_ < from_nanos(deadline)) return out_.wake_by(from_nanos(deadline));
    judge(false);
  }

  void write() {
    auto& next = edit();
    if (!self_.records.observation) {
      next.set_id(placement().id());
      next.set_namespace_(placement().namespace_());
      next.set_job_id(placement().job_id());
      next.set_node_id(placement().node_id());
    }
    next.set_modify_time(to_nanos(now_));
    if (state::finished(next.client_status())) next.set_finished_at(to_nanos(now_));
    self_.records.observation =
        out_.change.replace(self_.records.observation, std::move(next), self_.records.placement);
    draft_.reset();
  }

  allocation& self_;
  instant now_;
  runtime::step out_;
  std::optional<pb::Observation> draft_;
};

}  // namespace

runtime::step decide(allocation& self, message event, instant now) {
  turn current(self, now);
  std::visit(overloaded{
                 [&](const runtime::news& heard) {
                   self.records.placement =
                       std::get<state::shared<pb::Placement>>(heard.facts.back().value);
                 },
                 [&](report& heard) { current.take(heard); },
                 [&](const delete_service& command) { current.take(command); },
                 [&](const notice& word) { self.heard = word; },
             },
             event);
  return current.finish();
}

void share_records(allocation& self, const runtime::news& known) {
  const auto share = [&]<class Record>(state::shared<Record>& own) {
    for (const auto& fact : known.facts) {
      const auto* other = std::get_if<state::shared<Record>>(&fact.value);
      if (own && other != nullptr && (*other)->modify_index() == own->modify_index()) own = *other;
    }
  };
  share(self.records.placement);
  share(self.records.observation);
}

runtime::step settle(allocation& self, instant now) { return turn(self, now).finish(); }

}  // namespace troupe::allocation
