#include "tests/simulation/run.hpp"

#include <spdlog/spdlog.h>

#include "state/store/restored.hpp"
#include "tests/simulation/convergence.hpp"
#include "tests/simulation/historian.hpp"
#include "tests/simulation/workload.hpp"
#include "tests/state/quorum.hpp"

namespace troupe::simulation {
namespace {

using namespace std::chrono_literals;

constexpr int rounds = 60;

class storm {
 public:
  explicit storm(std::uint64_t seed)
      : replicated_(seed % 3 == 0), world_(seed, brisk_settings(), replicated_ ? 3 : 1) {
    world_.on_applied = [this](auto applied) { history_.witness(applied); };
    if (replicated_) world_.on_elected = [this](const auto& records) { elected(records); };
  }

  summary run() {
    for (int count = 2 + below(3); count > 0; --count) add_machine();
    for (int round = 0; round < rounds; ++round) {
      below(5) < 3 ? operate() : disturb();
      proceed();
    }
    calm();
    check_converged(world_);
    check_collectable(world_);
    check_callers();
    world_.journals().check_alike();
    return {history_.digest(), history_.placements_seen()};
  }

 private:
  int below(std::size_t limit) { return static_cast<int>(world_.random().next() % limit); }
  bool flag() { return below(2) == 0; }

  template <class Items>
  auto& one_of(Items& items) {
    return items[below(items.size())];
  }

  // Often only a few steps, so that the next action or fault lands in the middle of the last.
  void proceed() {
    const int pace = below(8);
    for (int steps = pace < 4 ? below(40) : 0; steps > 0; --steps) {
      if (below(50) == 0) world_.pass_time(world_.now() + 300ms);
      if (below(40) == 0) kill_actor();
      world_.step();
    }
    if (pace >= 4) world_.run_for(std::chrono::milliseconds(below(pace == 7 ? 9000 : 1500)));
    check_failures();
  }

  runtime::reply<runtime::receipt> caller() {
    ++unanswered_;
    return runtime::reply<runtime::receipt>([this](const outcome& heard) {
      --unanswered_;
      if (heard && heard->index > world_.read().index()) premature_ = true;
    });
  }

  void send(const std::string& id, decltype(job::command::action) action) {
    spdlog::debug("command {} for job {}", action.index(), id);
    world_.server().send({"default", id}, job::command{std::move(action), caller()});
  }

  void send(const machine& which, decltype(node::command::action) action) {
    spdlog::debug("command {} for node {}", action.index(), which.id());
    world_.server().send(which.id(), node::command{std::move(action), caller()});
  }

  void add_machine() {
    const auto memory = 1000 * (1 + below(3));
    const auto* datacenter = flag() ? "dc1" : "dc2";
    world_.add_machine("node", memory, datacenter, flag() ? "blue" : "green");
  }

  // Operators

  void operate() {
    if (replicated_ && below(8) == 0) return operate_servers();
    const auto& name = one_of(job_names());
    const int choice = below(20);
    if (choice < 7)
      return send(name, job::submit{.job = job_from(random_job(name, world_.random()))});
    if (choice < 9) return send("work", job::dispatch{.idempotency_token = flag() ? "" : "once"});
    if (choice < 13) return adjust_job();
    if (choice < 15) return steer_deployment();
    if (choice < 17) return adjust_node();
    if (choice < 18) return world_.server().collect_garbage(caller());
    if (choice < 19) return configure_scheduler();
    world_.server().send({"default", name},
                         job::plan{job_from(random_job(name, world_.random())), {}});
  }

  void adjust_job() {
    const auto heads = all<pb::JobHead>(world_);
    if (heads.empty()) return;
    const auto& head = *one_of(heads);
    const auto members = world_.read().allocations_of(state::job_of(head));
    const int choice = below(7);
    if (choice == 0) return send(head.id(), job::stop{.purge = flag()});
    if (choice == 1) return send(head.id(), job::evaluate{.force_reschedule = flag()});
    if (choice == 2) return send(head.id(), job::revert{.version = head.version() / 2});
    if (choice == 3) return send("tick", job::force_launch{});
    if (choice == 4 && !members.empty()) {
      return send(head.id(), job::stop_allocation{one_of(members).id()});
    }
    job::scale order;
    order.event.set_group("app");
    order.event.set_count(below(6));
    send(head.id(), std::move(order));
  }

  void steer_deployment() {
    auto deployments = all<pb::Deployment>(world_);
    std::erase_if(deployments, [](const auto& one) { return state::finished(one->status()); });
    if (deployments.empty()) return;
    const auto& chosen = *one_of(deployments);
    job::steer order{chosen.id(), job::promote{}};
    const int choice = below(6);
    if (choice == 0) order.action = job::abandon{};
    if (choice == 1 || choice == 2) order.action = job::pause{choice == 1};
    send(chosen.job_id(), std::move(order));
  }

