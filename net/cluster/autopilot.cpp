#include "net/cluster/autopilot.hpp"

#include <algorithm>

#include "net/cluster/seat.hpp"
#include "spec/text/duration.hpp"
#include "state/journal/journal.hpp"

namespace troupe::cluster {
namespace {

using namespace std::chrono_literals;

// With fewer voters than this, a dead one is worth waiting for.
constexpr int usual_voters = 3;
// A member that Raft has heard more lately than this has not been replaced, whoever says so.
constexpr duration replacement_silence = 1s;

bool is_self(const situation& seen, const state::peer& member) {
  return member.id == seen.self.raft_id();
}

state::shared<pb::ServerRecord> record_of(const situation& seen, const state::peer& member) {
  return cluster::record_of(seen.records, seen.self.region(), member.id);
}

bool has_status(const situation& seen, const state::peer& member, const char* status) {
  const auto record = record_of(seen, member);
  return record && record->status() == status;
}

bool is_dead(const situation& seen, const state::peer& member) {
  return member.silence > failure_limit && !has_status(seen, member, alive);
}

const state::peer* member_at(const situation& seen, const std::string& address) {
  const auto found = std::ranges::find(seen.raft.members, address, &state::peer::address);
  return found == seen.raft.members.end() ? nullptr : &*found;
}

std::optional<move> removal(const situation& seen, const state::peer& member, const char* reason) {
  if (is_self(seen, member) || !can_spare(seen, member.id)) return std::nullopt;
  return move{move::kind::remove, member, reason};
}

// Gives a server that answers a place at its address, which may first have to be vacated.
std::optional<move> seat(const situation& seen, const pb::ServerRecord& server) {
  const auto record = cluster::record_of(seen.records, seen.self.region(), server.raft_id());
  if (server.region() != seen.self.region() || seen.expelled.contains(server.raft_id()) ||
      !record || record->status() != alive || record->rpc_address() != server.rpc_address()) {
    return std::nullopt;
  }
  if (const auto* holder = member_at(seen, server.rpc_address())) {
    if (holder->id == server.raft_id() || holder->silence < replacement_silence)
      return std::nullopt;
    return removal(seen, *holder, "another server has its address");
  }
  const auto member = std::ranges::find(seen.raft.members, server.raft_id(), &state::peer::id);
  const bool is_new = member == seen.raft.members.end();
  return move{move::kind::put,
              {server.raft_id(), server.rpc_address(), !is_new && member->voter},
              is_new ? "it has joined" : "its address has changed"};
}

std::optional<move> promotion(const situation& seen, const state::peer& member,
                              const pb::AgentConfig::Autopilot& policy) {
  const auto since = seen.healthy_since.find(member.id);
  if (member.voter || since == seen.healthy_since.end() || !has_status(seen, member, alive) ||
      seen.now < later(since->second, policy.server_stabilization_time())) {
    return std::nullopt;
  }
  return move{move::kind::put, {member.id, member.address, true}, "it has caught up"};
}

}  // namespace

duration election_timeout(const pb::AgentConfig& config) {
  return state::journal::options().election_timeout * config.server().raft_multiplier();
}

state::shared<pb::ServerRecord> record_of(const server_records& records, const std::string& region,
                                          std::uint64_t id) {
  state::shared<pb::ServerRecord> found;
  for (const auto& each : records) {
    if (each->raft_id() != id || each->region() != region) continue;
    if (!found || found->status() != alive) found = each;
  }
  return found;
}

void note_health(situation& seen, const pb::AgentConfig& config) {
  const auto& policy = config.autopilot();
  // A follower is asked only this often.
  const duration heartbeat = election_timeout(config) / 10;
  std::map<std::uint64_t, instant> healthy;
  for (const auto& member : seen.raft.members) {
    const bool keeps_up =
        member.matched_entry != 0 &&
        member.matched_entry + policy.max_trailing_logs() >= seen.raft.last_entry &&
        member.silence - heartbeat <= duration(policy.last_contact_threshold());
    if (!keeps_up && !is_self(seen, member)) continue;
    const auto before = seen.healthy_since.find(member.id);
    healthy[member.id] = before == seen.healthy_since.end() ? seen.now : before->second;
  }
  seen.healthy_since = std::move(healthy);
}

bool can_spare(const situation& seen, std::uint64_t id) {
  int voters = 0;
  int healthy = 0;
  for (const auto& member : seen.raft.members) {
    if (!member.voter || member.id == id) continue;
    ++voters;
    if (seen.healthy_since.contains(member.id)) ++healthy;
  }
  return healthy > voters / 2;
}

std::optional<move> next_move(const situation& seen, const pb::AgentConfig& config) {
  if (!seen.raft.members_settled) return std::nullopt;
  const auto& members = seen.raft.members;
  const auto& policy = config.autopilot();
  for (const auto& member : members) {
    if (!seen.expelled.contains(member.id) && !has_status(seen, member, left)) continue;
    if (auto next = removal(seen, member, "it has left")) return next;
  }
  if (auto next = seat(seen, seen.self)) return next;
  for (const auto* said : seen.answering) {
    if (auto next = seat(seen, said->self())) return next;
  }
  for (const auto& member : members) {
    if (auto next = promotion(seen, member, policy)) return next;
  }
  if (!policy.cleanup_dead_servers()) return std::nullopt;
  const bool has_surplus =
      std::ranges::count(members, true, &state::peer::voter) >
      std::max({usual_voters, config.server().bootstrap_expect(), policy.min_quorum()});
  for (const auto& member : members) {
    if (!is_dead(seen, member) || (member.voter && !has_surplus)) continue;
    if (auto next = removal(seen, member, "it is dead, and is not needed")) return next;
  }
  return std::nullopt;
}

pb::AutopilotHealth health_of(const situation& seen) {
  pb::AutopilotHealth health;
  int voters = 0;
  int healthy_voters = 0;
  for (const auto& member : seen.raft.members) {
    const bool own = is_self(seen, member);
    const auto stored = record_of(seen, member);
    const auto* record = own ? &seen.self : stored.get();
    const auto since = seen.healthy_since.find(member.id);
    auto& shown = *health.add_servers();
    shown.set_id(id_text(member.id));
    shown.set_address(member.address);
    shown.set_serf_status(record != nullptr ? record->status() : "none");
    if (record != nullptr) shown.set_name(record->id());
    if (record != nullptr && record->tags().contains("build")) {
      shown.set_version(record->tags().at("build"));
    }
    shown.set_leader(own);
    shown.set_last_contact(spec::format_duration(own ? duration() : member.silence));
    shown.set_last_index(own ? seen.raft.last_entry : member.matched_entry);
    shown.set_last_term(shown.last_index() != 0 ? seen.raft.term : 0);
    shown.set_healthy(since != seen.healthy_since.end());
    shown.set_voter(member.is_sure_voter());
    shown.set_stable_since(to_nanos(shown.healthy() ? since->second : seen.now - member.silence));
    if (shown.voter()) ++voters;
    if (shown.voter() && shown.healthy()) ++healthy_voters;
  }
  health.set_healthy(std::ranges::all_of(health.servers(), &pb::AutopilotHealth::Server::healthy));
  health.set_failure_tolerance(std::max(healthy_voters - (voters / 2 + 1), 0));
  return health;
}

}  // namespace troupe::cluster
