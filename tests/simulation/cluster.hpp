// The real actors, journals and stores, with simulated nodes, on a virtual clock. A seed picks the
// order of everything, so a run replays exactly.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/client/simulated_node.hpp"
#include "actors/leader/server.hpp"
#include "state/invariants.hpp"

namespace troupe::state::testing {
class replicas;
}

namespace troupe::simulation {

using outcome = result<runtime::receipt>;

// Something that must never happen has happened.
struct violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A machine with a client on it, and its connection to a server.
struct machine {
  pb::Node description;
  std::shared_ptr<client::simulated_node> client;  // Null while it is switched off.
  bool cut_off = false;
  instant next_dial;

  struct wire {
    std::deque<pb::ClientMessage> up;
    std::deque<pb::ServerMessage> down;
    bool closed = false;
    std::size_t server = 0;
  };
  std::shared_ptr<wire> line;
  std::unique_ptr<leader::session> session;
  std::vector<pb::ClientMessage> sent_reports;  // To repeat later.

  const std::string& id() const { return description.id(); }
};

// Short timeouts and thresholds, so that little virtual time covers much.
leader::settings brisk_settings();

// A job as the API would pass it on.
pb::Job job_from(const std::string& hcl);

class cluster {
 public:
  explicit cluster(std::uint64_t seed = 1, leader::settings config = brisk_settings(),
                   std::size_t server_count = 1);
  cluster(const cluster&) = delete;
  cluster& operator=(const cluster&) = delete;
  ~cluster();

  instant now() const { return actors_.now(); }
  entropy& random() const { return actors_.random(); }
  state::snapshot read() const;  // Of the store that has come furthest.
  leader::server& server();      // The one that leads, or else one that does not.
  state::testing::replicas& journals() { return *journals_; }

  // Does one thing that can happen now: a message, a delivery or a commit. False if none can.
  bool step();
  // Fires the next timer, or moves the clock to `limit` and returns false.
  bool pass_time(instant limit) { return actors_.fire_next(limit); }
  void settle();
  void run_for(duration time);

  // Adds a machine, switched on.
  machine& add_machine(const std::string& name, std::int64_t memory_mb = 4000,
                       const std::string& datacenter = "dc1", const std::string& node_class = "");
  std::deque<machine>& machines() { return machines_; }
  void switch_on(machine& which);
  static void switch_off(machine& which);
  static void hang_up(machine& which);

  // As kill -9 does: whatever was not applied is lost.
  void restart_server();
  // Makes an actor fail. False if there is none.
  bool kill(const std::string& kind, const std::string& key);
  std::vector<runtime::actor_status> actors_of(const std::string& kind) const;

  // These run until the command has been answered and everything has settled.
  outcome order(const std::string& job_id, decltype(job::command::action) action);
  outcome order(const machine& which, decltype(node::command::action) action);
  outcome submit(const std::string& hcl);
  void collect_garbage();

  // Throws a violation for any invariant that does not hold.
  void check(state::settled mailboxes) const;

  // Hears of each batch of changes once applied.
  std::function<void(std::span<const state::change>)> on_applied;
  // Hears of each new leader's store, which may hold changes that no leader has told of.
  std::function<void(const state::snapshot&)> on_elected;

 private:
  void start_server(std::size_t number);
  void stop_server(std::size_t number);
  void check_elected(std::size_t number);
  std::size_t foremost() const;
  void keep_time();
  void dial(machine& which);
  void deliver(machine& which);
  bool can_deliver(const machine& which) const;
  outcome await(const std::function<void(runtime::reply<runtime::receipt>)>& send);

  leader::settings config_;
  std::unique_ptr<state::testing::replicas> journals_;
  runtime::system actors_;
  std::vector<std::unique_ptr<leader::server>> servers_;  // Null while down.
  std::deque<machine> machines_;
  bool unchecked_ = false;
  std::optional<std::size_t> elected_;  // In the last round.
  std::uint64_t latest_term_ = 0;
  std::uint64_t told_index_ = 0;
};

}  // namespace troupe::simulation
