#include "actors/client/launch.hpp"

#include <mutex>

#include "actors/client/premises.hpp"
#include "spec/text/duration.hpp"

namespace troupe::client {
namespace {

constexpr std::size_t max_script_output = 4096;

// Whichever comes first of its end, a failure to start and its timeout is the answer.
class script {
 public:
  explicit script(drivers::callback<script_outcome> done) : done_(std::move(done)) {}

  void began(const std::shared_ptr<drivers::running_command>& command) {
    command->close_input();
    const std::scoped_lock lock(mutex_);
    if (done_) command_ = command;
  }

  void add(const std::string& piece) {
    const std::scoped_lock lock(mutex_);
    output_.append(piece, 0, max_script_output - output_.size());
  }

  void end(const result<int>& code) {
    std::unique_lock lock(mutex_);
    const auto done = std::exchange(done_, nullptr);
    const auto command = std::exchange(command_, nullptr);
    auto output = output_;
    lock.unlock();
    if (!done) return;
    done(code.map([&](int value) { return script_outcome{value, std::move(output)}; }));
  }

 private:
  std::mutex mutex_;
  drivers::callback<script_outcome> done_;
  std::shared_ptr<drivers::running_command> command_;
  std::string output_;
};

}  // namespace

drivers::task_context context_of(const premises& home, const entry& own, const pb::Task& task) {
  const auto* driver = home.driver_for(task);
  drivers::task_context context{
      .node = home.node.load(),
      .region = home.configured.region,
      .placement = {own.assignment, &own.placement()},
      .job = own.job,
      .group = {own.job, &own.group()},
      .task = {own.job, &task},
      .allocation_folder = home.configured.alloc_dir / own.placement().id(),
      .isolated = driver != nullptr ? driver->isolates() : drivers::isolation::none,
      .network = own.network};
  for (const auto& [kind, given] : own.task(task.name()).provided) {
    for (const auto& [name, value] : given.environment) context.provided[name] = value;
  }
  return context;
}

drivers::run_id current_run(const entry& own, const std::string& task) {
  return {
      .allocation = own.placement().id(), .task = task, .number = own.task(task).record().run()};
}

result<> make_folders(const premises& home, const entry& own, const pb::Task& task) {
  return drivers::make_task_folders(home.allocations, context_of(home, own, task), home.policy);
}

result<drivers::launch> launch_of(const premises& home, const entry& own, const pb::Task& task) {
  const auto context = context_of(home, own, task);
  if (!context.node->drivers().contains(task.driver())) {
    return fail(fault::invalid, "the driver \"{}\" is not enabled on this node", task.driver());
  }
  return drivers::describe_launch(context, home.policy);
}

void run_command(premises& home, const shared<entry>& own, const std::string& task,
                 drivers::command asked,
                 drivers::callback<std::shared_ptr<drivers::running_command>> started) {
  home.setups.post(own->placement().id(), [&home, own, task, asked = std::move(asked),
                                           started = std::move(started)] {
    const auto* found = own->find_task(task);
    auto* driver = found != nullptr ? home.driver_for(*found) : nullptr;
    if (driver == nullptr || own->task(task).record().state().state() != pb::TASK_RUNNING) {
      started(fail(fault::conflict, "task \"{}\" is not running", task));
    } else if (auto given = launch_of(home, *own, *found)) {
      driver->exec(current_run(*own, task), std::move(*given), asked,
                   drivers::deadline_in(task_runner::driver_deadline), started);
    } else {
      started(fail(given));
    }
  });
}

void run_script(premises& home, const shared<entry>& own, const std::string& task,
                std::vector<std::string> words, duration timeout,
                drivers::callback<script_outcome> done) {
  const auto running = std::make_shared<script>(std::move(done));
  const auto timer = home.system.after(timeout, [running, timeout] {
    running->end(fail(fault::unavailable, "it did not end in {}", spec::format_duration(timeout)));
  });
  const auto end = [running, timer, &system = home.system](const result<int>& code) {
    system.cancel(timer);
    running->end(code);
  };
  run_command(home, own, task,
              {.words = std::move(words),
               .output =
                   [running](auto, const std::string& piece, const auto& more) {
                     running->add(piece);
                     more();
                   },
               .ended = end},
              [running, end](const auto& command) {
                if (command) {
                  running->began(*command);
                } else {
                  end(fail(command));
                }
              });
}

}  // namespace troupe::client
