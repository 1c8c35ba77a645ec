#include "actors/client/simulated_node.hpp"

#include <algorithm>
#include <mutex>

#include "actors/client/session.hpp"
#include "actors/client/wait.hpp"

namespace troupe::client {
namespace {

// Small, because one process may hold a million.
struct pretended {
  std::string space;
  std::string job_id;
  std::vector<std::string> tasks;
  std::vector<std::string> waits_for;
  std::string watch_id;
  duration min_healthy_time{};
  instant watch_seen_at;
  instant started_at;
  instant finished_at;
  std::optional<bool> healthy;
  instant judged_at;
  pb::ClientStatus status = pb::CLIENT_PENDING;
  bool stopping = false;
  bool disowned = false;

  std::optional<instant> healthy_at() const {
    if (status != pb::CLIENT_RUNNING || watch_id.empty() || healthy) return std::nullopt;
    return std::max(started_at, watch_seen_at) + min_healthy_time;
  }
};

pb::Report report_of(const std::string& id, const pretended& known) {
  pb::Report report;
  report.set_id(id);
  report.set_namespace_(known.space);
  report.set_job_id(known.job_id);
  report.set_client_status(known.status);
  for (const auto& name : known.tasks) {
    auto& task = (*report.mutable_task_states())[name];
    task.set_state(state::finished(known.status) ? pb::TASK_DEAD : pb::TASK_RUNNING);
    task.set_failed(known.status == pb::CLIENT_FAILED);
    task.set_started_at(to_nanos(known.started_at));
    task.set_finished_at(to_nanos(known.finished_at));
  }
  if (known.healthy) {
    report.mutable_health()->set_watch_id(known.watch_id);
    report.mutable_health()->set_healthy(*known.healthy);
    report.mutable_health()->set_time(to_nanos(known.judged_at));
  }
  return report;
}

std::vector<std::string> tasks_of(const pb::Placement& placement) {
  std::vector<std::string> names;
  for (const auto& task : placement.resources().tasks()) names.push_back(task.name());
  return names;
}

class pretender final : public simulated_node, public std::enable_shared_from_this<pretender> {
 public:
  pretender(runtime::system& system, pb::Node node, std::string region)
      : system_(system),
        id_(node.id()),
        session_(std::move(region)),
        sequence_(static_cast<std::uint64_t>(to_nanos(system.now()))) {
    session_.describe(std::make_shared<const pb::Node>(std::move(node)));
    session_.set_ready(true);
  }

  void connected(sender send) override {
    const std::scoped_lock lock(mutex_);
    session_.open(std::move(send));
    flush();
  }

  void disconnected() override {
    const std::scoped_lock lock(mutex_);
    session_.close();
  }

  void receive(pb::ServerMessage message) override {
    const std::scoped_lock lock(mutex_);
    if (message.has_welcome()) session_.welcome(message.welcome(), system_.now());
    for (const auto& receipt : message.receipts()) session_.acknowledge(receipt);
    if (message.has_assignments() && session_.admit(message.assignments())) {
      take(message.assignments());
    }
    flush();
  }

  const std::string& node_id() const override { return id_; }

  bool ready() const override {
    const std::scoped_lock lock(mutex_);
    return session_.announced_ready();
  }

  std::vector<std::string> running() const override {
    const std::scoped_lock lock(mutex_);
    std::vector<std::string> ids;
    for (const auto& [id, known] : allocations_) {
      if (known.status == pb::CLIENT_RUNNING) ids.push_back(id);
    }
    return ids;
  }

  void finish(const std::string& id, bool failed) override {
    const std::scoped_lock lock(mutex_);
    const auto found = allocations_.find(id);
    if (found == allocations_.end() || found->second.status != pb::CLIENT_RUNNING) return;
    auto& known = found->second;
    if (failed && known.healthy_at()) {
      known.healthy = false;
      known.judged_at = system_.now();
    }
    move_to(failed ? pb::CLIENT_FAILED : pb::CLIENT_COMPLETE, id, known);
    advance();
    flush();
  }

 private:
  void take(const pb::Assignments& heard) {
    std::set<std::string> gone(heard.collected().begin(), heard.collected().end());
    if (heard.complete()) {
      for (const auto& [id, known] : allocations_) gone.insert(id);
      for (const auto& assignment : heard.assignments()) gone.erase(assignment.placement().id());
    }
    for (const auto& assignment : heard.assignments()) take(assignment);
    for (const auto& id : gone) {
      allocations_.erase(id);
      unsettled_.erase(id);
      session_.forget(id);
    }
    advance();
  }

