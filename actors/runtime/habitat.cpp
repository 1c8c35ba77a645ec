#include "actors/runtime/habitat.hpp"

#include <stdexcept>

#include "actors/runtime/trace.hpp"

namespace troupe::runtime {

habitat::habitat(std::shared_ptr<supervisor> parent, std::shared_ptr<life> own)
    : parent_(std::move(parent)), own_(std::move(own)) {}

habitat::~habitat() {
  // A stopped supervisor's system may be on its way out; it drops the timer then.
  if (due_ && !parent_->stopped()) parent_->actors().cancel(timer_);
}

void habitat::wake_at(std::optional<instant> due) {
  stay();
  if (due == due_) return;
  if (due_) parent_->actors().cancel(timer_);
  due_ = due;
  own_->signs.set_timer(due);
  ++generation_;
  if (due) timer_ = parent_->schedule(own_, *due - now(), tick{generation_});
}

void habitat::retire() {
  wake_at(std::nullopt);
  retiring_ = true;
}

bool habitat::take(label message, const postmark& mark) {
  if (parent_->stopped()) return false;
  const bool killed = own_->killed;
  const auto& actors = parent_->actors();
  const auto began = actors.now();
  const auto queued = mark.sent == instant() ? duration() : actors.rough_now() - mark.sent;
  own_->signs.begin(killed ? label_for("restart request") : message, began, queued);
  actors.traces().begin(parent_->kind(), key(), mark.cause, began);
  if (killed) throw std::runtime_error("killed on request");
  return true;
}

bool habitat::take(tick due) { return take(label_for(due.generation == 0 ? "wake" : "timer"), {}); }

bool habitat::expire(tick due) {
  if (!due_ || due.generation != generation_) return false;
  due_.reset();
  own_->signs.set_timer(due_);
  stay();
  return true;
}

void habitat::finish(const standing& shown) {
  const auto done = own_->signs.end(shown, now());
  parent_->count(done.took);
  if (current_step() == 0) return;
  parent_->actors().traces().end(text_of(done.message), done.took, text_of(done.was),
                                 text_of(done.became));
}

void habitat::consumed(const standing& shown) {
  finish(shown);
  // Only this actor writes it.
  own_->consumed.store(own_->consumed.load() + 1, std::memory_order_release);
  if (retiring_) parent_->retire(own_);
}

void habitat::fail(const std::exception_ptr& thrown) {
  wake_at(std::nullopt);
  std::string reason = "unknown exception";
  try {
    std::rethrow_exception(thrown);
  } catch (const std::exception& failure) {
    reason = failure.what();
  } catch (...) {  // It has no more to say.
  }
  note_in_trace(reason);
  finish({.state = "crashed"});
  parent_->failed(*own_, std::move(reason));
}

}  // namespace troupe::runtime
