// Actors and their traces in words, for the console and for `troupe actor`.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "apps/cli/http.hpp"
#include "net/actors.pb.h"

namespace troupe::console {

// Each is at most five characters: "12ms", "3m05s", "1.2k".
std::string span_of(std::int64_t nanos);
// For a wait, whose start is known only to the second.
std::string age_of(std::int64_t nanos);
std::string amount(double number);
// Such as "100,000".
std::string grouped(std::uint64_t number);
// The local time of day, to the millisecond.
std::string time_of_day(std::int64_t nanos);

// Such as "job web", for an Actor or a TraceStep.
template <class Described>
std::string title_of(const Described& actor) {
  return actor.name().empty() ? actor.kind() : actor.kind() + ' ' + actor.name();
}
// "leader", or "client/NODE".
std::string root_of(const std::string& path);
// What it waits for or is doing, as a clause that reads after its title.
std::string doing(const pb::Actor& actor);
std::vector<std::pair<std::string, std::string>> facts_of(const pb::Actor& actor);
std::string message_in(const pb::Actor::Happening& happening);
// Such as "running → lost"; empty if the step left the state as it was.
std::string transition_in(const pb::TraceStep& step);

// Takes a trace's bytes, cut anywhere. A step with no number only shows that the trace is on.
cli::byte_sink steps_to(std::function<void(pb::TraceStep)> take);

}  // namespace troupe::console
