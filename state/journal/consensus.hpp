// This server's part in Raft. libraft decides what the log holds and who wins an election; this
// decides when to hold one, whom to heed, and what to write. It waits for neither disk nor network,
// and is for one thread at a time. Any method may throw, and it is then of no further use.
//
// consensus.cpp has the messages and the clock, and consensus_disk.cpp the file.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "state/journal/journal.hpp"
#include "state/journal/machine.hpp"
#include "state/journal/raft_log.hpp"
#include "state/journal/shipping.hpp"

namespace troupe::state {

struct letter {
  std::string address;
  pb::RaftMessage message;
};

class consensus {
 public:
  consensus(const store::tables& file, const journal::options& chosen);

  // Its clock counts only the time in which this process has run, so that a server which was
  // stopped or starved does not take its own absence for its peers' silence.
  void pass_time(instant real);
  duration now() const { return now_; }
  duration election_timeout() const { return timeout_; }
  duration tick() const { return timeout_ / 10; }
  // How long until keep_time() has something to do. Empty for a server that is alone.
  std::optional<duration> next_due() const;
  void keep_time();

  void receive(pb::RaftMessage& message);
  void hung_up(std::uint64_t id);
  void leave();  // The last call. If this server led, its peers need not wait to replace it.
  std::vector<letter> take_letters() { return std::exchange(letters_, {}); }

  result<> bootstrap(std::vector<peer> voters);
  result<> recover(const std::vector<peer>& members);

  // For the leader. submit() returns the entry's number.
  std::uint64_t submit(entry_kind kind, std::string payload);
  void invite(const peer& successor);
  // Followers hear of a commit with the next entry. This is for when none comes.
  bool commit_is_news() const;
  void announce_commit();
  // The number of a roll call that starts after now, and of the last that a majority answered.
  std::uint64_t call_roll();
  std::uint64_t roll_answered() const;

  // The caller performs the work, and then says that it has, or that the disk is full. A stalled
  // server is as good as down, but for knowing who leads.
  bool has_work() const;
  disk_work plan_work();
  void performed(const disk_work& work);
  void stall();
  void resume() { stalled_ = false; }

  bool has_errand() const { return outgoing_.due(now_); }
  std::optional<shipments::errand> next_errand() { return outgoing_.next(now_); }
  void performed(shipments::errand& done);
  void give_up(const shipments::errand& failed);

  const raft_log& log() const { return log_; }
  const std::vector<peer>& members() const { return raft_.members(); }
  const peer* member(std::uint64_t id) const;
  std::uint64_t members_version() const { return raft_.members_version(); }
  bool members_settled() const { return raft_.members_entry() <= log_.applied(); }
  std::uint64_t uncommitted() const {
    return log_.last() - std::min(log_.last(), raft_.committed());
  }
  std::uint64_t matched(std::uint64_t id) const;
  duration silence_of(std::uint64_t id) const;
  bool sole_voter() const { return raft_.sole_voter(); }
  bool stalled() const { return stalled_; }
  standing::role role() const;
  // The term in which this server leads and has applied an entry, or else 0.
  std::uint64_t leading_term() const;
  const peer& leader() const { return leader_; }  // Its ID is 0 if none is known.
  instant leader_heard_at() const { return leader_heard_real_; }

 private:
  struct contact {
    duration heard_at{};
    std::uint64_t roll = 0;
    bool connected = false;
  };

  void load();
  void restart();
  void form_cluster(std::string configuration, std::uint64_t cluster);

  bool heeds(const pb::RaftMessage& message);
  void on_append(pb::RaftMessage& message);
  void on_canvass(pb::RaftMessage& message);
  void on_follower(pb::RaftMessage& message);
  void on_chunk(pb::RaftMessage& message);
  void follow(const pb::RaftMessage& message);
  void lose_leader();
  void lead();
  void bid_farewell();
  void campaign();
  void start_roll_call();
  duration random_wait(duration least, duration most);

  // After each call to the machine: notices a change of role, and sends what it asked for.
  void absorb();
  void fill(pb::RaftMessage::Append& append, std::uint64_t count) const;
  void ship_image(std::uint64_t to);
  void send(const peer& to, pb::RaftMessage message);
  void post(letter made);

  bool vote_saved() const { return saved_term_ == log_.term && saved_vote_ == log_.voted_for; }
  std::uint64_t applicable() const;
  std::uint64_t held_by_all() const;
  std::uint64_t compaction_point(std::uint64_t applied) const;
  bool needs_image(const pb::RaftBase& base, const pb::RaftLineage& lineage) const;
  void installed(const raft_marks& marks);

  const store::tables* file_;
  const std::string address_;
  const duration timeout_;
  const std::uint64_t trailing_entries_;
  std::mt19937_64 random_;

  instant real_;
  duration now_{};
  raft_log log_;
  machine raft_;
  std::uint64_t saved_term_ = 0;
  std::uint64_t saved_vote_ = 0;
  bool stalled_ = false;
  std::vector<letter> letters_;
  std::vector<letter> held_;  // Until what they promise is saved.

  peer leader_;
  std::uint64_t leader_term_ = 0;
  duration leader_heard_{};
  instant leader_heard_real_;
  duration campaign_at_{};
  std::uint64_t campaigned_in_ = 0;  // The term of the last real election that this server began.
  int elections_lost_ = 0;
  std::uint64_t held_by_all_ = 0;  // As the leader last said.
  intake incoming_;
  std::uint64_t stranger_ = 0;  // The last server of another cluster to be reported.

  // While leading.
  std::uint64_t led_term_ = 0;
  duration led_since_{};
  duration heartbeat_at_{};
  std::map<std::uint64_t, contact> contacts_;
  std::uint64_t roll_called_ = 0;
  bool roll_wanted_ = false;
  std::uint64_t commit_announced_ = 0;
  shipments outgoing_;
  duration ship_after_{};
};

}  // namespace troupe::state