  void adjust_node() {
    const auto& which = one_of(world_.machines());
    const int choice = below(8);
    if (choice == 0) return send(which, node::purge{});
    if (choice == 1) return send(which, node::set_eligibility{pb::INELIGIBLE});
    if (choice < 5) return send(which, node::set_drain{.mark_eligible = true});
    pb::DrainStrategy strategy;
    strategy.set_deadline(choice == 5 ? -1 : duration(8s).count());
    strategy.set_ignore_system_jobs(flag());
    send(which, node::set_drain{.strategy = strategy});
  }

  void configure_scheduler() {
    pb::SchedulerConfig config;
    config.set_scheduler_algorithm(flag() ? "binpack" : "spread");
    config.mutable_preemption_config()->set_system_scheduler_enabled(flag());
    config.mutable_preemption_config()->set_service_scheduler_enabled(flag());
    config.mutable_preemption_config()->set_batch_scheduler_enabled(flag());
    world_.server().send(registry::command{registry::configure_scheduler{config}, caller()});
  }

  void operate_servers() {
    auto& journals = world_.journals();
    auto* chief = journals.leader();
    if (chief == nullptr) return;
    ++unanswered_;
    const auto done = [this](const result<>&) { --unanswered_; };
    const int choice = below(6);
    spdlog::debug("operation {} on server {}", choice, chief->number);
    if (choice < 2) return journals.regroup(*chief, done);
    if (choice < 4) return chief->log->transfer_leadership(0, done);
    if (backup_.empty()) {
      state::export_image(world_.read(), [&](auto chunk) { backup_.emplace_back(chunk); });
    }
    chief->log->restore(
        state::testing::source_of(choice == 4 ? backup_ : std::exchange(backup_, {})), done);
  }

  void elected(const state::snapshot& records) {
    const auto restored_at = state::restored_at(records);
    const bool restored = std::exchange(restored_at_, restored_at) != restored_at;
    history_.resume(records, restored);
    // A simulated node cannot go back to an earlier state, as a real client does.
    for (auto& which : world_.machines()) {
      if (!restored || !which.client) continue;
      cluster::switch_off(which);
      world_.switch_on(which);
    }
  }

  // Faults

  void disturb() {
    if (replicated_ && flag()) return world_.journals().disturb();
    auto& which = one_of(world_.machines());
    const int choice = below(20);
    spdlog::debug("fault {} with node {}", choice, which.id());
    if (choice < 2) return world_.restart_server();
    if (choice < 5) return kill_actor();
    if (choice < 7) return cluster::switch_off(which);
    if (choice < 11) return world_.switch_on(which);
    if (choice < 12) return cluster::hang_up(which);
    if (choice < 14) {
      which.cut_off = true;  // What it has sent and been sent is delayed.
    } else if (choice < 15 && world_.machines().size() < 6) {
      add_machine();
    } else if (choice < 16 && which.line && !which.sent_reports.empty()) {
      which.line->up.push_back(one_of(which.sent_reports));
    } else if (which.client && !which.client->running().empty()) {
      const auto running = which.client->running();
      const auto& id = one_of(running);
      which.client->finish(id, flag());
    }
  }

  void kill_actor() {
    const auto kinds = world_.server().rosters();
    if (kinds.empty()) return;
    const auto& kind = one_of(kinds);
    const auto alive = kind->list();
    if (alive.empty()) return;
    const auto& key = one_of(alive).key;
    spdlog::debug("killing {} {}", kind->kind(), key);
    kind->kill(key);
  }

  // Some machines stay off for good. Periodic launches stop, so that there is a state to reach.
  void calm() {
    spdlog::debug("the faults stop");
    world_.journals().heal();
    for (auto& which : world_.machines()) {
      if (which.client || flag()) world_.switch_on(which);
    }
    world_.run_for(6s);
    while (!world_.order("tick", job::stop{})) world_.run_for(6s);
    world_.run_for(70s);
    check_failures();
  }

  void check_failures() {
    for (const auto& kind : world_.server().rosters()) {
      for (const auto& actor : kind->list()) {
        if (actor.restarts == 0 || actor.last_failure == "killed on request") continue;
        throw violation(
            fmt::format("{} {} failed: {}", kind->kind(), actor.key, actor.last_failure));
      }
    }
  }

  void check_callers() const {
    if (premature_)
      throw violation("invariant 11: a caller was answered before its change was stored");
    if (unanswered_ != 0) throw violation("a caller was never answered");
  }

  historian history_;
  int unanswered_ = 0;
  bool premature_ = false;
  const bool replicated_;
  std::vector<std::string> backup_;
  std::uint64_t restored_at_ = 0;
  cluster world_;
};

}  // namespace

summary run(std::uint64_t seed) {
  try {
    return storm(seed).run();
  } catch (const std::exception& failure) {
    throw violation(
        fmt::format("seed {0}: {1}\nReplay it with: SPDLOG_LEVEL=trace troupe-simulate {0}", seed,
                    failure.what()));
  }
}

}  // namespace troupe::simulation
