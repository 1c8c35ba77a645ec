// Why no node takes a group's allocations.
#include <algorithm>

#include "actors/placer/needs.hpp"
#include "actors/placer/selector.hpp"
#include "actors/why/inquiry.hpp"

namespace troupe::why {
namespace {

// With this many nodes tried, the few that sit out are beside the point, and slow to find.
constexpr int many_nodes = 1000;

pb::Reason about_nodes(int count, std::string_view one, std::string_view many,
                       std::string_view rest, std::string remedy) {
  return say("", "",
             {.text = fmt::format("{} {} {}{}", count, count == 1 ? "node" : "nodes",
                                  count == 1 ? one : many, rest),
              .remedy = std::move(remedy)});
}

// The most common first.
std::vector<std::pair<std::string, int>> ranked(
    const google::protobuf::Map<std::string, std::int32_t>& counts) {
  const std::map<std::string, int> by_name(counts.begin(), counts.end());
  std::vector<std::pair<std::string, int>> all(by_name.begin(), by_name.end());
  std::ranges::stable_sort(all, std::greater{}, &std::pair<std::string, int>::second);
  return all;
}

pb::Reason explain_objection(const pb::TaskGroup& group, const std::string& objection, int count) {
  if (objection == "missing drivers") {
    std::set<std::string> drivers;
    for (const auto& task : group.tasks()) drivers.insert(task.driver());
    return about_nodes(count, "has", "have",
                       fmt::format(" no working {} driver", fmt::join(drivers, " or ")),
                       drivers.contains("raw_exec")
                           ? R"(A client needs plugin "raw_exec" { config { enabled = true } }.)"
                           : "`troupe why NODE` says what is wrong with a node's drivers.");
  }
  if (objection.starts_with("missing network ")) {
    return about_nodes(count, "lacks", "lack", " the" + objection.substr(objection.find(' ')),
                       "A client needs root for it, and the CNI plugins in its cni_path.");
  }
  if (objection == "distinct_hosts") {
    return about_nodes(count, "already runs", "already run", " one, under distinct_hosts",
                       "Add a node, or lower the count.");
  }
  if (objection.starts_with("${")) {
    return about_nodes(count, "fails", "fail", " the constraint " + objection,
                       "Change the job, or add a node that meets it.");
  }
  return about_nodes(count, "is", "are", " ruled out: " + objection, "");
}

pb::Reason explain_shortage(const pb::TaskGroup& group, const std::string& dimension, int count) {
  const placer::needs wanted(group, false);
  const auto peak = wanted.peak(0);
  std::string lacked = " " + dimension;
  if (dimension == "memory") lacked = fmt::format(" {} MB of free memory", peak.memory);
  if (dimension == "disk") lacked = fmt::format(" {} MB of free disk", peak.disk);
  if (dimension == "cores") lacked = " " + counted(wanted.cores(), "free core", "free cores");
  if (dimension == "cpu") {
    lacked = wanted.cores() > 0 ? " free CPU" : fmt::format(" {} MHz of free CPU", peak.cpu);
  }
  if (dimension.starts_with("network: ")) lacked = fmt::format(" a port ({})", dimension.substr(9));
  return about_nodes(count, "lacks", "lack", lacked,
                     "Add a node, stop other work, or ask for less.");
}

// The nodes that the placer never tried.
struct bystanders {
  int all = 0;
  int other_pool = 0;
  int other_datacenter = 0;
  int absent = 0;
  int draining = 0;
  int ineligible = 0;
  google::protobuf::Map<std::string, std::int32_t> objections;  // To those that take work.
};

bystanders count_bystanders(const inquiry& asking, const pb::Job& job, const pb::TaskGroup& group) {
  const placer::selector rules(job, group);
  bystanders seen;
  asking.records.scan<pb::Node>({}, [&](const auto& row) {
    const auto node = row.parse();
    ++seen.all;
    if (!rules.in_pool(*node)) {
      ++seen.other_pool;
    } else if (!rules.in_datacenters(*node)) {
      ++seen.other_datacenter;
    } else if (node->status() != pb::NODE_READY) {
      ++seen.absent;
    } else if (!state::takes_work(*node)) {
      ++(node->drain() ? seen.draining : seen.ineligible);
    } else {
      for (const auto* objection : rules.objections(*node)) ++seen.objections[*objection];
    }
    return true;
  });
  return seen;
}

void add_bystanders(pb::Reason& reason, const bystanders& seen, const pb::Job& job,
                    bool none_tried) {
  const auto add = [&](int count, const std::string& state, std::string remedy) {
    if (count > 0) add_cause(reason, about_nodes(count, "is", "are", state, std::move(remedy)));
  };
  if (seen.all == 0) {
    add_cause(reason, say("", "",
                          {.text = "no node has joined the cluster",
                           .remedy = "Start an agent with a client block."}));
  }
  add(seen.absent, " not ready", "`troupe node status` lists them.");
  add(seen.draining, " draining",
      "Add a node, or end a drain with `troupe node drain -disable NODE`.");
  add(seen.ineligible, " ineligible", "`troupe node eligibility -enable NODE` lets one take work.");
  if (!none_tried) return;
  add(seen.other_datacenter,
      fmt::format(" outside its datacenters ({})", fmt::join(job.datacenters(), ", ")),
      "Change the job's datacenters, or add a node there.");
  add(seen.other_pool, fmt::format(" outside its node pool {:?}", job.node_pool()),
      "Change the job's node_pool, or add a node to that pool.");
}

pb::Reason explain_group(const inquiry& asking, const dossier& file, const pb::Evaluation& blocked,
                         const std::string& name, const pb::PlacementMetrics& failure) {
  const auto& group = file.group(name);
  const auto queued = blocked.queued_allocations().find(name);
  const int count = std::max(queued != blocked.queued_allocations().end() ? queued->second : 0, 1);
  auto reason = say("evaluation", blocked.id(),
                    {.wait = "unplaced",
                     .text = fmt::format("{} of group {:?} {} unplaced",
                                         counted(count, "allocation", "allocations"), name,
                                         count == 1 ? "is" : "are"),
                     .since = blocked.create_time(),
                     .ends = "a node that suits it has room"});
  for (const auto& [objection, nodes] : ranked(failure.constraint_filtered())) {
    add_cause(reason, explain_objection(group, objection, nodes));
  }
  for (const auto& [dimension, nodes] : ranked(failure.dimension_exhausted())) {
    add_cause(reason, explain_shortage(group, dimension, nodes));
  }
  if (failure.nodes_evaluated() < many_nodes && !state::runs_everywhere(file.job().type())) {
    add_bystanders(reason, count_bystanders(asking, file.job(), group), file.job(),
                   failure.nodes_evaluated() == 0);
  }
  return reason;
}

}  // namespace

void add_unsuitable_nodes(const inquiry& asking, pb::Reason& reason, const pb::Job& job,
                          const pb::TaskGroup& group) {
  const auto seen = count_bystanders(asking, job, group);
  for (const auto& [objection, nodes] : ranked(seen.objections)) {
    add_cause(reason, explain_objection(group, objection, nodes));
  }
  add_bystanders(reason, seen, job, seen.objections.empty());
}

std::vector<pb::Reason> explain_unplaced(inquiry& asking, const dossier& file,
                                         const std::string& only_group) {
  std::vector<pb::Reason> all;
  for (const auto& blocked : file.open_evaluations) {
    if (blocked->status() != pb::EVAL_BLOCKED) continue;
    placement_failures failures(blocked->failed_tg_allocs().begin(),
                                blocked->failed_tg_allocs().end());
    const auto fresh = asking.heard.failures.find(file.key);
    if (fresh == asking.heard.failures.end()) asking.open.jobs.insert(file.key);
    for (auto& [name, failure] : failures) {
      if (!only_group.empty() && name != only_group) continue;
      if (fresh != asking.heard.failures.end() && fresh->second.contains(name)) {
        failure = fresh->second.at(name);
      }
      all.push_back(explain_group(asking, file, *blocked, name, failure));
    }
  }
  return all;
}

}  // namespace troupe::why
