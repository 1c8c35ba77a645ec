#include <algorithm>

#include "actors/job/logic.hpp"
#include "actors/leader/tree.hpp"
#include "actors/leader/turnstile.hpp"
#include "actors/runtime/supervise.hpp"
#include "actors/runtime/trace.hpp"
#include "actors/runtime/words.hpp"

namespace troupe::job {
namespace {

// Of those that nobody asked for. One that has a record never waits for these.
constexpr std::size_t evaluations_at_once = 64;

template <class... Records>
void read_all(const state::snapshot& stored, const state::job_key& key,
              std::vector<state::fact>& into) {
  const auto add = [&](const auto& records) {
    for (const auto& record : records) into.push_back({record});
  };
  (add(stored.all_of<Records>(key)), ...);
}

std::vector<state::fact> read_job(const state::snapshot& stored, const state::job_key& key) {
  std::vector<state::fact> found;
  if (auto head = stored.find<pb::JobHead>(key)) {
    found.push_back({std::move(head)});
    if (auto scaling = stored.find<pb::ScalingHistory>(key)) found.push_back({std::move(scaling)});
    read_all<pb::JobVersion, pb::Evaluation, pb::Deployment, pb::Placement, pb::Observation>(
        stored, key, found);
  }
  stored.scan<pb::JobHead>({.space = key.space, .prefix = key.id + '/'}, [&](const auto& row) {
    if (auto head = row.parse(); head->parent_id() == key.id) found.push_back({std::move(head)});
    return true;
  });
  return found;
}

class shell final : public runtime::shell<message> {
 public:
  shell(leader::tree_ptr owner, std::shared_ptr<leader::turnstile> admissions)
      : tree_(std::move(owner)), admissions_(std::move(admissions)) {}

  void start(runtime::context& self) override {
    job_.key = parse_key(self.key());
    std::vector<state::fact> records;
    {
      const auto stored = tree_->records.read();
      loaded_index_ = stored.index();
      records = read_job(stored, job_.key);
    }
    perform(self, load(job_, records, world(self)));
    // Nothing else wakes an allocation under a new leader.
    for (const auto& [id, member] : job_.allocations) {
      if (member.finished()) continue;
      runtime::news known{.facts = {{member.placement}}};
      if (member.observation) known.facts.push_back({member.observation});
      tree_->allocations->send(id, std::move(known));
    }
  }

  void receive(runtime::context& self, message& event) override {
    if (auto* heard = std::get_if<runtime::news>(&event)) return gather(self, *heard);
    caught_up(self);
    const auto* made = std::get_if<evaluation::plan>(&event);
    if (made == nullptr || !made->placer_epoch) {
      return perform(self, decide(job_, std::move(event), world(self)));
    }
    auto held = tree_->lock();
    auto decided = tree_->grants_hold(*made, held)
                       ? decide(job_, std::move(event), world(self))
                       : decide(job_, grants_expired{made->evaluation}, world(self));
    perform(self, std::move(decided), std::move(held));
  }

  void timer_fired(runtime::context& self) override {
    caught_up(self);
    perform(self, settle(job_, world(self)));
  }

  void caught_up(runtime::context& self) override {
    if (!gathered_) return;
    perform(self, decide(job_, std::exchange(gathered_, std::nullopt).value(), world(self)));
  }

  runtime::standing glance() const override {
    if (!job_.head || job_.head->purged()) return {"gone"};
    const auto* status = runtime::word_for(job_.head->status());
    if (job_.evaluating) return {status, "its evaluation"};
    if (job_.evaluation_cause != nullptr) return {status, "its turn to evaluate"};
    for (const auto& [id, open] : job_.open_evaluations) {
      if (open->status() == pb::EVAL_BLOCKED) {
        return {status, "a node that fits", from_nanos(open->create_time())};
      }
    }
    if (!job_.open_evaluations.empty()) return {status, "a delayed evaluation"};
    return {status, job_.paced ? "healthy allocations" : nullptr};
  }

 private:
  // News that has queued up is one decision: one write of the head, one evaluation, one review.
  void gather(runtime::context& self, runtime::news& heard) {
    constexpr std::size_t most_facts = 1000;
    auto& facts = (gathered_ ? *gathered_ : gathered_.emplace()).facts;
    if (heard.index > loaded_index_) std::ranges::move(heard.facts, std::back_inserter(facts));
    // A trace follows each message to its own effects.
    if (facts.size() >= most_facts || runtime::current_step() != 0) caught_up(self);
  }

  setting world(runtime::context& self) {
    return {tree_->config, self.now(), self.random(), tree_->next_serial()};
  }

  void perform(runtime::context& self, step decided, leader::tree::exclusive held = {}) {
    tree_->commit(self, decided, &job_.key, std::move(held));
    if (decided.wants_admission) {
      admissions_->enter([jobs = tree_->jobs, key = self.key()](leader::turnstile::pass given) {
        jobs->send(key, admission{std::move(given)});
      });
    }
    if (decided.withdraw) tree_->placer->send(leader::only, placer::withdraw{job_.key});
    for (auto& [key, word] : decided.to_evaluations) {
      if (!std::holds_alternative<evaluation::begin>(word) || !tree_->log.saturated()) {
        tree_->evaluations->send(key, std::move(word));
        continue;
      }
      // Evaluations pause while the disk is behind.
      tree_->when_durable([evaluations = tree_->evaluations, key = key, word = std::move(word)] {
        evaluations->send(key, word);
      });
    }
    for (auto& [id, word] : decided.to_deployments) tree_->deployments->send(id, std::move(word));
    for (auto& [reply, why] : decided.refused_plans) reply(tl::unexpected(std::move(why)));
  }

  leader::tree_ptr tree_;
  std::shared_ptr<leader::turnstile> admissions_;
  job job_;
  std::optional<runtime::news> gathered_;
  std::uint64_t loaded_index_ = 0;
};

}  // namespace
}  // namespace troupe::job

namespace troupe::leader {

directory_ptr<job::message> supervise_jobs(const tree_ptr& owner) {
  auto policy = owner->supervision_of("job");
  // Room that was promised to the job goes to others. It asks again once it has restarted.
  policy.on_failure = [owner](const std::string& key) {
    owner->placer->send(only, placer::withdraw{job::parse_key(key)});
  };
  return runtime::supervise<job::message>(
      owner->actors, std::move(policy),
      [owner, admissions = std::make_shared<turnstile>(job::evaluations_at_once)] {
        return std::make_unique<job::shell>(owner, admissions);
      },
      runtime::when_idle::hibernate);
}

}  // namespace troupe::leader
