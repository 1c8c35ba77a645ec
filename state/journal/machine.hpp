// libraft's state machine, speaking in Troupe's messages and keeping a raft_log in step. All that
// has to be known about libraft, its faults included, is behind this class.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "state/base/result.hpp"
#include "state/base/time.hpp"
#include "state/journal/peers.hpp"
#include "state/journal/raft_log.hpp"

struct raft_event;

namespace troupe::state {

result<std::string> encode_members(std::span<const peer> members);
std::vector<peer> decode_members(const std::string& encoded);
std::uint64_t digest(const std::string& text, std::uint64_t salt);  // Never 0.

// For one thread at a time. Any method may throw, and the object is then of no further use.
class machine {
 public:
  // What libraft wants sent, with only its term, its recipient and its body filled in.
  struct request {
    std::string address;
    pb::RaftMessage message;    // It has no body if the recipient needs an image.
    std::uint64_t entries = 0;  // How many belong in an Append.
  };

  // `log` and `clock` must outlive it. Call restart() first.
  machine(raft_log& log, const duration& clock, std::string address, duration tick,
          duration election_timeout);
  ~machine();

  // Begins again from the log, as a follower. A sole voter leads at once, in a new term.
  void restart();

  // An Append, Appended, Canvass, Vote or Invitation. Whether a leader is still to be heeded is
  // the caller's to judge: any Canvass that is passed on gets a hearing.
  void receive(pb::RaftMessage& message);
  // Starts a pre-vote, unless this server has no vote, or entries that are not saved.
  void campaign();

  // Only while leading.
  void submit(entry_kind kind, std::string payload);
  void heartbeat();
  // As if the peer had answered an Append. With 0, it only counts as being there.
  void acknowledge(const peer& member, std::uint64_t matched);
  std::uint64_t matched(std::uint64_t id) const;

  // After log.saved, and after log.base and log.first(), have moved.
  void report_saved();
  void report_applied();

  std::vector<request> take_requests() { return std::exchange(requests_, {}); }

  bool leading() const;
  bool campaigning() const;
  bool awaiting_real_votes() const;
  bool sole_voter() const;
  const std::vector<peer>& members() const { return members_; }
  std::uint64_t members_entry() const { return members_entry_; }
  std::uint64_t members_version() const { return members_version_; }  // Rises if they may differ.
  std::uint64_t committed() const { return committed_; }

 private:
  struct instance;

  // Returns the number of the first entry that libraft accepted, or 0.
  std::uint64_t step(raft_event& event);
  void receive_append(pb::RaftMessage& message);
  void receive_canvass(const pb::RaftMessage& message);
  void receive_vote(const pb::RaftMessage& message);
  void drop_conflict(const pb::RaftMessage::Append& append);
  void note_members();

  raft_log* log_;
  const duration* clock_;
  std::string address_;
  duration tick_;
  duration election_timeout_;
  std::unique_ptr<instance> raft_;
  std::vector<request> requests_;
  std::vector<peer> members_;
  std::uint64_t members_entry_ = 0;
  std::uint64_t members_version_ = 0;
  std::uint64_t committed_ = 0;
};

}  // namespace troupe::state
