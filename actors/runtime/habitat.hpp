#pragma once

#include <exception>
#include <memory>
#include <optional>

#include "actors/runtime/directory.hpp"
#include "actors/runtime/supervisor.hpp"

namespace troupe::runtime {

// The part of an actor that is the same whatever its messages: its timer, and its dealings with
// its supervisor.
class habitat final : public context {
 public:
  habitat(std::shared_ptr<supervisor> parent, std::shared_ptr<life> own);
  habitat(const habitat&) = delete;
  habitat& operator=(const habitat&) = delete;
  ~habitat();

  const std::string& key() const override { return own_->key; }
  instant now() const override { return parent_->actors().now(); }
  entropy& random() const override { return parent_->actors().random(); }
  void wake_at(std::optional<instant> due) override;
  void retire() override;

  // Begins a handler. False once the supervisor has stopped. Throws if the actor was killed.
  bool take(label message, const postmark& mark);
  bool take(tick due);
  // Forgets a wish to retire, as the shell is about to decide again.
  void stay() { retiring_ = false; }
  // Whether this is the tick of the current timer, which it then clears.
  bool expire(tick due);
  // Whether another message will follow the one in hand.
  bool has_mail() const { return own_->routed - own_->consumed > 1; }
  void consumed(const standing& shown);
  // Ends a handler. True if the actor now hibernates.
  bool rest() { return !retiring_ && parent_->rest(*own_); }
  void fail(const std::exception_ptr& thrown);

 private:
  void finish(const standing& shown);

  std::shared_ptr<supervisor> parent_;
  std::shared_ptr<life> own_;
  std::optional<instant> due_;
  timer_id timer_;
  std::uint64_t generation_ = 0;
  bool retiring_ = false;
};

}  // namespace troupe::runtime
