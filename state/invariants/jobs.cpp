// The invariants that are checked one job at a time.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <tuple>

#include "state/encoded.hpp"
#include "state/invariants/report.hpp"
#include "state/json/codec.hpp"

namespace troupe::state::invariants {
namespace {

using counts = std::array<int, pb::ClientStatus_ARRAYSIZE>;  // By status.

counts counts_of(const pb::GroupSummary& summary) {
  return {summary.starting(), summary.running(), summary.complete(),
          summary.failed(),   summary.lost(),    summary.unknown()};
}

using summaries = google::protobuf::Map<std::string, pb::GroupSummary>;

std::map<std::string, pb::GroupSummary> sorted(const summaries& groups) {
  return {groups.begin(), groups.end()};
}

bool finite(const pb::PlacementMetrics& metrics) {
  return std::ranges::all_of(metrics.score_meta_data(), [](const pb::NodeScore& node) {
    return std::isfinite(node.norm_score()) &&
           std::all_of(node.scores().begin(), node.scores().end(),
                       [](const auto& each) { return std::isfinite(each.second); });
  });
}

// What a job's checks need to know of other records.
struct surroundings {
  explicit surroundings(const snapshot& records) {
    for_each<pb::Node>(records, [&](const auto& node) { nodes[node.id()] = node.status(); });
    for_each<pb::JobHead>(records, [&](const pb::JobHead& head) {
      if (head.purged() || head.parent_id().empty()) return;
      ++children[{{head.namespace_(), head.parent_id()}, head.parent_incarnation(), head.status()}];
    });
  }

  std::int64_t children_of(const pb::JobHead& head, pb::JobStatus status) const {
    const auto found = children.find({job_of(head), head.incarnation(), status});
    return found == children.end() ? 0 : found->second;
  }

  std::map<std::string, pb::NodeStatus> nodes;
  std::map<std::tuple<job_key, std::uint64_t, pb::JobStatus>, std::int64_t> children;
};

struct job_check {
  void always() const {
    slots();
    scores();
    signs();
    std::vector<std::string> active;
    for (const auto& each : deployments) {
      if (!finished(each->status())) active.push_back(each->id());
    }
    if (active.size() > 1) {
      out.add(rule::one_deployment, "deployments {} are all active", fmt::join(active, ", "));
    }
  }

  void when_settled(const surroundings& around) const {
    waits();
    for (const allocation& each : allocations) {
      node(each, around);
      if (head->status() == pb::JOB_DEAD && each.wanted() && !each.finished()) {
        out.add(rule::counts_are_exact, "it is dead, but allocation {} is {}", each.id(),
                json::text_of(each.status()));
      }
    }
    if (head->purged()) return;
    summary();
    children(around);
  }

  void slots() const {
    std::map<std::tuple<std::string, std::string, pb::SlotRole>, std::string> holders;
    for (const allocation& each : allocations) {
      const pb::Placement& placed = *each.placement;
      if (!each.wanted() || placed.role() == pb::ROLE_UNREACHABLE) continue;
      const std::string slot = runs_everywhere(placed.job_type())
                                   ? "node " + placed.node_id()
                                   : fmt::format("index {}", placed.index());
      const auto [first, alone] =
          holders.try_emplace({placed.task_group(), slot, placed.role()}, each.id());
      if (alone) continue;
      out.add(rule::one_holder_per_slot, "allocations {} and {} are both the {} of {} in group {}",
              first->second, each.id(), json::text_of(placed.role()), slot, placed.task_group());
    }
  }

  void scores() const {
    for (const allocation& each : allocations) {
      if (finite(metrics_of(*each.placement))) continue;
      out.add(rule::scores_are_finite, "allocation {} has a score that is not finite", each.id());
    }
    for (const auto& each : evaluations) {
      const auto& failed = each->failed_tg_allocs();
      if (std::all_of(failed.begin(), failed.end(), [](auto& one) { return finite(one.second); })) {
        continue;
      }
      out.add(rule::scores_are_finite, "evaluation {} has a score that is not finite", each->id());
    }
  }

