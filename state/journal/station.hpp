// The consensus as several threads share it. Whoever has news for it steps it there and then, under
// one lock, and sends what it has to say. So neither the disk nor a listener, which keep the
// journal's own thread busy, can hold up a heartbeat or the answer to one.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "state/journal/consensus.hpp"
#include "state/journal/steward.hpp"

namespace troupe::state {

class station {
 public:
  // `stir` is called, with no lock held, when there is something for the journal's own thread.
  station(const store::tables& file, const journal::options& chosen, std::function<void()> stir);
  ~station() { halt(); }

  // Time is kept and images are sent by threads of its own, or by advance(), which says whether
  // it had an image to work on.
  void start();
  bool advance(instant now);
  void halt();

  // Runs `action` under the lock. After halt(), or an action that threw, it returns false instead.
  bool visit(const std::function<void(consensus&, steward&)>& action);
  // The same, for what comes from other threads: it stirs the journal's if need be.
  bool interrupt(const std::function<void(consensus&, steward&)>& action);
  template <class Reader>
  auto read(const Reader& reader) const {
    const std::lock_guard lock(mutex_);
    return reader(raft_);
  }

  void receive(const std::string& encoded);
  void when_confirmed(std::function<void(bool leading)> then);
  duration since_leader_contact() const;

  // For the journal's own thread.
  void serve_in(std::uint64_t term);  // The Raft term of the present spell, or 0.
  void set_trouble(std::string why);
  std::string trouble() const;
  std::string breakage() const;  // What an action threw.
  bool take_regrouping();
  std::vector<std::function<void()>> take_outcomes(const error* abandoned = nullptr);

 private:
  // What the `regrouped` listener is there to hear of.
  struct outline {
    standing::role role = standing::role::unjoined;
    std::uint64_t leader = 0;
    std::uint64_t members_version = 0;
    bool settled = false;
    std::uint64_t leading_term = 0;
    bool troubled = false;

    bool operator==(const outline&) const = default;
  };

  bool run(const std::function<void(consensus&, steward&)>& action, bool stirs);
  void conclude(std::unique_lock<std::mutex> lock, bool stirs);
  outline outline_now() const;
  bool run_errand();
  void keep_pulse();
  void carry_images();

  const store::tables* file_;
  peer_link* link_;
  std::function<void()> stir_;

  mutable std::mutex mutex_;
  consensus raft_;
  steward steward_;
  instant real_;
  bool started_ = false;
  bool threaded_ = false;
  std::atomic<bool> halted_ = false;
  std::string breakage_;
  std::string trouble_;
  outline shown_;
  std::uint64_t serving_term_ = 0;
  std::deque<std::pair<std::uint64_t, std::function<void(bool)>>> confirming_;  // By roll call.
  bool sending_ = false;

  duration pulse_at_ = duration::max();
  std::condition_variable pulse_wake_;
  std::condition_variable courier_wake_;
  std::thread pulse_;
  std::thread courier_;
};

}  // namespace troupe::state
