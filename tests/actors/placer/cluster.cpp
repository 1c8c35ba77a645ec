#include "tests/actors/placer/cluster.hpp"

namespace troupe::placer::testing {
namespace {

template <class Record>
void merge(Record& into, std::string_view members) {
  const auto outcome =
      json::decode(fmt::format("{{{}}}", members), into, json::unknown_keys::refuse);
  if (!outcome) BOOST_FAIL(outcome.error().message);
}

}  // namespace

request job(const std::string& name, const job_shape& shape) {
  auto version = std::make_shared<pb::JobVersion>();
  pb::Job& made = *version->mutable_job();
  merge(made, R"("Type":"service","Priority":50,"Datacenters":["*"],"NodePool":"default",
      "TaskGroups":[{"Name":"app","Tasks":[{"Name":"main","Driver":"raw_exec"}]}])");
  pb::TaskGroup& group = *made.mutable_task_groups(0);
  group.set_count(shape.count);
  group.mutable_tasks(0)->mutable_resources()->set_cpu(10);
  group.mutable_tasks(0)->mutable_resources()->set_memory(shape.memory);
  merge(*group.mutable_tasks(0), shape.task);
  merge(group, shape.group);
  merge(made, shape.job);
  return {.evaluation = name,
          .job = {"default", name},
          .groups = {{version, "app", std::vector<ask>(shape.count)}}};
}

request replacing(request asked, const names& ids) {
  asked.groups[0].asks.clear();
  for (const std::string& id : ids) asked.groups[0].asks.push_back({.replaces = id});
  return asked;
}

request everywhere(request asked, names covered) {
  asked.groups[0].asks.clear();
  asked.groups[0].everywhere = true;
  asked.groups[0].covered_nodes = std::move(covered);
  return asked;
}

names nodes_of(const group_answer& given) {
  names found;
  for (const grant& each : given.grants) found.push_back(each.placement.node_id());
  return found;
}

counts count_by_node(const group_answer& given) {
  counts found;
  for (const std::string& id : nodes_of(given)) ++found[id];
  return found;
}

counts plain(const google::protobuf::Map<std::string, int>& values) {
  return {values.begin(), values.end()};
}

void cluster::node(const std::string& id, std::string_view more) {
  pb::Node made;
  merge(made, R"("Status":"ready","Datacenter":"dc1","NodePool":"default",
      "Drivers":{"raw_exec":{"Detected":true,"Healthy":true}},
      "NodeResources":{"Cpu":{"CpuShares":1000},"Memory":{"MemoryMB":1000},"Disk":{"DiskMB":1000},
                       "Networks":[{"IP":"10.0.0.1"}]})");
  merge(made, more);
  made.set_id(id);
  made.set_name(id);
  made.set_generation(index + 1);
  nodes[id] = tell(std::move(made));
}

void cluster::configure(std::string_view members) {
  pb::SchedulerConfig made;
  merge(made, members);
  tell(std::move(made));
}

group_answer cluster::ask_only(const request& asked) {
  return std::move(std::get<answer>(send(asked).to_evaluations.at(0).second).groups.at(0));
}

group_answer cluster::run(const request& asked) {
  group_answer given = ask_only(asked);
  for (const std::string& id : asked.stopping) stop(id);
  for (const grant& each : given.grants) {
    pb::Placement made = each.placement;
    made.set_namespace_(asked.job.space);
    made.set_job_id(asked.job.id);
    live[each.placement.id()] = tell(std::move(made));
    if (each.ask >= 0) stop(asked.groups[0].asks[each.ask].replaces);
    for (const auto& victim : each.placement.preempts()) stop(victim.allocation_id());
  }
  send(release{asked.evaluation});
  return given;
}

std::string cluster::run_one(const request& asked) {
  return run(asked).grants.at(0).placement.id();
}

void cluster::stop(const std::string& id) {
  if (!live.contains(id)) return;
  pb::Placement stopped = *live.at(id);
  stopped.set_desired_status(pb::DESIRED_STOP);
  live[id] = tell(std::move(stopped));
}

void cluster::finish(const std::string& id) {
  pb::Observation seen;
  seen.set_id(id);
  seen.set_client_status(pb::CLIENT_COMPLETE);
  live.erase(seen.id());
  tell(std::move(seen));
}

step cluster::send(const message& event) {
  step next = logic->decide(event, random);
  for (const state::job_key& each : next.woken) woken.push_back(each.id);
  return next;
}

}  // namespace troupe::placer::testing
