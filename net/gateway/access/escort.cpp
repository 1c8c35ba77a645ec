#include "net/gateway/access/escort.hpp"

#include <utility>

namespace troupe::gateway {

struct escort::conversation {
  std::mutex mutex;
  http::hearing heard;
  std::function<void()> held_back;  // Asks for the message after the first.

  void hear(std::string message, std::function<void()> more) {
    std::unique_lock lock(mutex);
    const auto listener = heard;
    lock.unlock();
    if (listener) listener(std::move(message), std::move(more));
  }

  void pass_to(http::hearing listener) {
    std::unique_lock lock(mutex);
    heard.swap(listener);
    const auto more = std::exchange(held_back, nullptr);
    lock.unlock();
    if (more) more();
  }
};

std::shared_ptr<http::responder> escort::caller() const {
  const std::scoped_lock lock(mutex_);
  return caller_;
}

void escort::open(const std::shared_ptr<conversation>& talk) {
  std::unique_lock lock(mutex_);
  is_conversing_ = true;
  talk_ = talk;
  const auto to = caller_;
  lock.unlock();
  if (!to) return;
  to->converse([talk](std::string message, std::function<void()> more) {
    talk->hear(std::move(message), std::move(more));
  });
}

void escort::hear_first(std::function<void(const std::string&)> heard) {
  const auto talk = std::make_shared<conversation>();
  talk->heard = [&same = *talk, heard = std::move(heard)](const std::string& message,
                                                          std::function<void()> more) {
    {
      const std::scoped_lock lock(same.mutex);
      same.heard = nullptr;
      same.held_back = std::move(more);
    }
    heard(message);
  };
  open(talk);
}

void escort::converse(http::hearing heard) {
  std::unique_lock lock(mutex_);
  const bool is_open = is_conversing_;
  const auto talk = is_open ? talk_.lock() : std::make_shared<conversation>();
  if (!talk || !caller_) return;
  lock.unlock();
  talk->pass_to(std::move(heard));
  if (!is_open) open(talk);
}

void escort::cut_off(const error& why) {
  std::unique_lock lock(mutex_);
  const auto to = std::exchange(caller_, nullptr);
  if (!to) return;
  const auto talk = talk_.lock();
  lock.unlock();
  if (talk) talk->pass_to(nullptr);
  // If the reply has begun, dropping the responder is what ends it.
  to->send_error(why);
  tell_gone();
}

void escort::tell_gone() {
  std::unique_lock lock(mutex_);
  const auto gone = std::exchange(gone_, nullptr);
  lock.unlock();
  if (gone) gone();
}

void escort::on_gone(std::function<void()> then) {
  std::unique_lock lock(mutex_);
  gone_.swap(then);
  const auto to = caller_;
  lock.unlock();
  if (!to) return tell_gone();
  to->on_gone([weak = weak_from_this()] {
    if (const auto self = weak.lock()) self->tell_gone();
  });
}

void escort::send(http::head first, http::body whole) {
  if (const auto to = caller()) to->send(std::move(first), std::move(whole));
}

void escort::begin(http::head first) {
  if (const auto to = caller()) to->begin(std::move(first));
}

void escort::write(std::string piece, std::function<void()> written) {
  if (const auto to = caller()) to->write(std::move(piece), std::move(written));
}

void escort::end() {
  if (const auto to = caller()) to->end();
}

}  // namespace troupe::gateway
