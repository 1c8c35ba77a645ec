#include "actors/client/premises.hpp"
#include "actors/runtime/supervise.hpp"
#include "drivers/base/signals.hpp"
#include "state/base/overloaded.hpp"

namespace troupe::client::task_runner {
namespace {

result<int> kill_signal_of(const pb::Task& task) {
  return drivers::signal_number(task.kill_signal().empty() ? "SIGINT" : task.kill_signal());
}

result<drivers::launch> set_up(const premises& home, const entry& own, const pb::Task& task) {
  const auto node = home.node.load();
  if (!node->drivers().contains(task.driver())) {
    return fail(fault::invalid, "the driver \"{}\" is not enabled on this node", task.driver());
  }
  if (const auto number = kill_signal_of(task); !number) return fail(number);
  return drivers::set_up_task(
      home.allocations,
      {.node = *node,
       .region = home.configured.region,
       .placement = own.placement(),
       .job = *own.job,
       .group = own.group(),
       .task = task,
       .allocation_folder = home.configured.alloc_dir / own.placement().id()},
      home.policy);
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
    // A runner before this one may have failed between saving its record and saying so.
    tell_allocation();
  }

  void receive(runtime::context& self, message& received) override {
    std::visit(overloaded{[&](const event& happened) { handle(self, happened); },
                          [&](const send_signal& command) { signal(self, command); }},
               received);
  }

  void timer_fired(runtime::context& self) override { handle(self, look{}); }

 private:
  void handle(runtime::context& self, const event& happened) {
    const auto own = home_->book->find(allocation_);
    const auto* task = own ? own->find_task(name_) : nullptr;
    if (task == nullptr) {
      self.retire();
      return;
    }
    const auto& known = own->task(name_);
    const auto next =
        decide(runner_, happened,
               {.task = *task,
                .policy = task->has_restart() ? task->restart() : own->group().restart(),
                .ordered = known.ordered,
                .runs_once = state::runs_once(own->job->type()),
                .max_kill_timeout = home_->configured.max_kill_timeout,
                .boot_id = home_->boot_id,
                .now = self.now(),
                .random = self.random()});

    const bool news = next.changed || runner_.adopted != known.adopted;
    if (news || next.waiting != known.waiting) save(next);
    for (const auto& wanted : next.requests) perform(wanted, own, *task);
    if (news) tell_allocation();
    self.wake_at(next.wake_at);
    if (runner_.record.step() == pb::STEP_DEAD) self.retire();
  }

  void save(const step& next) {
    auto record = next.changed ? std::make_shared<const pb::LocalTask>(runner_.record) : nullptr;
    home_->book->update(allocation_, [&](entry& own) {
      auto& task = own.tasks[name_];
      if (record) task.stored = std::move(record);
      task.adopted = runner_.adopted;
      task.waiting = next.waiting;
    });
  }

  void tell_allocation() {
    home_->allocation_runners->send(allocation_, allocation_runner::look{});
  }

  drivers::run_id current_run() const {
    return {.allocation = allocation_, .task = name_, .number = runner_.record.run()};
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
    } else if (wanted.kind == call::start) {
      home_->setups.post(allocation_, [=, &home = *home_, &task, ticket = wanted.ticket] {
        auto ready = set_up(home, *own, task);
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
    if (task == nullptr || runner_.record.state().state() != pb::TASK_RUNNING) {
      command.done(fail(fault::conflict, "task \"{}\" is not running", name_));
      handle(self, look{});
      return;
    }
    home_->driver_for(*task)->signal(current_run(), command.number,
                                     drivers::deadline_in(driver_deadline), command.done);
    handle(self, signalled{command.name});
  }

  std::shared_ptr<premises> home_;
  std::string allocation_;
  std::string name_;
  runner runner_;
};

}  // namespace

std::shared_ptr<runtime::directory<message>> supervise(const std::shared_ptr<premises>& home) {
  return runtime::supervise<message>(home->system, {.kind = "task-runner"},
                                     shells_on<shell, message>(home));
}

}  // namespace troupe::client::task_runner
