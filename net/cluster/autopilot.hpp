// What a leader should do about the servers that it sees. These are pure decisions.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "net/cluster/cluster.pb.h"
#include "spec/config/agent.pb.h"
#include "state/change.hpp"
#include "state/journal/peers.hpp"

namespace troupe::cluster {

// A ServerRecord's statuses.
inline constexpr const char* alive = "alive";
inline constexpr const char* failed = "failed";
inline constexpr const char* left = "left";

// On the record of a server that remove-peer took out: the application that is refused.
inline constexpr const char* barred_tag = "barred";

// A server that has not been heard for this long has failed.
inline constexpr duration failure_limit = std::chrono::seconds(3);

using server_records = std::vector<state::shared<pb::ServerRecord>>;

struct situation {
  instant now;
  pb::ServerRecord self;
  std::vector<const pb::Greeting*> answering;  // The others that answer, of any region.
  std::set<std::string> silent;                // RPC addresses that have failed.
  server_records records;
  state::standing raft;  // No silence is longer than this server has led.
  std::map<std::uint64_t, instant> healthy_since;
  std::set<std::uint64_t> expelled;  // By an operator.
};

duration election_timeout(const pb::AgentConfig& config);

// Keeps what is known of the members' health up to date.
void note_health(situation& seen, const pb::AgentConfig& config);

// What must change for the records to tell the truth.
state::change revise_records(const situation& seen);

struct move {
  enum class kind : std::uint8_t { put, remove };

  kind action = kind::put;
  state::peer member;
  std::string reason;
};

// The next change of members, given records that need no revising.
std::optional<move> next_move(const situation& seen, const pb::AgentConfig& config);

// Whether a majority of the voters that would remain are healthy.
bool can_spare(const situation& seen, std::uint64_t id);

// Null if none has that ID. One that is alive is preferred.
state::shared<pb::ServerRecord> record_of(const server_records& records, const std::string& region,
                                          std::uint64_t id);

pb::AutopilotHealth health_of(const situation& seen);

}  // namespace troupe::cluster
