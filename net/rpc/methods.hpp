// The gRPC methods of a server. Each is a two-way stream that another agent opens.
#pragma once

#include <string_view>

namespace troupe::rpc::methods {

// A method's service says who may call it, which TLS enforces.
// This region's agents. Another region's server may call only `forward`:
inline constexpr std::string_view for_agents = "/troupe.Server/";
// Any region's servers:
inline constexpr std::string_view for_servers = "/troupe.Federation/";
// Any other is for this region's servers.

// ClientMessage up and ServerMessage down, as in state/schema/session.proto.
inline constexpr std::string_view session = "/troupe.Server/Session";
// The same for a gateway, which sends only heartbeats. Any server answers each with a Welcome.
inline constexpr std::string_view watch = "/troupe.Server/Watch";
// One HttpCall up, and its HttpParts down. In a conversation, parts go both ways.
inline constexpr std::string_view forward = "/troupe.Server/Forward";
// NodeCredentials up, then an HttpCall down for each request that only this node can answer.
inline constexpr std::string_view attend = "/troupe.Server/Attend";
// The HttpParts for one such call, up. With a stream to itself, a slow reader delays no other.
inline constexpr std::string_view answer = "/troupe.Server/Answer";

// Each begins with Overtures, as in net/cluster/cluster.proto. A Greeting each way.
inline constexpr std::string_view greet = "/troupe.Federation/Greet";
// The same. Only by this one is a server believed to be of this region.
inline constexpr std::string_view greet_peer = "/troupe.Region/Greet";
// A PeerRequest, and then PeerFrames.
inline constexpr std::string_view journal = "/troupe.Region/Journal";

}  // namespace troupe::rpc::methods
