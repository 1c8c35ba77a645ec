#include "actors/placer/selector.hpp"

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <re2/re2.h>
#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

namespace troupe::placer {
namespace {

// The host volumes that a group needs, and whether it may write to each.
std::map<std::string, bool> volumes_of(const pb::TaskGroup& group) {
  std::map<std::string, bool> needed;
  for (const auto& [name, volume] : group.volumes()) needed[volume.source()] |= !volume.read_only();
  return needed;
}

// All that a selector is made from, as a job of one group whose tasks have only a driver.
pb::Job rules_of(const pb::Job& job, const pb::TaskGroup& group) {
  pb::Job rules;
  rules.set_node_pool(job.node_pool());
  *rules.mutable_datacenters() = job.datacenters();
  *rules.mutable_constraints() = job.constraints();
  // Several groups of a system job share each node, whatever its distinct_hosts says.
  if (state::runs_everywhere(job.type())) rules.set_type(job.type());

  pb::TaskGroup& merged = *rules.add_task_groups();
  *merged.mutable_constraints() = group.constraints();
  *merged.mutable_affinities() = job.affinities();
  merged.mutable_affinities()->MergeFrom(group.affinities());
  *merged.mutable_spreads() = job.spreads();
  merged.mutable_spreads()->MergeFrom(group.spreads());
  std::set<std::string> providers;
  for (const pb::Service& service : group.services()) providers.insert(service.provider());
  for (const pb::Network& network : group.networks()) {
    if (!network.mode().empty() && network.mode() != "host") {
      merged.add_networks()->set_mode(network.mode());
    }
  }
  for (const pb::Task& task : group.tasks()) {
    for (const pb::Service& service : task.services()) providers.insert(service.provider());
    merged.mutable_constraints()->MergeFrom(task.constraints());
    merged.mutable_affinities()->MergeFrom(task.affinities());
    merged.add_tasks()->set_driver(task.driver());
  }
  // As mounts, because a map has no order to make a signature from.
  for (const auto& [source, writes] : volumes_of(group)) {
    if (merged.tasks().empty()) break;
    pb::VolumeMount& mount = *merged.mutable_tasks(0)->add_volume_mounts();
    mount.set_volume(source);
    mount.set_read_only(!writes);
  }
  for (const std::string& provider : providers) merged.add_services()->set_provider(provider);
  return rules;
}

std::string pattern_of(const google::protobuf::RepeatedPtrField<std::string>& globs) {
  std::vector<std::string> patterns;
  for (const std::string& glob : globs) {
    patterns.push_back(absl::StrReplaceAll(RE2::QuoteMeta(glob), {{"\\*", ".*"}}));
  }
  return patterns.empty() ? ".*" : fmt::format("{}", fmt::join(patterns, "|"));
}

bool has_driver(const pb::Node& node, const std::string& name) {
  if (const auto found = node.drivers().find(name); found != node.drivers().end()) {
    return found->second.detected() && found->second.healthy();
  }
  const auto found = node.attributes().find("driver." + name);
  bool enabled = false;
  return found != node.attributes().end() && absl::SimpleAtob(found->second, &enabled) && enabled;
}

// What a node must have for a service's provider, and how to say that it does not.
std::pair<condition, std::string> need_of(const pb::Service& service) {
  if (service.provider() == "nomad") {
    const condition test("${attr.nomad.service_discovery}", "=", "true");
    return {test, test.text()};
  }
  const condition test("${attr.consul.version}", "semver", ">= 1.7.0");
  return {
      test,
      test.text() +
          " (its services need Consul; to use the built-in registry, set the server's "
          "default_service_provider or each service's provider to nomad, and run the job again)"};
}

std::string_view or_default(std::string_view pool) { return pool.empty() ? "default" : pool; }

}  // namespace

selector::selector(const pb::Job& job, const pb::TaskGroup& group) {
  const pb::Job rules = rules_of(job, group);
  const pb::TaskGroup& merged = rules.task_groups(0);
  pool_ = or_default(rules.node_pool());
  datacenters_ = std::make_shared<RE2>(pattern_of(rules.datacenters()), RE2::Quiet);
  for (const auto& each : rules.constraints()) add(each, true);
  for (const auto& each : merged.constraints()) add(each, false);
  if (state::runs_everywhere(rules.type())) distinct_hosts_.clear();

  std::set<std::string> drivers;
  for (const pb::Task& task : merged.tasks()) drivers.insert(task.driver());
  const auto has_drivers = [drivers](const pb::Node& node) {
    return std::ranges::all_of(drivers, [&](const auto& name) { return has_driver(node, name); });
  };
  requirements_.push_back({has_drivers, "missing drivers"});
  for (const pb::Task& task : merged.tasks()) {
    for (const pb::VolumeMount& each : task.volume_mounts()) add(each);
  }
  for (const pb::Service& service : merged.services()) {
    const auto [test, objection] = need_of(service);
    requirements_.push_back({[test](const pb::Node& node) { return test.holds(node); }, objection});
  }
  for (const pb::Network& network : merged.networks()) {
    const auto has_mode = [mode = network.mode()](const pb::Node& node) {
      return std::ranges::count(node.node_resources().node_networks(), mode,
                                &pb::NodeNetwork::mode) > 0;
    };
    requirements_.push_back({has_mode, fmt::format("missing network {:?}", network.mode())});
  }

  for (const auto& each : merged.affinities()) {
    affinities_.emplace_back(condition(each.attribute(), each.operand(), each.value()),
                             each.weight());
  }
  spreads_.assign(merged.spreads().begin(), merged.spreads().end());
}

std::string selector::signature(const pb::Job& job, const pb::TaskGroup& group) {
  return rules_of(job, group).SerializeAsString();
}

void selector::add(const pb::Constraint& constraint, bool whole_job) {
  requirement added;
  if (constraint.operand() == "distinct_hosts") {
    bool wanted = true;
    if (!absl::SimpleAtob(constraint.value(), &wanted) || wanted) {
      distinct_hosts_.push_back({"${node.unique.id}", 1, whole_job});
    }
    return;
  }
  if (constraint.operand() == "distinct_property") {
    int limit = 1;
    if (!absl::SimpleAtoi(constraint.value(), &limit)) limit = 1;
    distinct_properties_.push_back({constraint.attribute(), limit, whole_job});
    added = {[target = constraint.attribute()](const pb::Node& node) {
               return resolve(target, node) != nullptr;
             },
             fmt::format("missing property \"{}\"", constraint.attribute())};
  } else {
    const condition test(constraint.attribute(), constraint.operand(), constraint.value());
    added = {[test](const pb::Node& node) { return test.holds(node); }, test.text()};
  }
  // Tasks often repeat each other's constraints, and a node should be counted once for each.
  if (std::ranges::count(requirements_, added.objection, &requirement::objection) == 0) {
    requirements_.push_back(std::move(added));
  }
}

void selector::add(const pb::VolumeMount& needed) {
  const std::string& name = needed.volume();
  requirements_.push_back(
      {[name](const pb::Node& node) { return node.host_volumes().contains(name); },
       fmt::format("missing host volume {:?}", name)});
  if (needed.read_only()) return;
  const auto is_writable = [name](const pb::Node& node) {
    const auto found = node.host_volumes().find(name);
    return found == node.host_volumes().end() || !found->second.read_only();
  };
  requirements_.push_back({is_writable, fmt::format("host volume {:?} is read-only", name)});
}

bool selector::in_pool(const pb::Node& node) const {
  return pool_ == "all" || pool_ == or_default(node.node_pool());
}

bool selector::in_datacenters(const pb::Node& node) const {
  return RE2::FullMatch(node.datacenter(), *datacenters_);
}

std::vector<const std::string*> selector::objections(const pb::Node& node) const {
  std::vector<const std::string*> found;
  for (const requirement& each : requirements_) {
    if (!each.holds(node)) found.push_back(&each.objection);
  }
  return found;
}

bool selector::accepts(const pb::Node& node) const {
  return in_pool(node) && in_datacenters(node) && objections(node).empty();
}

score selector::affinity(const pb::Node& node) const {
  double matched = 0;
  double total = 0;
  for (const auto& [test, weight] : affinities_) {
    total += std::abs(weight);
    if (test.holds(node)) matched += weight;
  }
  return score::ratio(matched, total);
}

}  // namespace troupe::placer
