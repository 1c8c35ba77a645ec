#include "net/gateway/access/rules.hpp"

#include <algorithm>
#include <array>

#include "spec/job/identities.hpp"
#include "spec/text/words.hpp"

namespace troupe::gateway {
namespace {

using namespace acl::can;
using acl::subject;
using manner = access_rule::manner;

void management(const petition& from) { from.who.deny("management rights"); }

template <subject About>
void for_all(const petition& from) {
  from.who.demand(About, from.wanted);
}
constexpr auto for_nodes = for_all<subject::node>;
constexpr auto for_agents = for_all<subject::agent>;
constexpr auto for_operations = for_all<subject::operations>;

// The handler decides by the name that it finds in the body, or for each row.
template <subject About>
void somewhere(const petition& from) {
  if (from.who.rights.allows_somewhere(About, from.wanted)) return;
  const auto* kind = About == subject::variable    ? " for any variable"
                     : About == subject::node_pool ? " for any node pool"
                                                   : "";
  from.who.deny(acl::names_of(About, from.wanted) + kind);
}
constexpr auto in_some_namespace = somewhere<subject::space>;

void in_namespace(const petition& from) {
  from.who.demand(subject::space, from.wanted, from.asked.space());
}

// With ?namespace=*, the handler leaves out the rows of other namespaces.
void in_listed_namespaces(const petition& from) {
  if (from.asked.space() == "*") return in_some_namespace(from);
  in_namespace(from);
}

// Null if there is no such record. A node knows of its own allocations before a follower may.
template <class Record>
state::shared<Record> named_record(const petition& from) {
  if constexpr (std::is_same_v<Record, pb::Placement>) {
    const auto* node = from.asked.agent.client;
    const bool is_local = node != nullptr && from.asked.chosen->where == home::allocation;
    if (auto own = is_local ? node->placement(from.asked.id) : nullptr) return own;
  }
  return from.records != nullptr ? from.records->find_by_id<Record>(from.asked.id) : nullptr;
}

// The record's own namespace counts, whichever the request names.
template <class Record>
void in_namespace_of(const petition& from) {
  const auto found = named_record<Record>(from);
  if (found && from.who.may(from.wanted, found->namespace_())) return;
  if (found) {
    from.who.deny(acl::names_of(subject::space, from.wanted) + " in the namespace that holds this");
  }
  in_some_namespace(from);
  // A view may wait for the record, and is checked again with each snapshot that it reads.
  if (from.asked.chosen->read != nullptr) return;
  refuse(fault::not_found, "{} not found",
         std::is_same_v<Record, pb::Placement> ? "alloc" : "deployment");
}
constexpr auto for_allocation = in_namespace_of<pb::Placement>;

std::string driver_to_enter(const petition& from) {
  const auto& task = from.asked.text("task");
  if (const auto* node = from.asked.agent.client; node && node->placement(from.asked.id)) {
    return node->driver_of(from.asked.id, task);
  }
  const auto placed = require(named_record<pb::Placement>(from), "alloc");
  const auto version = require(
      from.records->find<pb::JobVersion>(state::job_of(*placed), placed->job_revision()), "job");
  const auto* found = spec::find_task(version->job(), placed->task_group(), task);
  return found != nullptr ? found->driver() : "";
}

void for_exec(const petition& from) {
  for_allocation(from);
  // With no such task, the node says so.
  const auto driver = driver_to_enter(from);
  if (driver.empty() || spec::is_one_of(driver, "exec java docker podman")) return;
  for_allocation({from.asked, from.who, from.records, alloc_node_exec});
}

bool is_node(const petition& from) {
  return from.who.is == bearer::kind::node && from.records != nullptr;
}

void as_its_node(const petition& from) {
  const auto placed = is_node(from) ? named_record<pb::Placement>(from) : nullptr;
  if (!placed || placed->node_id() != from.who.id) from.who.deny("the secret of this one's node");
}

// A node may fetch the disk that one of its own allocations is to take over.
void for_disk(const petition& from) {
  if (!is_node(from)) return for_allocation(from);
  const auto inherits = [&](const state::allocation& own) {
    return own.placement->previous_allocation() == from.asked.id && !own.finished();
  };
  if (std::ranges::none_of(from.records->allocations_on(from.who.id), inherits)) {
    from.who.deny("an allocation that replaces this one");
  }
}

void for_services(const petition& from) {
  const auto space = from.asked.space();
  if (space != "*" && !from.who.may_read_services(space)) in_namespace(from);
}

void for_scaling(const petition& from) {
  const auto space = from.asked.space();
  if (space != "*" && !from.who.may_see_scaling(from.wanted, space)) in_namespace(from);
}

void for_variable(const petition& from) {
  from.who.demand_variable(from.wanted, from.asked.space(), from.asked.id);
}

// The handler leaves out what the bearer may not list.
void for_variable_list(const petition& from) {
  const auto& who = from.who;
  const auto space = from.asked.space();
  if (who.is == bearer::kind::workload && space != "*" && space != who.task.namespace_() &&
      !who.rights.sees_namespace(space)) {
    who.deny(fmt::format("rights in namespace {:?}", space));
  }
}

void for_namespace(const petition& from) {
  if (from.who.rights.sees_namespace(from.asked.id)) return;
  from.who.deny(fmt::format("rights in namespace {:?}", from.asked.id));
}

void for_pool(const petition& from) {
  from.who.demand(subject::node_pool, from.wanted, from.asked.id);
}

void for_pool_and_nodes(const petition& from) {
  for_pool(from);
  for_nodes(from);
}

// Actors and broken invariants name the jobs of every namespace, and the nodes.
void for_whole_cluster(const petition& from) {
  for_operations(from);
  from.who.demand(subject::node, read);
  if (from.who.rights.allows_everywhere(subject::space, read_job)) return;
  from.who.deny("read-job in every namespace");
}

void for_jobs_or_nodes(const petition& from) {
  if (!from.who.rights.allows(subject::node, read)) in_listed_namespaces(from);
}

bool is_about_jobs(std::string_view topic) {
  return spec::is_one_of(topic, "Job Evaluation Deployment Allocation Service");
}

// Each topic that is named must have something that the bearer may see.
void for_events(const petition& from) {
  auto topics = from.asked.all("topic");
  if (topics.empty()) topics.emplace_back(1, '*');
  const auto& rights = from.who.rights;
  for (const std::string_view each : topics) {
    const auto topic = each.substr(0, each.find(':'));
    const bool sees_pools = rights.allows_somewhere(subject::node_pool, read);
    if (topic == "*" && (sees_pools || rights.allows(subject::node, read))) continue;
    if (topic == "*" || is_about_jobs(topic)) {
      in_listed_namespaces(from);
    } else if (topic == "Node") {
      from.who.demand(subject::node, read);
    } else if (topic != "NodePool" || !sees_pools) {
      from.who.deny(fmt::format("the right to see events of the topic {:?}", topic));
    }
  }
}

struct wording {
  void (*check)(const petition&);
  std::string_view text;  // Its {} stands for the rule's capabilities.
  subject about = subject::space;
};

constexpr std::string_view where_it_lives = "{} in the namespace that holds it";

// For the API's description.
constexpr auto wordings = std::to_array<wording>({
    {management, "a management token"},
    {for_nodes, "node:{}", subject::node},
    {for_agents, "agent:{}", subject::agent},
    {for_operations, "operator:{}", subject::operations},
    {in_some_namespace, "{} in the namespace that it concerns"},
    {somewhere<subject::variable>, "{} for the variable", subject::variable},
    {somewhere<subject::node_pool>, "{} for the node pool", subject::node_pool},
    {in_namespace, "{} in the namespace"},
    {in_listed_namespaces, "{} in the namespace, or with * in those that are to be listed"},
    {for_allocation, where_it_lives},
    {in_namespace_of<pb::Evaluation>, where_it_lives},
    {in_namespace_of<pb::Deployment>, where_it_lives},
    {for_exec, "{} in its namespace, and alloc-node-exec too unless the task is isolated"},
    {as_its_node, "the secret of the allocation's node"},
    {for_disk, "{} in its namespace, or the secret of the node that is to take the disk over"},
    {for_services, "{} in the namespace, or a workload identity"},
    {for_scaling, "{} in the namespace, or list-jobs and read-job"},
    {for_variable, "{} for the variable", subject::variable},
    {for_variable_list, "no rights, and shows only what the caller may list"},
    {for_namespace, "any right in the namespace"},
    {for_pool, "{} for the node pool", subject::node_pool},
    {for_pool_and_nodes, "{} for the node pool, and node:read", subject::node_pool},
    {for_whole_cluster, "operator:{}, node:read, and read-job in every namespace",
     subject::operations},
    {for_jobs_or_nodes, "{} in the namespace, or node:read"},
    {for_events, "what reading a topic's objects needs: {}, node:read, or read for a node pool"},
});

// A management token passes every check. docs/acl.md has this table in words.
constexpr auto rules = std::to_array<access_rule>({
    {"GET",
     "/v1/agent/health /v1/status/leader /v1/status/peers /v1/regions /.well-known/jwks.json "
     "/.well-known/openid-configuration /v1/openapi.json",
     nullptr, 0, manner::open},
    {"GET", "/v1/agent/ui", nullptr, 0, manner::open},
    {"PUT", "/v1/acl/bootstrap", nullptr, 0, manner::open},
    {"GET", "/v1/metrics", nullptr, 0, manner::optional},

    // These show each bearer only what it may see.
    {"GET",
     "/v1/acl/bearer /v1/acl/policies /v1/acl/policy/* /v1/acl/roles /v1/acl/role/* "
     "/v1/acl/role/name/* /v1/acl/token/* /v1/acl/token/self /v1/namespaces /v1/node/pools "
     "/v1/plugins /v1/volumes"},
    {"PUT", "/v1/search"},

    {"GET",
     "/v1/acl/tokens /v1/acl/replica /v1/operator/snapshot /v1/operator/snapshot/key "
     "/v1/operator/keyring/keys",
     management},
    {"PUT",
     "/v1/acl/role /v1/acl/token /v1/namespace /v1/operator/snapshot /v1/operator/keyring/rotate "
     "/v1/operator/raft/transfer-leadership /v1/system/gc /v1/system/reconcile/summaries",
     management},
    {"PUT DELETE", "/v1/acl/policy/* /v1/acl/role/* /v1/acl/token/* /v1/namespace/*", management},
    {"DELETE", "/v1/operator/keyring/key/* /v1/operator/raft/peer", management},
    {"GET", "/v1/namespace/*", for_namespace},

    {"GET", "/v1/jobs", in_listed_namespaces, list_jobs},
    {"GET",
     "/v1/allocations /v1/deployments /v1/evaluations /v1/evaluations/count /v1/jobs/statuses",
     in_listed_namespaces, read_job},
    {"GET",
     "/v1/job/* /v1/job/*/actions /v1/job/*/allocations /v1/job/*/deployment /v1/job/*/deployments "
     "/v1/job/*/evaluations /v1/job/*/services /v1/job/*/submission /v1/job/*/summary "
     "/v1/job/*/versions",
     in_namespace, read_job},
    {"PUT", "/v1/jobs /v1/job/* /v1/job/*/plan", in_some_namespace, submit_job},
    {"PUT", "/v1/validate/job", in_some_namespace, read_job},
    {"PUT", "/v1/jobs/parse", in_namespace, parse_job | submit_job},
    {"DELETE", "/v1/job/* /v1/service/*", in_namespace, submit_job},
    {"PUT", "/v1/job/*/evaluate /v1/job/*/revert /v1/job/*/stable", in_namespace, submit_job},
    {"PUT", "/v1/job/*/dispatch", in_namespace, dispatch_job},
    {"PUT", "/v1/job/*/periodic/force", in_namespace, dispatch_job | submit_job},
    {"GET", "/v1/job/*/scale", in_namespace, read_job | read_job_scaling},
    {"PUT", "/v1/job/*/scale", in_namespace, submit_job | scale_job},
    {"GET", "/v1/scaling/policies", for_scaling, list_scaling_policies},
    {"GET", "/v1/scaling/policy/*", in_some_namespace, read_job | read_scaling_policy},
    // It goes on as an exec, whose rule then counts too.
    {"GET", "/v1/job/*/action", in_namespace, alloc_exec, manner::lasting},

    {"GET", "/v1/evaluation/* /v1/evaluation/*/allocations", in_namespace_of<pb::Evaluation>,
     read_job},
    {"GET", "/v1/deployment/* /v1/deployment/allocations/*", in_namespace_of<pb::Deployment>,
     read_job},
    {"PUT",
     "/v1/deployment/allocation-health/* /v1/deployment/fail/* /v1/deployment/pause/* "
     "/v1/deployment/promote/*",
     in_namespace_of<pb::Deployment>, submit_job},

    {"GET",
     "/v1/allocation/* /v1/allocation/*/checks /v1/allocation/*/services "
     "/v1/client/allocation/*/checks /v1/client/allocation/*/stats /v1/client/allocation/*/waits",
     for_allocation, read_job},
    {"PUT", "/v1/allocation/*/stop /v1/client/allocation/*/restart /v1/client/allocation/*/signal",
     for_allocation, alloc_lifecycle},
    {"GET PUT", "/v1/client/allocation/*/gc", for_allocation, submit_job},
    {"GET", "/v1/client/allocation/*/exec", for_exec, alloc_exec, manner::lasting},
    {"GET", "/v1/client/allocation/*/snapshot", for_disk, read_fs},
    {"GET", "/v1/client/fs/ls/* /v1/client/fs/stat/*", for_allocation, read_fs},
    {"GET", "/v1/client/fs/cat/* /v1/client/fs/readat/* /v1/client/fs/stream/*", for_allocation,
     read_fs, manner::lasting},
    {"GET", "/v1/client/fs/logs/*", for_allocation, read_logs | read_fs, manner::lasting},
    {"PUT", "/v1/allocation/*/identity /v1/allocation/*/vault-token", as_its_node},

    {"GET", "/v1/services /v1/services/prometheus /v1/service/*", for_services, read_job},
    {"GET", "/v1/vars", for_variable_list},
    {"GET", "/v1/var/*", for_variable, read},
    {"PUT", "/v1/var/*", somewhere<subject::variable>, write},
    {"DELETE", "/v1/var/*", for_variable, destroy},

    {"GET",
     "/v1/nodes /v1/node/* /v1/node/*/allocations /v1/client/metadata /v1/client/stats "
     "/v1/agent/members",
     for_nodes, read},
    {"PUT",
     "/v1/node/*/drain /v1/node/*/eligibility /v1/node/*/evaluate /v1/node/*/purge "
     "/v1/client/metadata",
     for_nodes, write},
    {"GET PUT", "/v1/client/gc", for_nodes, write},
    {"GET", "/v1/node/pool/* /v1/node/pool/*/jobs", for_pool, read},
    {"GET", "/v1/node/pool/*/nodes", for_pool_and_nodes, read},
    {"PUT", "/v1/node/pools", somewhere<subject::node_pool>, write},
    {"PUT", "/v1/node/pool/*", for_pool, write},
    {"DELETE", "/v1/node/pool/*", for_pool, destroy},

    {"GET", "/v1/agent/self /v1/agent/servers", for_agents, read},
    {"GET", "/v1/agent/monitor", for_agents, read, manner::lasting},
    {"PUT", "/v1/agent/force-leave /v1/agent/join /v1/agent/servers", for_agents, write},
    {"GET",
     "/v1/operator/autopilot/configuration /v1/operator/autopilot/health "
     "/v1/operator/raft/configuration /v1/operator/scheduler/configuration",
     for_operations, read},
    {"PUT", "/v1/operator/autopilot/configuration /v1/operator/scheduler/configuration",
     for_operations, write},

    {"GET", "/v1/actor /v1/actors /v1/actors/view /v1/operator/verify", for_whole_cluster, read},
    {"GET", "/v1/actor/trace", for_whole_cluster, read, manner::lasting},
    {"PUT", "/v1/actor/restart", for_whole_cluster, write},
    {"GET", "/v1/why /v1/browse/overview", for_jobs_or_nodes, read_job},
    {"GET", "/v1/browse/jobs", in_listed_namespaces, list_jobs},
    {"GET", "/v1/browse/allocations /v1/browse/deployments /v1/browse/evaluations",
     in_listed_namespaces, read_job},
    {"GET", "/v1/browse/map /v1/browse/nodes", for_nodes, read},
    {"GET", "/v1/browse/services", for_services, read_job},
    {"GET", "/v1/browse/variables", for_variable_list},
    // Each of its views is checked by the rule of that view's own route.
    {"GET", "/v1/watch", nullptr, 0, manner::lasting},
    {"GET", "/v1/event/stream", for_events, read_job, manner::lasting},
});

// A mount's volume may be named by one of the node's attributes.
bool mounts_both_ways(const pb::TaskGroup& group, const std::string& volume) {
  return std::ranges::any_of(group.tasks(), [&](const pb::Task& task) {
    return std::ranges::any_of(task.volume_mounts(), [&](const pb::VolumeMount& mount) {
      return mount.propagation_mode() == "bidirectional" &&
             (mount.volume() == volume || mount.volume().find("${") != std::string::npos);
    });
  });
}

}  // namespace

const access_rule* rule_for(const route& chosen) {
  static constexpr access_rule for_anyone{.how = manner::open};
  const auto pattern = chosen.pattern();
  const auto* found = std::ranges::find_if(rules, [&](const access_rule& each) {
    return spec::is_one_of(chosen.verb_name(), each.verbs) &&
           spec::is_one_of(pattern, each.patterns);
  });
  if (found != rules.end()) return found;
  return chosen.is_refusal ? &for_anyone : nullptr;
}

std::string needs_of(const access_rule& rule) {
  if (rule.how == manner::open) return "no token";
  if (rule.check == nullptr) return "no rights, and shows only what the caller may see";
  const auto* found = std::ranges::find(wordings, rule.check, &wording::check);
  if (found == wordings.end()) return {};
  return fmt::format(fmt::runtime(found->text), acl::names_of(found->about, rule.wanted));
}

bool may_see_event(const bearer& who, std::string_view topic, std::string_view space,
                   std::string_view key) {
  if (who.is_management()) return true;
  if (topic == "Node") return who.rights.allows(subject::node, read);
  if (topic == "NodePool") return who.rights.allows(subject::node_pool, read, key);
  return is_about_jobs(topic) && who.may(read_job, space);
}

void demand_volumes(const bearer& who, const pb::Job& job) {
  for (const auto& group : job.task_groups()) {
    for (const auto& [name, volume] : std::map(group.volumes().begin(), group.volumes().end())) {
      const bool only_reads = volume.read_only() && !mounts_both_ways(group, name);
      who.demand(subject::host_volume, only_reads ? read : write, volume.source());
    }
  }
}

}  // namespace troupe::gateway
