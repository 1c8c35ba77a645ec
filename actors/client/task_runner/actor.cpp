#include "actors/client/attendants/stage.hpp"
#include "actors/client/launch.hpp"
#include "actors/client/premises.hpp"
#include "actors/runtime/supervise.hpp"
#include "drivers/base/signals.hpp"
#include "drivers/files/drafts.hpp"
#include "state/base/overloaded.hpp"

namespace troupe::client::task_runner {
namespace {

result<int> kill_signal_of(const pb::Task& task) {
  return drivers::signal_number(task.kill_signal().empty() ? "SIGINT" : task.kill_signal());
}

result<drivers::launch> set_up(const premises& home, const entry& own, const pb::Task& task) {
  if (const auto number = kill_signal_of(task); !number) return fail(number);
  auto ready = launch_of(home, own, task);
  if (!ready) return ready;
  return make_folders(home, own, task).map([&] { return std::move(*ready); });
}

preparation preparation_of(const entry& own, const pb::Task& task) {
  const auto unready = first_unready(own, task);
  if (!unready) return {.needed = !duties_for(task).empty()};
  const auto& known = own.task(task.name());
  auto given = provision_of(known.provided, *unready);
  if (given.run != known.record().run()) given = {};
  const wait usual{.task = task.name(),
                   .reason = fmt::format("its {} step has not ended", name_of(*unready))};
  return {.needed = true, .waiting = given.waiting.value_or(usual), .failed = given.failed};
}

void drop_met_demands(task_entry& task) {
  const auto is_met = [&](const auto& one) { return one.number() <= task.record().demands_met(); };
  if (std::ranges::none_of(task.demands().open(), is_met)) return;
  auto left = std::make_shared<pb::LocalDemands>(task.demands());
  auto& open = *left->mutable_open();
  open.erase(std::remove_if(open.begin(), open.end(), is_met), open.end());
  task.stored_demands = std::move(left);
}

class shell final : public runtime::shell<message> {
 public:
  explicit shell(std::shared_ptr<premises> home) : home_(std::move(home)) {}

  void start(runtime::context& self) override {
    const auto slash = self.key().find('/');
    allocation_ = self.key().substr(0, slash);
    name_ = self.key().substr(slash + 1);
    if (const auto own = home_->book->find(allocation_)) {
      runner_ = resume(own->task(name_).record(), self.random().next() >> 1U);
    }
    handle(self, look{});
  }

  void receive(runtime::context& self, message& received) override {
    std::visit(overloaded{[&](const event& happened) { handle(self, happened); },
                          [&](const send_signal& command) { signal(self, command); }},
               received);
  }

  void timer_fired(runtime::context& self) override { handle(self, look{}); }

  runtime::standing glance() const override {
    // In the order of pb::TaskStep.
    constexpr std::array steps{"waiting", "starting", "running", "stopping", "dead", "preparing"};
    return {steps.at(runner_.record.step())};
  }

 private:
  void handle(runtime::context& self, const event& happened) {
    const auto own = home_->book->find(allocation_);
    const auto* task = own ? own->find_task(name_) : nullptr;
    if (task == nullptr) {
      self.retire();
      return;
    }
    const auto& known = own->task(name_);
    auto next = decide(runner_, happened,
                       {.task = *task,
                        .policy = task->has_restart() ? task->restart() : own->group().restart(),
                        .ordered = known.ordered,
                        .runs_once = state::runs_once(own->job->type()),
                        .max_kill_timeout = home_->configured.max_kill_timeout,
                        .boot_id = home_->boot_id,
                        .now = self.now(),
                        .random = self.random(),
                        .prepared = preparation_of(*own, *task),
                        .demands = known.demands()});
    keep_since(next.waiting, known.waiting, self.now());

    const bool news =
        next.changed || runner_.adopted != known.adopted || runner_.has_folder != known.has_folder;
    if (news || next.waiting != known.waiting) save(next);
    for (const auto& wanted : next.requests) perform(wanted, own, *task);
    // A runner before this one may have failed between saving its record and saying so.
    if (std::exchange(is_new_, false) || news) {
      home_->allocation_runners->send(allocation_, allocation_runner::look{});
      if (runner_.record.run() > 0) home_->attendants.nudge_task(*own, *task);
    }
    self.wake_at(next.wake_at);
    if (runner_.record.step() == pb::STEP_DEAD) self.retire();
  }

