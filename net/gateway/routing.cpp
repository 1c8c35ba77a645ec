#include "net/gateway/routing.hpp"

#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "net/api.pb.h"
#include "net/gateway/audit.hpp"
#include "net/gateway/signpost.hpp"
#include "net/rpc/switchboard.hpp"
#include "net/rpc/uplink.hpp"

namespace troupe::gateway {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

// How long a request waits for a leader or a connection, as during an election.
constexpr duration hold_limit = 5s;
// And for a node that has just restarted. It is short, because the node may as well be dead.
constexpr duration node_hold_limit = 1s;
// A forwarded request that a server had in hand for this long starts its hold anew.
constexpr duration delivered_after = 500ms;
constexpr duration writes_patience = 5s;
// A body up to this size is decoded faster than it could be handed to another thread.
constexpr std::size_t small_body_bytes = std::size_t{32} << 10U;
// Each agent that forwards a request adds this, so that wrong addresses cannot make a loop.
constexpr std::string_view hop_header = "x-troupe-hop";
constexpr std::ptrdiff_t most_hops = 8;

using step = void (*)(call&, clock::time_point since);

void steer_from(call& asked, clock::time_point since);

// Tries `again` shortly, or refuses with `why` once the request has waited for long enough.
void hold(call& asked, clock::time_point since, const error& why, step again = steer_from,
          duration limit = hold_limit) {
  const duration held = clock::now() - since;
  if (held >= limit) throw refusal(why);
  asked.after(std::clamp<duration>(held / 8, 1ms, 50ms),
              [since, again](call& same) { again(same, since); });
}

// Of two parameters with one name, the first counts.
void put_first(std::string& target, std::string_view parameter) {
  const auto mark = target.find('?');
  if (mark == std::string::npos) {
    target.append(1, '?').append(parameter);
  } else {
    target.insert(mark + 1, fmt::format("{}&", parameter));
  }
}

http::request onward(const call& asked) {
  auto request = asked.request;
  if (std::ranges::count(request.headers, hop_header, &http::fields::value_type::first) >=
      most_hops) {
    refuse(fault::unavailable, "the request goes round in circles: check the servers' addresses");
  }
  request.headers.emplace_back(hop_header, "1");
  if (asked.agent.routing->leaving() && asked.query.contains("index")) {
    put_first(request.target, "wait=1ms");
  }
  return request;
}

rpc::courier::returned then_hold(call& asked, clock::time_point since) {
  return
      [self = asked.shared_from_this(), since, sent = clock::now()](const error& why, bool taken) {
        const auto now = clock::now();
        self->attempt([&](call& same) {
          hold(same, taken && now - sent > delivered_after ? now : since, why);
        });
      };
}

void answer_here(call& asked) { admit_audited(asked, perform); }

std::string node_named_by(const call& asked) {
  const auto& in_query = asked.text("node_id");
  return in_query.empty() ? asked.body<pb::NodeMetaRequest>().node_id() : in_query;
}

bool belongs_here(const call& asked) {
  const auto* node = asked.agent.client;
  switch (asked.chosen->where) {
    case home::agent:
      return true;
    case home::any_server:
    case home::server:
      return false;
    case home::allocation:
      return node != nullptr && node->placement(asked.id) != nullptr;
    case home::named:
      if (asked.text("node_id").empty()) return asked.text("server_id").empty();
      if (!asked.text("server_id").empty()) {
        refuse(fault::invalid, "name a node or a server, not both");
      }
      break;
    case home::actor:
      return node != nullptr && asked.text("node_id") == node->node_id();
    case home::node:
      break;
  }
  const auto named = node_named_by(asked);
  if (named.empty() && node == nullptr)
    refuse(fault::invalid, "this agent is not a client: name one with ?node_id");
  return node != nullptr && (named.empty() || named == node->node_id());
}

void pass_to_node(call& asked, clock::time_point since) {
  const auto records = asked.agent.store->read();
  const auto node_id =
      asked.chosen->where != home::allocation
          ? node_named_by(asked)
          : require(records.find_by_id<pb::Placement>(asked.id), "allocation")->node_id();
  const auto node = require(records.find_by_id<pb::Node>(node_id), "node");
  if (node->status() == pb::NODE_DOWN || node->status() == pb::NODE_DISCONNECTED) {
    refuse(fault::not_found, "node {} ({}) is {}", node->name(), node->id(),
           json::text_of(node->status()));
  }
  if (!asked.agent.switchboard->reaches(*node)) {
    if (!asked.is_stale && !asked.agent.leader->leading()) return steer_from(asked, since);
    const error why{fault::unavailable,
                    fmt::format("node {} ({}) is not connected", node->name(), node->id())};
    // After an election, each node has yet to find the new leader.
    const bool settled = asked.agent.switchboard->settled_for() > hold_limit;
    return hold(asked, since, why, pass_to_node, settled ? node_hold_limit : hold_limit);
  }
  const auto again = [self = asked.shared_from_this(), since](const error& why) {
    self->attempt([&](call& same) { hold(same, since, why, pass_to_node); });
  };
  asked.agent.switchboard->call(*node, asked.request, asked.out, again);
}

void pass_to_named_server(call& asked) {
  const auto& config = asked.agent.config;
  const auto& named = asked.text("server_id");
  std::string address;
  if (named == config.name() || named == config.name() + "." + config.region() ||
      named == config.advertise().rpc()) {
    return answer_here(asked);
  }
  asked.agent.store->read().scan<pb::ServerRecord>({}, [&](const auto& row) {
    const auto server = row.parse();
    if (server->region() == config.region() &&
        (named == server->id() || named == server->name() || named == server->rpc_address())) {
      address = server->rpc_address();
    }
    return address.empty();
  });
  if (address.empty()) refuse(fault::not_found, "no server is called \"{}\"", named);
  if (address == config.advertise().rpc()) return answer_here(asked);
  asked.agent.routing->server(address)->forward(onward(asked), asked.out);
}

void pass_abroad(call& asked, clock::time_point since) {
  const auto& name = asked.text("region");
  auto& routing = *asked.agent.routing;
  const auto server = routing.region(name);
  if (!server) {
    refuse(fault::invalid, R"(No path to region "{}": this is "{}")", name,
           asked.agent.config.region());
  }
  server->forward(
      onward(asked), asked.out,
      [&routing, name, server, again = then_hold(asked, since)](const error& why, bool taken) {
        routing.pass_over(name, *server);
        again({why.kind, fmt::format(R"(No path to region "{}": {})", name, why.message)}, taken);
      });
}

void answer_as_leader(call& asked) {
  const auto where = asked.chosen->where;
  const bool names_server =
      (where == home::named || where == home::actor) && asked.text("node_id").empty();
  if (where == home::server || names_server) return answer_here(asked);
  admit_audited(asked, [](call& same) { pass_to_node(same, clock::now()); });
}

// A write is confirmed by its own commit. For a read, another server may have been elected since
// this one last heard.
void confirm_and_answer(call& asked, clock::time_point since) {
  // A sole voter answers at once, and that should not cost a change of threads.
  thread_local const call* asking = nullptr;
  asking = &asked;
  asked.agent.journal->when_confirmed([self = asked.shared_from_this(), since](bool leading) {
    const auto next = [leading, since](call& same) {
      leading ? answer_as_leader(same)
              : hold(same, since, {fault::unavailable, "No cluster leader"});
    };
    asking == self.get() ? self->attempt(next) : self->on_worker(next);
  });
  asking = nullptr;
}

bool may_be_stale(const call& asked) {
  const auto& chosen = *asked.chosen;
  if (chosen.read == nullptr && !chosen.allows_stale) return false;
  // A server that has just joined has nothing to show, not even an empty cluster.
  return asked.query.contains("stale") && asked.flag("stale", true) &&
         asked.agent.store->read().index() > 1;
}

// Its own disk may be why this server knows of no leader.
void do_without_leader(call& asked, clock::time_point since) {
  const auto& journal = *asked.agent.journal;
  const auto trouble = journal.trouble();
  const error why{fault::unavailable,
                  "No cluster leader: " +
                      (trouble.empty() ? "most servers must be up and in touch, with room on "
                                         "their disks. `troupe server members` shows which have "
                                         "failed, and each one's /v1/agent/health how it is"
                                       : trouble)};
  if (trouble.empty() || journal.standing().members.size() > 1) return hold(asked, since, why);
  if (asked.request.method != "GET") throw refusal(why);
  asked.is_stale = true;
  answer_as_leader(asked);
}

void pass_to_leader(call& asked, clock::time_point since) {
  auto& agent = asked.agent;
  if (!agent.leader->leading()) {
    const auto leader = agent.routing->leader();
    if (!leader) return do_without_leader(asked, since);
    return leader->forward(onward(asked), asked.out,
                           [again = then_hold(asked, since)](const error& why, bool taken) {
                             again({why.kind, "No cluster leader: " + why.message}, taken);
                           });
  }
  if (asked.request.method != "GET" && !asked.chosen->changes_leaders) {
    auto writing = agent.routing->begin_write();
    if (!writing || !agent.leader->leading()) {
      return hold(asked, since, {fault::unavailable, "leadership is being handed over"}, steer_from,
                  hold_limit + writes_patience);
    }
    hold_until_answered(asked, std::move(writing));
  }
  asked.chosen->writes ? answer_as_leader(asked) : confirm_and_answer(asked, since);
}

void steer_from(call& asked, clock::time_point since) {
  auto& agent = asked.agent;
  if (belongs_here(asked)) return answer_here(asked);
  if (agent.leader == nullptr) {
    return agent.uplink->forward(onward(asked), asked.out, then_hold(asked, since));
  }
  const auto where = asked.chosen->where;
  if (const auto& region = asked.text("region");
      !region.empty() && region != agent.config.region() && !asked.chosen->ignores_region) {
    return pass_abroad(asked, since);
  }
  if (const auto& named = asked.text("server_id");
      where == home::named && !named.empty() && named != "leader") {
    return pass_to_named_server(asked);
  }
  asked.is_stale = where == home::any_server || may_be_stale(asked);
  asked.is_stale ? answer_here(asked) : pass_to_leader(asked, since);
}

void transfer_when_quiet(context& agent, std::uint64_t successor, const runtime::reply<void>& done,
                         clock::time_point since) {
  if (agent.routing->writing() && clock::now() - since < writes_patience) {
    agent.timers->after(1ms, [&agent, successor, done, since] {
      transfer_when_quiet(agent, successor, done, since);
    });
    return;
  }
  agent.journal->transfer_leadership(successor, [&agent, done](result<> outcome) {
    agent.routing->release_writes();
    done(std::move(outcome));
  });
}

}  // namespace

