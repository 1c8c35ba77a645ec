#include "net/gateway/events/log.hpp"

#include <algorithm>

namespace troupe::gateway {
namespace {

constexpr std::size_t piece_bytes = std::size_t{128} << 10U;
constexpr std::size_t shared_encoding_bytes = std::size_t{2} << 20U;

}  // namespace

void event_log::publish(std::span<const state::change> applied) {
  std::vector<std::shared_ptr<const entry>> fresh;
  for (const auto& change : applied) {
    auto events = events_of(change);
    if (events.empty()) continue;
    fresh.push_back(std::make_shared<const entry>(entry{change.index(), std::move(events)}));
  }
  if (fresh.empty()) return;
  const std::scoped_lock lock(mutex_);
  for (auto& each : fresh) {
    events_ += each->events.size();
    entries_.push_back(std::move(each));
  }
  trim();
  for (const auto* each : readers_) each->wake_();
}

void event_log::restart() {
  const std::scoped_lock lock(mutex_);
  first_ += entries_.size() + 1;
  restarted_at_ = first_;
  entries_.clear();
  events_ = 0;
  for (const auto* each : readers_) each->wake_();
}

void event_log::leave(std::uint64_t place) {
  const auto found = places_.find(place);
  if (--found->second == 0) places_.erase(found);
}

void event_log::trim() {
  const auto slowest = places_.lower_bound(first_);
  const auto needed = slowest != places_.end() ? slowest->first : first_ + entries_.size();
  const auto idle_events = std::max(limits_.idle_events, limits_.changes);
  while (!entries_.empty()) {
    const auto others = events_ - entries_.front()->events.size();
    const bool spare = entries_.size() > limits_.changes || events_ > idle_events;
    // One change, however large, cuts no reader off.
    if (!spare || (first_ >= needed && others <= limits_.waiting_events)) return;
    entries_.pop_front();
    events_ = others;
    ++first_;
  }
}

std::shared_ptr<const std::string> event_log::encode(const entry& from, std::size_t position,
                                                     event_writer& writer) {
  const std::scoped_lock lock(encoding_);
  from.encoded.resize(from.events.size());
  if (auto known = from.encoded[position].lock()) return known;
  auto made =
      std::make_shared<const std::string>(writer.json_of(from.events[position], from.index));
  from.encoded[position] = made;
  recent_.push_back(made);
  for (recent_bytes_ += made->size(); recent_bytes_ > shared_encoding_bytes; recent_.pop_front()) {
    recent_bytes_ -= recent_.front()->size();
  }
  return made;
}

event_log::reader::reader(event_log& log, std::uint64_t index, event_filter wanted,
                          std::function<void()> wake)
    : log_(log), wanted_(std::move(wanted)), wake_(std::move(wake)) {
  const std::scoped_lock lock(log_.mutex_);
  const auto start = std::ranges::lower_bound(log_.entries_, index, {}, &entry::index);
  next_ = log_.first_ + (start - log_.entries_.begin());
  log_.readers_.insert(this);
  ++log_.places_[next_];
}

event_log::reader::~reader() {
  const std::scoped_lock lock(log_.mutex_);
  log_.readers_.erase(this);
  log_.leave(next_);
  log_.trim();
}

result<bool> event_log::reader::take_entry() {
  const std::scoped_lock lock(log_.mutex_);
  if (next_ < log_.restarted_at_) return fail(fault::unavailable, "the leader has changed");
  if (next_ < log_.first_) {
    return fail(fault::overloaded, "this reader fell more than {} events behind",
                log_.limits_.waiting_events);
  }
  if (next_ == log_.first_ + log_.entries_.size()) {
    log_.trim();
    return false;
  }
  entry_ = log_.entries_[next_ - log_.first_];
  log_.leave(next_);
  ++log_.places_[++next_];
  position_ = 0;
  return true;
}

result<std::string> event_log::reader::read(const state::store& records) {
  const auto snapshot = records.read();
  event_writer writer(snapshot);
  std::string out;
  while (out.size() < piece_bytes) {
    if (!entry_) {
      const auto taken = take_entry();
      if (!taken && out.empty()) return fail(taken);
      if (!taken || !*taken) break;
    }
    if (wanted_.admits(entry_->events[position_])) {
      out += std::exchange(line_open_, true)
                 ? ","
                 : fmt::format(R"({{"Index":{},"Events":[)", entry_->index);
      out += *log_.encode(*entry_, position_, writer);
    }
    if (++position_ < entry_->events.size()) continue;
    if (std::exchange(line_open_, false)) out += "]}\n";
    entry_ = nullptr;
  }
  return out;
}

}  // namespace troupe::gateway
