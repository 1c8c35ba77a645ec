// The other servers of a region, as a journal knows and reaches them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "state/base/time.hpp"

namespace troupe::state {

struct peer {
  std::uint64_t id = 0;
  std::string address;  // Its RPC address.
  bool voter = false;

  // Known only to the leader.
  std::uint64_t matched_entry = 0;
  duration silence = duration::max();  // Since it last answered.

  // The entry that gives it its vote is not yet committed, and may be lost with the leader.
  bool being_promoted = false;

  // What operators are shown, who may stop a server on the strength of it.
  [[nodiscard]] bool is_sure_voter() const { return voter && !being_promoted; }
};

// Where a server stands in Raft. Entries are numbered apart from the API's indexes.
struct standing {
  enum class role : std::uint8_t { unjoined, follower, candidate, leader };

  role state = role::unjoined;
  std::uint64_t term = 0;
  std::uint64_t leader_id = 0;
  std::vector<peer> members;     // The latest configuration, with this server if it is in it.
  bool members_settled = false;  // That configuration is committed, so another change may start.
  std::uint64_t first_entry = 0;
  std::uint64_t last_entry = 0;
  std::uint64_t applied_entry = 0;
};

// Carries a journal's messages. They may be lost, late or repeated, but not altered.
class peer_link {
 public:
  virtual ~peer_link() = default;
  // From the journal's threads. It must neither block nor call the journal.
  virtual void send(const std::string& address, std::string message) = 0;
};

}  // namespace troupe::state
