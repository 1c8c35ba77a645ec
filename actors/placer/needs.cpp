#include "actors/placer/needs.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <array>

namespace troupe::placer {
namespace {

// More than any machine has, and too few for a product to overflow.
constexpr int max_cores = 1 << 16;

phase phase_of(const pb::TaskLifecycle& lifecycle) {
  if (lifecycle.hook() == "prestart")
    return lifecycle.sidecar() ? phase::throughout : phase::before;
  return lifecycle.hook() == "poststop" ? phase::after : phase::main;
}

void add_ports(std::vector<port_need>& ports,
               const google::protobuf::RepeatedPtrField<pb::Network>& networks,
               const std::string& task) {
  for (const pb::Network& network : networks) {
    for (const pb::Port& port : network.reserved_ports()) ports.push_back({port, task});
    for (const pb::Port& port : network.dynamic_ports()) ports.push_back({port, task});
  }
}

}  // namespace

needs::needs(const pb::TaskGroup& group, bool oversubscribe_memory)
    : disk_(std::max(group.ephemeral_disk().size(), 0)) {
  add_ports(ports_, group.networks(), "");
  for (const pb::Task& task : group.tasks()) {
    const pb::Resources& asked = task.resources();
    tasks_.push_back({.name = task.name(),
                      .runs = phase_of(task.lifecycle()),
                      .takes = amounts::bounded(asked.cpu(), asked.memory() + asked.secrets(), 0),
                      .memory_max = oversubscribe_memory ? asked.memory_max() : 0,
                      .cores = std::clamp(asked.cores(), 0, max_cores)});
    cores_ = std::min(cores_ + tasks_.back().cores, max_cores);
    add_ports(ports_, asked.networks(), task.name());
  }
  for (port_need& each : ports_) {
    if (each.port.host_network().empty()) each.port.set_host_network("default");
  }
  std::ranges::stable_partition(ports_,
                                [](const port_need& each) { return each.port.value() > 0; });
  peak_ = sum(0);
}

amounts needs::sum(std::int64_t cpu_per_core) const {
  std::array<amounts, 4> phases;
  for (const task_need& task : tasks_) {
    phases.at(static_cast<std::size_t>(task.runs)) +=
        amounts::bounded(task.cpu(cpu_per_core), task.takes.memory, 0);
  }
  const auto& [before, main, after, throughout] = phases;
  return most_of(before, most_of(main, after)) + throughout + amounts{.disk = disk_};
}

bool needs::shares_static_port(const needs& other) const {
  return std::ranges::any_of(ports_, [&](const port_need& mine) {
    return mine.port.value() > 0 && std::ranges::any_of(other.ports_, [&](const port_need& theirs) {
             return theirs.port.value() == mine.port.value();
           });
  });
}

std::string needs::signature() const {
  std::string text = fmt::format("{}", disk_);
  for (const task_need& task : tasks_) {
    text += fmt::format(" {}/{}/{}/{}", static_cast<int>(task.runs), task.takes.cpu,
                        task.takes.memory, task.cores);
  }
  for (const port_need& each : ports_) {
    text += fmt::format(" {}:{}", each.port.host_network(), each.port.value());
  }
  return text;
}

}  // namespace troupe::placer
