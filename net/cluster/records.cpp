// Brings the ServerRecords into line with what the leader sees. Only a server's own word makes it
// alive, so hearsay never brings back one that has been forgotten.
#include <algorithm>

#include "net/cluster/autopilot.hpp"

namespace troupe::cluster {
namespace {

constexpr duration memory_limit = std::chrono::hours(24);

// A server that answers, and what it says of itself.
struct claim {
  const pb::ServerRecord* server = nullptr;
  bool leaving = false;
  std::string_view application;
};

std::vector<claim> claims_in(const situation& seen) {
  std::vector<claim> claims{{.server = &seen.self}};
  for (const auto* said : seen.answering) {
    claims.push_back({&said->self(), said->leaving(), said->application()});
  }
  return claims;
}

// Its address is silent, or is now another's.
bool is_gone(const situation& seen, const pb::ServerRecord& record) {
  return seen.silent.contains(record.rpc_address()) ||
         std::ranges::any_of(claims_in(seen), [&](const claim& each) {
           return each.server->rpc_address() == record.rpc_address();
         });
}

bool is_same_server(const pb::ServerRecord& one, const pb::ServerRecord& other) {
  return one.raft_id() == other.raft_id() && one.rpc_address() == other.rpc_address();
}

auto content_of(const pb::ServerRecord& record) {
  return std::tuple(record.raft_id(), record.rpc_address(), record.serf_address(),
                    record.datacenter(), record.status(),
                    std::map(record.tags().begin(), record.tags().end()));
}

void update(state::change& into, const situation& seen, const pb::ServerRecord* last,
            pb::ServerRecord next, const char* status) {
  next.set_status(status);
  if (last != nullptr && content_of(*last) == content_of(next)) return;
  const bool stays = last != nullptr && last->status() == status;
  next.set_status_since(stays ? last->status_since() : to_nanos(seen.now));
  if (last != nullptr) next.set_create_index(last->create_index());
  into.put(std::move(next));
}

void accept(state::change& into, const situation& seen, const pb::ServerRecord* last,
            const claim& made) {
  if (last != nullptr && last->tags().contains(barred_tag) &&
      last->tags().at(barred_tag) == made.application) {
    return;
  }
  update(into, seen, last, *made.server, made.leaving ? left : alive);
}

// What other leaders say of another region's server that does not answer here. Only its own leader
// can say that it never was. True if that settles it.
bool take_word(state::change& into, const situation& seen,
               const state::shared<pb::ServerRecord>& record) {
  for (const auto* said : seen.answering) {
    if (!said->leading()) continue;
    const auto theirs = std::ranges::find(said->known(), record->id(), &pb::ServerRecord::id);
    if (theirs == said->known().end()) {
      if (said->self().region() != record->region()) continue;
      into.erase(record);
      return true;
    }
    if (theirs->status() == left && record->status() == failed &&
        is_same_server(*theirs, *record)) {
      update(into, seen, record.get(), *record, left);
      return true;
    }
  }
  return false;
}

void judge_absent(state::change& into, const situation& seen,
                  const state::shared<pb::ServerRecord>& record) {
  const bool is_ours = record->region() == seen.self.region();
  if (!is_ours && record->status() != alive && take_word(into, seen, record)) return;
  if (record->status() == alive) {
    if (is_gone(seen, *record)) update(into, seen, record.get(), *record, failed);
    return;
  }
  // A region that is cut off is never given up, unless an operator says so.
  const bool is_awaited =
      is_ours ? std::ranges::count(seen.raft.members, record->raft_id(), &state::peer::id) > 0
              : record->status() == failed;
  if (!is_awaited && seen.now - from_nanos(record->status_since()) > memory_limit) {
    into.erase(record);
  }
}

}  // namespace

state::change revise_records(const situation& seen) {
  state::change revised;
  if (seen.records.empty() && seen.answering.empty()) return revised;
  const auto claims = claims_in(seen);
  std::set<std::string_view> settled;
  for (const auto& record : seen.records) {
    settled.insert(record->id());
    const auto named = [&](const claim& each) { return each.server->id() == record->id(); };
    auto chosen = std::ranges::find_if(claims, [&](const claim& each) {
      return named(each) && is_same_server(*each.server, *record);
    });
    // A name passes to another server only once its holder has gone.
    if (chosen == claims.end() && (record->status() != alive || is_gone(seen, *record))) {
      chosen = std::ranges::find_if(claims, named);
    }
    const bool is_renamed = std::ranges::any_of(
        claims, [&](const claim& each) { return is_same_server(*each.server, *record); });
    if (chosen != claims.end()) {
      accept(revised, seen, record.get(), *chosen);
    } else if (is_renamed) {
      revised.erase(record);
    } else {
      judge_absent(revised, seen, record);
    }
  }
  for (const auto& each : claims) {
    if (settled.insert(each.server->id()).second) accept(revised, seen, nullptr, each);
  }
  return revised;
}

}  // namespace troupe::cluster
