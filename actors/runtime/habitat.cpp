#include "actors/runtime/habitat.hpp"

#include <stdexcept>

namespace troupe::runtime {

habitat::habitat(std::shared_ptr<supervisor> parent, std::shared_ptr<life> own)
    : parent_(std::move(parent)), own_(std::move(own)) {}

habitat::~habitat() {
  // A stopped supervisor's system may be on its way out; it drops the timer then.
  if (due_ && !parent_->stopped()) parent_->actors().cancel(timer_);
}

void habitat::wake_at(std::optional<instant> due) {
  if (due == due_) return;
  if (due_) parent_->actors().cancel(timer_);
  due_ = due;
  ++generation_;
  if (due) timer_ = parent_->schedule(own_, *due - now(), tick{generation_});
}

void habitat::retire() {
  wake_at(std::nullopt);
  retiring_ = true;
}

bool habitat::may_run() const {
  if (parent_->stopped()) return false;
  if (own_->killed) throw std::runtime_error("killed on request");
  return true;
}

bool habitat::take(tick due) {
  if (!due_ || due.generation != generation_) return false;
  due_.reset();
  stay();
  return true;
}

void habitat::consumed() {
  ++own_->consumed;
  if (retiring_) parent_->retire(own_);
}

void habitat::fail(const std::exception_ptr& thrown) {
  wake_at(std::nullopt);
  try {
    std::rethrow_exception(thrown);
  } catch (const std::exception& failure) {
    parent_->failed(*own_, failure.what());
  } catch (...) {
    parent_->failed(*own_, "unknown exception");
  }
}

}  // namespace troupe::runtime
