#include "net/gateway/resources/nodes.hpp"

#include <mutex>
#include <set>

#include "net/gateway/access/bearer.hpp"
#include "net/gateway/listing.hpp"
#include "net/gateway/routes.hpp"
#include "net/gateway/shapes.hpp"
#include "spec/config/endpoint.hpp"

namespace troupe::gateway {
namespace {

using state::snapshot;

std::string attribute(const pb::Node& node, const std::string& name) {
  const auto found = node.attributes().find(name);
  return found == node.attributes().end() ? "" : found->second;
}

pb::NodeStub node_stub(const call& asked, const pb::Node& node) {
  pb::NodeStub stub;
  stub.set_id(node.id());
  stub.set_address(spec::parse_endpoint(node.http_addr()).value_or(spec::endpoint{}).host);
  stub.set_name(node.name());
  stub.set_datacenter(node.datacenter());
  stub.set_node_class(node.node_class());
  stub.set_node_pool(node.node_pool());
  stub.set_version(attribute(node, "nomad.version"));
  stub.set_drain(node.drain());
  stub.set_scheduling_eligibility(node.scheduling_eligibility());
  stub.set_status(node.status());
  stub.set_status_description(node.status_description());
  *stub.mutable_drivers() = node.drivers();
  if (node.has_last_drain()) *stub.mutable_last_drain() = node.last_drain();
  stub.set_create_index(node.create_index());
  stub.set_modify_index(node.modify_index());
  if (asked.flag("os")) (*stub.mutable_attributes())["os.name"] = attribute(node, "os.name");
  if (asked.flag("resources")) {
    const auto whole = node_shape(node);
    *stub.mutable_node_resources() = whole.node_resources();
    *stub.mutable_reserved_resources() = whole.reserved_resources();
  }
  return stub;
}

view list_nodes(const call& asked, const snapshot& records) {
  return table_view<pb::Node>(records, [&] { return node_page(asked, records); });
}

view read_node(const call& asked, const snapshot& records) {
  const auto found = records.find_by_id<pb::Node>(asked.id);
  return record_view(records, found, record_topic(asked.id),
                     [found] { return page_of(node_shape(*require(found, "node"))); });
}

view list_allocations(const call& asked, const snapshot& records) {
  auto found = records.allocations_on(asked.id);
  std::erase_if(found, [&](const state::allocation& each) {
    return !asked.who->may(acl::can::read_job, each.placement->namespace_());
  });
  auto index = std::max<std::uint64_t>(asked.agent.changes.last_erasure(), 1);
  for (const auto& each : found) index = std::max(index, modify_index_of(each));
  return {std::min(index, records.index()),
          {node_allocations_topic(asked.id)},
          [&records, found]() -> page {
            allocation_shaper shaper(records);
            json_list list;
            for (const auto& each : found) list.add(shaper.whole(each));
            return {list.finish()};
          }};
}

void changed(const call& asked, const runtime::receipt& done) {
  pb::NodeReply reply;
  reply.set_node_modify_index(done.index);
  reply.set_index(done.index);
  asked.reply(reply, done.index);
}

void send(call& asked, decltype(node::command::action) action) {
  require(asked.agent.store->read().find_by_id<pb::Node>(asked.id), "node");
  asked.agent.leader->send(asked.id,
                           {std::move(action), asked.when_done<runtime::receipt>(changed)});
}

void drain(call& asked) {
  const auto request = asked.body<pb::NodeDrainRequest>();
  asked.check_id(request.node_id());
  node::set_drain action{.mark_eligible = request.mark_eligible(),
                         .meta = {request.meta().begin(), request.meta().end()}};
  if (request.has_drain_spec()) {
    action.strategy.emplace().set_deadline(request.drain_spec().deadline());
    action.strategy->set_ignore_system_jobs(request.drain_spec().ignore_system_jobs());
  }
  send(asked, std::move(action));
}

void set_eligibility(call& asked) {
  const auto request = asked.body<pb::EligibilityRequest>();
  asked.check_id(request.node_id());
  if (!request.has_eligibility())
    refuse(fault::invalid, R"("Eligibility" must be "eligible" or "ineligible")");
  send(asked, node::set_eligibility{request.eligibility()});
}

void purge(call& asked) { send(asked, node::purge{}); }

// Those that have work on the node, and the system jobs that might.
std::set<state::job_key> jobs_concerning(const snapshot& records, const std::string& node_id) {
  std::set<state::job_key> jobs;
  for (const auto& each : records.allocations_on(node_id))
    jobs.insert(state::job_of(*each.placement));
  for (auto& job : records.active_jobs()) {
    const auto head = live_head(records, job);
    if (head && head->type() == "system" && !head->stop()) jobs.insert(std::move(job));
  }
  return jobs;
}

void evaluate(call& asked) {
  struct tally {
    std::mutex mutex;
    pb::NodeReply reply;
    std::size_t awaited = 0;
  };
  const auto records = asked.agent.store->read();
  require(records.find_by_id<pb::Node>(asked.id), "node");
  const auto jobs = jobs_concerning(records, asked.id);
  auto so_far = std::make_shared<tally>();
  so_far->awaited = jobs.size() + 1;
  const auto note = [so_far, self = asked.shared_from_this()](
                        bool is_shown, const result<runtime::receipt>& done) {
    const std::scoped_lock lock(so_far->mutex);
    auto& reply = so_far->reply;
    // A job that has just been purged has nothing to evaluate.
    if (done && is_shown && !done->eval_id.empty()) reply.add_eval_ids(done->eval_id);
    if (done) reply.set_index(std::max(reply.index(), done->index));
    if (--so_far->awaited > 0) return;
    reply.set_eval_create_index(reply.index());
    self->attempt([&](const call& same) { same.reply(reply, reply.index()); });
  };
  for (const auto& job : jobs) {
    const bool is_shown = asked.who->may(acl::can::read_job, job.space);
    asked.agent.leader->send(job,
                             {job::evaluate{.node_id = asked.id},
                              runtime::reply<runtime::receipt>(std::bind_front(note, is_shown))});
  }
  note(false, runtime::receipt{.index = records.index()});
}

}  // namespace

page node_page(const call& asked, const snapshot& records,
               const std::function<bool(const pb::Node&)>& wanted) {
  listing list(asked, *pb::NodeStub::descriptor(), pb::Node::descriptor());
  records.scan<pb::Node>(list.range(), [&](const auto& row) {
    const auto node = row.parse();
    if (wanted && !wanted(*node)) return true;
    const auto stub = node_stub(asked, *node);
    const bool matches =
        list.filters_whole() ? list.matches(node_shape(*node)) : list.matches(stub);
    return !matches || list.add(row.position, stub);
  });
  return list.finish();
}

void add_node_routes(route_table& routes) {
  routes.read("/v1/nodes", list_nodes).slow().reusable();
  routes.read("/v1/node/*", read_node);
  routes.read("/v1/node/*/allocations", list_allocations).slow();
  routes.write(method::put, "/v1/node/*/drain", drain);
  routes.write(method::put, "/v1/node/*/eligibility", set_eligibility);
  routes.write(method::put, "/v1/node/*/purge", purge);
  routes.write(method::put, "/v1/node/*/evaluate", evaluate).slow();
}

}  // namespace troupe::gateway
