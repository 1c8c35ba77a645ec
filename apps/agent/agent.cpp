#include "apps/agent/agent.hpp"

#include <net/if.h>
#include <spdlog/spdlog.h>
#include <unistd.h>
#include <array>
#include <atomic>
#include <csignal>

#include "apps/agent/instance.hpp"
#include "apps/agent/logging.hpp"
#include "apps/agent/process.hpp"
#include "apps/agent/reload.hpp"
#include "drivers/files/allocation_folder.hpp"
#include "drivers/host/interfaces.hpp"

namespace troupe::agent {
namespace {

namespace fs = std::filesystem;

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

// In one of the ranges of RFC 1918 or RFC 6598.
bool is_private(std::uint32_t address) {
  return address >> 24U == 0x0aU || address >> 20U == 0xac1U || address >> 16U == 0xc0a8U ||
         address >> 22U == 0x191U;
}

std::string private_address(const std::vector<templating::interface_address>& interfaces) {
  const auto found = std::ranges::find_if(interfaces, [](const auto& each) {
    return each.address.width == spec::ip_address::v4_width && (each.flags & IFF_RUNNING) != 0 &&
           is_private(static_cast<std::uint32_t>(each.address.bits));
  });
  return found != interfaces.end() ? found->address.text() : "";
}

// Waits for one step of shutting down. False if it failed, or if another signal cut it short.
bool wait_for(const std::function<void(const runtime::reply<void>&)>& step) {
  auto succeeded = std::make_shared<std::atomic<bool>>(false);
  step(runtime::reply<void>([succeeded](const result<>& outcome) {
    if (!outcome) spdlog::warn("while shutting down: {}", outcome.error().message);
    *succeeded = outcome.has_value();
    interrupt_wait();
  }));
  return wait_for_signal() == no_signal && *succeeded;
}

void announce(const pb::AgentConfig& config) {
  if (config.gateway_only()) {
    return spdlog::info("the gateway to region {} is at {}", config.region(),
                        config.advertise().http());
  }
  const bool serves = config.server().enabled();
  const bool works = config.client().enabled();
  spdlog::info("{} is a {}{}{} in region {}, datacenter {}", config.name(), serves ? "server" : "",
               serves && works ? " and " : "", works ? "client" : "", config.region(),
               config.datacenter());
  spdlog::info("the API is at {}://{}, and the data in {}", config.tls().http() ? "https" : "http",
               config.advertise().http(), config.data_dir());
}

// Sets `tasks_remain` unless it has stopped them all, which it tries only if `temporary`.
result<> run_until_signalled(const spec::agent_sources& sources, pb::AgentConfig config,
                             bool temporary, bool& tasks_remain) {
  std::atomic<bool> broken = false;
  const auto agent = instance::start(config, [&broken](const error& why) {
    spdlog::error("{}", why.message);
    broken = true;
    interrupt_wait();
  });
  if (!agent) return fail(agent);
  announce(config);
  tasks_remain = true;
  const int number = wait_for_signal([&] { reload(sources, config, **agent); });
  if (!broken && temporary) {
    spdlog::info("stopping every task: interrupt again to exit without waiting");
    tasks_remain = !wait_for(std::bind_front(&instance::clear_node, agent->get()));
  } else if (!broken) {
    const bool leaves =
        number == SIGTERM ? config.leave_on_terminate() : config.leave_on_interrupt();
    if (leaves) {
      spdlog::info("leaving the cluster: interrupt again to exit without waiting");
      wait_for(std::bind_front(&instance::leave, agent->get()));
    }
    wait_for(std::bind_front(&instance::step_aside, agent->get(), leaves));
    (*agent)->finish_requests();
  }
  if (broken)
    return fail(fault::internal, "the server in {} cannot go on", config.server().data_dir());
  spdlog::info("shutting down");
  return {};
}

void remove_data(const pb::AgentConfig& config) {
  if (const auto all = drivers::folder::open(config.client().alloc_dir())) {
    for (const auto& id : all->names().value_or(std::vector<std::string>())) {
      std::ignore = drivers::allocation_folder::remove(*all, id);
    }
  }
  std::error_code ignored;
  fs::remove_all(config.data_dir(), ignored);
}

}  // namespace

result<> run(spec::agent_sources sources) {
  prepare_process();
  sources.host_name = host_name();
  sources.interfaces = drivers::interface_addresses();
  sources.private_address = private_address(*sources.interfaces);
  if (sources.dev)
    sources.dev_data_dir = fs::absolute(fs::temp_directory_path()) /
                           ("troupe-dev-" + system_entropy().uuid().substr(24));
  const auto loaded = spec::load_agent_config(sources);
  if (!loaded) return fail(loaded);
  const auto& config = loaded->config;
  if (auto logging = configure_logging(config); !logging) return logging;
  for (const auto& notice : loaded->notices) spdlog::info("{}", notice);

  const bool temporary = sources.dev && config.data_dir() == sources.dev_data_dir;
  bool tasks_remain = false;
  auto outcome = run_until_signalled(sources, config, temporary, tasks_remain);
  if (temporary && !tasks_remain) remove_data(config);
  if (temporary && tasks_remain)
    spdlog::warn("tasks may still be running, so {} is kept", config.data_dir());
  return outcome;
}

}  // namespace troupe::agent
