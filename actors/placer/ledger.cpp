#include "actors/placer/ledger.hpp"

#include <algorithm>
#include <bit>
#include <boost/endian/conversion.hpp>

#include "spec/text/ranges.hpp"

namespace troupe::placer {
namespace {

constexpr int default_min_dynamic_port = 20000;
constexpr int default_max_dynamic_port = 32000;
constexpr int max_port = 65535;

// A client checks these lists when it reads its config.
void add_ports(std::vector<int>& ports, const std::string& list) {
  if (list.empty()) return;
  const auto more = spec::parse_ranges(list).value_or(std::vector<int>());
  ports.insert(ports.end(), more.begin(), more.end());
  std::ranges::sort(ports);
}

std::vector<host_address> addresses_of(const pb::Node& node) {
  std::vector<host_address> found;
  const auto add = [&](const std::string& name, const std::string& address,
                       const std::string& reserved) {
    if (address.empty()) return;
    host_address& added =
        found.emplace_back(host_address{name.empty() ? "default" : name, address});
    add_ports(added.reserved, reserved);
    add_ports(added.reserved, node.reserved_resources().networks().reserved_host_ports());
  };
  for (const auto& network : node.node_resources().node_networks()) {
    for (const auto& each : network.addresses()) {
      add(each.alias(), each.address(), each.reserved_ports());
    }
  }
  if (found.empty()) {
    for (const auto& network : node.node_resources().networks()) add("", network.ip(), "");
  }
  return found;
}

void measure(node_account& account, const pb::Node& node) {
  const pb::NodeResources& has = node.node_resources();
  const pb::ReservedResources& keeps = node.reserved_resources();
  const auto total =
      amounts::bounded(has.cpu().cpu_shares(), has.memory().memory_mb(), has.disk().disk_mb());
  account.capacity = total - amounts::bounded(keeps.cpu().cpu_shares(), keeps.memory().memory_mb(),
                                              keeps.disk().disk_mb());
  account.cpu_per_core = total.cpu / std::max(has.cpu().total_cpu_cores(), 1);
  account.cores.clear();
  for (const int core : has.cpu().reservable_cpu_cores()) {
    if (std::ranges::count(keeps.cpu().reserved_cpu_cores(), core) == 0) {
      account.cores.push_back(core);
    }
  }
  account.addresses = addresses_of(node);
  const auto port_or = [](int port, int usual) {
    return port > 0 ? std::min(port, max_port) : usual;
  };
  account.min_dynamic_port = port_or(has.min_dynamic_port(), default_min_dynamic_port);
  account.max_dynamic_port = port_or(has.max_dynamic_port(), default_max_dynamic_port);
}

// Works out the footprints from `changed` onward, and charges the node the difference.
void recharge(claim& changed) {
  for (claim* each = &changed; each != nullptr; each = each->successor) {
    amounts before_it;
    for (const claim* predecessor : each->predecessors) before_it += predecessor->footprint;
    const amounts footprint = most_of(each->takes, before_it);
    if (each->successor == nullptr) each->node->used += footprint - each->footprint;
    each->footprint = footprint;
  }
}

void hand_over(claim& from, claim& to) {
  if (from.node != to.node || from.successor != nullptr) return;
  for (const claim* later = &to; later != nullptr; later = later->successor) {
    if (later == &from) return;
  }
  from.node->used -= from.footprint;
  from.successor = &to;
  to.predecessors.push_back(&from);
  recharge(to);
}

void take_back(claim& from) {
  claim& to = *std::exchange(from.successor, nullptr);
  from.node->used += from.footprint;
  std::erase(to.predecessors, &from);
  recharge(to);
}

// IDs are random, so work does not gather on nodes that joined together, and may fail together.
std::uint32_t order_of(std::string id) {
  id.resize(sizeof(std::uint32_t));
  return boost::endian::load_big_u32(std::bit_cast<const unsigned char*>(id.data()));
}

void enlist(std::vector<claim*>& list, claim& added, std::size_t claim::* place) {
  added.*place = list.size();
  list.push_back(&added);
}

void delist(std::vector<claim*>& list, const claim& removed, std::size_t claim::* place) {
  list.back()->*place = removed.*place;
  list[removed.*place] = list.back();
  list.pop_back();
}

}  // namespace

node_account* ledger::find_node(const std::string& id) {
  const auto found = slots_.find(id);
  return found == slots_.end() ? nullptr : &nodes_[found->second];
}

claim* ledger::find_claim(std::string_view id) {
  const auto found = claims_.find(id);
  return found == claims_.end() ? nullptr : found->second.get();
}

const job_account* ledger::find_job(const state::job_key& key) const {
  const auto found = jobs_.find(key);
  return found == jobs_.end() ? nullptr : &found->second;
}

void ledger::set_node(const std::string& id, state::shared<pb::Node> record) {
  node_account& account = open_node(id);
  measure(account, record ? *record : pb::Node::default_instance());
  account.record = std::move(record);
  account.changed_at = nodes_changed_at_ = tick();
  close_if_unused(account);
}

claim& ledger::add(const pb::Placement& placement, const state::job_key& job) {
  const pb::GrantedResources& granted = placement.resources();
  auto made = std::make_unique<claim>(
      claim{.id = placement.id(),
            .group = placement.task_group(),
            .job = &jobs_.try_emplace(job, job).first->second,
            .node = &open_node(placement.node_id()),
            .priority = placement.priority(),
            .takes = amounts::bounded(granted.cpu(), granted.memory_mb(), granted.disk_mb())});
  claim& added = *made;
  claims_.emplace(added.id, std::move(made));
  enlist(added.job->claims, added, &claim::place_in_job);
  enlist(added.node->claims, added, &claim::place_in_node);

  for (const auto& port : granted.ports()) added.tokens.emplace_back(port.value(), port.host_ip());
  for (const auto& task : granted.tasks()) {
    for (const int core : task.cores()) added.tokens.emplace_back(core, "");
  }
  for (const auto& each : added.tokens) added.node->holders.emplace(each, &added);

  recharge(added);
  for (const std::string& id : placement.waits_for()) {
    if (claim* predecessor = find_claim(id)) {
      hand_over(*predecessor, added);
    } else if (awaited_.emplace(id, &added).second) {
      added.unseen_predecessors.push_back(id);
    }
  }
  if (const auto found = awaited_.find(added.id); found != awaited_.end()) {
    hand_over(added, *found->second);
  }
  return added;
}

void ledger::remove(claim& ended) {
  node_account& node = *ended.node;
  if (ended.successor != nullptr) take_back(ended);
  while (!ended.predecessors.empty()) take_back(*ended.predecessors.back());
  node.used -= ended.footprint;
  for (const std::string& id : ended.unseen_predecessors) awaited_.erase(id);
  for (const auto& each : ended.tokens) {
    auto held = node.holders.lower_bound(each);
    while (held->second != &ended) ++held;
    node.holders.erase(held);
  }
  delist(node.claims, ended, &claim::place_in_node);
  delist(ended.job->claims, ended, &claim::place_in_job);
  if (ended.job->claims.empty()) jobs_.erase(jobs_.find(ended.job->key));
  claims_.erase(claims_.find(ended.id));
  close_if_unused(node);
}

node_account& ledger::open_node(const std::string& id) {
  if (node_account* known = find_node(id)) return *known;
  if (unused_slots_.empty()) {
    unused_slots_.push_back(static_cast<int>(nodes_.size()));
    nodes_.emplace_back();
  }
  const int slot = unused_slots_.back();
  unused_slots_.pop_back();
  slots_.emplace(id, slot);
  nodes_changed_at_ = tick();
  return nodes_[slot] = {
             .slot = slot, .order = order_of(id), .changed_at = nodes_changed_at_, .id = id};
}

void ledger::close_if_unused(node_account& node) {
  if (node.record || !node.claims.empty()) return;
  slots_.erase(node.id);
  unused_slots_.push_back(node.slot);
}

}  // namespace troupe::placer
