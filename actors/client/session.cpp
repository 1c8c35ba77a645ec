#include "actors/client/session.hpp"

#include <algorithm>

#include "actors/client/wait.hpp"

namespace troupe::client {
namespace {

using namespace std::chrono_literals;

constexpr duration hello_patience = 5s;
constexpr duration first_patience = 2s;
constexpr duration longest_patience = 30s;
constexpr duration shortest_interval = 50ms;
constexpr std::size_t batch_bytes = std::size_t{1} << 20U;

// A clock that has been set back makes things due, instead of putting them off.
bool has_passed(duration length, instant since, instant now) {
  return now < since || now - since >= length;
}

}  // namespace

void session::open(link::sender send) {
  stream_ = {.send = std::move(send)};
  for (auto& [id, waiting] : reports_) {
    waiting.patience = {};
    unsent_.insert(id);
  }
}

void session::close() { stream_ = {}; }

void session::describe(state::shared<pb::Node> node) {
  node_ = std::move(node);
  node_changed_ = true;
}

void session::report(state::shared<pb::Report> latest) {
  auto& waiting = reports_[latest->id()];
  if (waiting.report && waiting.report->sequence() >= latest->sequence()) return;
  unsent_.insert(latest->id());
  waiting = {.report = std::move(latest)};
}

void session::forget(const std::string& id) {
  unsent_.erase(id);
  reports_.erase(id);
}

void session::request_drain(pb::DrainStrategy strategy) { drain_ = std::move(strategy); }

void session::welcome(const pb::Welcome& heard, instant now) {
  if (!welcomed()) stream_.beaten_at = now;
  const auto interval = std::max(duration(heard.heartbeat_interval()), shortest_interval);
  stream_.interval = interval;
  contact_until_ = now + interval;
}

bool session::admit(const pb::Assignments& heard) {
  if (heard.index() < stream_.index) return false;
  stream_.index = heard.index();
  stream_.informed = stream_.informed || heard.complete();
  return true;
}

bool session::acknowledge(const pb::Receipt& heard) {
  const auto found = reports_.find(heard.id());
  if (found == reports_.end() || heard.sequence() < found->second.report->sequence()) return false;
  forget(heard.id());
  return true;
}

void session::add_reports(pb::ClientMessage& message, instant now) {
  if (has_passed(first_patience, reviewed_at_, now)) {
    reviewed_at_ = now;
    for (const auto& [id, waiting] : reports_) {
      if (has_passed(waiting.patience, waiting.sent_at, now)) unsent_.insert(id);
    }
  }
  std::size_t bytes = 0;
  for (const auto& id : std::exchange(unsent_, {})) {
    if (bytes > batch_bytes) {
      stream_.send(std::exchange(message, {}));
      bytes = 0;
    }
    auto& waiting = reports_.at(id);
    waiting.sent_at = now;
    waiting.patience = std::clamp(2 * waiting.patience, first_patience, longest_patience);
    *message.add_reports() = *waiting.report;
    bytes += waiting.report->ByteSizeLong();
  }
}

instant session::add_heartbeat(pb::ClientMessage& message, instant now) {
  const auto interval = drain_ ? shortest_interval : stream_.interval.value_or(shortest_interval);
  const bool ready = ready_ && informed();
  if (ready != stream_.ready || has_passed(interval, stream_.beaten_at, now)) {
    message.mutable_heartbeat()->set_ready(ready);
    stream_.ready = ready;
    stream_.beaten_at = now;
  }
  return stream_.beaten_at + interval;
}

std::optional<instant> session::flush(instant now) {
  if (!stream_.send) return std::nullopt;
  pb::ClientMessage message;
  std::optional<instant> due;
  const bool answered = welcomed() && informed();
  if (node_changed_ || !stream_.greeted_at ||
      (!answered && has_passed(hello_patience, *stream_.greeted_at, now))) {
    *message.mutable_node() = *node_;
    message.set_region(region_);
    stream_.greeted_at = now;
    node_changed_ = false;
  }
  if (!answered) due = stream_.greeted_at.value_or(now) + hello_patience;
  if (answered) {
    add_reports(message, now);
    if (!reports_.empty()) due = reviewed_at_ + first_patience;
    if (drain_ && !std::exchange(stream_.drain_requested, true)) {
      *message.mutable_drain()->mutable_strategy() = *drain_;
    }
  }
  if (welcomed()) bring_forward(due, add_heartbeat(message, now));
  if (message.has_node() || message.has_heartbeat() || message.has_drain() ||
      !message.reports().empty()) {
    stream_.send(std::move(message));
  }
  return due;
}

}  // namespace troupe::client
