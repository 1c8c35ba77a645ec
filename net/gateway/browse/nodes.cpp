// The table of nodes, and their map.
#include <cmath>
#include <tuple>

#include "net/gateway/browse/glance.hpp"
#include "net/gateway/browse/table.hpp"
#include "state/encoded.hpp"

namespace troupe::gateway::browse {
namespace {

using state::snapshot;

// With more nodes and allocations than this, a map with a cell for each would not be small.
constexpr std::size_t most_cells = 800;
constexpr std::size_t most_tiles = 1000;

double percent(std::int64_t part, std::int64_t whole) {
  return whole > 0 ? 100.0 * static_cast<double>(part) / static_cast<double>(whole) : 0;
}

std::vector<const node_glance*> matching(const call& asked, const fleet& all, table& shown) {
  const auto& datacenter = asked.text("datacenter");
  const auto& pool = asked.text("node_pool");
  const auto& node_class = asked.text("node_class");
  std::vector<const node_glance*> found;
  for (const auto& node : all.nodes) {
    if (meets(datacenter, node.datacenter) && meets(pool, node.pool) &&
        meets(node_class, node.node_class) &&
        shown.finds(
            {node.id, node.name, node.address, node.datacenter, node.pool, node.node_class}) &&
        shown.takes(node.state)) {
      found.push_back(&node);
    }
  }
  return found;
}

// Counts at least the allocations on these nodes.
void fill(fleet& all, std::span<const node_glance* const> needed, const snapshot& records,
          const state::territory& within) {
  const auto count = [&](std::string_view placement, std::string_view observation) {
    all.count({placement, observation});
  };
  // Looking an allocation up costs about as much as passing this many in order.
  constexpr std::size_t lookup_cost = 5;
  if (needed.size() * lookup_cost > all.nodes.size()) {
    return state::survey_allocations(records, within, count);
  }
  for (const auto* node : needed) state::survey_allocations_on(records, node->id, within, count);
}

pb::NodeRow node_row(const node_glance& found) {
  pb::Node node;
  state::parse(found.bytes, node);
  pb::NodeRow row;
  row.set_id(node.id());
  row.set_name(node.name());
  row.set_state(std::string(found.state));
  row.set_status(node.status());
  row.set_scheduling_eligibility(node.scheduling_eligibility());
  row.set_drain(node.drain());
  row.set_datacenter(node.datacenter());
  row.set_node_pool(node.node_pool());
  row.set_node_class(node.node_class());
  row.set_address(node.http_addr());
  row.set_version((*node.mutable_attributes())["nomad.version"]);
  show_shares(found.used, found.total, row);
  row.set_running(found.running);
  row.set_pending(found.pending);
  row.set_failed(found.failed);
  return row;
}

page nodes_page(const call& asked, const snapshot& records) {
  table shown(asked, {node_states, "name cpu memory"});
  const auto within = territory_of(asked, acl::can::read_job);
  fleet all(records, true);
  auto found = matching(asked, all, shown);
  const bool by_name = shown.order() == "name";
  if (!by_name) fill(all, found, records, within);
  const auto rows = shown.page(found, [by_cpu = shown.order() == "cpu"](const node_glance* node) {
    const auto fullness = by_cpu ? percent(node->used.cpu, node->total.cpu)
                                 : percent(node->used.memory, node->total.memory);
    return std::tuple(-fullness, node->name, node->id);
  });
  if (by_name) fill(all, rows, records, within);
  auto reply = shown.reply<pb::NodeTable>();
  for (const auto* node : rows) *reply.add_rows() = node_row(*node);
  for (const auto& node : all.nodes) {
    ++(*reply.mutable_datacenters())[std::string(node.datacenter)];
    ++(*reply.mutable_node_pools())[std::string(node.pool)];
    if (!node.node_class.empty()) ++(*reply.mutable_node_classes())[std::string(node.node_class)];
  }
  return page_of(reply);
}

void add_cells(const node_glance& node, const snapshot& records, const state::territory& within,
               pb::NodeMap::Tile& tile) {
  const auto share = [](auto part, auto whole) {
    return std::round(percent(part, whole) * 10) / 10;
  };
  state::survey_allocations_on(records, node.id, within, [&](auto placement, auto observation) {
    const allocation_glance member(placement, observation);
    if (state::finished(member.status)) return;
    auto& cell = *tile.add_allocations();
    cell.set_id(std::string(member.id));
    cell.set_job_id(std::string(member.job));
    cell.set_namespace_(std::string(member.space));
    cell.set_client_status(member.status);
    const auto granted = member.granted();
    cell.set_cpu(share(granted.cpu, node.total.cpu));
    cell.set_memory(share(granted.memory, node.total.memory));
  });
  auto& cells = *tile.mutable_allocations();
  std::stable_sort(
      cells.pointer_begin(), cells.pointer_end(),
      [](const auto* left, const auto* right) { return left->job_id() < right->job_id(); });
}

page map_page(const call& asked, const snapshot& records) {
  table shown(asked, {node_states, "name", most_tiles, most_tiles});
  const auto within = territory_of(asked, acl::can::read_job);
  fleet all(records, true);
  auto found = matching(asked, all, shown);
  const auto rows = shown.page(found, [](const node_glance* node) {
    return std::tie(node->datacenter, node->name, node->id);
  });
  fill(all, rows, records, within);
  std::size_t cells = rows.size();
  for (const auto* node : rows) cells += node->unfinished;
  auto reply = shown.reply<pb::NodeMap>();
  pb::NodeMap::Run* run = nullptr;
  for (const auto* node : rows) {
    if (run == nullptr || run->name() != node->datacenter) {
      run = reply.add_datacenters();
      run->set_name(std::string(node->datacenter));
    }
    run->set_nodes(run->nodes() + 1);
    auto& tile = *reply.add_rows();
    tile.set_id(std::string(node->id));
    tile.set_name(std::string(node->name));
    tile.set_state(std::string(node->state));
    tile.set_cpu(static_cast<int>(std::round(percent(node->used.cpu, node->total.cpu))));
    tile.set_memory(static_cast<int>(std::round(percent(node->used.memory, node->total.memory))));
    tile.set_running(node->running);
    tile.set_pending(node->pending);
    tile.set_failed(node->failed);
    if (cells <= most_cells) add_cells(*node, records, within, tile);
  }
  return page_of(reply);
}

}  // namespace

view nodes_view(const call& asked, const snapshot& records) {
  return table_view<pb::Node, pb::Placement, pb::Observation>(
      records, [&] { return nodes_page(asked, records); });
}

view map_view(const call& asked, const snapshot& records) {
  return table_view<pb::Node, pb::Placement, pb::Observation>(
      records, [&] { return map_page(asked, records); });
}

}  // namespace troupe::gateway::browse