  void save(const step& next) {
    auto record = next.changed ? std::make_shared<const pb::LocalTask>(runner_.record) : nullptr;
    home_->book->update(allocation_, [&](entry& own) {
      auto& task = own.tasks[name_];
      if (record) task.stored = std::move(record);
      task.adopted = runner_.adopted;
      task.has_folder = runner_.has_folder;
      task.waiting = next.waiting;
      drop_met_demands(task);
    });
  }

  drivers::run_id current_run() const {
    return {.allocation = allocation_, .task = name_, .number = runner_.record.run()};
  }

  bool is_first_start() const {
    const auto step = runner_.record.step();
    return runner_.record.run() == 1 && !runner_.has_folder &&
           (step == pb::STEP_STARTING || step == pb::STEP_PREPARING);
  }

  // While the disk syncs.
  void draft_folders(const shared<entry>& own, const pb::Task& task) {
    home_->setups.post(allocation_, [&home = *home_, own, &task] {
      if (const auto owner = drivers::owner_of(context_of(home, *own, task), home.policy)) {
        drivers::draft_task(home.allocations, own->placement().id(), task.name(), *owner);
      }
    });
  }

  void perform(const request& wanted, const shared<entry>& own, const pb::Task& task) {
    auto tell = [runners = home_->task_runners, key = key_of(allocation_, name_)](event happened) {
      runners->send(key, std::move(happened));
    };
    auto answer = [tell, ticket = wanted.ticket](result<drivers::run_state> state) {
      tell(answered{.ticket = ticket, .state = std::move(state)});
    };
    auto* driver = home_->driver_for(task);
    const auto run = current_run();
    const auto limit = drivers::deadline_in(driver_deadline);

    if (wanted.kind == call::store) {
      home_->book->sync([tell, ticket = wanted.ticket] { tell(stored{ticket}); });
      if (is_first_start()) draft_folders(own, task);
    } else if (wanted.kind == call::start || wanted.kind == call::prepare) {
      home_->setups.post(allocation_, [=, &home = *home_, &task, ticket = wanted.ticket] {
        auto ready = set_up(home, *own, task);
        if (ready && wanted.kind == call::prepare) {
          answer(drivers::run_state{});
          return;
        }
        if (ready) {
          driver->start(run, std::move(*ready), limit, answer);
          return;
        }
        const drivers::run_state refusal{.phase = drivers::run_phase::refused,
                                         .message = ready.error().message,
                                         .recoverable = ready.error().kind == fault::unavailable};
        tell(answered{.ticket = ticket, .state = refusal, .in_setup = true});
      });
    } else if (driver == nullptr) {
      answer(drivers::run_state{});
    } else if (wanted.kind == call::adopt) {
      // Behind any start that an earlier runner asked for, which it would otherwise miss.
      home_->setups.post(allocation_, [=] { driver->adopt(run, limit, answer); });
    } else if (wanted.kind == call::follow) {
      driver->follow(run, limit, answer);
    } else if (wanted.kind == call::signal) {
      if (const auto number = drivers::signal_number(wanted.signal)) {
        driver->signal(run, *number, limit, [](auto) {});
      }
    } else if (wanted.kind == call::wait) {
      driver->wait(run, limit, answer);
    } else if (wanted.kind == call::stop) {
      // What counts is the exit, and the stop is repeated until that comes.
      driver->stop(run, kill_signal_of(task).value_or(SIGINT), wanted.grace, limit, [](auto) {});
    } else if (wanted.kind == call::destroy) {
      // Until the record is durable, only the driver knows how the run ended.
      home_->book->when_stored([=] { driver->destroy(run, limit, [](auto) {}); });
    }
  }

  void signal(runtime::context& self, const send_signal& command) {
    const auto own = home_->book->find(allocation_);
    const auto* task = own ? own->find_task(name_) : nullptr;
    auto* driver = task != nullptr ? home_->driver_for(*task) : nullptr;
    if (driver == nullptr || runner_.record.state().state() != pb::TASK_RUNNING) {
      command.done(fail(fault::conflict, "task \"{}\" is not running", name_));
      handle(self, look{});
      return;
    }
    driver->signal(current_run(), command.number, drivers::deadline_in(driver_deadline),
                   command.done);
    handle(self, signalled{command.name});
  }

  std::shared_ptr<premises> home_;
  std::string allocation_;
  std::string name_;
  bool is_new_ = true;
  runner runner_;
};

}  // namespace

std::shared_ptr<runtime::directory<message>> supervise(const std::shared_ptr<premises>& home) {
  return runtime::supervise<message>(home->system, {.kind = "task-runner"},
                                     shells_on<shell, message>(home));
}

}  // namespace troupe::client::task_runner
