// Why a node takes no work, and what its drain waits for.
#include <algorithm>

#include "actors/why/inquiry.hpp"

namespace troupe::why {
namespace {

pb::Reason about(const pb::Node& node, saying said) {
  said.text = fmt::format("node {:?} {}", node.name(), said.text);
  return say("node", node.id(), std::move(said));
}

pb::Reason explain_drain(inquiry& asking, const pb::Node& node) {
  const auto& strategy = node.drain_strategy();
  const auto tenants = asking.records.allocations_on(node.id());
  members staying;
  members system;
  for (const auto& one : tenants) {
    if (!one.finished()) (one.placement->job_type() == "system" ? system : staying).push_back(&one);
  }
  if (strategy.ignore_system_jobs()) system.clear();
  const auto left = static_cast<std::int64_t>(staying.size() + system.size());
  auto reason = about(
      node,
      {.wait = "drain",
       .text = "is draining and still has " + counted(left, "allocation", "allocations"),
       .since = strategy.started_at(),
       .deadline = strategy.force_deadline(),
       .ends = strategy.force_deadline() != 0 ? "they have left, or are stopped at its deadline"
                                              : "they have left",
       .remedy = fmt::format("`troupe node drain -enable -force {}` stops them now.",
                             short_id(node.id()))});
  // System jobs leave last.
  add_causes(reason, staying.empty() ? system : staying,
             [&](const state::allocation& one) { return explain_allocation(asking, one); });
  return reason;
}

}  // namespace

pb::Reason explain_absence(const pb::Node& node) {
  const auto since = to_nanos(instant(std::chrono::seconds(node.status_updated_at())));
  if (node.status() == pb::NODE_INITIALIZING) {
    return about(node, {.wait = "initializing",
                        .text = "has connected, and has yet to report what it runs",
                        .since = since,
                        .ends = "it has stopped the work that was given to others"});
  }
  if (node.purging()) return about(node, {.text = "is being purged", .since = since});
  return about(node, {.wait = "heartbeat",
                      .text = fmt::format("is {} after missing its heartbeats",
                                          node.status() == pb::NODE_DOWN ? "down" : "disconnected"),
                      .since = since,
                      .ends = "its agent connects again",
                      .remedy = "See whether its agent runs and can reach the servers."});
}

pb::Reason explain_node(inquiry& asking, const pb::Node& node) {
  if (node.status() != pb::NODE_READY) return explain_absence(node);
  if (node.drain()) return explain_drain(asking, node);
  if (node.scheduling_eligibility() != pb::ELIGIBLE) {
    const bool drained = node.last_drain().status() == "complete";
    return about(node, {.wait = "ineligible",
                        .text = drained ? "was drained, and takes no new work"
                                        : "was marked ineligible, and takes no new work",
                        .since = node.events().empty() ? 0 : node.events().rbegin()->timestamp(),
                        .ends = "an operator marks it eligible",
                        .remedy = fmt::format("Run `troupe node eligibility -enable {}`.",
                                              short_id(node.id()))});
  }
  auto reason = about(node, {.text = "is ready for work"});
  for (const auto& [name, driver] : std::map(node.drivers().begin(), node.drivers().end())) {
    if (driver.healthy()) continue;
    add_cause(reason, say("driver", name,
                          {.text = fmt::format("its {} driver is {}: {}", name,
                                               driver.detected() ? "unhealthy" : "off",
                                               driver.health_description()),
                           .since = driver.update_time()}));
    reason.set_text(about(node, {.text = "is ready, but not for all work"}).text());
  }
  return reason;
}

}  // namespace troupe::why