void steer(call& asked) { steer_from(asked, clock::now()); }

void perform(call& asked) {
  const auto& chosen = *asked.chosen;
  if (chosen.writes && asked.agent.journal->saturated()) {
    refuse(fault::overloaded, "the server's disk is behind: try again shortly");
  }
  if (chosen.is_reusable && serve_unchanged(asked)) return;
  const auto act = [&chosen](call& same) {
    if (chosen.read != nullptr) return serve_view(same, chosen.read, chosen.is_reusable);
    chosen.act(same);
  };
  if (chosen.is_slow || asked.request.body.size() > small_body_bytes) return asked.on_worker(act);
  act(asked);
}

bool pass_to_region(call& asked, const std::string& region) {
  if (region.empty() || region == asked.agent.config.region()) return false;
  put_first(asked.request.target,
            "region=" + boost::urls::encode(region, boost::urls::unreserved_chars));
  asked.query["region"] = region;
  pass_abroad(asked, clock::now());
  return true;
}

bool ask_leader_instead(call& asked, std::function<void()> otherwise) {
  const auto leader = asked.is_stale ? asked.agent.routing->leader() : nullptr;
  if (!leader || asked.query.contains("index")) return false;
  leader->forward(
      onward(asked), asked.out,
      [otherwise = std::move(otherwise)](const error& /*why*/, bool /*taken*/) { otherwise(); });
  return true;
}

void hand_over(context& agent, std::uint64_t successor, runtime::reply<void> done) {
  agent.routing->hold_writes();
  transfer_when_quiet(agent, successor, done, clock::now());
}

void hold_until_answered(call& asked, std::shared_ptr<const void> work) {
  const auto both =
      std::make_shared<std::pair<decltype(work), decltype(asked.out)>>(std::move(work), asked.out);
  asked.out = {both, both->second.get()};
}

}  // namespace troupe::gateway
