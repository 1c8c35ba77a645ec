#include "actors/placer/diagnosis.hpp"

#include "actors/placer/fit.hpp"

namespace troupe::placer {

void diagnose(pb::PlacementMetrics& failure, const node_account& node, const shortlist& nodes,
              const tally& counts, const needs& wanted) {
  const pb::Node& record = *node.record;
  const shortlist::verdict& judged = nodes.of(node);
  failure.set_nodes_evaluated(failure.nodes_evaluated() + 1);
  ++(*failure.mutable_nodes_available())[record.datacenter()];

  auto objections = counts.objections(node);
  if (record.status() != pb::NODE_READY) objections.emplace_back("node is not ready");
  if (!judged.in_scope) objections.emplace_back("node is outside the job's pool or datacenters");
  for (const std::string& each : objections) ++(*failure.mutable_constraint_filtered())[each];
  for (const std::string* each : judged.objections) {
    ++(*failure.mutable_constraint_filtered())[*each];
  }
  if (!objections.empty() || !judged.objections.empty()) {
    failure.set_nodes_filtered(failure.nodes_filtered() + 1);
    if (!record.node_class().empty()) ++(*failure.mutable_class_filtered())[record.node_class()];
    return;
  }

  std::vector<std::string> shortages;
  if (fit(node, wanted, {.shortages = &shortages})) return;
  for (const std::string& each : shortages) ++(*failure.mutable_dimension_exhausted())[each];
  failure.set_nodes_exhausted(failure.nodes_exhausted() + 1);
  if (!record.node_class().empty()) ++(*failure.mutable_class_exhausted())[record.node_class()];
}

}  // namespace troupe::placer
