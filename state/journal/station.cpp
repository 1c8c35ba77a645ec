#include "state/journal/station.hpp"

#include <pthread.h>
#include <spdlog/spdlog.h>

namespace troupe::state {
namespace {

// Raft only compares times, so its clock must be one that never jumps.
instant steady_now() { return instant(std::chrono::steady_clock::now().time_since_epoch()); }

}  // namespace

station::station(const store::tables& file, const journal::options& chosen,
                 std::function<void()> stir)
    : file_(&file),
      link_(chosen.peers),
      stir_(std::move(stir)),
      raft_(file, chosen),
      steward_(raft_) {}

void station::start() {
  const std::lock_guard lock(mutex_);
  started_ = threaded_ = true;
  pulse_ = std::thread([this] { keep_pulse(); });
  courier_ = std::thread([this] { carry_images(); });
}

bool station::advance(instant now) {
  visit([&](consensus& raft, steward&) {
    started_ = true;
    raft.pass_time(real_ = now);
    raft.keep_time();
  });
  return run_errand();
}

void station::halt() {
  std::unique_lock lock(mutex_);
  halted_ = true;
  const auto unconfirmed = std::exchange(confirming_, {});
  lock.unlock();
  pulse_wake_.notify_one();
  courier_wake_.notify_one();
  if (pulse_.joinable()) pulse_.join();
  if (courier_.joinable()) courier_.join();
  for (const auto& [roll, then] : unconfirmed) then(false);
}

bool station::visit(const std::function<void(consensus&, steward&)>& action) {
  return run(action, false);
}

bool station::interrupt(const std::function<void(consensus&, steward&)>& action) {
  return run(action, true);
}

bool station::run(const std::function<void(consensus&, steward&)>& action, bool stirs) {
  std::unique_lock lock(mutex_);
  if (halted_ || !breakage_.empty()) return false;
  try {
    if (threaded_) raft_.pass_time(steady_now());
    action(raft_, steward_);
  } catch (const std::exception& failed) {
    breakage_ = failed.what();
    lock.unlock();
    stir_();
    return false;
  }
  conclude(std::move(lock), stirs);
  return true;
}

void station::conclude(std::unique_lock<std::mutex> lock, bool stirs) {
  const auto due = raft_.next_due();
  if (due && raft_.now() + *due < pulse_at_) pulse_wake_.notify_one();
  if (raft_.has_errand()) courier_wake_.notify_one();
  stirs =
      stirs && (raft_.has_work() || raft_.stalled() || steward_.busy() || outline_now() != shown_);

  std::vector<std::function<void(bool)>> answered;
  const bool leading = serving_term_ != 0 && serving_term_ == raft_.leading_term();
  while (!confirming_.empty() && (!leading || confirming_.front().first <= raft_.roll_answered())) {
    answered.push_back(std::move(confirming_.front().second));
    confirming_.pop_front();
  }

  // One thread at a time sends, so that the letters keep their order without the lock being held.
  if (started_ && !std::exchange(sending_, true)) {
    for (auto letters = raft_.take_letters(); !letters.empty(); letters = raft_.take_letters()) {
      lock.unlock();
      for (const auto& [address, message] : letters) {
        if (link_ != nullptr) link_->send(address, message.SerializeAsString());
      }
      lock.lock();
    }
    sending_ = false;
  }
  lock.unlock();
  if (stirs) stir_();
  for (const auto& then : answered) then(leading);
}

void station::receive(const std::string& encoded) {
  pb::RaftMessage message;
  if (!message.ParseFromString(encoded)) return;
  interrupt([&](consensus& raft, steward&) {
    if (started_) raft.receive(message);
  });
}

void station::when_confirmed(std::function<void(bool leading)> then) {
  std::unique_lock lock(mutex_);
  const bool well = !halted_ && breakage_.empty();
  const bool leading = well && serving_term_ != 0 && serving_term_ == raft_.leading_term();
  if (leading && !raft_.sole_voter()) {
    confirming_.emplace_back(raft_.call_roll(), std::move(then));
    return conclude(std::move(lock), false);
  }
  // Nobody can have written to a sole voter's cluster while it could not.
  const bool confirmed = leading || (well && raft_.sole_voter() && !trouble_.empty());
  lock.unlock();
  then(confirmed);
}

duration station::since_leader_contact() const {
  const std::lock_guard lock(mutex_);
  if (raft_.role() == standing::role::leader) return {};
  return (threaded_ ? steady_now() : real_) - raft_.leader_heard_at();
}

void station::serve_in(std::uint64_t term) {
  std::unique_lock lock(mutex_);
  serving_term_ = term;
  const auto unconfirmed = std::exchange(confirming_, {});
  lock.unlock();
  for (const auto& [roll, then] : unconfirmed) then(false);
}

void station::set_trouble(std::string why) {
  const std::lock_guard lock(mutex_);
  trouble_ = std::move(why);
}

std::string station::trouble() const {
  const std::lock_guard lock(mutex_);
  return trouble_;
}

std::string station::breakage() const {
  const std::lock_guard lock(mutex_);
  return breakage_;
}

station::outline station::outline_now() const {
  return {raft_.role(),         raft_.leader().id, raft_.members_version(), raft_.members_settled(),
          raft_.leading_term(), !trouble_.empty()};
}

bool station::take_regrouping() {
  const std::lock_guard lock(mutex_);
  const outline present = outline_now();
  return std::exchange(shown_, present) != present;
}

std::vector<std::function<void()>> station::take_outcomes(const error* abandoned) {
  const std::lock_guard lock(mutex_);
  if (abandoned != nullptr) steward_.abandon(*abandoned);
  return steward_.take_outcomes();
}

bool station::run_errand() {
  std::optional<shipments::errand> errand;
  interrupt([&](consensus& raft, steward&) { errand = raft.next_errand(); });
  if (!errand) return false;
  try {
    errand->perform(*file_, halted_);
    interrupt([&](consensus& raft, steward&) { raft.performed(*errand); });
  } catch (const std::exception& failed) {
    spdlog::warn("cannot send an image of the store to a server that is behind: {}", failed.what());
    interrupt([&](consensus& raft, steward&) { raft.give_up(*errand); });
  }
  return true;
}

void station::keep_pulse() {
  pthread_setname_np(pthread_self(), "raft-pulse");
  while (interrupt([](consensus& raft, steward&) { raft.keep_time(); })) {
    std::unique_lock lock(mutex_);
    if (halted_) return;
    const auto due = raft_.next_due();
    pulse_at_ = due ? raft_.now() + *due : duration::max();
    if (due) {
      pulse_wake_.wait_for(lock, *due);
    } else {
      pulse_wake_.wait(lock);
    }
  }
}

void station::carry_images() {
  pthread_setname_np(pthread_self(), "raft-courier");
  std::unique_lock lock(mutex_);
  while (!halted_) {
    if (!breakage_.empty() || !raft_.has_errand()) {
      courier_wake_.wait(lock);
      continue;
    }
    lock.unlock();
    run_errand();
    lock.lock();
  }
}

}  // namespace troupe::state