  void signs() const {
    for (const auto* groups : {&head->summary(), &head->collected()}) {
      for (const auto& [name, group] : sorted(*groups)) {
        if (group.queued() >= 0 && std::ranges::min(counts_of(group)) >= 0) continue;
        out.add(rule::counts_are_exact, "group {} has a negative count: {}", name,
                json::encode(group));
      }
    }
    const pb::ChildrenSummary& said = head->children();
    if (std::min({said.pending(), said.running(), said.dead()}) < 0) {
      out.add(rule::counts_are_exact, "a count of children is negative: {}", json::encode(said));
    }
  }

  void waits() const {
    bool explained = head->purged();
    for (const auto& each : evaluations) {
      if (each->status() == pb::EVAL_PENDING && each->wait_until() == 0) {
        out.add(rule::waits_are_explained, "evaluation {} is pending for no reason", each->id());
      }
      explained = explained || !finished(each->status());
    }
    for (const auto& [name, group] : sorted(head->summary())) {
      if (explained || group.queued() <= 0) continue;
      out.add(rule::waits_are_explained, "group {} has {} queued, but no evaluation waits for them",
              name, group.queued());
    }
  }

  void node(const allocation& each, const surroundings& around) const {
    if (each.status() != pb::CLIENT_PENDING && each.status() != pb::CLIENT_RUNNING) return;
    const auto found = around.nodes.find(each.placement->node_id());
    if (found != around.nodes.end() && found->second != pb::NODE_DOWN) return;
    out.add(rule::nothing_on_dead_nodes, "allocation {} is {} on node {}, which is {}", each.id(),
            json::text_of(each.status()), each.placement->node_id(),
            found == around.nodes.end() ? "gone" : "down");
  }

  void summary() const {
    struct both {
      counts said{};
      counts recounted{};
    };
    std::map<std::string, both> groups;
    for (const auto& [name, group] : head->summary()) groups[name].said = counts_of(group);
    for (const auto& [name, group] : head->collected()) groups[name].recounted = counts_of(group);
    for (const allocation& each : allocations) {
      if (each.placement->job_revision() < head->first_revision()) continue;
      ++groups[each.placement->task_group()].recounted.at(each.status());
    }
    for (const auto& [name, group] : groups) {
      for (int status = 0; status < pb::ClientStatus_ARRAYSIZE; ++status) {
        if (group.said.at(status) == group.recounted.at(status)) continue;
        out.add(rule::counts_are_exact, "group {} counts {} {}, but has {}", name,
                group.said.at(status), json::text_of(static_cast<pb::ClientStatus>(status)),
                group.recounted.at(status));
      }
    }
  }

  void children(const surroundings& around) const {
    pb::ChildrenSummary recount;
    recount.set_pending(around.children_of(*head, pb::JOB_PENDING));
    recount.set_running(around.children_of(*head, pb::JOB_RUNNING));
    recount.set_dead(head->children_launched() - recount.pending() - recount.running());
    if (recount.SerializeAsString() == head->children().SerializeAsString()) return;
    out.add(rule::counts_are_exact, "it counts its children as {}, but has {}",
            json::encode(head->children()), json::encode(recount));
  }

  report out;
  const pb::JobHead* head;
  std::vector<allocation> allocations;
  std::vector<shared<pb::Evaluation>> evaluations;
  std::vector<shared<pb::Deployment>> deployments;
};

}  // namespace

void check_jobs(const snapshot& records, settled mailboxes, std::vector<violation>& found) {
  std::optional<surroundings> around;
  if (mailboxes == settled::yes) around.emplace(records);
  for_each<pb::JobHead>(records, [&](const pb::JobHead& head) {
    const job_key job = job_of(head);
    const job_check check{report(found, job), &head, records.allocations_of(job),
                          records.all_of<pb::Evaluation>(job), records.all_of<pb::Deployment>(job)};
    check.always();
    if (around) check.when_settled(*around);
  });
}

}  // namespace troupe::state::invariants
