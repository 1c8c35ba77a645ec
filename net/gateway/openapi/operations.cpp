#include "net/gateway/openapi/operations.hpp"

#include <array>

#include "spec/text/words.hpp"

namespace troupe::gateway::openapi {
namespace {

constexpr auto jobs = std::to_array<operation>({
    {"GET /v1/jobs", "List jobs", "[JobStub]", "namespace.any list meta"},
    {"PUT /v1/jobs", "Run a job, or update one", "JobReply", "namespace.job", "JobRequest"},
    {"PUT /v1/jobs/parse", "Turn a job file into JSON", "Job", "namespace", "ParseRequest"},
    {"PUT /v1/validate/job", "Check a job", "ValidateReply", "namespace.job", "JobRequest"},
    {"GET /v1/job/{job_id}", "Read a job", "Job", "namespace"},
    {"PUT /v1/job/{job_id}", "Run or update this job", "JobReply", "namespace.job", "JobRequest"},
    {"DELETE /v1/job/{job_id}", "Stop a job", "JobReply",
     "namespace purge no_shutdown_delay eval_priority"},
    {"PUT /v1/job/{job_id}/plan", "Tell what running a job would change", "PlanReply",
     "namespace.job", "JobRequest"},
    {"GET /v1/job/{job_id}/summary", "Count a job's allocations and children", "JobSummary",
     "namespace"},
    {"GET /v1/job/{job_id}/versions", "List a job's versions, newest first", "JobVersions",
     "namespace diffs"},
    {"GET /v1/job/{job_id}/submission", "Read the file that a job came from", "JobSubmission",
     "namespace version"},
    {"GET /v1/job/{job_id}/allocations", "List a job's allocations, oldest first", "[Allocation]",
     "namespace all resources"},
    {"GET /v1/job/{job_id}/evaluations", "List a job's evaluations, oldest first", "[Evaluation]",
     "namespace all"},
    {"GET /v1/job/{job_id}/deployments", "List a job's deployments, oldest first", "[Deployment]",
     "namespace all"},
    {"GET /v1/job/{job_id}/deployment", "Read a job's latest deployment", "Deployment?",
     "namespace"},
    {"GET /v1/job/{job_id}/services", "List a job's service instances", "[ServiceRegistration]",
     "namespace"},
    {"PUT /v1/job/{job_id}/evaluate", "Have a job evaluated again", "JobReply", "namespace",
     "EvaluateRequest"},
    {"PUT /v1/job/{job_id}/revert", "Go back to an earlier version of a job", "JobReply",
     "namespace", "RevertRequest"},
    {"PUT /v1/job/{job_id}/stable", "Mark a version of a job as stable, or not", "JobReply",
     "namespace", "StabilityRequest"},
    {"PUT /v1/job/{job_id}/dispatch", "Launch a parameterized job", "DispatchReply",
     "namespace idempotency_token", "DispatchRequest"},
    {"PUT /v1/job/{job_id}/periodic/force", "Launch a periodic job now", "JobReply", "namespace"},
    {"GET /v1/job/{job_id}/actions", "List the actions of a job's tasks", "[JobAction]",
     "namespace"},
    {"GET /v1/job/{job_id}/action", "Run one of a task's actions", "ExecOutput...",
     "namespace action allocID task.optional tty ws_handshake", "ExecInput", "101"},
    {"GET /v1/job/{job_id}/scale", "Read a job's counts and scaling events", "ScaleStatus",
     "namespace"},
    {"PUT /v1/job/{job_id}/scale", "Change a group's count", "JobReply", "namespace",
     "ScaleRequest"},
    {"GET /v1/scaling/policies", "List scaling policies", "[ScalingPolicy]",
     "namespace.any prefix job type.policy"},
    {"GET /v1/scaling/policy/{policy_id}", "Read a scaling policy", "ScalingPolicy"},
});

constexpr auto scheduling = std::to_array<operation>({
    {"GET /v1/evaluations", "List evaluations", "[Evaluation]", "namespace.any list job status"},
    {"GET /v1/evaluations/count", "Count evaluations", "CountReply",
     "namespace.any prefix filter job status"},
    {"GET /v1/evaluation/{eval_id}", "Read an evaluation", "Evaluation"},
    {"GET /v1/evaluation/{eval_id}/allocations", "List the allocations that an evaluation placed",
     "[Allocation]", "resources"},
    {"GET /v1/deployments", "List deployments", "[Deployment]", "namespace.any list"},
    {"GET /v1/deployment/{deployment_id}", "Read a deployment", "Deployment"},
    {"GET /v1/deployment/allocations/{deployment_id}", "List a deployment's allocations",
     "[Allocation]", "resources"},
    {"PUT /v1/deployment/promote/{deployment_id}", "Promote a deployment's canaries",
     "DeploymentReply", "", "DeploymentRequest"},
    {"PUT /v1/deployment/pause/{deployment_id}", "Pause or resume a deployment", "DeploymentReply",
     "", "DeploymentRequest"},
    {"PUT /v1/deployment/fail/{deployment_id}", "Fail a deployment", "DeploymentReply"},
    {"PUT /v1/deployment/allocation-health/{deployment_id}", "Mark allocations healthy, or not",
     "DeploymentReply", "", "DeploymentRequest"},
    {"GET /v1/operator/scheduler/configuration", "Read the scheduler's settings",
     "SchedulerConfigReply"},
    {"PUT /v1/operator/scheduler/configuration", "Change the scheduler's settings", "UpdatedReply",
     "cas", "SchedulerConfig"},
});

constexpr auto allocations = std::to_array<operation>({
    {"GET /v1/allocations", "List allocations", "[Allocation]",
     "namespace.any list resources task_states"},
    {"GET /v1/allocation/{alloc_id}", "Read an allocation", "Allocation"},
    {"PUT /v1/allocation/{alloc_id}/stop", "Stop an allocation, and have it replaced", "JobReply",
     "no_shutdown_delay"},
    {"GET /v1/allocation/{alloc_id}/services", "List an allocation's service instances",
     "[ServiceRegistration]"},
    {"GET /v1/allocation/{alloc_id}/checks", "Read the results of an allocation's checks",
     "{CheckResult}"},
    {"PUT /v1/allocation/{alloc_id}/identity", "Sign a task's workload identity", "Credential", "",
     "CredentialRequest"},
    {"PUT /v1/allocation/{alloc_id}/vault-token", "Make a task's Vault token", "Credential", "",
     "CredentialRequest"},
    {"GET /v1/client/allocation/{alloc_id}/checks", "Read the results of an allocation's checks",
     "{CheckResult}"},
    {"GET /v1/client/allocation/{alloc_id}/stats", "Measure what an allocation's tasks use",
     "AllocationUsage", "task.optional"},
    {"GET /v1/client/allocation/{alloc_id}/waits", "List what an allocation waits for on its node",
     "NodeWaits"},
    {"PUT /v1/client/allocation/{alloc_id}/signal", "Send a signal to tasks", "object", "",
     "TaskRequest"},
    {"PUT /v1/client/allocation/{alloc_id}/restart", "Restart tasks in place", "object", "",
     "TaskRequest"},
    {"GET PUT /v1/client/allocation/{alloc_id}/gc", "Remove a finished allocation's folder",
     "object"},
    {"GET /v1/client/allocation/{alloc_id}/exec", "Run a command inside a task", "ExecOutput...",
     "task command tty ws_handshake", "ExecInput", "101"},
    {"GET /v1/client/allocation/{alloc_id}/snapshot", "Fetch a finished allocation's disk",
     "application/x-tar"},
    {"GET /v1/client/fs/ls/{alloc_id}", "List a folder", "[FileInfo]", "path.folder"},
    {"GET /v1/client/fs/stat/{alloc_id}", "Describe a file", "FileInfo", "path.file"},
    {"GET /v1/client/fs/cat/{alloc_id}", "Read a file", "text/plain", "path.file"},
    {"GET /v1/client/fs/readat/{alloc_id}", "Read a part of a file", "text/plain",
     "path.file offset.bytes limit.bytes"},
    {"GET /v1/client/fs/stream/{alloc_id}", "Follow a file", "FileFrame...",
     "path.file offset.bytes origin follow.file"},
    {"GET /v1/client/fs/logs/{alloc_id}", "Read or follow a task's output",
     "FileFrame... text/plain", "task type.log offset.bytes origin follow.log plain"},
});

constexpr auto nodes = std::to_array<operation>({
    {"GET /v1/nodes", "List nodes", "[NodeStub]", "list resources os"},
    {"GET /v1/node/{node_id}", "Read a node", "Node"},
    {"GET /v1/node/{node_id}/allocations", "List a node's allocations", "[Allocation]"},
    {"PUT /v1/node/{node_id}/drain", "Begin or end a node's drain", "NodeReply", "",
     "NodeDrainRequest"},
    {"PUT /v1/node/{node_id}/eligibility", "Say whether a node takes new work", "NodeReply", "",
     "EligibilityRequest"},
    {"PUT /v1/node/{node_id}/evaluate", "Have a node's jobs evaluated again", "NodeReply"},
    {"PUT /v1/node/{node_id}/purge", "Forget a node", "NodeReply"},
    {"GET /v1/node/pools", "List node pools", "[NodePool]", "list"},
    {"PUT /v1/node/pools", "Make or change a node pool", "UpdatedReply", "", "NodePool"},
    {"GET /v1/node/pool/{pool_name}", "Read a node pool", "NodePool"},
    {"PUT /v1/node/pool/{pool_name}", "Make or change this node pool", "UpdatedReply", "",
     "NodePool"},
    {"DELETE /v1/node/pool/{pool_name}", "Delete a node pool that is unused", "UpdatedReply"},
    {"GET /v1/node/pool/{pool_name}/nodes", "List a pool's nodes", "[NodeStub]",
     "list resources os"},
    {"GET /v1/node/pool/{pool_name}/jobs", "List a pool's jobs", "[JobStub]",
     "namespace.any list meta"},
    {"GET /v1/client/stats", "Measure a node's processors, memory and disks", "HostUsage"},
    {"GET /v1/client/metadata", "Read a node's metadata", "NodeMeta"},
    {"PUT /v1/client/metadata", "Change a node's metadata", "NodeMeta", "", "NodeMetaRequest"},
    {"GET PUT /v1/client/gc", "Remove the folders of a node's finished allocations", "object"},
});

constexpr auto services = std::to_array<operation>({
    {"GET /v1/services", "List services", "[NamespaceServices]", "namespace.any"},
    {"GET /v1/service/{service_name}", "List a service's instances", "[ServiceRegistration]",
     "namespace.any filter per_page next_token reverse passing tag choose"},
    {"DELETE /v1/service/{service_name}/{instance_id}", "Take an instance out of the registry",
     "object", "namespace"},
});

constexpr auto secrets = std::to_array<operation>({
    {"GET /v1/vars", "List variables, without their items", "[VariableView]", "namespace.any list"},
    {"GET /v1/var/{variable_path}", "Read a variable", "VariableView", "namespace"},
    {"PUT /v1/var/{variable_path}", "Write or lock a variable", "VariableView",
     "namespace cas lock-acquire lock-renew lock-release", "VariableView", "200 409"},
    {"DELETE /v1/var/{variable_path}", "Delete a variable", "VariableView", "namespace cas", "",
     "204 409"},
    {"GET /v1/operator/keyring/keys", "List root keys", "[RootKeyView]", "index wait"},
    {"PUT /v1/operator/keyring/rotate", "Make a new root key", "RootKeyReply",
     "full algo publish_time"},
    {"DELETE /v1/operator/keyring/key/{key_id}", "Remove a root key", "RootKeyReply", "force"},
    {"GET /.well-known/jwks.json", "List the public keys of workload identities", "JsonWebKeys",
     "index wait"},
    {"GET /.well-known/openid-configuration", "Describe the issuer of workload identities",
     "OpenIdConfiguration"},
});

constexpr auto access = std::to_array<operation>({
    {"GET /v1/namespaces", "List namespaces", "[Namespace]", "list"},
    {"PUT /v1/namespace", "Make or change a namespace", "", "", "NamespaceSpec"},
    {"GET /v1/namespace/{namespace_name}", "Read a namespace", "Namespace"},
    {"PUT /v1/namespace/{namespace_name}", "Make or change this namespace", "", "",
     "NamespaceSpec"},
    {"DELETE /v1/namespace/{namespace_name}", "Delete a namespace that is empty"},
    {"PUT /v1/acl/bootstrap", "Take the first management token", "TokenView", "",
     "BootstrapRequest"},
    {"GET /v1/acl/policies", "List ACL policies", "[PolicyStub]", "list"},
    {"GET /v1/acl/policy/{policy_name}", "Read an ACL policy", "AclPolicy"},
    {"PUT /v1/acl/policy/{policy_name}", "Make or change an ACL policy", "", "", "AclPolicy"},
    {"DELETE /v1/acl/policy/{policy_name}", "Delete an ACL policy"},
    {"GET /v1/acl/roles", "List ACL roles", "[AclRole]", "list"},
    {"PUT /v1/acl/role", "Make an ACL role", "AclRole", "", "AclRole"},
    {"GET /v1/acl/role/{role_id}", "Read an ACL role", "AclRole"},
    {"GET /v1/acl/role/name/{role_name}", "Read an ACL role by its name", "AclRole"},
    {"PUT /v1/acl/role/{role_id}", "Change an ACL role", "AclRole", "", "AclRole"},
    {"DELETE /v1/acl/role/{role_id}", "Delete an ACL role"},
    {"GET /v1/acl/tokens", "List tokens, without their secrets", "[TokenView]", "list global"},
    {"PUT /v1/acl/token", "Make a token", "TokenView", "", "TokenView"},
    {"GET /v1/acl/token/self", "Read the token that is sent", "TokenView"},
    {"GET /v1/acl/token/{accessor_id}", "Read a token", "TokenView"},
    {"PUT /v1/acl/token/{accessor_id}", "Change a token", "TokenView", "", "TokenView"},
    {"DELETE /v1/acl/token/{accessor_id}", "Delete a token"},
    {"GET /v1/acl/bearer", "Tell what the token that is sent stands for", "Standing"},
    {"GET /v1/acl/replica", "Read all that other regions copy from this one", "Replica"},
});

constexpr auto servers = std::to_array<operation>({
    {"GET /v1/status/leader", "Give the leader's address, which is empty if there is none",
     "string"},
    {"GET /v1/status/peers", "List the addresses of the region's servers", "[string]"},
    {"GET /v1/regions", "List regions", "[string]"},
    {"GET /v1/agent/members", "List the servers of all regions", "Members"},
    {"PUT /v1/agent/join", "Join this server to others", "JoinReply", "address.servers"},
    {"PUT /v1/agent/force-leave", "Take a server out", "", "node.server prune"},
    {"GET /v1/operator/raft/configuration", "List Raft's members", "RaftConfiguration"},
    {"DELETE /v1/operator/raft/peer", "Take a member out of Raft", "", "id.peer address.peer"},
    {"PUT /v1/operator/raft/transfer-leadership", "Hand leadership over", "TransferReply",
     "id.peer address.peer"},
    {"GET /v1/operator/autopilot/configuration", "Read the autopilot's settings",
     "AutopilotConfiguration"},
    {"GET /v1/operator/autopilot/health", "Tell whether every server keeps up", "AutopilotHealth",
     "", "", "200 429"},
    {"GET /v1/operator/snapshot", "Save the servers' state", "application/x-gzip"},
    {"PUT /v1/operator/snapshot", "Replace the servers' state", "SnapshotRestored",
     "without_key X-Troupe-Snapshot-Key", "application/x-gzip"},
    {"GET /v1/operator/snapshot/key", "Give the key to snapshots' variables", "SnapshotKeys"},
    {"GET /v1/operator/verify", "List the invariants that stay broken", "VerifyReply"},
    {"PUT /v1/system/gc", "Collect all that has finished"},
    {"PUT /v1/system/reconcile/summaries", "Do nothing, since summaries cannot drift"},
});

constexpr auto agents = std::to_array<operation>({
    {"GET /v1/openapi.json", "Give this description", "object"},
    {"GET /v1/agent/self", "Describe this agent", "AgentSelf"},
    {"GET /v1/agent/health", "Tell whether this agent works", "AgentHealth", "type.role", "",
     "200 500"},
    {"GET /v1/agent/servers", "List the servers that this client knows", "[string]"},
    {"PUT /v1/agent/servers", "Replace the servers that this client knows", "", "address.servers"},
    {"GET /v1/agent/monitor", "Follow an agent's log", "FileFrame... text/plain",
     "log_level log_json plain"},
    {"GET /v1/metrics", "Read this agent's metrics", "Metrics text/plain", "format"},
});

constexpr auto insight = std::to_array<operation>({
    {"PUT /v1/search", "Find IDs by their start", "SearchReply", "namespace.any", "SearchRequest"},
    {"GET /v1/event/stream", "Follow changes", "EventBatch...", "namespace.any topic index.events"},
    {"GET /v1/why", "Say what something waits for, or what ended it", "Explanation",
     "namespace.any id.subject kind.subject"},
    {"GET /v1/actors", "List actors", "[Actor]",
     "namespace job kind.actor prefix search.actor parent.actor waiting warned sort.actor reverse "
     "per_page next_token"},
    {"GET /v1/actors/view", "Give one screenful of actors", "ActorView",
     "namespace job kind.actor prefix search.actor parent.actor waiting warned sort.actor reverse "
     "offset.rows rows tree open around"},
    {"GET /v1/actor", "Read an actor", "Actor", "path.actor retired"},
    {"PUT /v1/actor/restart", "Restart an actor", "Actor", "path.actor"},
    {"GET /v1/actor/trace", "Follow an actor's messages and what they cause",
     "application/x-ndjson=TraceStep...", "path.actor limit.steps"},
});

constexpr auto all = std::to_array<chapter>({
    {"Jobs", jobs},
    {"Scheduling", scheduling},
    {"Allocations", allocations},
    {"Nodes", nodes},
    {"Services", services},
    {"Secrets", secrets},
    {"Access", access},
    {"Servers", servers},
    {"Agents", agents},
    {"Insight", insight},
});

}  // namespace

bool operation::describes(const gateway::route& real) const {
  const auto own = path();
  const auto opening = own.find('{');
  const bool has_id = opening != std::string_view::npos;
  return has_id == real.has_id && own.substr(0, opening) == real.prefix &&
         (!has_id || own.substr(own.rfind('}') + 1) == real.suffix) &&
         spec::is_one_of(real.verb_name(), route);
}

std::span<const chapter> chapters() { return all; }

}  // namespace troupe::gateway::openapi
