#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "state/base/result.hpp"
#include "state/base/time.hpp"
#include "state/change.hpp"
#include "state/store/store.hpp"

namespace troupe::state {

// A change's place in the order. `index` is the index that the API shows.
struct ticket {
  std::uint64_t term = 0;
  std::uint64_t index = 0;
};

// Orders changes, replicates them through Raft and applies them to the store. Whatever has queued
// goes into one Raft entry and one transaction. Every method is safe from any thread.
class journal {
 public:
  struct options {
    std::string address;     // This server's RPC address.
    std::uint64_t seed = 0;  // For election timeouts.
  };

  // Called from the thread that drives the journal, with no lock held.
  struct listener {
    // True once this server leads and has applied an entry of its own term.
    std::function<void(bool leading)> leadership;
    // After the transaction is durable, and before the waiters on these changes are told.
    std::function<void(std::span<const change> applied)> applied;
    // A write failed. The journal has stepped down for good, and the agent should exit.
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

  struct core;

 private:
  explicit journal(std::unique_ptr<core> opened);
  std::unique_ptr<core> core_;
};

}  // namespace troupe::state
