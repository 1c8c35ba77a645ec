// Wakes what no message would: every entity with work under a new leader, and jobs whose garbage
// has fallen due.
#include <algorithm>

#include "actors/leader/tree.hpp"
#include "actors/runtime/supervise.hpp"
#include "state/encoded.hpp"

namespace troupe::leader {
namespace {

using namespace std::chrono_literals;

// A sweep reads an entry for each job that has garbage, so it rests the longer the more there are.
constexpr duration shortest_rest = 1s;
constexpr duration longest_rest = 1min;
constexpr int rest_over_sweep = 1000;

// Waking goes in batches, so that requests are served in between. Costs are in allocations loaded.
struct pace {
  int budget = 0;
  duration interval{};
};
constexpr pace brisk{1000, 1ms};
constexpr pace gentle{100, 10ms};
constexpr std::uint64_t busy_mailboxes = 1000;
constexpr int node_cost = 50;
constexpr int job_cost = 10;

template <class Item>
Item take_last(std::vector<Item>& items) {
  auto last = std::move(items.back());
  items.pop_back();
  return last;
}

// The last is the first to wake. Room that frees while the rest still sleep then goes to the job
// whose turn it is: the highest in priority, and of those the oldest.
std::vector<state::job_key> active_jobs_by_turn(const state::snapshot& stored) {
  struct sleeper {
    std::pair<int, std::int64_t> rank;
    state::job_key key;
  };
  std::vector<sleeper> all;
  for (auto& key : stored.active_jobs()) {
    const auto head = stored.find<pb::JobHead>(key);
    if (head) all.push_back({{head->priority(), -head->submit_time()}, std::move(key)});
  }
  std::ranges::stable_sort(all, {}, &sleeper::rank);
  std::vector<state::job_key> keys;
  keys.reserve(all.size());
  for (auto& each : all) keys.push_back(std::move(each.key));
  return keys;
}

class collector_shell final : public runtime::shell<std::monostate> {
 public:
  explicit collector_shell(tree_ptr owner) : tree_(std::move(owner)) {}

  void start(runtime::context& self) override {
    const auto stored = tree_->records.read();
    pb::Node node;
    stored.scan<pb::Node>({}, [&](const auto& row) {
      state::parse_only(row.bytes, {pb::Node::kIdFieldNumber}, node);
      nodes_.push_back(node.id());
      return true;
    });
    asleep_ = active_jobs_by_turn(stored);
    wake_some(self, stored);
  }

  void receive(runtime::context& /*self*/, std::monostate& /*message*/) override {}

  void timer_fired(runtime::context& self) override {
    const auto stored = tree_->records.read();
    if (done() && !tree_->log.saturated()) {
      const auto began = self.now();
      due_ = stored.jobs_due(began);
      // It grows by steps, as one sweep may be slow only because the machine was busy.
      const auto most = std::min(2 * rest_, longest_rest);
      rest_ = std::clamp((self.now() - began) * rest_over_sweep, shortest_rest, most);
    }
    wake_some(self, stored);
  }

 private:
  bool done() const { return nodes_.empty() && asleep_.empty() && due_.empty(); }

  bool busy() const {
    const auto waiting = tree_->jobs->totals().mailbox + tree_->nodes->totals().mailbox +
                         tree_->allocations->totals().mailbox;
    return waiting > busy_mailboxes || tree_->log.saturated();
  }

  void wake_some(runtime::context& self, const state::snapshot& stored) {
    const pace chosen = busy() ? gentle : brisk;
    for (int spent = 0; spent < chosen.budget && !done();) spent += wake_next(stored);
    self.wake_at(self.now() + (done() ? rest_ : chosen.interval));
  }

  int wake_next(const state::snapshot& stored) {
    if (!nodes_.empty()) {
      tree_->nodes->wake(take_last(nodes_));
      return node_cost;
    }
    if (asleep_.empty()) {
      tree_->jobs->send(job::key_of(take_last(due_)), job::collect{});
      return job_cost;
    }
    const auto key = take_last(asleep_);
    tree_->jobs->wake(job::key_of(key));
    const auto head = stored.find<pb::JobHead>(key);
    if (!head) return job_cost;
    // A parent that was at rest may have missed that its child came back to life.
    if (!head->parent_id().empty()) tree_->jobs->wake(job::key_of({key.space, head->parent_id()}));
    int cost = job_cost;
    for (const auto& [group, counts] : head->summary())
      cost += counts.starting() + counts.running();
    return cost;
  }

  tree_ptr tree_;
  std::vector<std::string> nodes_;
  std::vector<state::job_key> asleep_;
  std::vector<state::job_key> due_;
  duration rest_ = shortest_rest;
};

}  // namespace

directory_ptr<std::monostate> supervise_collector(const tree_ptr& owner) {
  return runtime::supervise<std::monostate>(
      owner->actors, owner->supervision_of("collector"),
      [owner] { return std::make_unique<collector_shell>(owner); });
}

}  // namespace troupe::leader
