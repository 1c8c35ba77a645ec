// From the ledger's entry to what a driver or an attendant needs to know of a task.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "actors/client/entry.hpp"
#include "drivers/task/driver.hpp"
#include "drivers/task/environment.hpp"

namespace troupe::client {

struct premises;

// It shares the entry's records, so it may outlive the entry.
drivers::task_context context_of(const premises& home, const entry& own, const pb::Task& task);
drivers::run_id current_run(const entry& own, const std::string& task);

// These two may block, so call them on the premises' workers.
result<> make_folders(const premises& home, const entry& own, const pb::Task& task);
result<drivers::launch> launch_of(const premises& home, const entry& own, const pb::Task& task);

// Runs a command in a running task. `started` is called once, on another thread, and only after a
// success are the command's own callbacks called.
void run_command(premises& home, const shared<entry>& own, const std::string& task,
                 drivers::command asked,
                 drivers::callback<std::shared_ptr<drivers::running_command>> started);

struct script_outcome {
  int exit_code = 0;
  std::string output;  // The first 4 KiB of both streams.
};

// Runs a command with no input. One that outlasts `timeout` is ended, and fails as unavailable.
void run_script(premises& home, const shared<entry>& own, const std::string& task,
                std::vector<std::string> words, duration timeout,
                drivers::callback<script_outcome> done);

}  // namespace troupe::client
