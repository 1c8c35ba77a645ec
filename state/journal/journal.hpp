#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "state/base/result.hpp"
#include "state/base/time.hpp"
#include "state/change.hpp"
#include "state/journal/peers.hpp"
#include "state/store/image.hpp"
#include "state/store/store.hpp"

namespace troupe::state {

// A change's place in the order. `index` is the index that the API shows. `term` names one spell of
// this server's leadership, and is never used for another.
struct ticket {
  std::uint64_t term = 0;
  std::uint64_t index = 0;
};

// Orders changes, replicates them through Raft and applies them to the store. Whatever has queued
// goes into one Raft entry and one transaction. Every method is safe from any thread.
class journal {
 public:
  struct options {
    std::string address;         // This server's RPC address.
    std::uint64_t seed = 0;      // For election timeouts.
    peer_link* peers = nullptr;  // It must outlive the journal.
    bool alone = true;  // A new file becomes a cluster of one. Otherwise it waits to be joined.
    duration election_timeout = std::chrono::seconds(1);
    std::uint64_t trailing_entries = 10'240;  // Kept once applied, for a peer that is behind.
  };

  // Called from the thread that drives the journal, with no lock held.
  struct listener {
    // True once this server leads and has applied an entry of its own term.
    std::function<void(bool leading)> leadership;
    // After the transaction is durable, and before the waiters on these changes are told.
    std::function<void(std::span<const change> applied)> applied;
    // In place of `applied`, for what this server did not append in its present term. `writes` is
    // for decode_writes, and is empty if an image has replaced the whole store.
    std::function<void(std::string_view writes)> followed;
    // The leader, the members, this server's role or its trouble has changed.
    std::function<void()> regrouped;
    // A write failed, other than for lack of space. The journal has stepped down for good, and the
    // agent should exit.
    std::function<void(const error& why)> failed;
  };

  static result<std::unique_ptr<journal>> open(store& target, const options& chosen);
  ~journal();  // Stops its thread, if it has one, and fails every waiter.

  void listen(listener added);  // Before start() or the first advance().

  // Drive it with a thread of its own, or by calling advance(), which does one round of whatever
  // is due and says whether there was anything.
  void start();
  void stop();  // Applies what has queued, then steps down.
  bool advance(instant now);

  // Stamps `next` and queues a copy of it, without waiting for the disk. Empty if this server is
  // not leading in `term`. Throws std::invalid_argument for a name that the store cannot hold.
  // An empty change shares the last ticket.
  std::optional<ticket> append(change& next, std::uint64_t term);

  // The ticket of the last change appended; its term is 0 if this server is not leading.
  ticket last() const;

  // Calls `then` once: with true when the ticket is applied, at once if it already is, or with
  // false if leadership is lost first.
  void when_applied(ticket awaited, std::function<void(bool applied)> then);

  // Too much is waiting for the disk: writers should hold back. Appending still works.
  bool saturated() const;

  // Calls `then` once: with true when a majority has confirmed, after this call, that this server
  // still leads, so that its store lacks nothing acknowledged before. A sole voter answers at once.
  void when_confirmed(std::function<void(bool leading)> then);

  [[nodiscard]] std::uint64_t server_id() const;  // Made with the file, and never 0.
  [[nodiscard]] state::standing standing() const;
  [[nodiscard]] std::string leader_address() const;  // Empty if no leader is known.
  [[nodiscard]] duration since_leader_contact() const;
  [[nodiscard]] std::string trouble() const;  // Why it cannot write, such as a full disk; or empty.

  // Takes what a peer's journal sent.
  void receive(std::string message);
  // A peer's connection has closed. If it led, the election need not wait for its timeout.
  void peer_hung_up(std::uint64_t id);

  // Each of these calls `done` once, from the journal's thread or at once.
  using outcome = std::function<void(result<>)>;
  // Gives a server that is not joined its first members. Each must be given the same ones.
  void bootstrap(std::vector<peer> voters, outcome done);
  // For the leader, one at a time. Adds a member, or changes its vote or its address. It is added
  // without a vote, and given one only once it has caught up.
  void put_member(peer wanted, outcome done);
  void remove_member(std::uint64_t id, outcome done);
  // Applies what has queued, and ends once another server leads. 0 picks the furthest voter.
  void transfer_leadership(std::uint64_t successor, outcome done);
  // For the leader. Replaces all records but the ServerRecords, on every server, or changes
  // nothing. Indexes go on rising, and the leader's term ends and another begins.
  void restore(image_source image, outcome done);
  // Before start(). The way back from a lost quorum: these become the members, whatever the log
  // says, and every entry in the log counts as committed.
  result<> recover(const std::vector<peer>& members);

  struct core;

 private:
  explicit journal(std::unique_ptr<core> opened);
  std::unique_ptr<core> core_;
};

}  // namespace troupe::state
