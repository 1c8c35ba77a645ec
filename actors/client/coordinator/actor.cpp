#include <google/protobuf/util/message_differencer.h>
#include <algorithm>

#include "actors/client/coordinator/assignments.hpp"
#include "actors/client/coordinator/collector.hpp"
#include "actors/client/node.hpp"
#include "actors/runtime/clock_watch.hpp"
#include "actors/runtime/supervise.hpp"
#include "state/base/overloaded.hpp"

namespace troupe::client::coordinator {
namespace {

using namespace std::chrono_literals;

// Heartbeats must go out even while news never stops coming.
constexpr int max_news_at_once = 1000;

holdings load(const ledger& book) {
  holdings held;
  for (const auto& id : book.ids()) held.emplace(id, summarize(*book.find(id)));
  return held;
}

class shell final : public runtime::shell<message> {
 public:
  explicit shell(std::shared_ptr<premises> home)
      : home_(std::move(home)), held_(load(*home_->book)), collector_(*home_, held_) {}

  void start(runtime::context& self) override {
    started_at_ = read_clock();
    home_->talk.describe(home_->node.load());
    for (const auto& id : home_->book->ids()) {
      refresh(id);
      home_->attendants.nudge_those_with_notes(*home_->book->find(id));
    }
    wake_unfinished();
    settle(self);
  }

  void receive(runtime::context& self, message& received) override {
    // A command must see the news that came before it.
    take_news();
    std::visit(overloaded{[](const look&) {}, [&](const apply_meta& command) { apply(command); },
                          [&](const leave& command) { begin_leaving(command, read_clock()); },
                          [&](const auto& garbage) { collector_.hear(garbage); }},
               received);
    settle(self);
  }

  void timer_fired(runtime::context& self) override { settle(self); }

  runtime::standing glance() const override {
    if (home_->welcomed) return {"connected"};
    return {"disconnected", "a server"};
  }

 private:
  instant read_clock() {
    const auto seen = clock_.read(home_->system);
    started_at_ += seen.step;
    home_->talk.follow_clock(seen.step);
    return seen.now;
  }

  void take_news() {
    auto& talk = home_->talk;
    for (int taken = 0; const auto* first = home_->inbox.first(); ++taken) {
      if (taken == max_news_at_once) {
        home_->coordinator->send(key, look{});
        break;
      }
      std::visit(overloaded{[&](const connected& opened) { talk.open(opened.send); },
                            [&](const disconnected&) { talk.close(); },
                            [&](const pb::ServerMessage& heard) { hear(heard, read_clock()); },
                            [&](const entry_changed& changed) { refresh(changed.id); },
                            [&](const node_revised& revised) { revise_node(revised.change); }},
                 *first);
      home_->inbox.drop_first();
    }
    home_->welcomed = talk.welcomed();
  }

  void hear(const pb::ServerMessage& heard, instant now) {
    auto& talk = home_->talk;
    if (heard.has_welcome()) {
      talk.welcome(heard.welcome(), now);
      note_settings(heard.welcome());
      if (leaving_) hear_welcome(*leaving_, heard.welcome(), now);
    }
    for (const auto& receipt : heard.receipts()) {
      if (!talk.acknowledge(receipt)) continue;
      home_->book->update(receipt.id(), [&](entry& own) { own.receipted = receipt.sequence(); });
      refresh(receipt.id());
    }
    if (!heard.has_assignments() || !talk.admit(heard.assignments())) return;
    // All are entered before any runner looks, so that each finds its predecessors.
    const auto changed = enter_assignments(*home_->book, heard.assignments());
    if (talk.informed() && !home_->informed.exchange(true)) wake_unfinished();
    for (const auto& id : changed) {
      if (!held_.contains(id)) collector_.note_new_work(now);
      reassigned(id);
    }
  }

  void reassigned(const std::string& id) {
    refresh(id);
    if (!held_.at(id).finished) wake(id);
  }

