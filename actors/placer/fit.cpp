#include "actors/placer/fit.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <optional>

#include "actors/placer/condition.hpp"

namespace troupe::placer {
namespace {

// Chooses cores and ports.
class token_picker {
 public:
  token_picker(const node_account& node, const fit_terms& terms) : node_(&node), terms_(&terms) {}

  const std::vector<token>& chosen() const { return chosen_; }

  bool pick_cores(int count) {
    for (const int core : node_->cores) {
      if (count > 0 && take({core, ""})) --count;
    }
    return count == 0;
  }

  // Returns why there is none, if there is none.
  std::optional<std::string> pick_port(const pb::Port& port) {
    const std::string* network = resolve(port.host_network(), *node_->record);
    bool has_network = false;
    for (const host_address& at : node_->addresses) {
      if (network == nullptr || at.network != *network) continue;
      has_network = true;
      if (port.value() > 0 ? take_port(at, port.value()) : take_any_port(at)) return std::nullopt;
    }
    if (terms_->shortages == nullptr) return "";
    if (!has_network) {
      return fmt::format(R"(network: missing host network "{}" for port "{}")", port.host_network(),
                         port.label());
    }
    if (port.value() <= 0) return "network: dynamic port selection failed";
    return fmt::format("network: reserved port collision {}={}", port.label(), port.value());
  }

 private:
  bool take_any_port(const host_address& at) {
    const int count = node_->max_dynamic_port - node_->min_dynamic_port + 1;
    if (count <= 0) return false;
    const int first =
        terms_->random != nullptr ? static_cast<int>(terms_->random->next() % count) : 0;
    for (int i = 0; i < count; ++i) {
      if (take_port(at, node_->min_dynamic_port + ((first + i) % count))) return true;
    }
    return false;
  }

  bool take_port(const host_address& at, int number) {
    return !std::ranges::binary_search(at.reserved, number) && take({number, at.address});
  }

  bool take(const token& wanted) {
    const auto [first, last] = node_->holders.equal_range(wanted);
    const bool free =
        std::all_of(first, last, [&](const auto& held) { return yields(held.second); });
    if (!free || std::ranges::count(chosen_, wanted) != 0) return false;
    chosen_.push_back(wanted);
    return true;
  }

  // Whether the holder will have ended by the time that the new allocation starts.
  bool yields(const claim* holder) const {
    while (holder->successor != nullptr) holder = holder->successor;
    return std::ranges::count(terms_->taken_over, holder) != 0;
  }

  const node_account* node_;
  const fit_terms* terms_;
  std::vector<token> chosen_;
};

// `chosen` holds the cores and then the ports, in the order of `wanted`.
void describe(pb::GrantedResources& granted, const node_account& node, const needs& wanted,
              std::span<const token> chosen) {
  const amounts peak = wanted.peak(node.cpu_per_core);
  granted.set_cpu(peak.cpu);
  granted.set_memory_mb(peak.memory);
  granted.set_disk_mb(peak.disk);
  auto next = chosen.begin();
  for (const task_need& need : wanted.tasks()) {
    pb::GrantedTask& task = *granted.add_tasks();
    task.set_name(need.name);
    task.set_cpu(need.cpu(node.cpu_per_core));
    task.set_memory_mb(need.takes.memory);
    task.set_memory_max_mb(need.memory_max);
    for (int i = 0; i < need.cores; ++i) task.add_cores((next++)->first);
  }
  for (const port_need& need : wanted.ports()) {
    const auto [number, address] = *next++;
    pb::GrantedPort& port = *granted.add_ports();
    port.set_label(need.port.label());
    port.set_value(number);
    port.set_to(need.port.to() == -1 ? number : need.port.to());
    port.set_host_ip(std::string(address));
    port.set_task(need.task);
    port.set_fixed(need.port.value() > 0);
  }
}

}  // namespace

bool fit(const node_account& node, const needs& wanted, const fit_terms& terms) {
  amounts left = node.capacity - node.used - terms.withheld - wanted.peak(node.cpu_per_core);
  for (const claim* each : terms.taken_over) left += each->footprint;

  bool fits = true;
  const auto lacks = [&](std::string_view what) {
    fits = false;
    if (terms.shortages != nullptr && std::ranges::count(*terms.shortages, what) == 0) {
      terms.shortages->emplace_back(what);
    }
  };
  if (left.cpu < 0) lacks("cpu");
  if (left.memory < 0) lacks("memory");
  if (left.disk < 0) lacks("disk");
  if (!fits && terms.shortages == nullptr) return false;
  // Ranking asks this of every node, and most groups need no more than amounts.
  if (wanted.cores() == 0 && wanted.ports().empty() && terms.granted == nullptr) return fits;

  token_picker picker(node, terms);
  if (wanted.cores() > 0 && !picker.pick_cores(wanted.cores())) lacks("cores");
  for (const port_need& each : wanted.ports()) {
    if (const auto why = picker.pick_port(each.port)) lacks(*why);
  }
  if (fits && terms.granted != nullptr) describe(*terms.granted, node, wanted, picker.chosen());
  return fits;
}

}  // namespace troupe::placer
