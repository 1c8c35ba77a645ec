#include "actors/client/task_drivers.hpp"

#include <google/protobuf/util/message_differencer.h>
#include <spdlog/spdlog.h>

#include "actors/client/node.hpp"
#include "actors/client/premises.hpp"
#include "drivers/docker/docker.hpp"
#include "drivers/exec/exec.hpp"
#include "drivers/process/raw_exec.hpp"

namespace troupe::client {
namespace {

void offer(pb::Node& node, const std::string& name, pb::DriverInfo found, instant now) {
  auto& info = (*node.mutable_drivers())[name];
  found.set_update_time(info.update_time());
  if (google::protobuf::util::MessageDifferencer::Equals(info, found)) return;
  auto& attributes = *node.mutable_attributes();
  for (const auto& [key, value] : info.attributes()) attributes.erase(key);
  info = std::move(found);
  info.set_update_time(to_nanos(now));
  if (!info.detected()) {
    // It has no description until it has been looked for.
    if (info.health_description().empty()) return;
    return spdlog::info("the {} driver is off: {}", name, info.health_description());
  }
  for (const auto& [key, value] : info.attributes()) attributes[key] = value;
  attributes["driver." + name] = std::string("1");
  if (!info.healthy()) {
    spdlog::error("the {} driver is unhealthy: {}", name, info.health_description());
  }
}

drivers::exec_settings exec_settings_of(const settings& configured, const std::string& driver) {
  const auto& agent = configured.agent;
  spec::findings checked_already;
  return {.driver = driver,
          .rules = spec::isolation_rules_of(driver, agent, checked_already),
          .cgroup_parent = agent.client().cgroup_parent(),
          .hidden = {agent.data_dir(), agent.server().data_dir(), configured.state_dir,
                     configured.alloc_dir}};
}

bool needs_container(const ledger& book, const std::string& allocation, const std::string& task) {
  const auto own = book.find(allocation);
  return own && (task.empty() || own->task(task).record().step() != pb::STEP_DEAD);
}

result<> add_container_drivers(driver_set& all, const settings& configured, const pb::Node& node,
                               const ledger& book) {
  for (const std::string name : {"docker", "podman"}) {
    const auto folder = configured.state_dir / name;
    // One that has never been turned on has nothing to stop.
    if (!is_enabled(configured, name) && !std::filesystem::exists(folder)) continue;
    auto made =
        drivers::make_docker({.driver = name,
                              .node_id = node.id(),
                              .state_folder = folder,
                              .core_mhz = core_mhz(node),
                              .is_wanted = std::bind_front(needs_container, std::cref(book))},
                             configured.agent);
    if (made) {
      all.emplace(name, std::move(*made));
    } else if (made.error().kind == fault::not_found) {
      spdlog::warn("{}, so it is off", made.error().message);
    } else {
      return fail(made);
    }
  }
  return {};
}

}  // namespace

double core_mhz(const pb::Node& node) {
  const auto& cpu = node.node_resources().cpu();
  return static_cast<double>(cpu.cpu_shares()) / std::max(cpu.total_cpu_cores(), 1);
}

result<driver_set> make_drivers(const settings& configured, const pb::Node& node,
                                const ledger& book) {
  driver_set all;
  const auto added = add_container_drivers(all, configured, node, book);
  if (!added) return fail(added);
  const drivers::process_settings shims{.runs_folder = configured.state_dir / "runs",
                                        .core_mhz = core_mhz(node)};
  auto raw_exec = drivers::make_raw_exec(shims);
  if (!raw_exec) return fail(raw_exec);
  all.emplace("raw_exec", std::move(*raw_exec));
  for (const char* name : {"exec", "java"}) {
    auto isolating = drivers::make_exec(shims, exec_settings_of(configured, name));
    if (!isolating) return fail(isolating);
    all.emplace(name, std::move(*isolating));
  }
  return all;
}

void offer_drivers(pb::Node& node, const settings& configured, const driver_set& all, instant now) {
  for (const auto& [name, driver] : all) {
    if (is_enabled(configured, name)) offer(node, name, driver->fingerprint(), now);
  }
}

void follow_drivers(premises& home) {
  for (const auto& [name, driver] : home.task_drivers) {
    if (!is_enabled(home.configured, name)) continue;
    driver->watch_fingerprint([&home] {
      home.revise_node([&home](pb::Node& node) {
        offer_drivers(node, home.configured, home.task_drivers, home.system.now());
      });
    });
  }
}

}  // namespace troupe::client
