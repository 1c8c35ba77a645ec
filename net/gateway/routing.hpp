// Takes a request to the agent that can answer it.
#pragma once

#include <memory>
#include <string>

#include "net/gateway/routes.hpp"

namespace troupe::gateway {

// Answers here, or passes the request on. It is held for a few seconds while nobody can answer.
void steer(call& asked);
// Runs the chosen route on this agent, asking no more questions.
void perform(call& asked);

// Has that region answer in place of this one. False, and nothing is done, if it is this one.
bool pass_to_region(call& asked, const std::string& region);

// For a stale read that found nothing, perhaps because this server has not heard of it yet. False
// if there is no better server to ask. `otherwise` is for when the leader cannot be reached.
bool ask_leader_instead(call& asked, std::function<void()> otherwise);

// Has another server lead, failing no request: writes that come meanwhile wait for the new leader.
// `successor` is a Raft ID, or 0 for the voter that is furthest along.
void hand_over(context& agent, std::uint64_t successor, runtime::reply<void> done);

// Keeps `work` until the request has been answered or dropped.
void hold_until_answered(call& asked, std::shared_ptr<const void> work);

}  // namespace troupe::gateway
