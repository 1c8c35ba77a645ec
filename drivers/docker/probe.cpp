#include "drivers/docker/probe.hpp"

#include <google/protobuf/util/message_differencer.h>
#include <spdlog/spdlog.h>

#include "drivers/base/kernel_text.hpp"
#include "drivers/base/system_error.hpp"

namespace troupe::drivers::docker {
namespace {

using namespace std::chrono_literals;

constexpr auto healthy_interval = 5s;
constexpr auto absent_interval = 2s;
constexpr auto patience = 10s;
constexpr const char* file_name = "fingerprint";

}  // namespace

probe::probe(site& home) : home_(home) {
  if (!known_.ParseFromString(read_text(home.node.state_folder / file_name)) ||
      !known_.detected()) {
    known_.Clear();
  }
}

pb::DriverInfo probe::fingerprint() const {
  const std::scoped_lock lock(mutex_);
  return known_;
}

void probe::begin(std::function<void()> changed, std::function<void()> reached) {
  changed_ = std::move(changed);
  reached_ = std::move(reached);
  home_.timers.watch(-1, deadline_in({}), [this](bool) { look(); });
}

// A node without an engine starts no more threads for it.
void probe::look() {
  const auto& path = home_.daemon->socket_path();
  if (!path.empty() && ::access(path.c_str(), W_OK) != 0) return report(cannot("use", path));
  home_.chores.post("probe", [this] { ask(); });
}

void probe::ask() {
  if (!is_reached_) return report(describe());
  report(home_.daemon->call(get("/_ping"), deadline_in(patience)).map([&](const auto&) {
    return fingerprint();
  }));
}

result<pb::DriverInfo> probe::describe() const {
  api::Info info;
  if (const auto called = home_.daemon->call(get("/info"), deadline_in(patience), info); !called)
    return fail(called);
  pb::DriverInfo found;
  found.set_detected(true);
  found.set_healthy(true);
  found.set_health_description("Healthy");
  const auto set = [&](std::string_view name, std::string value) {
    (*found.mutable_attributes())[fmt::format("driver.{}{}", home_.node.driver, name)] =
        std::move(value);
  };
  set("", "true");
  set(".version", info.server_version());
  set(".os_type", info.os_type());
  std::set<std::string> runtimes;
  for (const auto& [name, unread] : info.runtimes()) runtimes.insert(name);
  set(".runtimes", fmt::to_string(fmt::join(runtimes, ",")));
  if (home_.allowed.allow_privileged()) set(".privileged.enabled", "true");
  if (home_.allowed.volumes().enabled()) set(".volumes.enabled", "true");
  api::NetworkInfo bridge;
  const auto called = home_.daemon->call(get("/networks/bridge"), deadline_in(patience), bridge);
  if (failed_with(called, fault::unavailable)) return fail(called);
  if (!bridge.ipam().config().empty() && !bridge.ipam().config(0).gateway().empty()) {
    set(".bridge_ip", bridge.ipam().config(0).gateway());
  }
  return found;
}

void probe::report(const result<pb::DriverInfo>& found) {
  // An engine that has answered this agent is unhealthy from then on, and no longer undetected.
  auto next = found.value_or(was_reached_ ? fingerprint() : pb::DriverInfo());
  if (!found) {
    next.set_healthy(false);
    next.set_health_description(
        fmt::format("{} cannot be reached: {}", home_.daemon->name(), found.error().message));
  }
  const bool has_returned = found && !is_reached_;
  is_reached_ = found.has_value();
  was_reached_ = was_reached_ || is_reached_;
  if (!google::protobuf::util::MessageDifferencer::Equals(next, fingerprint())) {
    {
      const std::scoped_lock lock(mutex_);
      known_ = next;
    }
    changed_();
    if (found && !home_.state.replace(file_name, next.SerializeAsString(), 0600)) {
      spdlog::debug("cannot note the fingerprint of {}", home_.daemon->name());
    }
    if (!next.detected()) ::unlinkat(home_.state.number(), file_name, 0);
  }
  if (has_returned) reached_();
  home_.timers.watch(-1, deadline_in(found ? healthy_interval : absent_interval),
                     [this](bool) { look(); });
}

}  // namespace troupe::drivers::docker
