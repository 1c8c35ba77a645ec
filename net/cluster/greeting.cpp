// Servers learn of each other by greetings. A leader greets every server that it knows of, and so
// does a server that has no leader. A follower only sees to it that its leader hears of strangers.
#include <spdlog/spdlog.h>
#include <algorithm>

#include "net/cluster/core.hpp"
#include "net/rpc/methods.hpp"
#include "net/tls/names.hpp"

namespace troupe::cluster {
namespace {

using namespace std::chrono_literals;
using reach = acquaintance::reach;

constexpr duration greeting_interval = 1s;
constexpr duration leaving_interval = 50ms;

result<pb::Greeting> parse_greeting(const std::string& bytes) {
  pb::Greeting said;
  if (said.ParseFromString(bytes) && said.self().raft_id() != 0) return said;
  return fail(fault::invalid, "its greeting is malformed");
}

bool is_recorded(const server_records& stored, const pb::ServerRecord& server) {
  return std::ranges::any_of(stored, [&](const auto& each) {
    return each->id() == server.id() && each->rpc_address() == server.rpc_address() &&
           each->status() == alive;
  });
}

void add_named_by(const pb::Greeting& said, std::set<std::string>& into) {
  into.insert(said.reaches().begin(), said.reaches().end());
  for (const auto& each : said.known()) {
    if (each.status() == alive) into.insert(each.rpc_address());
  }
}

}  // namespace

pb::Greeting membership::core::greeting() {
  pb::Greeting said;
  *said.mutable_self() = own;
  said.set_run(run);
  said.set_serial(++serial);
  said.set_expect(config.server().bootstrap_expect());
  said.set_cluster(seat.cluster());
  said.set_proposal(plan.proposal);
  *said.mutable_founders() = seat.cluster().empty() ? plan.founders : seat.founders();
  said.set_backs(plan.backs);
  said.set_leaving(leaving.declared);
  said.set_application(application);
  const auto raft = agent.journal->standing();
  said.set_leading(office.term != 0 && raft.members_settled);
  for (const auto& each : raft.members) said.add_members(each.id);
  for (const auto& each : records()) *said.add_known() = *each;
  for (const auto* each : answering()) said.add_reaches(each->self().rpc_address());
  return said;
}

std::vector<const pb::Greeting*> membership::core::answering() const {
  std::vector<const pb::Greeting*> found;
  for (const auto& [address, each] : acquaintances) {
    if (each.state == reach::answers) found.push_back(&*each.said);
  }
  return found;
}

// Whether the two may know each other. Both ends ask it.
result<> membership::core::check(const pb::Greeting& said) const {
  const auto& other = said.self();
  const auto clash = [&](std::string_view what) {
    return fail(fault::conflict, "{} at {} and {} at {} have the same {}", own.id(),
                own.rpc_address(), other.id(), other.rpc_address(), what);
  };
  if (other.raft_id() == own.raft_id()) return clash("ID: one's data is a copy of the other's");
  if (other.id() == own.id()) return clash("name");
  if (other.rpc_address() == own.rpc_address()) return clash("address: see advertise.rpc");
  if (said.cluster().empty()) return {};

  const auto rivals = [&](const pb::ServerRecord& one, const std::string& cluster) {
    return one.region() == other.region() && !cluster.empty() && cluster != said.cluster();
  };
  const auto refusal = [&](const pb::ServerRecord& one) {
    return fail(fault::conflict,
                "{} and {} belong to two different clusters of region {}, which cannot be merged: "
                "to move a server, stop it and remove its data",
                one.id(), other.id(), other.region());
  };
  if (rivals(own, seat.cluster())) return refusal(own);
  if (other.region() == own.region()) return {};
  for (const auto* each : answering()) {
    const bool is_another = each->self().rpc_address() != other.rpc_address();
    if (is_another && rivals(each->self(), each->cluster())) return refusal(each->self());
  }
  return {};
}

acquaintance& membership::core::hear(const pb::Greeting& said) {
  auto& known = acquaintances[said.self().rpc_address()];
  known.heard_at = uptime();
  const bool is_same_run = known.said && known.said->run() == said.run();
  if (is_same_run && known.said->serial() > said.serial()) return known;
  // That it can call this server does not show that it can be called.
  if (!is_same_run) known.state = reach::untried;
  if (known.state != reach::answers) known.ask_at = {};
  if (said.invites()) application = system_entropy().uuid();
  known.said = said;
  review_soon();
  return known;
}

result<std::string> membership::core::answer(const std::string& question, bool from_peer) {
  const auto said = parse_greeting(question);
  if (!said) return fail(said);
  if (said->run() != run) {
    if (const auto allowed = check(*said); !allowed) return fail(allowed);
    if (from_peer || said->self().region() != own.region()) hear(*said);
    if (seat.cluster().empty()) review();  // So that the answer can bear a pledge.
  }
  return greeting().SerializeAsString();
}

approach membership::core::approach_to(const std::string& address, bool as_peer) {
  return {wire.connect(address, std::string(as_peer ? "" : tls::any_region)), as_peer};
}

void membership::core::greet(const approach& way, bool invites,
                             std::function<void(result<pb::Greeting>)> done) {
  auto said = greeting();
  said.set_invites(invites);
  const auto take = [this, address = way.channel->address(), as_peer = way.as_peer, invites,
                     done = std::move(done)](result<pb::Greeting> heard) {
    if (!heard || heard->run() == run) return done(std::move(heard));
    if (!as_peer && heard->self().region() == own.region()) {
      return greet(approach_to(address, true), invites, done);
    }
    if (const auto allowed = check(*heard); !allowed) return done(fail(allowed));
    hear(*heard);
    done(std::move(heard));
  };
  greeter.ask(way.channel->dial(way.as_peer ? rpc::methods::greet_peer : rpc::methods::greet),
              said.SerializeAsString(), [this, take](const result<std::string>& reply) {
                thread.post([take, heard = reply.and_then(parse_greeting)] { take(heard); });
              });
}

void membership::core::ask(const std::string& address) {
  auto& asked = acquaintances[address];
  asked.asking = true;
  asked.ask_at = uptime() + (leaving.done ? leaving_interval : greeting_interval);
  const bool is_peer = asked.said && asked.said->self().region() == own.region();
  if (!asked.way.channel || asked.way.as_peer != is_peer) asked.way = approach_to(address, is_peer);
  greet(asked.way, false, [this, address](result<pb::Greeting> heard) {
    auto& known = acquaintances[address];
    known.asking = false;
    review_soon();
    if (heard && heard->self().rpc_address() != address) {
      heard = fail(fault::conflict, "it goes by the address {}", heard->self().rpc_address());
    }
    const auto trouble = heard ? std::nullopt : std::optional(heard.error().kind);
    if (std::exchange(known.trouble, trouble) != trouble) {
      heard ? spdlog::info("server {} answers again", address)
            : spdlog::warn("cannot reach server {}: {}", address, heard.error().message);
    }
    known.state = heard ? reach::answers : reach::fails;
    // A channel that has failed would wait before it connected again.
    if (!heard) known.way = {};
  });
}

void membership::core::keep_in_touch(const state::standing& raft, const server_records& stored) {
  const auto now = uptime();
  const bool follows = raft.state == state::standing::role::follower && raft.leader_id != 0 &&
                       std::ranges::count(raft.members, own.raft_id(), &state::peer::id) > 0 &&
                       agent.journal->since_leader_contact() < failure_limit && !leaving.declared;
  std::set<std::string> wanted;
  for (const auto& [address, each] : acquaintances) {
    if (!each.said || (follows && is_recorded(stored, each.said->self()))) continue;
    // A server with no cluster forgets nothing that bears on founding one.
    if (seat.cluster().empty() || now - each.heard_at < failure_limit) wanted.insert(address);
  }
  if (!follows) {
    for (const auto& each : stored) {
      if (each->status() != left) wanted.insert(each->rpc_address());
    }
    for (const auto& each : raft.members) wanted.insert(each.address);
    for (const auto* said : answering()) add_named_by(*said, wanted);
  } else if (!wanted.empty() || !is_recorded(stored, own)) {
    wanted.insert(agent.journal->leader_address());
  }
  wanted.erase(own.rpc_address());
  wanted.erase("");

  // What is not being watched would go stale.
  std::erase_if(acquaintances, [&](const auto& entry) {
    return !entry.second.asking && !wanted.contains(entry.first);
  });
  for (const auto& address : wanted) {
    const auto& known = acquaintances[address];
    if (!known.asking && now >= known.ask_at) ask(address);
  }
}

void membership::core::tell_everyone() {
  for (auto& [address, each] : acquaintances) each.ask_at = {};
  review_soon();
}

void membership::core::tend_link(const state::standing& raft) {
  std::vector<std::string> members;
  std::map<std::uint64_t, std::string> moved;
  const auto present = answering();
  for (const auto& member : raft.members) {
    if (member.id == own.raft_id()) continue;
    // So that a majority whose addresses have all changed can still elect a leader.
    std::string address = member.address;
    for (const auto* said : present) {
      if (said->self().raft_id() != member.id) continue;
      address = said->self().rpc_address();
      if (address == member.address) break;
    }
    if (address != member.address) moved[member.id] = address;
    members.push_back(std::move(address));
  }
  peers.tend(members, std::move(moved));
}

}  // namespace troupe::cluster
