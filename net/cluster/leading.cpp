// Carries out the autopilot's decisions and operators' orders, one step at a time.
#include <spdlog/spdlog.h>
#include <algorithm>

#include "net/cluster/core.hpp"
#include "net/cluster/seat.hpp"

namespace troupe::cluster {
namespace {

using namespace std::chrono_literals;

constexpr duration expulsion_limit = 5s;
constexpr duration pause_after_failure = 500ms;

}  // namespace

void membership::core::expel(expulsion order) {
  order.deadline = uptime() + expulsion_limit;
  thread.post([this, order = std::move(order)] {
    expulsions.push_back(order);
    review();
  });
}

void membership::core::lead(state::standing raft, server_records stored) {
  const auto now = uptime();
  if (const auto term = agent.journal->last().term; term != office.term) {
    office = {.term = term, .began = now};
    tell_everyone();
  }
  if (office.term == 0 || raft.state != state::standing::role::leader) {
    expulsions.clear();
    const std::scoped_lock lock(mutex);
    return shown.health.Clear();
  }

  for (auto& each : raft.members) each.silence = std::min(each.silence, now - office.began);
  situation seen{.now = agent.timers->now(),
                 .self = own,
                 .answering = answering(),
                 .records = std::move(stored),
                 .raft = std::move(raft),
                 .healthy_since = std::move(office.healthy_since)};
  for (const auto& [address, each] : acquaintances) {
    if (each.state == acquaintance::reach::fails && now - each.heard_at > failure_limit) {
      seen.silent.insert(address);
    }
  }
  for (const auto& order : expulsions) seen.expelled.insert(order.raft_id);
  note_health(seen, config);
  office.healthy_since = seen.healthy_since;
  {
    const std::scoped_lock lock(mutex);
    shown.health = health_of(seen);
  }

  if (office.writing || settle_expulsions(seen)) return;
  if (auto revised = revise_records(seen); !revised.empty()) return write(std::move(revised), {});
  if (office.moving || now < office.move_at) return;
  if (const auto next = next_move(seen, config)) perform(*next);
}

bool membership::core::settle_expulsions(const situation& seen) {
  const auto is_out = [&](const expulsion& order) {
    return seen.raft.members_settled &&
           std::ranges::count(seen.raft.members, order.raft_id, &state::peer::id) == 0;
  };
  std::erase_if(expulsions, [&](const expulsion& order) {
    if (is_out(order) || uptime() < order.deadline) return false;
    order.done(fail(fault::conflict, "too few of the other voters answer to do without that one"));
    return true;
  });
  const auto ready = std::ranges::find_if(expulsions, is_out);
  if (ready == expulsions.end()) return false;
  const auto order = std::move(*ready);
  expulsions.erase(ready);

  state::change next;
  for (const auto& record : seen.records) {
    if (record->id() != order.name) continue;
    auto marked = *record;
    marked.set_status(left);
    marked.set_status_since(to_nanos(seen.now));
    if (const auto met = acquaintances.find(record->rpc_address());
        met != acquaintances.end() && met->second.said) {
      if (order.bar) (*marked.mutable_tags())[barred_tag] = met->second.said->application();
      // Only a fresh answer may bring it back.
      met->second.state = acquaintance::reach::untried;
    }
    order.prune ? next.erase(record) : void(next.put(std::move(marked)));
  }
  write(std::move(next), order.done);
  return true;
}

void membership::core::write(state::change next, const runtime::reply<void>& done) {
  const auto ticket = agent.journal->append(next, office.term);
  if (!ticket) return;
  for (const auto& fact : next.facts()) {
    const auto& record = *std::get<state::shared<pb::ServerRecord>>(fact.value);
    spdlog::info("server {} at {}: {}", record.id(), record.rpc_address(),
                 fact.erased ? "forgotten" : record.status());
  }
  office.writing = true;
  agent.journal->when_applied(*ticket, [this, done, term = office.term](bool applied) {
    if (applied) done({});
    thread.post([this, term] {
      if (office.term == term) office.writing = false;
      review();
    });
  });
}

void membership::core::perform(const move& next) {
  const bool removes = next.action == move::kind::remove;
  const auto what = fmt::format("{} at {} {}", id_text(next.member.id), next.member.address,
                                removes             ? "no longer a member"
                                : next.member.voter ? "a voter"
                                                    : "a member without a vote");
  const auto conclude = [this, what, reason = next.reason, term = office.term](result<> outcome) {
    outcome ? spdlog::info("made server {}: {}", what, reason)
            : spdlog::warn("cannot make server {}: {}", what, outcome.error().message);
    thread.post([this, term, worked = outcome.has_value()] {
      if (office.term != term) return;
      office.moving = false;
      if (!worked) office.move_at = uptime() + pause_after_failure;
      review();
    });
  };
  office.moving = true;
  removes ? agent.journal->remove_member(next.member.id, conclude)
          : agent.journal->put_member(next.member, conclude);
}

}  // namespace troupe::cluster
