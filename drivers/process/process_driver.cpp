#include "drivers/process/process_driver.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>
#include <mutex>
#include <unordered_map>

#include "drivers/base/program.hpp"
#include "drivers/base/system_error.hpp"
#include "drivers/base/workers.hpp"
#include "drivers/process/attached_command.hpp"
#include "drivers/process/cgroups.hpp"
#include "drivers/process/launch_file.hpp"
#include "drivers/process/orders.hpp"
#include "drivers/process/processes.hpp"
#include "drivers/process/run_file.hpp"
#include "drivers/process/usage_meter.hpp"

namespace troupe::drivers {
namespace {

using namespace std::chrono_literals;
using steady = std::chrono::steady_clock;

// How long a shim may take to end its task's processes, before the agent does that itself.
constexpr auto teardown_time = 5s;

// A shim that is known to be alive, or was a moment ago. Only its allocation's jobs change it.
struct live_shim {
  run_id run;
  pid_t pid = 0;
  descriptor process;
  std::string cgroup;
  std::vector<callback<run_state>> waiters;
  usage_meter meter;
};

struct sighting {
  run_state state;
  std::shared_ptr<live_shim> shim;  // Set if it is running.
};

run_state refusal(const error& cause) {
  return {.phase = run_phase::refused,
          .message = cause.message,
          .recoverable = cause.kind == fault::unavailable};
}

result<run_state> state_of(const result<sighting>& seen) {
  if (!seen) return fail(seen);
  return seen->state;
}

class process_driver final : public driver {
 public:
  process_driver(process_settings settings, std::unique_ptr<const flavour> kind, folder runs)
      : settings_(std::move(settings)), kind_(std::move(kind)), runs_(std::move(runs)) {}

  ~process_driver() override { close(); }

  void close() override {
    watcher_->stop();
    workers_.stop();
  }

  pb::DriverInfo fingerprint() const override {
    auto info = kind_->fingerprint();
    if (!info.detected()) return info;
    info.set_healthy(access(settings_.shim.c_str(), X_OK) == 0);
    info.set_health_description(
        info.healthy() ? "Healthy" : cannot("run", settings_.shim.native()).value().message);
    return info;
  }

  isolation isolates() const override { return kind_->isolates(); }

  void start(run_id run, launch given, deadline limit, callback<run_state> done) override {
    workers_.post(run.allocation, [=, this, given = std::move(given)] {
      const auto seen = look(run, limit);
      if (!seen || seen->state.phase != run_phase::absent) {
        done(state_of(seen));
      } else if (const auto spawned = spawn(run, given, limit, done); !spawned) {
        // Which clears away whatever had been made.
        std::ignore = look(run, limit);
        done(refusal(spawned.error()));
      }
    });
  }

  void adopt(run_id run, deadline limit, callback<run_state> done) override {
    workers_.post(run.allocation, [=, this] { done(state_of(look(run, limit))); });
  }

  void wait(run_id run, deadline limit, callback<run_state> done) override {
    workers_.post(run.allocation, [=, this] {
      const auto seen = look(run, limit);
      if (seen && seen->shim) {
        seen->shim->waiters.push_back(done);
      } else {
        done(state_of(seen));
      }
    });
  }

  void signal(run_id run, int number, deadline limit, callback<void> done) override {
    with_shim(run, limit, done, [=](const auto& shim) { done(pass_signal(*shim, number)); });
  }

  void stop(run_id run, int number, duration grace, deadline limit, callback<void> done) override {
    with_shim(run, limit, done, [=, this](const auto& shim) {
      signal_later(shim, grace, shim::control_signal());
      signal_later(shim, grace + teardown_time, SIGKILL);
      done(pass_signal(*shim, number));
    });
  }

  void stats(run_id run, deadline limit, callback<pb::ResourceUsage> done) override {
    with_shim(run, limit, done, [=, this](const auto& shim) {
      if (auto usage = shim->meter.take(measure(*shim), settings_.core_mhz))
        return done(std::move(*usage));
      watcher_->watch(-1, shim->meter.ready_at(), [=, this](bool) { stats(run, limit, done); });
    });
  }

