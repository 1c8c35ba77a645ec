// What runs tasks. A driver keeps what it knows outside the agent's memory, so that any call can be
// repeated by a later agent.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "drivers/base/account.hpp"
#include "drivers/base/watcher.hpp"
#include "drivers/views.pb.h"
#include "state/base/result.hpp"
#include "state/base/time.hpp"
#include "state/schema/records.pb.h"

namespace troupe::drivers {

// One start of a task.
struct run_id {
  std::string allocation;
  std::string task;
  std::uint64_t number = 0;
};

// A task whose folder is ready and whose text has been interpolated.
struct launch {
  google::protobuf::Struct config;
  std::map<std::string, std::string> environment;
  std::optional<account> user;
  std::filesystem::path allocation_folder;
  pb::LogConfig logs;
};

enum class run_phase : std::uint8_t {
  absent,   // The driver has no trace of it.
  refused,  // It could not be started, and nothing of it runs.
  running,
  exited,  // Nothing of it runs, and its output is in its logs.
};

struct run_state {
  run_phase phase = run_phase::absent;
  instant started_at;
  instant finished_at;
  int exit_code = 0;
  int signal = 0;
  std::string message;       // Why it was refused, or why its exit status is not known.
  bool recoverable = false;  // Whether trying again may get past the refusal.
};

template <class T>
using callback = std::function<void(result<T>)>;

// Every call returns at once, and answers once on another thread, by its deadline unless the
// machine itself hangs. Calls about one allocation take effect in order. An error in place of a
// run_state means "not known": adopt the run to find out.
class driver {
 public:
  virtual ~driver() = default;

  // Ends the driver's threads, so that no call is answered from now on. Tasks keep running.
  virtual void close() = 0;
  virtual pb::DriverInfo fingerprint() const = 0;

  // Starts the run unless it has been started before. The task's earlier run must have ended.
  virtual void start(run_id run, launch given, deadline limit, callback<run_state> done) = 0;
  virtual void adopt(run_id run, deadline limit, callback<run_state> done) = 0;
  // Answers when the run is no longer running. The deadline is for finding it.
  virtual void wait(run_id run, deadline limit, callback<run_state> done) = 0;
  virtual void signal(run_id run, int number, deadline limit, callback<void> done) = 0;
  // Sends the signal and answers. Once `grace` has passed, it kills all that is left.
  virtual void stop(run_id run, int number, duration grace, deadline limit,
                    callback<void> done) = 0;
  virtual void stats(run_id run, deadline limit, callback<pb::ResourceUsage> done) = 0;
  // Forgets the task, whose run has ended.
  virtual void destroy(run_id run, deadline limit, callback<void> done) = 0;
};

}  // namespace troupe::drivers
