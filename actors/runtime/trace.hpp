// Follows what one actor handles, and all that its messages cause in other actors. A timer starts a
// chain and never continues one, so every chain ends.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "state/base/time.hpp"

namespace troupe::runtime {

// One message, handled.
struct trace_step {
  std::uint64_t number = 0;
  std::uint64_t cause = 0;  // The step that sent the message; 0 if none of this trace did.
  instant at;
  duration took{};
  std::string kind;
  std::string key;
  std::string_view message;
  std::string_view was;  // The actor's state before and after.
  std::string_view became;
  std::vector<std::string> notes;
};

class tracer {
 public:
  static constexpr std::size_t most_traces = 16;

  // Hears of each step after its cause, on the actors' threads and with the tracer locked. It must
  // neither block, nor send to an actor, nor end a trace.
  using watcher = std::function<void(const trace_step&)>;
  using subject = std::function<bool(std::string_view kind, std::string_view key)>;

  // The trace lasts as long as what this returns, which is null if there are too many. The actor
  // need not exist yet.
  std::shared_ptr<void> follow(subject chosen, watcher tell);

  // For the runtime, around each handler. `cause` is what current_step() was for the sender.
  void begin(const std::string& kind, const std::string& key, std::uint64_t cause, instant now);
  void end(std::string_view message, duration took, std::string_view was, std::string_view became);

 private:
  struct trace;

  std::atomic<bool> any_ = false;
  std::mutex mutex_;
  std::vector<std::shared_ptr<trace>> traces_ = decltype(traces_)(most_traces);
  std::uint64_t steps_ = 0;
};

// Stands for the step that this thread is in; 0 unless a trace follows it.
std::uint64_t current_step();
// Says what that step did, if there is one. The text must hold no secret.
void note_in_trace(std::string text);

}  // namespace troupe::runtime