  void exec(run_id run, launch given, command asked, deadline limit,
            callback<std::shared_ptr<running_command>> done) override {
    with_shim(run, limit, done, [=, this](const auto& shim) {
      auto orders = command_orders(*kind_, run.task, given, shim->cgroup, shim->pid, asked.words);
      if (!orders) return done(fail(orders));
      attach_command({.shim_program = settings_.shim,
                      .title = run_file::name_for(run),
                      .shim_pid = shim->pid,
                      .shim_process = shim->process.get(),
                      .orders = std::move(*orders)},
                     given, asked, watcher_, limit, done);
    });
  }

  void destroy(run_id run, deadline limit, callback<void> done) override {
    workers_.post(run.allocation, [=, this] {
      const auto seen = look(run, limit);
      if (!seen) {
        done(fail(seen));
      } else if (seen->shim) {
        done(fail(fault::conflict, "task \"{}\" is still running", run.task));
      } else {
        unlinkat(runs_.number(), run_file::name_for(run).c_str(), 0);
        done({});
      }
    });
  }

 private:
  using shim_pointer = std::shared_ptr<live_shim>;

  cgroups* limits_for(const std::string& cgroup) const {
    return cgroup.empty() ? nullptr : kind_->limits();
  }

  tree_usage measure(const live_shim& shim) const {
    const auto* limits = limits_for(shim.cgroup);
    return limits != nullptr ? limits->measure(shim.cgroup) : measure_descendants(shim.pid);
  }

  result<> spawn(const run_id& run, const launch& given, deadline limit,
                 const callback<run_state>& done) {
    if (steady::now() >= limit) return fail(fault::unavailable, "the start missed its deadline");
    auto* limits = kind_->limits();
    const auto name = run_file::name_for(run);
    const auto cgroup = limits != nullptr ? limits->name_for(name, given.granted) : "";
    auto orders = task_orders(*kind_, run.task, given, cgroup);
    if (!orders) return fail(orders);
    const auto input = prepare_input(*orders, given);
    if (!input) return fail(input);
    auto news = make_pipe();
    if (!news) return fail(news);
    // It names the cgroup before that exists, so that a crash cannot leave one that is nobody's.
    const auto record = run_file::create(runs_, run, cgroup);
    if (!record) return fail(record);
    if (limits != nullptr) {
      if (auto made = limits->make(cgroup, given.granted); !made) return made;
    }
    const auto pid =
        spawn_shim(settings_.shim, {.arguments = {name},
                                    .passed = {input->launch_file.get(), record->get(),
                                               news->writing.get(), input->logs_folder.get()},
                                    .own_pids = (orders->wanted.namespaces & CLONE_NEWPID) != 0});
    if (!pid) return fail(pid);

    const auto shim = track(run, *pid, open_process(*pid), cgroup);
    const auto started = std::make_shared<descriptor>(std::move(news->reading));
    watcher_->watch(started->get(), limit, [=, this, orders = std::move(*orders)](bool in_time) {
      const auto failure = in_time ? read_failure(*started, orders) : std::nullopt;
      if (!in_time && shim) send_signal(shim->process, SIGKILL);
      workers_.post(run.allocation, [=, this] {
        auto state = state_of(look(run, deadline_in(teardown_time)));
        if (state && state->phase == run_phase::absent) {
          state = refusal({.kind = fault::unavailable, .message = "troupe-shim ended too early"});
        }
        if (state && failure) state->message = failure->message;
        done(std::move(state));
      });
    });
    return {};
  }

  // Finds out how a run stands, from its file and that file's lock alone.
  result<sighting> look(const run_id& run, deadline limit) {
    auto opened = run_file::open(runs_, run);
    if (!opened) return fail(opened);
    auto& file = *opened;
    if (!file) return sighting{};
    for (;; std::this_thread::sleep_for(1ms)) {
      const bool alive = file->refresh();
      const auto reached = file->record().reached;
      const bool over =
          reached > shim::stage::running ||
          (!alive && (reached == shim::stage::prepared || kill_marked(file->record().mark) == 0));
      if (over && remove_cgroup(file->cgroup())) {
        if (reached == shim::stage::prepared) return sighting{};
        if (reached <= shim::stage::running) file->record_lost();
        return sighting{.state = file->state()};
      }
      if (alive && reached == shim::stage::running) {
        const auto state = file->state();
        if (auto shim = attach(run, *file)) return sighting{.state = state, .shim = shim};
      }
      if (steady::now() >= limit) {
        return fail(fault::unavailable, "the task's processes are slow to {}",
                    alive && !over ? "start" : "die");
      }
    }
  }

