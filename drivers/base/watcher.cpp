#include "drivers/base/watcher.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <algorithm>
#include <array>
#include <span>
#include <system_error>

namespace troupe::drivers {
namespace {

constexpr std::uint64_t alarm_number = 0;

void add(const descriptor& poller, int source, std::uint64_t number,
         std::uint32_t events = EPOLLIN) {
  epoll_event event{.events = events, .data = {.u64 = number}};
  if (epoll_ctl(poller.get(), EPOLL_CTL_ADD, source, &event) != 0) {
    throw std::system_error(errno, std::generic_category(), "epoll_ctl");
  }
}

int milliseconds_until(deadline limit) {
  if (limit == deadline::max()) return -1;
  const auto left =
      std::chrono::ceil<std::chrono::milliseconds>(limit - std::chrono::steady_clock::now());
  return static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, 3'600'000));
}

}  // namespace

watcher::watcher() : poller_(epoll_create1(EPOLL_CLOEXEC)), alarm_(eventfd(0, EFD_CLOEXEC)) {
  add(poller_, alarm_.get(), alarm_number);
  thread_ = std::thread([this] { serve(); });
}

void watcher::watch(int source, deadline limit, std::function<void(bool)> then) {
  enter({.source = source, .limit = limit, .then = std::move(then)}, EPOLLIN);
}

void watcher::watch_sink(int sink, std::function<void(bool)> then) {
  enter({.source = sink, .limit = deadline::max(), .then = std::move(then)}, EPOLLOUT);
}

void watcher::enter(entry added, std::uint32_t events) {
  const auto limit = added.limit;
  const std::scoped_lock lock(mutex_);
  if (stopped_) return;
  const auto number = ++last_number_;
  if (added.source >= 0) add(poller_, added.source, number, events);
  entries_.emplace(number, std::move(added));
  deadlines_.emplace(limit, number);
  if (limit < sleeps_until_) {
    sleeps_until_ = limit;
    eventfd_write(alarm_.get(), 1);
  }
}

void watcher::stop() {
  {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(stopped_, true)) return;
  }
  eventfd_write(alarm_.get(), 1);
  thread_.join();
  entries_.clear();
}

void watcher::fire(std::uint64_t number, bool ready) {
  std::unique_lock lock(mutex_);
  auto found = entries_.extract(number);
  if (!found) return;
  const auto& fired = found.mapped();
  deadlines_.erase({fired.limit, number});
  if (fired.source >= 0) epoll_ctl(poller_.get(), EPOLL_CTL_DEL, fired.source, nullptr);
  lock.unlock();
  fired.then(ready);
}

void watcher::serve() {
  std::array<epoll_event, 64> events{};
  for (;;) {
    std::unique_lock lock(mutex_);
    if (stopped_) return;
    const auto [limit, first] =
        deadlines_.empty() ? std::pair(deadline::max(), alarm_number) : *deadlines_.begin();
    sleeps_until_ = limit;
    lock.unlock();

    const int count =
        epoll_wait(poller_.get(), events.data(), events.size(), milliseconds_until(limit));
    for (const auto& event : std::span(events).first(std::max(count, 0))) {
      if (eventfd_t rings = 0; event.data.u64 == alarm_number) {
        eventfd_read(alarm_.get(), &rings);
      } else {
        fire(event.data.u64, true);
      }
    }
    if (limit <= std::chrono::steady_clock::now()) fire(first, false);
  }
}

}  // namespace troupe::drivers
