#include "actors/placer/shortlist.hpp"

#include <algorithm>

namespace troupe::placer {
namespace {

constexpr std::size_t max_shortlists = 64;

}  // namespace

shortlist::shortlist(std::shared_ptr<const selector> rules, std::string signature)
    : rules_(std::move(rules)), signature_(std::move(signature)) {}

void shortlist::refresh(const ledger& books) {
  if (refreshed_at_ == books.nodes_changed_at()) return;
  // The kinds of departed nodes would pile up for ever.
  if (kinds_.size() > 2 * books.nodes().size()) *this = shortlist(rules_, signature_);
  refreshed_at_ = books.nodes_changed_at();
  verdicts_.resize(books.nodes().size());
  open_.clear();
  int in_pool = 0;
  int in_scope = 0;
  for (const node_account& node : books.nodes()) {
    verdict& known = verdicts_[node.slot];
    if (known.judged_at != node.changed_at) known = judge(node);
    if (!known.in_pool || !state::takes_work(*node.record)) continue;
    ++in_pool;
    if (known.in_scope) ++in_scope;
    if (known.suits()) open_.push_back(&node);
  }
  totals_.set_nodes_in_pool(in_pool);
  totals_.set_nodes_evaluated(in_scope);
  totals_.set_nodes_filtered(in_scope - static_cast<int>(open_.size()));
}

shortlist::verdict shortlist::judge(const node_account& node) {
  verdict made{.judged_at = node.changed_at};
  const pb::Node& record = node.record ? *node.record : pb::Node::default_instance();
  made.in_pool = node.record && rules_->in_pool(record);
  made.in_scope = made.in_pool && rules_->in_datacenters(record);
  if (made.in_scope) {
    made.objections = rules_->objections(record);
    made.affinity = rules_->affinity(record);
  }
  std::vector<int> kind;
  for (const auto& each : rules_->spreads()) kind.push_back(value_of(each.attribute(), record));
  for (const auto& each : rules_->distinct_properties()) {
    kind.push_back(value_of(each.attribute, record));
  }
  const auto [numbered, fresh] = kind_numbers_.try_emplace(kind, kinds_.size());
  if (fresh) kinds_.push_back(std::move(kind));
  made.kind = numbered->second;
  return made;
}

int shortlist::value_of(const std::string& attribute, const pb::Node& node) {
  const std::string* value = resolve(attribute, node);
  if (value == nullptr) return missing;
  const auto [numbered, fresh] = value_numbers_.try_emplace(*value, values_.size());
  if (fresh) values_.push_back(*value);
  return numbered->second;
}

shortlist& shortlist_cache::get(const pb::Job& job, const pb::TaskGroup& group) {
  const std::string signature = selector::signature(job, group);
  auto found = entries_.find(signature);
  if (found == entries_.end()) {
    if (entries_.size() == max_shortlists) {
      entries_.erase(std::ranges::min_element(
          entries_, {}, [](const auto& each) { return each.second.used_at; }));
    }
    shortlist made(std::make_shared<selector>(job, group), signature);
    found = entries_.emplace(signature, entry{std::move(made)}).first;
  }
  found->second.used_at = ++uses_;
  return found->second.list;
}

}  // namespace troupe::placer
