#include <algorithm>

#include "apps/cli/commands/commands.hpp"
#include "apps/cli/lookup.hpp"
#include "apps/cli/views.hpp"
#include "drivers/views.pb.h"
#include "spec/text/duration.hpp"
#include "state/records.hpp"

namespace troupe::cli {
namespace {

using json::text_of;

std::vector<pb::Allocation> allocations_on(context& call, const std::string& node_id) {
  return call.agent().list<pb::Allocation>("/node/" + node_id + "/allocations");
}

std::string node_list(context& call, const std::vector<pb::NodeStub>& nodes) {
  std::string ids;
  for (const auto& node : nodes) ids += node.id() + "\n";
  if (nodes.empty() || call.args.on("quiet")) return ids;
  rows lines = node_rows(call, nodes);
  if (call.args.on("allocs")) {
    lines[0].emplace_back("Running Allocs");
    for (std::size_t at = 0; at < nodes.size(); ++at) {
      lines[at + 1].emplace_back(std::ranges::count(allocations_on(call, nodes[at].id()),
                                                    pb::CLIENT_RUNNING,
                                                    &pb::Allocation::client_status));
    }
  }
  return table(lines);
}

std::string drain_of(const pb::Node& node) {
  if (!node.has_drain_strategy()) return "false";
  const auto& drain = node.drain_strategy();
  std::string text = drain.deadline() < 0 ? "true; force drain" : "true; no deadline";
  if (drain.deadline() > 0) text = fmt::format("true; {} deadline", date(drain.force_deadline()));
  return text + (drain.ignore_system_jobs() ? "; ignoring system jobs" : "");
}

rows overview(const context& call, const pb::Node& node, const std::optional<pb::HostUsage>& host) {
  rows lines{{"ID", node.id()},
             {"Name", node.name()},
             {"Node Pool", node.node_pool()},
             {"Class", node.node_class()},
             {"DC", node.datacenter()},
             {"Drain", drain_of(node)},
             {"Eligibility", text_of(node.scheduling_eligibility())},
             {"Status", text_of(node.status())}};
  if (host) {
    lines.push_back({"Uptime", spec::format_duration(std::chrono::seconds(host->uptime()))});
  }
  std::vector<std::string> networks;
  for (const auto& [name, network] : sorted(node.host_networks())) networks.push_back(name);
  std::vector<std::string> drivers;
  for (const auto& [name, driver] : sorted(node.drivers())) {
    if (driver.detected()) drivers.push_back(name + (driver.healthy() ? "" : " (unhealthy)"));
  }
  std::vector<std::string> volumes;
  for (const auto& [name, volume] : sorted(node.host_volumes())) volumes.push_back(name);
  lines.push_back({"Host Volumes", joined(volumes)});
  lines.push_back({"Host Networks", joined(networks)});
  lines.push_back({call.args.on("short") ? "Drivers" : "Driver Status", joined(drivers)});
  return lines;
}

std::string driver_table(const pb::Node& node) {
  rows lines{{"Driver", "Detected", "Healthy", "Message", "Time"}};
  for (const auto& [name, driver] : sorted(node.drivers())) {
    lines.push_back({name, driver.detected(), driver.healthy(), driver.health_description(),
                     date(driver.update_time())});
  }
  return table(lines);
}

std::string event_table(const context& call, const pb::Node& node) {
  rows lines{{"Time", "Subsystem", "Message", "Details"}};
  for (auto event = node.events().rbegin(); event != node.events().rend(); ++event) {
    std::vector<std::string> details;
    for (const auto& [key, value] : sorted(event->details())) {
      details.push_back(fmt::format("{}: {}", key, value));
    }
    lines.push_back(
        {date(event->timestamp()), event->subsystem(), event->message(), joined(details, ", ")});
  }
  if (!call.args.on("verbose")) hide(lines, {"Details"});
  return table(lines);
}

std::string allocated_table(const pb::Node& node, const std::vector<pb::Allocation>& allocations) {
  std::int64_t cpu = 0;
  std::int64_t memory = 0;
  std::int64_t disk = 0;
  for (const auto& each : allocations) {
    if (state::finished(each.client_status())) continue;
    cpu += each.resources().cpu();
    memory += each.resources().memory();
    disk += each.resources().disk();
  }
  const auto& total = node.node_resources();
  const auto& kept = node.reserved_resources();
  return table(
      {{"CPU", "Memory", "Disk"},
       {fmt::format("{}/{} MHz", cpu, total.cpu().cpu_shares() - kept.cpu().cpu_shares()),
        megabytes(memory) + "/" + megabytes(total.memory().memory_mb() - kept.memory().memory_mb()),
        megabytes(disk) + "/" + megabytes(total.disk().disk_mb() - kept.disk().disk_mb())}});
}

std::string host_table(const pb::Node& node, const pb::HostUsage& host) {
  return table({{"CPU", "Memory", "Disk"},
                {fmt::format("{:.0f}/{} MHz", host.cpu_ticks_consumed(),
                             node.node_resources().cpu().cpu_shares()),
                 size(host.memory().used()) + "/" + size(host.memory().total()),
                 size(host.alloc_dir_stats().used()) + "/" + size(host.alloc_dir_stats().size())}});
}

void print_host_details(context& call, const pb::HostUsage& host) {
  std::vector<std::string> cores;
  for (const auto& core : host.cpu()) {
    cores.push_back(fields({{"CPU", core.cpu()},
                            {"User", percent(core.user())},
                            {"System", percent(core.system())},
                            {"Idle", percent(core.idle())}}));
  }
  call.out.section("CPU Stats", joined(cores, "\n"));
  call.out.section("Memory Stats", fields({{"Total", size(host.memory().total())},
                                           {"Available", size(host.memory().available())},
                                           {"Used", size(host.memory().used())},
                                           {"Free", size(host.memory().free())}}));
  std::vector<std::string> disks;
  for (const auto& disk : host.disk_stats()) {
    disks.push_back(fields({{"Device", disk.device()},
                            {"MountPoint", disk.mountpoint()},
                            {"Size", size(disk.size())},
                            {"Used", size(disk.used())},
                            {"Available", size(disk.available())},
                            {"Used Percent", percent(disk.used_percent())},
                            {"Inodes Percent", percent(disk.inodes_used_percent())}}));
  }
  call.out.section("Disk Stats", joined(disks, "\n"));
}

// Unset if the node cannot say: the rest of the status is still worth showing.
std::optional<pb::HostUsage> usage_of(context& call, const pb::Node& node) {
  if (node.status() != pb::NODE_READY || call.args.on("short")) return std::nullopt;
  try {
    return call.agent().get<pb::HostUsage>("/client/stats", {{"node_id", node.id()}});
  } catch (const failure& problem) {
    call.out.complain(fmt::format("No statistics from the node. {}\n\n", problem.what()));
    return std::nullopt;
  }
}

void print_node(context& call, const pb::Node& node) {
  const bool verbose = call.args.on("verbose");
  const auto host = usage_of(call, node);
  const auto allocations = allocations_on(call, node.id());
  call.out.write(fields(overview(call, node, host)));
  if (!call.args.on("short")) {
    if (verbose) call.out.section("Drivers", driver_table(node));
    call.out.section("Node Events", event_table(call, node));
    call.out.section("Allocated Resources", allocated_table(node, allocations));
  }
  if (host) {
    call.out.section("Host Resource Utilization", host_table(node, *host));
    if (call.args.on("stats")) print_host_details(call, *host);
  }
  call.out.section("Allocations", allocation_table(call, allocations));
  if (verbose) {
    call.out.section("Attributes", fields_of(node.attributes()));
    call.out.section("Meta", fields_of(node.meta()));
  }
}

}  // namespace

int node_status(context& call) {
  if (call.args.operands().empty() && !call.args.on("self")) {
    return call.print_list<pb::NodeStub>("/nodes", {{"os", if_on(call.args.on("os"))}},
                                         [&](const auto& nodes) { return node_list(call, nodes); });
  }
  const auto reply = call.agent().fetch("/node/" + chosen_node_id(call));
  if (call.args.on("json")) {
    call.print_json(reply.body);
  } else {
    print_node(call, decode<pb::Node>(reply));
  }
  return 0;
}

commands node_status_commands() {
  return {{"node status",
           "[node]",
           "List nodes, or show one",
           "Shows a node's events, its resources and its allocations.",
           {self_flag,
            {"short", "", "Leave out the node's events and resources."},
            {"stats", "", "Show the machine's use of CPU, memory and disk in detail."},
            {"allocs", "", "In the list, count each node's running allocations."},
            {"os", "", "In the list, name each node's operating system."},
            {"quiet", "", "List only IDs."},
            filter_flag,
            per_page_flag,
            page_token_flag,
            verbose_flag,
            json_flag,
            template_flag},
           node_status}};
}

}  // namespace troupe::cli
