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
  std::map<std::string, std::shared_ptr<const selector>> by_group;
  for (const pb::TaskGroup& group : job.task_groups()) {
    by_group.emplace(group.name(), shortlists.get(job, group).rules());
  }
  findings found;
  sharers kept;
  for (const auto& placement : asked.placements) {
    const std::string& group = placement->task_group();
    const auto rules = by_group.find(group);
    const node_account* node = books.find_node(placement->node_id());
    bool stays = rules != by_group.end() && node != nullptr && node->record &&
                 rules->second->accepts(*node->record);
    // One that has finished, or is about to, is in nobody's way.
    if (const claim* held = books.find_claim(placement->id());
        stays && held != nullptr && !held->stopping) {
      stays = stays_distinct(kept, *rules->second, group, *node->record);
    }
    if (!stays) found.misfits.push_back(placement->id());
  }
  return found;
}

}  // namespace troupe::placer
