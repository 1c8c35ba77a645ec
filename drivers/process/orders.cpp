#include "drivers/process/orders.hpp"

#include <sched.h>

#include "drivers/process/cgroups.hpp"

namespace troupe::drivers {
namespace {

// The steps that a task shares with the commands that are run in it.
void add_bounds(shim_orders& orders, const flavour& kind, const std::string& cgroup) {
  if (kind.limits() != nullptr && !cgroup.empty()) kind.limits()->add_steps(orders.steps, cgroup);
  if (const auto held = orders.wanted.capabilities) {
    orders.steps.push_back({.kind = shim::action::confine, .number = *held});
  }
}

}  // namespace

result<shim_orders> task_orders(const flavour& kind, const std::string& task, const launch& given,
                                const std::string& cgroup) {
  auto wanted = kind.recipe_for(given);
  if (!wanted) return fail(wanted);
  const auto root = kind.root_for(task, given);
  if (!root) return fail(root);
  shim_orders orders{.task = task, .wanted = std::move(*wanted)};
  auto& steps = orders.steps;
  add_bounds(orders, kind, cgroup);
  if (given.network) {
    steps.push_back({.kind = shim::action::join_network, .source = given.network->handle});
  }
  if (const unsigned kinds = orders.wanted.namespaces & ~CLONE_NEWPID; kinds != 0) {
    steps.push_back({.kind = shim::action::unshare, .number = kinds});
  }
  if ((orders.wanted.namespaces & CLONE_NEWUTS) != 0) {
    steps.push_back({.kind = shim::action::name_host, .text = given.network->hostname});
  }
  steps.insert(steps.end(), root->begin(), root->end());
  return orders;
}

result<shim_orders> command_orders(const flavour& kind, const std::string& task,
                                   const launch& given, const std::string& cgroup, pid_t task_shim,
                                   const std::vector<std::string>& words) {
  if (words.empty()) return fail(fault::invalid, "the command is empty");
  auto wanted = kind.recipe_for(given);
  if (!wanted) return fail(wanted);
  shim_orders orders{.task = task, .wanted = std::move(*wanted)};
  orders.wanted.words = words;
  add_bounds(orders, kind, cgroup);
  unsigned kinds = shares_network(task_shim) ? 0 : CLONE_NEWNET;
  if (kind.isolates() != isolation::none) {
    kinds = CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWNET | CLONE_NEWPID;
  }
  orders.steps.push_back({.kind = shim::action::join_task, .number = kinds});
  return orders;
}

}  // namespace troupe::drivers
