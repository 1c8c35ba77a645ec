#include "actors/placer/tally.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <limits>

namespace troupe::placer {
namespace {

// One on a silent node is being replaced, and must not stand in its replacement's way.
bool in_service(const claim& held) {
  const auto& node = held.node->record;
  return !held.stopping && node && node->status() != pb::NODE_DOWN &&
         node->status() != pb::NODE_DISCONNECTED;
}

}  // namespace

tally::tally(const shortlist& nodes, const ledger& books, const state::job_key& job,
             const pb::TaskGroup& group)
    : nodes_(&nodes),
      group_(&group),
      hosts_(books.nodes().size()),
      distinct_(nodes.rules()->distinct_properties().size(),
                std::vector<int>(nodes.values().size())) {
  double weights = 0;
  for (const pb::Spread& rule : nodes.rules()->spreads()) {
    weights += spreads_.emplace_back(start_count(rule)).weight;
  }
  for (spread_count& each : spreads_) each.weight = score::ratio(each.weight, weights).value();
  if (const job_account* account = books.find_job(job)) {
    for (const claim* each : account->claims) count(*each, 1);
  }
}

tally::spread_count tally::start_count(const pb::Spread& rule) const {
  const auto& values = nodes_->values();
  spread_count made{.weight = static_cast<double>(rule.weight())};
  if (rule.targets().empty()) {
    made.placed.resize(values.size());
    return made;
  }
  double percent_left = 100;
  for (const pb::SpreadTarget& target : rule.targets()) {
    // The target "*" only spells out what the other values get anyway.
    const double percent = target.value() == "*" ? 0 : target.percent();
    made.wanted.push_back(percent * group_->count() / 100);
    percent_left -= percent;
  }
  made.wanted.push_back(percent_left * group_->count() / 100);
  made.placed.resize(made.wanted.size());
  for (const std::string& value : values) {
    const auto target = std::ranges::find(rule.targets(), value, &pb::SpreadTarget::value);
    made.bin_of.push_back(static_cast<int>(target - rule.targets().begin()));
  }
  return made;
}

void tally::count(const claim& held, int step) {
  host& on = hosts_[held.node->slot];
  if (held.stopping) on.stopping += step;
  if (!in_service(held)) return;
  const bool sibling = held.group == group_->name();
  on.of_job += step;
  if (sibling) {
    on.of_group += step;
    if (on.of_group == (step > 0 ? 1 : 0)) hosts_in_use_ += step;
  }

  auto value = nodes_->kinds()[nodes_->of(*held.node).kind].begin();
  for (spread_count& each : spreads_) {
    if (sibling && *value != shortlist::missing) each.placed[each.bin(*value)] += step;
    ++value;
  }
  for (auto counts = distinct_.begin(); const auto& rule : nodes_->rules()->distinct_properties()) {
    if (sibling || rule.whole_job) (*counts)[*value] += step;
    ++counts;
    ++value;
  }
}

score tally::anti_affinity(const node_account& node) const {
  const int siblings = siblings_on(node);
  return siblings == 0 ? score() : score::ratio(-(siblings + 1), group_->count());
}

bool tally::host_is_taken(const node_account& node) const {
  const host& on = hosts_[node.slot];
  return on.of_job > 0 &&
         std::ranges::any_of(nodes_->rules()->distinct_hosts(), [&](const distinct_rule& rule) {
           return rule.whole_job || on.of_group > 0;
         });
}

int tally::users(std::size_t rule, int kind) const {
  return distinct_[rule][nodes_->kinds()[kind][spreads_.size() + rule]];
}

bool tally::kind_is_taken(int kind) const {
  for (std::size_t rule = 0; rule < distinct_.size(); ++rule) {
    if (users(rule, kind) >= nodes_->rules()->distinct_properties()[rule].limit) return true;
  }
  return false;
}

bool tally::bars(const node_account& node) const {
  return host_is_taken(node) || kind_is_taken(nodes_->of(node).kind);
}

std::vector<std::string> tally::objections(const node_account& node) const {
  std::vector<std::string> found;
  if (host_is_taken(node)) found.emplace_back("distinct_hosts");
  for (std::size_t at = 0; const distinct_rule& rule : nodes_->rules()->distinct_properties()) {
    const int count = users(at++, nodes_->of(node).kind);
    const std::string* value = resolve(rule.attribute, *node.record);
    if (value == nullptr || count < rule.limit) continue;
    found.push_back(
        fmt::format("distinct_property: {}={} used by {} allocs", rule.attribute, *value, count));
  }
  return found;
}

void tally::compare_among(std::span<const int> kinds) {
  for (std::size_t at = 0; spread_count & each : spreads_) {
    each.fewest = std::numeric_limits<int>::max();
    for (const int kind : kinds) {
      const int value = nodes_->kinds()[kind][at];
      if (value != shortlist::missing) {
        each.fewest = std::min(each.fewest, each.placed[each.bin(value)]);
      }
    }
    ++at;
  }
}

// A value that is behind leads one that is not by more than 1, the most that anti-affinity takes.
double tally::appeal(const spread_count& counted, int value) const {
  if (value == shortlist::missing) return -1;
  const int placed = counted.placed[counted.bin(value)];
  if (counted.wanted.empty()) {
    const double ahead = placed - counted.fewest;
    return ahead <= 0 ? 1 : -ahead / (ahead + 1);
  }
  const double wanted = counted.wanted[counted.bin(value)];
  if (wanted <= 0) return -1;
  const double behind = wanted - placed;
  const double share = score::ratio(behind, group_->count() + 1.0).value() / 2;
  return (behind >= 0.5 ? 0.5 : -0.5) + share;
}

score tally::spread(int kind) const {
  double total = 0;
  for (std::size_t at = 0; const spread_count& each : spreads_) {
    total += each.weight * appeal(each, nodes_->kinds()[kind][at++]);
  }
  return score(total);
}

}  // namespace troupe::placer
