#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>

#include "state/base/result.hpp"

namespace troupe::client {

// Gives a callback for `count` operations to call, each once and from any thread. After the last,
// `done` hears the first failure, or else success.
inline std::function<void(result<>)> gather(std::size_t count, std::function<void(result<>)> done) {
  if (count == 0) done({});
  struct tally {
    std::mutex mutex;
    std::size_t answers = 0;
    result<> outcome;
  };
  return [count, done = std::move(done), all = std::make_shared<tally>()](result<> outcome) {
    std::unique_lock lock(all->mutex);
    if (all->outcome) all->outcome = std::move(outcome);
    if (++all->answers != count) return;
    lock.unlock();
    done(all->outcome);
  };
}

}  // namespace troupe::client
