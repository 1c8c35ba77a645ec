#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "state/base/result.hpp"

namespace troupe::runtime {

// The way back to whoever sent a command. The caller hears exactly once: if the last copy is
// dropped unanswered, as when an actor fails, it hears that it should try again.
template <class T>
class reply {
 public:
  using callback = std::function<void(result<T>)>;

  reply() = default;  // Nobody is listening.
  explicit reply(callback then) : pending_(std::make_shared<pending>(std::move(then))) {}

  void operator()(result<T> outcome) const {
    if (pending_ && pending_->then) std::exchange(pending_->then, nullptr)(std::move(outcome));
  }

 private:
  struct pending {
    explicit pending(callback given) : then(std::move(given)) {}
    pending(const pending&) = delete;
    pending& operator=(const pending&) = delete;
    ~pending() {
      if (then) then(fail(fault::unavailable, "the request was interrupted: try again"));
    }
    callback then;
  };
  std::shared_ptr<pending> pending_;
};

}  // namespace troupe::runtime
