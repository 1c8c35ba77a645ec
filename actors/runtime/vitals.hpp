#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "actors/runtime/label.hpp"
#include "actors/runtime/status.hpp"

namespace troupe::runtime {

// One actor's figures and recent past. The actor writes them and any thread may read. The lock is
// never held during a handler, so a reader does not wait for one that hangs. There may be a million
// of these, which is why instants are cut to seconds where that will do.
class vitals {
 public:
  explicit vitals(instant now);
  // For an actor that takes over from one that failed.
  vitals(instant now, const vitals& before);

  void begin(label message, instant now, duration queued);
  struct turn {
    label message{};
    duration took{};
    label was{};
    label became{};
  };
  turn end(const standing& shown, instant now);
  void set_timer(std::optional<instant> due) { timer_ = due.value_or(instant()); }

  void read(actor_status& into, instant now, bool with_recent) const;

 private:
  struct entry {
    std::uint32_t second = 0;
    std::uint16_t millisecond = 0;
    label message{};
    label became{};
    std::uint16_t times = 1;
  };
  class hold;

  void fade(instant now);
  void remember(entry added);

  instant mark_;  // When the handler began, or else when the last one ended.
  std::atomic<instant> timer_;
  duration busy_{};
  duration queued_{};
  std::uint64_t messages_ = 0;
  std::unique_ptr<entry[]> recent_;
  float lately_messages_ = 0;
  float lately_busy_ = 0;
  std::uint32_t started_ = 0;
  std::uint32_t waiting_since_ = 0;
  label handling_{};
  label state_{};
  label waits_for_{};
  std::uint8_t remembered_ = 0;
  mutable std::atomic_flag locked_;
};

}  // namespace troupe::runtime
