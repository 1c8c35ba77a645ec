#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>

#include "actors/client/allocation_runner/protocol.hpp"
#include "actors/client/attendants/staff.hpp"
#include "actors/client/coordinator/protocol.hpp"
#include "actors/client/disk_source.hpp"
#include "actors/client/ledger.hpp"
#include "actors/client/session.hpp"
#include "actors/client/settings.hpp"
#include "actors/client/task_runner/protocol.hpp"
#include "actors/runtime/system.hpp"
#include "drivers/base/workers.hpp"
#include "drivers/consul/connection.hpp"
#include "drivers/http/client.hpp"
#include "drivers/task/setup.hpp"

namespace troupe::client {

namespace services {
class prober;
}

// What a client's actors share, and what outlives any of them.
struct premises {
  runtime::system& system;
  const settings configured;
  disk_source* const disks;
  const std::shared_ptr<drivers::http::peer> servers;  // Their API. Null in some tests.
  services::prober* const probes;                      // Likewise.
  const std::string boot_id;
  const drivers::folder allocations;
  const drivers::task_policy policy;
  const std::unique_ptr<ledger> book;

  std::atomic<shared<pb::Node>> node;
  std::atomic<bool> welcomed = false;
  std::atomic<bool> informed = false;  // Since the client started, whatever has happened since.
  std::atomic<bool> builtin_services = false;  // As the servers last said.
  coordinator::inbox inbox;
  session talk;  // Only for the client actor.

  std::shared_ptr<runtime::directory<coordinator::message>> coordinator;
  std::shared_ptr<runtime::directory<allocation_runner::message>> allocation_runners;
  std::shared_ptr<runtime::directory<task_runner::message>> task_runners;
  staff attendants;

  // Both are keyed by allocation. Removal has threads of its own, so that it delays no new work,
  // and as many, so that it keeps up.
  drivers::workers setups{8};
  drivers::workers removals{8};
  // For downloads and plugins, of which any number may hang. Each ends on a stop request.
  drivers::workers errands{1024};
  drivers::http::client web;           // For Consul, Vault and checks.
  drivers::consul::connection consul;  // Its agent is null if the config has no `consul` block.
  // Also those that are turned off, so that what they started earlier can be stopped.
  const std::map<std::string, std::shared_ptr<drivers::driver>> task_drivers;

  void tell_coordinator(coordinator::news added) {
    if (inbox.add(std::move(added))) coordinator->send(coordinator::key, coordinator::look{});
  }
  // For what is found out later, such as Consul's version. The servers hear of a real change.
  void revise_node(std::function<void(pb::Node&)> change) {
    tell_coordinator(coordinator::node_revised{std::move(change)});
  }
  // Null if the agent has no such driver, which a task that ran before a restart may yet name.
  drivers::driver* driver_for(const pb::Task& task) const {
    const auto found = task_drivers.find(task.driver());
    return found != task_drivers.end() ? found->second.get() : nullptr;
  }
};

// Makes shells that share the premises, without the premises' own directories keeping them alive.
template <class Shell, class Message>
runtime::shell_factory<Message> shells_on(const std::shared_ptr<premises>& home) {
  return [weak = std::weak_ptr(home)] {
    return std::make_unique<Shell>(std::shared_ptr<premises>(weak));
  };
}

}  // namespace troupe::client
