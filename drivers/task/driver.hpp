// What runs tasks. A driver keeps what it knows outside the agent's memory, so that any call can be
// repeated by a later agent.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "drivers/base/watcher.hpp"
#include "drivers/task/command.hpp"
#include "drivers/task/launch.hpp"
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

enum class run_phase : std::uint8_t {
  absent,    // The driver has no trace of it.
  refused,   // It could not be started, and nothing of it runs.
  starting,  // A slow step of its start is under way, such as a pull.
  running,
  exited,  // Nothing of it runs, and its output is in its logs.
};

struct run_state {
  run_phase phase = run_phase::absent;
  instant started_at;
  instant finished_at;
  int exit_code = 0;
  int signal = 0;
  std::string message;       // Why it was refused, what its start waits for, or how it ended.
  bool recoverable = false;  // Whether trying again may get past the refusal.
  bool out_of_memory = false;
  // Where it is reached, if not on the node's own addresses, and whether to advertise that.
  std::string address;
  std::map<std::string, int> port_map;
  bool advertise_address = false;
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
  // Has `changed` called, on any thread, whenever the fingerprint may have changed.
  virtual void watch_fingerprint(const std::function<void()>& /*changed*/) {}
  virtual isolation isolates() const { return isolation::none; }

  // Starts the run unless it has been started before. The task's earlier run must have ended.
  virtual void start(run_id run, launch given, deadline limit, callback<run_state> done) = 0;
  virtual void adopt(run_id run, deadline limit, callback<run_state> done) = 0;
  // For a run that is `starting`: answers when its start has an outcome or news, or at the
  // deadline. A `stop` calls the start off, and the run is then absent.
  virtual void follow(run_id run, deadline limit, callback<run_state> done) {
    adopt(std::move(run), limit, std::move(done));
  }
  // Answers when the run is no longer running. The deadline is for finding it.
  virtual void wait(run_id run, deadline limit, callback<run_state> done) = 0;
  virtual void signal(run_id run, int number, deadline limit, callback<void> done) = 0;
  // Sends the signal and answers. Once `grace` has passed, it kills all that is left.
  virtual void stop(run_id run, int number, duration grace, deadline limit,
                    callback<void> done) = 0;
  virtual void stats(run_id run, deadline limit, callback<pb::ResourceUsage> done) = 0;
  // Runs a command as the task, with its view of the node. The deadline is for its start.
  virtual void exec(run_id /*run*/, launch /*given*/, command /*asked*/, deadline /*limit*/,
                    callback<std::shared_ptr<running_command>> done) {
    done(fail(fault::invalid, "this driver cannot run commands in its tasks"));
  }
  // Forgets the task, whose run has ended.
  virtual void destroy(run_id run, deadline limit, callback<void> done) = 0;

  // Whether its tasks can share only a network namespace that it has made.
  virtual bool makes_networks() const { return false; }
  // Answers with the handle of the allocation's namespace, which has only loopback when it is new.
  // Asked again, it goes on with the same one. fault::unavailable says what it still waits for.
  virtual void make_network(std::string /*allocation*/, std::string /*hostname*/,
                            deadline /*limit*/, callback<std::filesystem::path> done) {
    done(fail(fault::invalid, "this driver makes no networks"));
  }
  virtual void remove_network(std::string /*allocation*/, deadline /*limit*/, callback<void> done) {
    done({});
  }
};

}  // namespace troupe::drivers
