#include "actors/placer/survey.hpp"

#include <map>
#include <set>
#include <tuple>

namespace troupe::placer {
namespace {

// The allocations kept so far, by group (empty for the whole job), attribute and value.
using sharers = std::map<std::tuple<std::string, std::string, std::string>, int>;

bool stays_distinct(sharers& kept, const selector& rules, const std::string& group,
                    const pb::Node& node) {
  std::set<int*> counts;
  for (const auto* list : {&rules.distinct_hosts(), &rules.distinct_properties()}) {
    for (const distinct_rule& rule : *list) {
      int& count =
          kept[{rule.whole_job ? "" : group, rule.attribute, *resolve(rule.attribute, node)}];
      if (count >= rule.limit) return false;
      counts.insert(&count);
    }
  }
  for (int* count : counts) ++*count;
  return true;
}

}  // namespace

findings find_misfits(const survey& asked, ledger& books, shortlist_cache& shortlists) {
  const pb::Job& job = asked.version->job();
  // Only one shortlist is at hand at a time, but the placements' order decides who may stay.
  std::map<std::string, std::vector<std::size_t>> members;
  for (std::size_t at = 0; const auto& each : asked.placements) {
    members[each->task_group()].push_back(at++);
  }
  struct standing {
    std::shared_ptr<const selector> rules;
    const node_account* suitable = nullptr;
  };
  std::vector<standing> standings(asked.placements.size());
  for (const pb::TaskGroup& group : job.task_groups()) {
    if (!members.contains(group.name())) continue;
    shortlist& nodes = shortlists.get(job, group);
    nodes.refresh(books);
    for (const std::size_t at : members[group.name()]) {
      const node_account* node = books.find_node(asked.placements[at]->node_id());
      if (node != nullptr && nodes.of(*node).suits()) standings[at] = {nodes.rules(), node};
    }
  }

  findings found;
  sharers kept;
  for (std::size_t at = 0; const auto& placement : asked.placements) {
    const auto& [rules, node] = standings[at++];
    bool stays = node != nullptr;
    if (stays && !(rules->distinct_hosts().empty() && rules->distinct_properties().empty())) {
      // One that has finished, or is about to, is in nobody's way.
      const claim* held = books.find_claim(placement->id());
      stays = held == nullptr || held->stopping ||
              stays_distinct(kept, *rules, placement->task_group(), *node->record);
    }
    if (!stays) found.misfits.push_back(placement->id());
  }
  return found;
}

}  // namespace troupe::placer