  void take(const pb::Assignment& assignment) {
    const auto& placement = assignment.placement();
    const auto [found, added] = allocations_.try_emplace(placement.id());
    auto& known = found->second;
    if (added) {
      known.space = placement.namespace_();
      known.job_id = placement.job_id();
      known.tasks = tasks_of(placement);
      known.waits_for.assign(placement.waits_for().begin(), placement.waits_for().end());
    }
    known.disowned |= assignment.finished();
    known.stopping |= known.disowned || placement.desired_status() != pb::DESIRED_RUN;
    const auto& watch = placement.health_watch();
    if (const auto watch_id = watch.manual() ? "" : watch.id(); watch_id != known.watch_id) {
      known.watch_id = watch_id;
      known.min_healthy_time = duration(watch.min_healthy_time());
      known.watch_seen_at = system_.now();
      known.healthy.reset();
    }
    if (!state::finished(known.status)) unsettled_.insert(placement.id());
  }

  bool must_wait(const pretended& known) const {
    return std::ranges::any_of(known.waits_for, [this](const auto& id) {
      const auto other = allocations_.find(id);
      return other != allocations_.end() && !state::finished(other->second.status);
    });
  }

  void move_to(pb::ClientStatus status, const std::string& id, pretended& known) {
    known.status = status;
    (status == pb::CLIENT_RUNNING ? known.started_at : known.finished_at) = system_.now();
    report(id, known);
  }

  void report(const std::string& id, const pretended& known) {
    if (known.disowned) {
      session_.forget(id);
      return;
    }
    auto latest = report_of(id, known);
    latest.set_sequence(++sequence_);
    session_.report(std::make_shared<const pb::Report>(std::move(latest)));
  }

  // False if it waits for another to end.
  bool advance(const std::string& id, pretended& known) {
    if (state::finished(known.status)) return true;
    if (must_wait(known)) return false;
    if (known.stopping) {
      move_to(pb::CLIENT_COMPLETE, id, known);
      return true;
    }
    if (known.status == pb::CLIENT_PENDING) move_to(pb::CLIENT_RUNNING, id, known);
    const auto due = known.healthy_at();
    if (due && *due > system_.now()) {
      verdicts_.emplace(*due, id);
      return true;
    }
    if (due) {
      known.healthy = true;
      known.judged_at = system_.now();
      report(id, known);
    }
    return true;
  }

  void advance() {
    // One that ends may let another go on.
    while (std::erase_if(unsettled_,
                         [this](const auto& id) { return advance(id, allocations_.at(id)); }) > 0) {
    }
  }

  void flush() {
    auto due = session_.flush(system_.now());
    if (!verdicts_.empty()) bring_forward(due, verdicts_.begin()->first);
    if (!due || (timer_ && timer_due_ <= *due)) return;
    if (timer_) system_.cancel(*timer_);
    timer_due_ = *due;
    timer_ = system_.after(*due - system_.now(), [weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->timer_fired();
    });
  }

  void timer_fired() {
    const std::scoped_lock lock(mutex_);
    if (timer_) system_.cancel(*timer_);
    timer_.reset();
    while (!verdicts_.empty() && verdicts_.begin()->first <= system_.now()) {
      auto id = std::move(verdicts_.extract(verdicts_.begin()).mapped());
      if (allocations_.contains(id)) unsettled_.insert(std::move(id));
    }
    advance();
    flush();
  }

  runtime::system& system_;
  const std::string id_;
  mutable std::mutex mutex_;
  session session_;
  std::uint64_t sequence_;  // Starts from the clock, so that it grows across restarts too.
  std::map<std::string, pretended> allocations_;
  std::set<std::string> unsettled_;
  std::multimap<instant, std::string> verdicts_;  // When to look at each again.
  std::optional<runtime::timer_id> timer_;
  instant timer_due_;
};

}  // namespace

std::shared_ptr<simulated_node> simulated_node::make(runtime::system& system, pb::Node node,
                                                     std::string region) {
  if (node.id().empty()) node.set_id(system.random().uuid());
  // Derived, so that a simulation which is run again is let in as the same nodes.
  if (node.secret_id().empty()) node.set_secret_id(node.id());
  return std::make_shared<pretender>(system, std::move(node), std::move(region));
}

}  // namespace troupe::client