  bool remove_cgroup(const std::string& cgroup) const {
    auto* limits = limits_for(cgroup);
    return limits == nullptr || limits->remove(cgroup);
  }

  shim_pointer attach(const run_id& run, run_file& file) {
    {
      const std::scoped_lock lock(mutex_);
      const auto known = shims_.find(key_of(run));
      if (known != shims_.end()) return known->second;
    }
    // If the lock is still held after the handle was taken, the pid was still the shim's.
    const pid_t pid = file.record().shim_pid;
    auto process = open_process(pid);
    return file.refresh() ? track(run, pid, std::move(process), file.cgroup()) : nullptr;
  }

  shim_pointer track(const run_id& run, pid_t pid, descriptor process, std::string cgroup) {
    if (!process) return nullptr;
    auto shim = std::make_shared<live_shim>(live_shim{
        .run = run, .pid = pid, .process = std::move(process), .cgroup = std::move(cgroup)});
    {
      const std::scoped_lock lock(mutex_);
      shims_[key_of(run)] = shim;
    }
    watcher_->watch(shim->process.get(), deadline::max(), [this, shim](bool) {
      siginfo_t ignored{};
      waitid(P_PIDFD, shim->process.get(), &ignored, WEXITED | WNOHANG);
      workers_.post(shim->run.allocation, [this, shim] { ended(*shim); });
    });
    return shim;
  }

  void ended(live_shim& shim) {
    {
      const std::scoped_lock lock(mutex_);
      shims_.erase(key_of(shim.run));
    }
    // Asked even if nobody waits, because it also clears up after a shim that was killed.
    const auto state = state_of(look(shim.run, deadline_in(teardown_time)));
    for (const auto& waiter : std::exchange(shim.waiters, {})) waiter(state);
  }

  template <class T>
  void with_shim(const run_id& run, deadline limit, const callback<T>& done,
                 const std::function<void(const shim_pointer&)>& then) {
    workers_.post(run.allocation, [=, this] {
      const auto seen = look(run, limit);
      if (!seen) {
        done(fail(seen));
      } else if (!seen->shim) {
        done(fail(fault::conflict, "task \"{}\" is not running", run.task));
      } else {
        then(seen->shim);
      }
    });
  }

  // Either signal kills the task: through its shim, or together with it.
  void signal_later(const std::weak_ptr<live_shim>& shim, duration delay, int number) {
    watcher_->watch(-1, deadline_in(delay), [shim, number](bool) {
      if (const auto alive = shim.lock()) send_signal(alive->process, number, SIGKILL);
    });
  }

  static result<> pass_signal(const live_shim& shim, int number) {
    if (!send_signal(shim.process, shim::control_signal(), number)) {
      return cannot("signal task", shim.run.task);
    }
    return {};
  }

  static std::string key_of(const run_id& run) {
    return fmt::format("{}/{}", run_file::name_for(run), run.number);
  }

  const process_settings settings_;
  const std::unique_ptr<const flavour> kind_;
  const folder runs_;
  std::mutex mutex_;
  std::unordered_map<std::string, shim_pointer> shims_;
  workers workers_{8};
  const std::shared_ptr<watcher> watcher_ = std::make_shared<watcher>();  // Commands share it.
};

}  // namespace

result<std::unique_ptr<driver>> make_process_driver(process_settings settings,
                                                    std::unique_ptr<const flavour> kind) {
  if (settings.shim.empty()) {
    settings.shim = program_beside_this("troupe-shim");
  }
  auto runs = folder::open(settings.runs_folder);
  if (!runs) return fail(runs);
  return std::make_unique<process_driver>(std::move(settings), std::move(kind), std::move(*runs));
}

}  // namespace troupe::drivers
