#include "apps/cli/lookup.hpp"

#include <algorithm>

#include "apps/cli/views.hpp"

namespace troupe::cli {
namespace {

template <class Record, class Render>
Record only(std::vector<Record> found, std::string_view noun, const std::string& prefix,
            Render as_table) {
  if (found.empty()) throw failure(R"(No {}(s) with prefix or ID "{}" found)", noun, prefix);
  if (found.size() > 1) {
    throw failure("Prefix \"{}\" matched multiple {}s\n\n{}", prefix, noun, as_table(found));
  }
  return std::move(found.front());
}

template <class Record, class Name>
std::vector<Record> by_name(context& call, const std::string& path, const std::string& prefix,
                            Name name_of) {
  if (prefix.empty()) throw misuse("The name is empty");
  // A whole name sorts before its extensions, so one page does, however many children a job has.
  const bool everywhere = call.agent().chosen().space == "*";
  auto found =
      call.agent().list<Record>(path, {{"prefix", prefix}, {"per_page", everywhere ? "" : "100"}});
  const auto whole = [&](const Record& record) { return name_of(record) == prefix; };
  if (std::ranges::any_of(found, whole)) std::erase_if(found, std::not_fn(whole));
  return found;
}

bool can_start_uuid(const std::string& prefix) {
  return prefix.find_first_not_of("0123456789abcdef-") == std::string::npos;
}

template <class Record>
std::vector<Record> by_uuid(context& call, const std::string& path, const std::string& prefix) {
  if (prefix.size() < 2) throw misuse("An ID must have at least two characters");
  if (!can_start_uuid(prefix)) return {};
  // The API takes whole bytes.
  std::string bytes = prefix;
  if ((bytes.size() - std::ranges::count(bytes, '-')) % 2 == 1) bytes.pop_back();
  auto found = call.agent().list<Record>(path, {{"prefix", bytes}});
  std::erase_if(found, [&](const Record& record) { return !record.id().starts_with(prefix); });
  return found;
}

template <class Record>
Record entering_namespace(context& call, Record record) {
  call.agent().use_namespace(record.namespace_());
  return record;
}

}  // namespace

pb::JobStub find_job(context& call, const std::string& prefix) {
  auto found =
      by_name<pb::JobStub>(call, "/jobs", prefix, [](const auto& job) { return job.id(); });
  return entering_namespace(call, only(std::move(found), "job", prefix,
                                       [&](const auto& jobs) { return job_table(call, jobs); }));
}

pb::NodePool find_pool(context& call, const std::string& prefix) {
  return only(by_name<pb::NodePool>(call, "/node/pools", prefix,
                                    [](const auto& pool) { return pool.name(); }),
              "node pool", prefix, pool_table);
}

pb::Namespace find_namespace(context& call, const std::string& prefix) {
  return only(by_name<pb::Namespace>(call, "/namespaces", prefix,
                                     [](const auto& space) { return space.name(); }),
              "namespace", prefix, namespace_table);
}

pb::Allocation find_allocation(context& call, const std::string& prefix) {
  if (!can_start_uuid(prefix)) {
    throw failure(
        "No allocation(s) with prefix or ID \"{}\" found\n"
        "`troupe job allocs JOB` lists a job's IDs, and logs, fs and exec take -job JOB.",
        prefix);
  }
  return entering_namespace(
      call, only(by_uuid<pb::Allocation>(call, "/allocations", prefix), "allocation", prefix,
                 [&](const auto& found) { return allocation_table(call, found); }));
}

pb::Evaluation find_evaluation(context& call, const std::string& prefix) {
  return entering_namespace(
      call, only(by_uuid<pb::Evaluation>(call, "/evaluations", prefix), "evaluation", prefix,
                 [&](const auto& found) { return evaluation_table(call, found); }));
}

pb::Deployment find_deployment(context& call, const std::string& prefix) {
  return entering_namespace(
      call, only(by_uuid<pb::Deployment>(call, "/deployments", prefix), "deployment", prefix,
                 [&](const auto& found) { return deployment_table(call, found); }));
}

std::string find_node_id(context& call, const std::string& prefix) {
  if (!can_start_uuid(prefix)) {
    throw failure(
        "No node(s) with prefix or ID \"{}\" found\n"
        "A node goes by its ID, not its name: `troupe node status` lists both.",
        prefix);
  }
  return only(by_uuid<pb::NodeStub>(call, "/nodes", prefix), "node", prefix,
              [&](const auto& found) { return table(node_rows(call, found)); })
      .id();
}

std::string chosen_node_id(context& call) {
  if (call.args.on("self") == !call.args.operands().empty()) {
    throw misuse("Name a node or give -self, but not both");
  }
  return call.args.on("self") ? own_node_id(call) : find_node_id(call, call.args.operand(0));
}

std::string own_node_id(context& call) {
  const auto self = call.agent().get<pb::AgentSelf>("/agent/self");
  const auto id = self.stats().client().find("node_id");
  if (id == self.stats().client().end()) throw failure("-self needs an agent that is a client");
  return id->second;
}

pb::Allocation chosen_allocation(context& call) {
  if (!call.args.on("job")) return find_allocation(call, call.args.operand(0));
  const auto found = find_job(call, call.args.operand(0));
  const std::string& job = found.id();
  auto all = call.agent().list<pb::Allocation>(job_path(job) + "/allocations");
  if (all.empty() && (found.periodic() || found.parameterized_job())) {
    throw failure(
        "Job \"{}\" has no allocations: name one of its children, which "
        "`troupe job status` lists",
        job);
  }
  if (all.empty()) throw failure(R"(Job "{}" has no allocations)", job);
  sort_newest_first(all);
  const auto running = std::ranges::find(all, pb::CLIENT_RUNNING, &pb::Allocation::client_status);
  return running == all.end() ? all.front() : *running;
}

std::string chosen_task(context& call, const pb::Allocation& allocation, const std::string& named) {
  if (!named.empty()) return named;
  std::vector<std::string> tasks;
  for (const auto& [name, state] : sorted(allocation.task_states())) tasks.push_back(name);
  if (tasks.empty()) throw failure("Allocation {} has not started", call.id(allocation.id()));
  if (tasks.size() > 1) throw misuse("Name one of the allocation's tasks: {}", joined(tasks, ", "));
  return tasks.front();
}

}  // namespace troupe::cli
