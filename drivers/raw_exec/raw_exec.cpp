#include "drivers/raw_exec/raw_exec.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <mutex>
#include <unordered_map>

#include "drivers/base/system_error.hpp"
#include "drivers/base/workers.hpp"
#include "drivers/raw_exec/processes.hpp"
#include "drivers/raw_exec/run_file.hpp"

namespace troupe::drivers {
namespace {

using namespace std::chrono_literals;
using steady = std::chrono::steady_clock;

// How long a shim may take to end its task's processes, before the agent does that itself.
constexpr auto teardown_time = 5s;
constexpr auto first_sample_time = 50ms;

struct usage_sample {
  tree_usage usage;
  deadline taken;
};

// A shim that is known to be alive, or was a moment ago. Only its allocation's jobs change it.
struct live_shim {
  run_id run;
  pid_t pid = 0;
  descriptor process;
  std::vector<callback<run_state>> waiters;
  std::optional<usage_sample> sample;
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

pb::ResourceUsage usage_between(const usage_sample& before, const usage_sample& after, double mhz) {
  pb::ResourceUsage usage;
  auto& memory = *usage.mutable_memory_stats();
  memory.set_rss(after.usage.resident_bytes);
  memory.set_swap(after.usage.swapped_bytes);
  for (const char* name : {"RSS", "Swap"}) memory.add_measured(name);

  const auto seconds = std::chrono::duration<double>(after.taken - before.taken).count();
  const auto percent = [&](double spent) { return std::max(0.0, 100 * spent / seconds); };
  auto& cpu = *usage.mutable_cpu_stats();
  cpu.set_user_mode(percent(after.usage.user_seconds - before.usage.user_seconds));
  cpu.set_system_mode(percent(after.usage.system_seconds - before.usage.system_seconds));
  cpu.set_percent(cpu.user_mode() + cpu.system_mode());
  cpu.set_total_ticks(cpu.percent() / 100 * mhz);
  for (const char* name : {"System Mode", "User Mode", "Percent"}) cpu.add_measured(name);
  return usage;
}

class raw_exec final : public driver {
 public:
  raw_exec(raw_exec_settings settings, folder runs)
      : settings_(std::move(settings)), runs_(std::move(runs)) {}

  ~raw_exec() override { close(); }

  void close() override {
    watcher_.stop();
    workers_.stop();
  }

  pb::DriverInfo fingerprint() const override {
    pb::DriverInfo info;
    info.set_detected(true);
    info.set_healthy(access(settings_.shim.c_str(), X_OK) == 0);
    info.set_health_description(
        info.healthy() ? "Healthy" : cannot("run", settings_.shim.native()).value().message);
    (*info.mutable_attributes())["driver.raw_exec"] = "true";
    return info;
  }

  void start(run_id run, launch given, deadline limit, callback<run_state> done) override {
    workers_.post(run.allocation, [=, this, given = std::move(given)] {
      const auto seen = look(run, limit);
      if (!seen || seen->state.phase != run_phase::absent) {
        done(state_of(seen));
      } else if (const auto spawned = spawn(run, given, limit, done); !spawned) {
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
      const usage_sample now{.usage = measure_descendants(shim->pid), .taken = steady::now()};
      auto& before = shim->sample;
      if (before && now.taken - before->taken >= first_sample_time &&
          now.taken - before->taken < 1min) {
        done(usage_between(*before, now, settings_.core_mhz));
        if (now.taken - before->taken > 500ms) before = now;
        return;
      }
      // Nothing is measured while nobody asks, so a rate first needs a second sample.
      if (!before || now.taken - before->taken >= 1min) before = now;
      watcher_.watch(-1, before->taken + first_sample_time,
                     [=, this](bool) { stats(run, limit, done); });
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

  result<> spawn(const run_id& run, const launch& given, deadline limit,
                 const callback<run_state>& done) {
    if (steady::now() >= limit) return fail(fault::unavailable, "the start missed its deadline");
    const auto input = prepare_command(run.task, given);
    if (!input) return fail(input);
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return cannot("make", "pipe");
    const auto started = std::make_shared<descriptor>(ends[0]);
    const descriptor shim_end(ends[1]);
    const auto record = run_file::create(runs_, run);
    if (!record) return fail(record);
    const auto pid = spawn_shim(settings_.shim, run_file::name_for(run), *input, *record, shim_end);
    if (!pid) return fail(pid);

    const auto shim = follow(run, *pid, open_process(*pid));
    watcher_.watch(started->get(), limit, [=, this, keep = started](bool in_time) {
      if (!in_time && shim) send_signal(shim->process, SIGKILL);
      workers_.post(run.allocation, [=, this] {
        auto state = state_of(look(run, deadline_in(teardown_time)));
        if (state && state->phase == run_phase::absent) {
          state = refusal({.kind = fault::unavailable, .message = "troupe-shim ended too early"});
        }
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
      if (reached > shim::stage::running) return sighting{.state = file->state()};
      if (!alive && reached == shim::stage::prepared) return sighting{};
      if (!alive && kill_marked(file->record().mark) == 0) {
        file->record_lost();
        return sighting{.state = file->state()};
      }
      if (alive && reached == shim::stage::running) {
        const auto state = file->state();
        if (auto shim = attach(run, *file)) return sighting{.state = state, .shim = shim};
      }
      if (steady::now() >= limit) {
        return fail(fault::unavailable, "the task's processes are slow to {}",
                    alive ? "start" : "die");
      }
    }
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
    return file.refresh() ? follow(run, pid, std::move(process)) : nullptr;
  }

  shim_pointer follow(const run_id& run, pid_t pid, descriptor process) {
    if (!process) return nullptr;
    auto shim = std::make_shared<live_shim>(
        live_shim{.run = run, .pid = pid, .process = std::move(process)});
    {
      const std::scoped_lock lock(mutex_);
      shims_[key_of(run)] = shim;
    }
    watcher_.watch(shim->process.get(), deadline::max(), [this, shim](bool) {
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
    watcher_.watch(-1, deadline_in(delay), [shim, number](bool) {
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

  const raw_exec_settings settings_;
  const folder runs_;
  std::mutex mutex_;
  std::unordered_map<std::string, shim_pointer> shims_;
  workers workers_{8};
  watcher watcher_;
};

}  // namespace

result<std::unique_ptr<driver>> make_raw_exec(raw_exec_settings settings) {
  if (settings.shim.empty()) {
    settings.shim = std::filesystem::read_symlink("/proc/self/exe").replace_filename("troupe-shim");
  }
  auto runs = folder::open(settings.runs_folder);
  if (!runs) return fail(runs);
  return std::make_unique<raw_exec>(std::move(settings), std::move(*runs));
}

}  // namespace troupe::drivers
