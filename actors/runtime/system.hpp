#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "state/base/entropy.hpp"
#include "state/base/time.hpp"

namespace caf {
class actor_system;
}

namespace troupe::runtime {

class tracer;

struct timer_id {
  duration due{};
  std::uint64_t number = 0;
  auto operator<=>(const timer_id&) const = default;
};

// The actor system, with the clock, timers and entropy that its actors use. Stop every directory
// before destroying it, and destroy it before anything that actors refer to.
class system {
 public:
  // Runs actors on a pool of threads, by the machine's clock.
  system();
  // Runs nothing by itself. The seed picks the order of messages, and time moves only when told.
  system(std::uint64_t seed, instant start);
  ~system();

  instant now() const;
  // Several times cheaper, and up to a few milliseconds behind.
  instant rough_now() const;
  // Since some fixed moment, whatever is done to the wall clock.
  duration monotonic_now() const;
  entropy& random() const;
  tracer& traces() const;
  caf::actor_system& actors();

  // Calls `then` on the timer thread, so it should only send a message. Delays are measured by
  // the monotonic clock.
  timer_id after(duration delay, std::function<void()> then);
  void cancel(timer_id timer);

  // For a simulated system: handles one waiting message, if there is one.
  bool run_one();
  // For a simulated system: moves the clock to the next timer and fires it, or else to `limit`.
  bool fire_next(instant limit);

 private:
  struct engine;
  std::unique_ptr<engine> engine_;
};

}  // namespace troupe::runtime
