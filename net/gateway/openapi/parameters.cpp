#include <array>

#include "net/gateway/openapi/operations.hpp"

namespace troupe::gateway::openapi {
namespace {

constexpr bool required = true;

constexpr auto all = std::to_array<parameter>({
    // In paths.
    {"accessor_id", "string", "A token's accessor ID, which is not its secret"},
    {"alloc_id", "string", "An allocation's whole ID"},
    {"deployment_id", "string", "A deployment's whole ID"},
    {"eval_id", "string", "An evaluation's whole ID"},
    {"instance_id", "string", "The ID of one of the service's instances"},
    {"job_id", "string", "A job's ID. Its slashes may be escaped or not"},
    {"key_id", "string", "A root key's ID"},
    {"namespace_name", "string", "A namespace's name"},
    {"node_id", "string", "A node's whole ID"},
    {"policy_id", "string", "A scaling policy's ID"},
    {"policy_name", "string", "An ACL policy's name"},
    {"pool_name", "string", "A node pool's name"},
    {"role_id", "string", "An ACL role's ID"},
    {"role_name", "string", "An ACL role's name"},
    {"service_name", "string", "A service's name"},
    {"variable_path", "string", "A variable's path. Its slashes may be escaped or not"},

    // Those that follow from a route's flags.
    {"region", "string", "The region to ask. By default it is the agent's own"},
    {"pretty", "boolean", "Lays the JSON out on lines"},
    {"stale", "boolean", "Any server may answer, though it may be behind the leader"},
    {"index", "integer", "Waits until the reply's X-Nomad-Index would be above this"},
    {"wait", "string", "How long `index` waits at most, such as 30s: 5m by default, 10m at most"},
    {"node_id.client", "string", "The client to ask. By default it is the agent itself"},
    {"server_id", "string", "The server to ask: its name, its RPC address, or `leader`"},
    {"node.actors", "string", "The ID of the client whose actors are meant, or else the leader's"},

    // Lists.
    {"namespace", "string", "By default it is `default`"},
    {"namespace.any", "string", "By default it is `default`, and `*` stands for all"},
    {"namespace.job", "string", "It outranks the namespace in the body"},
    {"prefix", "string", "Only those whose ID, name or path begins with this"},
    {"filter", "string", R"(Only those that an expression matches, such as Status == "running")"},
    {"per_page", "integer", "At most this many"},
    {"next_token", "string", "The X-Nomad-NextToken of the page before"},
    {"reverse", "boolean", "Lists them the other way round"},
    {"job", "string", "Only those of the job with this ID"},
    {"status", "string", "Only those with this status"},
    {"resources", "boolean", "Adds the resources of each"},
    {"task_states", "boolean", "False leaves the tasks' states out"},
    {"os", "boolean", "Adds the attribute `os.name`"},
    {"global", "boolean", "Only the tokens that hold in every region"},
    {"cas", "integer", "Changes nothing unless the ModifyIndex is this. 0 stands for none yet"},

    // Jobs.
    {"meta", "boolean", "Adds each job's metadata"},
    {"all", "boolean", "Adds those of a purged job of the same name"},
    {"include_children", "boolean", "Also the jobs that were launched or dispatched"},
    {"diff_tag", "string", "Refused: versions have no tags"},
    {"diff_version", "integer", "With diffs, compare each version with this one"},
    {"diffs", "boolean", "Adds how each version differs from the one before it"},
    {"brief", "boolean", "Leaves out the versions' groups, and what the diffs find unchanged"},
    {"version", "integer", "By default it is the job's current one"},
    {"purge", "boolean", "Also forgets the job"},
    {"validate", "boolean", "Refuses a job that is not valid, with the line of each fault"},
    {"no_shutdown_delay", "boolean", "Signals the tasks without waiting for shutdown_delay"},
    {"eval_priority", "integer", "From 1 to 100. By default it is the job's"},
    {"idempotency_token", "string", "A second dispatch with this text launches nothing"},
    {"type.policy", "string", "Only the policies whose type begins with this"},

    // Tasks and their files.
    {"task", "string", "The task's name", required},
    {"task.optional", "string", "Only this task"},
    {"action", "string", "The action's name", required},
    {"allocID", "string", "The whole ID of the allocation to run it in", required},
    {"command", "string", "A JSON list of words", required},
    {"tty", "boolean", "Gives the command a terminal"},
    {"ws_handshake", "boolean", R"(The first message brings the token: {"auth_token": "..."})"},
    {"path.folder", "string", "Within the allocation's folder. By default it is that folder"},
    {"path.file", "string", "Within the allocation's folder", required},
    {"offset.bytes", "integer", "How many bytes from the origin to begin"},
    {"limit.bytes", "integer", "At most this many bytes. 0 stands for all"},
    {"origin", "start|end", "Where `offset` counts from. By default it is the start"},
    {"follow.file", "boolean", "False ends the reply at the end of the file"},
    {"follow.log", "boolean", "Goes on as more is written"},
    {"type.log", "stdout|stderr", "Which output", required},
    {"plain", "boolean", "Gives the very bytes, in place of frames"},

    // Services and secrets.
    {"passing", "boolean", "Only the instances whose checks pass"},
    {"starting", "boolean", "Also the new instances whose checks have yet to pass"},
    {"tag", "string", "Only the instances with this tag"},
    {"choose", "string", "COUNT|KEY picks so many, and the same ones each time for one key"},
    {"lock-acquire", "string", "With any value, takes the variable's lock"},
    {"lock-renew", "string", "With any value, renews the lock whose ID is in the body"},
    {"lock-release", "string", "With any value, gives up the lock whose ID is in the body"},
    {"full", "boolean", "Also encrypts every variable with the new key"},
    {"algo", "string", "Any but aes256-gcm is refused"},
    {"publish_time", "integer", "Any but 0 is refused: a new key is active at once"},
    {"force", "boolean", "Removes it though a live allocation may have an identity from it"},

    // Servers and agents.
    {"address.servers", "[string]", "HOST or HOST:PORT", required},
    {"node.server", "string", "The server's name", required},
    {"prune", "boolean", "Also drops it from the list of members"},
    {"id.peer", "string", "The member's Raft ID"},
    {"address.peer", "string", "The member's RPC address, in place of its ID"},
    {"without_key", "boolean", "Restores it though its variables cannot be opened"},
    {"X-Troupe-Snapshot-Key", "string", "The reply of /v1/operator/snapshot/key"},
    {"type.role", "[server|client]", "The roles to report on. By default they are all that it has"},
    {"log_level", "trace|debug|info|warn|error|off", "By default it is info"},
    {"log_json", "boolean", "Makes each line of the log JSON"},
    {"format", "string", "`prometheus` gives its text format"},

    // Events, reasons and actors.
    {"topic", "[string]", "TOPIC or TOPIC:KEY, such as Job:web. By default they are all"},
    {"index.events", "integer", "Begins with the events at this index, if they are still kept"},
    {"id.subject", "string", "An ID or its start, or a node's name", required},
    {"kind.subject", "string", "What the ID names, such as job or node, where that is in doubt"},
    {"path.actor", "string", "Such as leader/job/default/web", required},
    {"kind.actor", "string", "Only the actors of this kind"},
    {"search.actor", "string", "Only the actors that this text is found in"},
    {"parent.actor", "string", "Only the children of the actor with this path"},
    {"waiting", "boolean", "Only the actors that wait for something"},
    {"warned", "boolean", "Only the actors with a warning"},
    {"sort.actor", "path|mailbox|rate|busy|restarts|wait", "By default it is by path"},
    {"rows", "integer", "At most this many rows: 100 by default, 1000 at most"},
    {"tree", "boolean", "Gives the rows of a tree"},
    {"open", "string", "The escaped paths of the tree's open branches, between commas"},
    {"around", "string", "Opens and scrolls the tree to the actor with this path"},
    {"retired", "boolean", "A path that has no actor now is no error"},
    {"limit.steps", "integer", "Ends the trace after this many steps"},

    // Tables.
    {"view", "[string]", "The path and query of a read that takes `index`: 16 at most", required},
    {"search.rows", "string", "Only the rows that have each of these words, in any letter case"},
    {"status.rows", "string", "Only the rows with one of these statuses, between commas"},
    {"offset.rows", "integer", "Skips this many rows"},
    {"per_page.rows", "integer", "50 by default and 200 at most, or for the map 1000"},
    {"sort.rows", "name|newest", "By default newest first, but for jobs without `parent`"},
    {"sort.nodes", "name|cpu|memory", "By default by name, and else the fullest first"},
    {"type.job", "string", "Only the jobs of these types, or periodic or parameterized ones"},
    {"parent.job", "string", "The children of this job. Without it, children are left out"},
    {"id.job", "string", "Only the job with this ID"},
    {"version.rows", "integer", "Only those of this version of the job"},
    {"group", "string", "Only those of this task group"},
    {"node", "string", "Only those of the node with this ID"},
    {"deployment", "string", "Only those of the deployment with this ID"},
    {"evaluation", "string", "Only those of the evaluation with this ID"},
    {"triggered_by", "string", "Only those with this trigger"},
    {"datacenter", "string", "Only those in this datacenter"},
    {"node_pool", "string", "Only those in this node pool"},
    {"node_class", "string", "Only those of this class"},
});

}  // namespace

std::span<const parameter> parameters() { return all; }

std::string_view keys_for(std::string_view word) {
  if (word == "list") return "prefix filter per_page next_token reverse";
  if (word == "table") return "namespace.any search.rows offset.rows per_page.rows reverse";
  if (word == "actors") {
    return "namespace job kind.actor prefix search.actor parent.actor waiting warned sort.actor "
           "reverse";
  }
  return word;
}

}  // namespace troupe::gateway::openapi
