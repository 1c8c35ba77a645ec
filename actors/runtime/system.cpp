#include "actors/runtime/system.hpp"

#include <algorithm>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/policy/work_sharing.hpp>
#include <caf/scheduler/coordinator.hpp>
#include <caf/scheduler/test_coordinator.hpp>
#include <ctime>
#include <thread>

#include "actors/runtime/timers.hpp"
#include "actors/runtime/trace.hpp"
#include "state/base/seeded_entropy.hpp"

namespace troupe::runtime {
namespace {

// How many messages an actor handles before others get their turn.
constexpr std::size_t messages_per_turn = 64;
constexpr unsigned most_threads = 16;

// Under work stealing a message can wait for milliseconds behind its busy sender.
class scheduler final : public caf::scheduler::coordinator<caf::policy::work_sharing> {
 public:
  using coordinator::coordinator;
  static module* make(caf::actor_system& owner, caf::detail::type_list<> /*none*/) {
    return new scheduler(owner);
  }

 private:
  // Each actor that ends would wake a thread to cancel its timeouts. Ours have none, and could not
  // have: nothing drives this clock.
  struct stopped_clock final : caf::detail::thread_safe_actor_clock {
    void cancel_timeouts(caf::abstract_actor* /*ended*/) override {}
  };

  // CAF's own wakes a worker with the lock held, and so only for it to wait for the lock.
  void enqueue(caf::resumable* job) override {
    caf::policy::work_sharing::queue_type added{job};
    {
      const std::lock_guard lock(data().lock);
      data().queue.splice(data().queue.end(), added);
    }
    data().cv.notify_one();
  }

  stopped_clock& clock() noexcept override { return clock_; }

  stopped_clock clock_;
};

struct configuration : caf::actor_system_config {
  explicit configuration(bool simulated) {
    if (simulated) {
      set("scheduler.policy", caf::atom("testing"));
    } else {
      load<scheduler>();
    }
    set("scheduler.max-throughput", messages_per_turn);
    set("scheduler.max-threads", std::clamp(std::thread::hardware_concurrency(), 2U, most_threads));
    set("logger.verbosity", caf::atom("quiet"));
  }
};

}  // namespace

struct system::engine {
  struct simulation {
    seeded_entropy random;
    instant now;
  };

  explicit engine(std::optional<simulation> chosen)
      : simulated(std::move(chosen)), config(simulated.has_value()), actors(config) {}

  std::optional<simulation> simulated;
  configuration config;
  tracer traces;
  timers pending;
  caf::actor_system actors;
  std::jthread timer_thread;
};

system::system() : engine_(std::make_unique<engine>(std::nullopt)) {
  engine_->timer_thread =
      std::jthread([&pending = engine_->pending](const auto& stop) { pending.run(stop); });
}

system::system(std::uint64_t seed, instant start)
    : engine_(std::make_unique<engine>(engine::simulation{seeded_entropy(seed), start})) {}

system::~system() {
  // Actors use this object until their mailboxes are empty.
  if (engine_->simulated) {
    while (run_one()) {
    }
  }
  engine_->timer_thread = {};
  engine_->actors.await_all_actors_done();
}

instant system::now() const {
  return engine_->simulated ? engine_->simulated->now : std::chrono::system_clock::now();
}

instant system::rough_now() const {
  if (engine_->simulated) return engine_->simulated->now;
  timespec time{};
  clock_gettime(CLOCK_REALTIME_COARSE, &time);
  return instant(std::chrono::seconds(time.tv_sec) + duration(time.tv_nsec));
}

// Unlike the timers' clock, this one runs on while the machine is suspended.
duration system::monotonic_now() const {
  if (engine_->simulated) return now().time_since_epoch();
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return std::chrono::seconds(time.tv_sec) + duration(time.tv_nsec);
}

tracer& system::traces() const { return engine_->traces; }

entropy& system::random() const {
  return engine_->simulated ? engine_->simulated->random : system_entropy();
}

caf::actor_system& system::actors() { return engine_->actors; }

timer_id system::after(duration delay, std::function<void()> then) {
  const auto start = engine_->simulated ? now().time_since_epoch() : timers::monotonic_now();
  const auto bounded = std::clamp(delay, duration::zero(), duration::max() - start);
  return engine_->pending.add(start + bounded, std::move(then));
}

void system::cancel(timer_id timer) { engine_->pending.cancel(timer); }

bool system::run_one() {
  auto& scheduler = dynamic_cast<caf::scheduler::test_coordinator&>(engine_->actors.scheduler());
  if (scheduler.jobs.empty()) return false;
  std::swap(scheduler.jobs.front(), scheduler.jobs[random().next() % scheduler.jobs.size()]);
  return scheduler.try_run_once();
}

bool system::fire_next(instant limit) {
  auto& clock = engine_->simulated.value().now;
  const auto arrive = [&](duration due) { clock = std::max(clock, instant(due)); };
  if (engine_->pending.fire_next(limit.time_since_epoch(), arrive)) return true;
  arrive(limit.time_since_epoch());
  return false;
}

}  // namespace troupe::runtime
