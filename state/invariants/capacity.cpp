// Recounts each node from its records, sharing nothing with the placer that it checks.
#include <algorithm>
#include <array>
#include <map>

#include "state/invariants/report.hpp"

namespace troupe::state::invariants {
namespace {

using usage = std::array<std::int64_t, 3>;
constexpr std::array<std::string_view, 3> units = {"MHz of CPU", "MB of memory", "MB of disk"};

usage usage_of(const allocation& each) {
  if (each.finished()) return {};
  const pb::GrantedResources& held = each.placement->resources();
  return {held.cpu(), held.memory_mb(), held.disk_mb()};
}

void add(usage& total, const usage& more) {
  std::ranges::transform(total, more, total.begin(), std::plus());
}

// A client ends no allocation before those that it waits for, but their reports may be stored
// later.
void infer_endings(std::vector<allocation>& on_node) {
  std::map<std::string, shared<pb::Observation>> proofs;
  for (const allocation& each : on_node) {
    if (!each.finished() || each.status() == pb::CLIENT_LOST) continue;
    for (const std::string& id : each.placement->waits_for()) proofs[id] = each.observation;
  }
  for (allocation& each : on_node) {
    if (const auto proof = proofs.find(each.id()); proof != proofs.end())
      each.observation = proof->second;
  }
}

// Which allocation starts only after which. A finished one still orders those around it.
class succession {
 public:
  explicit succession(const std::vector<allocation>& on_node) {
    std::map<std::string_view, const allocation*> by_id;
    for (const allocation& each : on_node) by_id.emplace(each.id(), &each);
    // A predecessor can be handed on again once its first successor has finished.
    for (const bool finished : {false, true}) {
      for (const allocation& each : on_node) {
        if (each.finished() != finished) continue;
        for (const std::string& id : each.placement->waits_for()) {
          if (const auto found = by_id.find(id); found != by_id.end()) link(*found->second, each);
        }
      }
    }
  }

  bool is_last(const allocation& one) const { return !successors_.contains(&one); }

  bool precedes(const allocation& earlier, const allocation& later) const {
    for (auto next = successors_.find(&earlier); next != successors_.end();
         next = successors_.find(next->second)) {
      if (next->second == &later) return true;
    }
    return false;
  }

  // The most that it and its predecessors take at one time.
  usage peak(const allocation& last) const {
    usage most{};
    const auto [first, end] = predecessors_.equal_range(&last);
    for (auto each = first; each != end; ++each) add(most, peak(*each->second));
    std::ranges::transform(most, usage_of(last), most.begin(), std::ranges::max);
    return most;
  }

 private:
  void link(const allocation& earlier, const allocation& later) {
    if (!is_last(earlier) || &earlier == &later || precedes(later, earlier)) return;
    successors_.emplace(&earlier, &later);
    predecessors_.emplace(&later, &earlier);
  }

  std::map<const allocation*, const allocation*> successors_;
  std::multimap<const allocation*, const allocation*> predecessors_;
};

void check_amounts(const report& out, const pb::Node& node, const std::vector<allocation>& on_node,
                   const succession& order) {
  usage used{};
  std::vector<std::string_view> holders;
  for (const allocation& each : on_node) {
    if (order.is_last(each)) add(used, order.peak(each));
    if (!each.finished()) holders.emplace_back(each.id());
  }
  const pb::NodeResources& has = node.node_resources();
  const pb::ReservedResources& keeps = node.reserved_resources();
  const usage capacity = {has.cpu().cpu_shares() - keeps.cpu().cpu_shares(),
                          has.memory().memory_mb() - keeps.memory().memory_mb(),
                          has.disk().disk_mb() - keeps.disk().disk_mb()};
  for (std::size_t at = 0; at < used.size(); ++at) {
    if (used.at(at) == 0 || used.at(at) <= capacity.at(at)) continue;
    out.add(rule::no_overcommit, "it has {} {}, but allocations {} hold {}", capacity.at(at),
            units.at(at), fmt::join(holders, ", "), used.at(at));
  }
}

std::vector<std::string> exclusives_of(const pb::GrantedResources& held) {
  std::vector<std::string> names;
  for (const auto& port : held.ports()) {
    names.push_back(fmt::format("port {} of {}", port.value(), port.host_ip()));
  }
  for (const auto& task : held.tasks()) {
    for (const int core : task.cores()) names.push_back(fmt::format("core {}", core));
  }
  return names;
}

void check_exclusives(const report& out, const std::vector<allocation>& on_node,
                      const succession& order) {
  std::map<std::string, std::vector<const allocation*>> holders;
  for (const allocation& each : on_node) {
    if (each.finished()) continue;
    for (const std::string& name : exclusives_of(each.placement->resources())) {
      for (const allocation* other : holders[name]) {
        if (order.precedes(each, *other) || order.precedes(*other, each)) continue;
        out.add(rule::no_overcommit, "allocations {} and {} both hold {}", other->id(), each.id(),
                name);
      }
      holders[name].push_back(&each);
    }
  }
}

}  // namespace

void check_capacity(const snapshot& records, std::vector<violation>& found) {
  for_each<pb::Node>(records, [&](const pb::Node& node) {
    const report out(found, "node " + node.id());
    auto on_node = records.allocations_on(node.id());
    infer_endings(on_node);
    const succession order(on_node);
    check_amounts(out, node, on_node, order);
    check_exclusives(out, on_node, order);
  });
}

}  // namespace troupe::state::invariants
