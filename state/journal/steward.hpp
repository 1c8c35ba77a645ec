// What is asked of a journal that takes several steps: changing the members, handing over and
// restoring. Like the consensus that it works on, it is for one thread at a time.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "state/journal/consensus.hpp"

namespace troupe::state {

class steward {
 public:
  using outcome = journal::outcome;

  explicit steward(consensus& raft) : raft_(&raft) {}

  // Each takes `done` unless it refuses at once.
  result<> bootstrap(std::vector<peer> voters, outcome& done);
  result<> change_member(peer wanted, bool removed, outcome& done);
  result<> hand_over(std::uint64_t successor, std::uint64_t last_index, outcome& done);
  result<> restore(image_source image, outcome& done);

  bool busy() const { return founding_ || change_ || hand_over_ || restore_; }
  // Takes whatever next steps it can. `applied_index` is that of the last change applied.
  void tend(std::uint64_t applied_index);
  // Changes past this index have to stay out of the log for now.
  std::uint64_t submit_through() const;

  // The caller reads a restore's source, so that it can do so without a lock.
  std::shared_ptr<image_source> wants_chunk() const;
  void take_chunk(result<std::string> chunk);

  void applied(const log_entry& entry);
  void abandon(const error& why);
  // The calls to make, once no lock is held.
  std::vector<std::function<void()>> take_outcomes() { return std::exchange(outcomes_, {}); }

 private:
  struct founding {
    outcome done;
  };
  struct member_change {
    outcome done;
    std::uint64_t term = 0;
    peer wanted;
    bool removed = false;
    duration asked_at{};
    std::uint64_t goal = 0;  // It has caught up if it reaches this entry soon after `goal_set_at`.
    duration goal_set_at{};
  };
  struct handing_over {
    outcome done;
    std::uint64_t term = 0;
    std::uint64_t successor = 0;
    std::uint64_t last_index = 0;
    duration deadline{};
    duration invite_at{};
  };
  struct restoration {
    outcome done;
    std::uint64_t term = 0;
    std::shared_ptr<image_source> image;
    std::uint64_t installed_by = 0;  // The entry, once every chunk is in the log.
  };

  result<> check_leading() const;
  result<std::vector<peer>> members_after(const peer& wanted, bool removed) const;
  void tend_change();
  bool caught_up();
  void tend_hand_over(std::uint64_t applied_index);
  const peer* furthest_voter() const;

  template <class Task>
  void finish(std::optional<Task>& task, result<> how) {
    if (!task) return;
    outcomes_.emplace_back([done = std::move(task->done), how = std::move(how)] { done(how); });
    task.reset();
  }

  consensus* raft_;
  std::optional<founding> founding_;
  std::optional<member_change> change_;
  std::optional<handing_over> hand_over_;
  std::optional<restoration> restore_;
  std::vector<std::function<void()>> outcomes_;
};

}  // namespace troupe::state