  void refresh(const std::string& id) {
    const auto own = home_->book->find(id);
    if (!own) return;
    auto& one = held_[id];
    const bool was_finished = one.finished;
    one = summarize(*own);
    if (one.receipted) {
      home_->talk.forget(id);
    } else {
      home_->talk.report({own->stored_progress, &own->progress().report()});
    }
    if (!one.finished || was_finished) return;
    for (const auto& [other_id, other] : held_) {
      if (!other.finished && std::ranges::count(other.predecessors, id) > 0) wake(other_id);
    }
  }

  void wake(const std::string& id) {
    home_->allocation_runners->send(id, allocation_runner::look{});
  }

  // The servers may have restarted with other settings, which templates must then follow.
  void note_settings(const pb::Welcome& told) {
    const bool services_moved =
        home_->builtin_services.exchange(told.builtin_services()) != told.builtin_services();
    if (home_->book->node()->acl_enabled() != told.acl_enabled()) {
      // It is stored, so that a client which restarts without its servers does not stand open.
      auto stored = *home_->book->node();
      stored.set_acl_enabled(told.acl_enabled());
      home_->book->set_node(std::move(stored));
    } else if (!services_moved) {
      return;
    }
    for (const auto& [id, one] : held_) {
      const auto own = one.finished ? nullptr : home_->book->find(id);
      if (own) home_->attendants.nudge_those_with_notes(*own);
    }
  }

  void wake_unfinished() {
    for (const auto& [id, one] : held_) {
      if (!one.finished) wake(id);
    }
  }

  void apply(const apply_meta& command) {
    auto stored = *home_->book->node();
    if (const auto changed = change_meta(stored, home_->configured, command.changes); !changed) {
      command.done(fail(changed));
      return;
    }
    const auto meta = meta_of(home_->configured, stored);
    home_->book->set_node(std::move(stored));
    revise_node([&](pb::Node& node) { *node.mutable_meta() = meta.meta(); });
    home_->book->sync([meta, done = command.done] { done(meta); });
  }

  void revise_node(const std::function<void(pb::Node&)>& change) {
    const auto before = home_->node.load();
    auto node = std::make_shared<pb::Node>(*before);
    change(*node);
    if (google::protobuf::util::MessageDifferencer::Equals(*before, *node)) return;
    if (auto stored = *home_->book->node(); remember_peers(stored, *node)) {
      home_->book->set_node(std::move(stored));
    }
    home_->node = node;
    home_->talk.describe(node);
  }

  void begin_leaving(const leave& command, instant now) {
    const auto& strategy = home_->configured.drain_on_shutdown;
    if (!strategy) {
      command.done({});
      return;
    }
    leavers_.push_back(command.done);
    if (leaving_) return;
    leaving_ = plan_departure(*strategy, home_->configured.max_kill_timeout, now);
    home_->talk.request_drain(*strategy);
  }

  void settle(runtime::context& self) {
    take_news();
    const auto now = read_clock();
    auto& talk = home_->talk;
    const auto silent_since = talk.contact_until().value_or(started_at_);

    const auto abandoned = pick_abandoned(held_, silent_since, now);
    for (const auto& id : abandoned.due) {
      raise_flag(*home_->book, id, &pb::LocalAssignment::set_abandoned);
      reassigned(id);
    }
    talk.set_ready(is_ready(held_));
    auto due = talk.flush(now);
    bring_forward(due, abandoned.next);
    bring_forward(due, collector_.settle(now));

    if (leaving_ && !leavers_.empty()) {
      if (may_leave(*leaving_, held_, silent_since, now)) {
        for (const auto& done : std::exchange(leavers_, {})) done({});
      }
      bring_forward(due, now + 100ms);
    }
    self.wake_at(due);
  }

  std::shared_ptr<premises> home_;
  holdings held_;
  collector collector_;
  runtime::clock_watch clock_;
  instant started_at_;
  std::optional<departure> leaving_;
  std::vector<runtime::reply<void>> leavers_;
};

}  // namespace

std::shared_ptr<runtime::directory<message>> supervise(const std::shared_ptr<premises>& home) {
  return runtime::supervise<message>(home->system, {.kind = "client"},
                                     shells_on<shell, message>(home));
}

}  // namespace troupe::client::coordinator
