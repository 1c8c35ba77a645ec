#include "net/cluster/founding.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <map>

#include "net/cluster/seat.hpp"

namespace troupe::cluster {
namespace {

using founder_list = decltype(intent::founders);

bool names(const founder_list& founders, const pb::ServerRecord& server) {
  return std::ranges::count(founders, id_text(server.raft_id()), &pb::Seat::Founder::id) > 0;
}

template <class Test>
const pb::Greeting* find(const std::vector<neighbour>& others, const Test& test) {
  const auto found =
      std::ranges::find_if(others, [&](const neighbour& each) { return test(*each.said); });
  return found == others.end() ? nullptr : found->said;
}

intent pledge_to(const pb::Greeting& proposer) {
  return {.backs = proposer.proposal(),
          .proposer = proposer.self().rpc_address(),
          .waits_for = fmt::format("{} to found the cluster", proposer.self().id())};
}

intent propose(intent last, const pb::ServerRecord& self,
               const std::vector<const pb::Greeting*>& present, entropy& ids) {
  std::map<std::string, std::string> wanted{{id_text(self.raft_id()), self.rpc_address()}};
  for (const auto* each : present) {
    wanted[id_text(each->self().raft_id())] = each->self().rpc_address();
  }
  const bool stands =
      std::ranges::equal(last.founders, wanted, [](const auto& before, const auto& now) {
        return before.id() == now.first && before.address() == now.second;
      });
  intent next{.proposal = stands ? std::move(last.proposal) : ids.uuid()};
  for (const auto& [id, address] : wanted) {
    auto& founder = *next.founders.Add();
    founder.set_id(id);
    founder.set_address(address);
  }
  next.founds = std::ranges::all_of(
      present, [&](const auto* each) { return each->backs() == next.proposal; });
  if (next.founds) next.joins = next.proposal;
  next.waits_for = "the other servers to agree";
  return next;
}

intent take_initiative(intent last, const pb::ServerRecord& self, int expect,
                       const std::vector<neighbour>& others, bool all_tried, entropy& ids) {
  if (expect == 0) return {.waits_for = "a cluster to join, since bootstrap_expect is not set"};
  std::vector<const pb::Greeting*> present;
  for (const auto& each : others) {
    if (each.answers) present.push_back(each.said);
  }
  for (const auto* each : present) {
    if (expect > 1 && each->expect() != 0 && each->expect() != expect) {
      return {.waits_for = fmt::format("one value of bootstrap_expect: it is {} here and {} on {}",
                                       expect, each->expect(), each->self().id())};
    }
  }
  if (std::ssize(present) + 1 < expect) {
    return {.waits_for = fmt::format("{} servers: it has found {}, counting itself", expect,
                                     present.size() + 1)};
  }
  for (const auto* each : present) {
    if (each->expect() == expect && each->self().raft_id() < self.raft_id()) {
      return {.waits_for = fmt::format("{} to propose a cluster", each->self().id())};
    }
  }
  if (!all_tried) return {.waits_for = "each server that it knows of to answer"};
  return propose(std::move(last), self, present, ids);
}

}  // namespace

intent decide_founding(intent last, const pb::ServerRecord& self, int expect,
                       const std::vector<neighbour>& others, bool all_tried, entropy& ids) {
  if (const auto* founder = find(others, [&](const auto& said) {
        return !said.cluster().empty() && names(said.founders(), self);
      })) {
    return {.founders = founder->founders(), .joins = founder->cluster(), .founds = true};
  }
  if (!last.backs.empty()) {
    const auto* proposer =
        find(others, [&](const auto& said) { return said.self().rpc_address() == last.proposer; });
    if (proposer == nullptr || proposer->proposal() == last.backs) return last;
  }
  // One that answers is the better witness.
  auto witnesses = others;
  std::ranges::stable_partition(witnesses, &neighbour::answers);
  if (const auto* seated =
          find(witnesses, [](const auto& said) { return !said.cluster().empty(); })) {
    return {.joins = seated->cluster(),
            .waits_for = fmt::format("the leader of {}'s cluster to add it", seated->self().id())};
  }
  auto own = take_initiative(std::move(last), self, expect, others, all_tried, ids);
  if (own.founds) return own;
  for (const auto& [said, answers] : others) {
    if (!answers || said->proposal().empty() || !names(said->founders(), self)) continue;
    // Two that propose at once have different expectations, or have only just met.
    if (own.proposal.empty() || said->self().raft_id() < self.raft_id()) return pledge_to(*said);
  }
  return own;
}

}  // namespace troupe::cluster
