// The small files in a server's folder that say who it is, and the way back from a lost quorum.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "net/cluster/cluster.pb.h"
#include "state/base/result.hpp"
#include "state/journal/peers.hpp"

namespace troupe::cluster {

// A Raft ID in the shape of Nomad's, which is a UUID's.
std::string id_text(std::uint64_t id);
std::optional<std::uint64_t> parse_id(std::string_view text);

// Makes raft/ and node-id, as Nomad has them. The seat is empty if none is stored for this ID.
result<pb::Seat> open_seat(const std::filesystem::path& folder, std::uint64_t id);
// Durable on return.
result<> store_seat(const std::filesystem::path& folder, const pb::Seat& taken);

// The text of raft/peers.json.
result<std::vector<state::peer>> parse_peers(std::string_view text);

}  // namespace troupe::cluster
