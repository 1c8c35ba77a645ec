// A node's settings for Docker and Podman.
#include <map>

#include "spec/config/agent.pb.h"
#include "spec/drivers/capabilities.hpp"
#include "spec/drivers/containers.hpp"
#include "spec/drivers/containers.pb.h"
#include "spec/drivers/decode.hpp"
#include "spec/text/words.hpp"

namespace troupe::spec {
namespace {

using namespace std::chrono_literals;
using google::protobuf::Struct;

pb::DockerPlugin usual_settings(const std::string& driver) {
  const auto nanos = [](duration length) { return length.count(); };
  pb::DockerPlugin usual;
  auto& gc = *usual.mutable_gc();
  gc.set_image(driver == "docker");
  gc.set_image_delay(nanos(3min));
  gc.set_container(true);
  gc.mutable_dangling_containers()->set_enabled(true);
  gc.mutable_dangling_containers()->set_period(nanos(5min));
  usual.set_image_pull_timeout(nanos(5min));
  usual.set_pull_activity_timeout(nanos(2min));
  usual.set_infra_image("registry.k8s.io/pause:3.3");
  usual.set_infra_image_pull_timeout(nanos(5min));
  usual.add_allow_runtimes("runc");
  usual.add_allow_runtimes("nvidia");
  // Podman is off without a plugin block, which in Nomad is leave for all of these.
  if (driver == "podman") {
    usual.mutable_volumes()->set_enabled(true);
    usual.set_allow_privileged(true);
    usual.add_allow_caps("all");
    return usual;
  }
  for (const auto& name : names_of(usual_capabilities())) usual.add_allow_caps(name);
  return usual;
}

// What a plugin block would say in place of the client option docker.NAME.
std::optional<Struct> as_plugin_config(std::string_view name, const std::string& text) {
  static const std::map<std::string_view, std::string_view> renamed{
      {"cleanup.image", "gc.image"},         {"cleanup.image.delay", "gc.image_delay"},
      {"cleanup.container", "gc.container"}, {"privileged.enabled", "allow_privileged"},
      {"caps.allowlist", "allow_caps"},      {"caps.whitelist", "allow_caps"}};
  if (const auto found = renamed.find(name); found != renamed.end()) {
    name = found->second;
  } else if (!is_one_of(name,
                        "endpoint auth.config auth.helper tls.cert tls.key tls.ca "
                        "volumes.enabled volumes.selinuxlabel nvidia_runtime")) {
    return std::nullopt;
  }
  google::protobuf::Value top;
  auto* place = &top;
  for (const auto key : split(name, ".")) {
    place = &(*place->mutable_struct_value()->mutable_fields())[std::string(key)];
  }
  if (name != "allow_caps") {
    place->set_string_value(text);
    return top.struct_value();
  }
  auto& list = *place->mutable_list_value();
  for (const auto item : split(text, ",")) {
    if (!trim(item).empty()) list.add_values()->set_string_value(std::string(trim(item)));
  }
  return top.struct_value();
}

void read_options(const pb::AgentConfig::Client& client, pb::DockerPlugin& into, findings& found) {
  const findings::within block(found, "client");
  for (const auto& [name, text] : std::map(client.settings().begin(), client.settings().end())) {
    if (!name.starts_with("docker.")) continue;
    const findings::within option(found, "options", &name);
    const auto config = as_plugin_config(std::string_view(name).substr(7), text);
    found.require(config.has_value(), "it is not supported");
    if (config) decode_config(*config, into, "docker", found);
  }
}

void check_settings(const pb::DockerPlugin& settings, findings& found) {
  const auto& endpoint = settings.endpoint();
  found.require(endpoint.empty() || is_one_of(split(endpoint, "://")[0], "unix tcp http https"),
                "endpoint {:?} must begin with unix://, tcp://, http:// or https://", endpoint);
  found.require(settings.tls().cert().empty() == settings.tls().key().empty(),
                "tls needs both cert and key, or neither");
  capabilities_in("allow_caps", settings.allow_caps(), found);
  found.require_at_least("pids_limit", settings.pids_limit(), 0);
  found.require_between("oom_score_adj", settings.oom_score_adj(), 0, 1000);
  found.require_duration("pull_activity_timeout", settings.pull_activity_timeout(), 1s);
  found.require_duration("period", settings.gc().dangling_containers().period(), 1s);
  for (const auto& [name, given] :
       {std::pair("nvidia_runtime", !settings.nvidia_runtime().empty()),
        std::pair("container_exists_attempts", settings.container_exists_attempts() != 0),
        std::pair("client_http_timeout", !settings.client_http_timeout().empty()),
        std::pair("creation_grace", settings.gc().dangling_containers().creation_grace() != 0),
        std::pair("windows_allow_insecure_container_admin",
                  settings.windows_allow_insecure_container_admin())}) {
    if (given) found.warn("{} has no effect in Troupe", name);
  }
}

}  // namespace

std::optional<std::string> engine_of_plugin(std::string_view name) {
  if (name == "docker") return "docker";
  if (is_one_of(name, "podman nomad-driver-podman")) return "podman";
  return std::nullopt;
}

pb::DockerPlugin engine_settings(const std::string& driver, const pb::AgentConfig& agent,
                                 findings& found) {
  auto settings = usual_settings(driver);
  if (driver == "docker") read_options(agent.client(), settings, found);
  for (const auto& plugin : agent.plugins()) {
    if (engine_of_plugin(plugin.name()) != driver) continue;
    const findings::within block(found, "plugin", &plugin.name());
    const findings::within inner(found, "config");
    decode_config(plugin.config(), settings, driver, found);
  }
  if (const auto& path = settings.socket_path(); !path.empty()) {
    // Podman's plugin takes unix://run/podman.sock for /run/podman.sock.
    const bool lacks_slash = path.starts_with("unix://") && !path.starts_with("unix:///");
    settings.set_endpoint(lacks_slash ? "unix:///" + path.substr(7) : path);
  }
  const findings::within block(found, "plugin", &driver);
  check_settings(settings, found);
  return settings;
}

void check_engines(const pb::AgentConfig& agent, findings& found) {
  for (const char* driver : {"docker", "podman"}) engine_settings(driver, agent, found);
}

}  // namespace troupe::spec
