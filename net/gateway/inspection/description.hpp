// An actor as the API shows it.
#pragma once

#include "net/gateway/inspection/scope.hpp"

namespace troupe::gateway::inspection {

// In the order of how much they matter.
enum class trouble : std::uint8_t { none, crowded, looping, quarantined, hung };

trouble worst_trouble(const runtime::actor_status& status, instant now);
std::string_view state_of(const runtime::actor_status& status, instant now);

// The state of an actor that does not exist, or no longer does.
inline const std::string retired = "retired";

pb::Actor describe(const scope& actors, const address& where);
// With its recent past and its links too.
pb::Actor describe_fully(const scope& actors, const address& where);

}  // namespace troupe::gateway::inspection
