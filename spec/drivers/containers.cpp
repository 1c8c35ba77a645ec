#include "spec/drivers/containers.hpp"

#include <absl/strings/ascii.h>
#include <map>

#include "spec/drivers/capabilities.hpp"
#include "spec/drivers/containers.pb.h"
#include "spec/drivers/decode.hpp"
#include "spec/text/words.hpp"

namespace troupe::spec {
namespace {

using google::protobuf::Struct;

constexpr std::int64_t most_megabytes = 1'000'000'000;

// Such as "64m".
std::int64_t bytes_in(std::string_view name, const std::string& text, findings& found) {
  if (text.empty() || awaits_node(text)) return 0;
  if (text == "-1") return -1;
  const auto unit = std::string_view("bkmg").find(absl::ascii_tolower(text.back()));
  const bool has_unit = unit != std::string_view::npos;
  const auto count = parse_integer<std::uint32_t>(text.substr(0, text.size() - (has_unit ? 1 : 0)));
  found.require(count.has_value(), R"({} must be a size such as "64m")", name);
  return std::int64_t{count.value_or(0)} << (has_unit ? 10 * unit : 0);
}

// From HOST[:CONTAINER][:PERMISSIONS].
pb::DockerTask::Device device_in(std::string_view text) {
  pb::DockerTask::Device device;
  for (const auto part : split(text, ":")) {
    if (device.host_path().empty()) {
      device.set_host_path(std::string(part));
    } else if (part.starts_with('/')) {
      device.set_container_path(std::string(part));
    } else {
      device.set_cgroup_permissions(std::string(part));
    }
  }
  return device;
}

pb::DockerTask in_dockers_terms(const pb::PodmanTask& given, findings& found) {
  pb::DockerTask task;
  task.ParseFromString(given.SerializeAsString());
  if (task.image().starts_with("docker://")) task.mutable_image()->erase(0, 9);
  found.require(
      !task.image().starts_with("oci-archive:") && !task.image().starts_with("docker-archive:"),
      "image: an archive is not supported with podman");
  found.require(!given.auth().has_tls_verify() || given.auth().tls_verify(),
                "auth: tls_verify = false is not supported: list the registry as insecure in "
                "Podman's registries.conf");
  if (given.logging().driver() != "nomad") {
    task.mutable_logging()->set_type(given.logging().driver());
    *task.mutable_logging()->mutable_config() = given.logging().options();
  }
  for (const auto& device : given.devices()) *task.add_devices() = device_in(device);
  task.set_shm_size(bytes_in("shm_size", given.shm_size(), found));
  task.set_memory_reservation(bytes_in("memory_reservation", given.memory_reservation(), found));
  task.set_memory_swap(bytes_in("memory_swap", given.memory_swap(), found));
  if (!given.apparmor_profile().empty()) {
    task.add_security_opt("apparmor=" + given.apparmor_profile());
  }
  for (const auto& label : given.selinux_opts()) task.add_security_opt("label=" + label);
  return task;
}

void check_mount(const pb::DockerMount& mount, findings& found) {
  const findings::within block(found, "mount");
  found.require(!mount.target().empty(), "target is missing");
  if (awaits_node(mount.type())) return;
  found.require_one_of("type", mount.type(), "volume bind tmpfs");
  found.require(mount.type() != "bind" || !mount.source().empty(), "source is missing");
  found.require(mount.type() != "tmpfs" || mount.source().empty(),
                "source cannot be set on a tmpfs");
  for (const auto& [type, given] : {std::pair("bind", mount.has_bind_options()),
                                    std::pair("volume", mount.has_volume_options()),
                                    std::pair("tmpfs", mount.has_tmpfs_options())}) {
    found.require(!given || mount.type() == type, "{0}_options is only for the type {0:?}",
                  std::string_view(type));
  }
}

void check_lists(const pb::DockerTask& task, findings& found) {
  for (const auto& volume : task.volumes()) {
    const auto parts = split(volume, ":");
    found.require(awaits_node(volume) || (parts.size() >= 2 && parts.size() <= 3 &&
                                          !parts[0].empty() && !parts[1].empty()),
                  "volumes: {:?} must be SOURCE:TARGET or SOURCE:TARGET:OPTIONS", volume);
  }
  for (const auto& host : task.extra_hosts()) {
    found.require(awaits_node(host) || (host.find(':') != std::string::npos &&
                                        words(host) == std::vector<std::string_view>{host}),
                  "extra_hosts: {:?} must be NAME:ADDRESS", host);
  }
  for (const auto& device : task.devices()) {
    found.require(!device.host_path().empty(), "devices: host_path is missing");
    const auto& permissions = device.cgroup_permissions();
    found.require(
        awaits_node(permissions) || permissions.find_first_not_of("rwm") == std::string::npos,
        "devices: cgroup_permissions {:?} may hold only r, w and m", permissions);
  }
  for (const auto& [name, text] : std::map(task.ulimit().begin(), task.ulimit().end())) {
    const auto parts = split(text, ":");
    found.require(
        awaits_node(text) || (parts.size() <= 2 && parse_integer<std::int64_t>(parts[0]) &&
                              parse_integer<std::int64_t>(parts.back())),
        "ulimit: {} must be a number, or SOFT:HARD", name);
  }
  for (const auto& [label, port] : std::map(task.port_map().begin(), task.port_map().end())) {
    found.require_between("port_map: " + label, port, 0, 65535);
  }
}

// `decode` fills a message from a config.
template <class Decode>
pb::DockerTask read_task(const std::string& driver, Struct config, const Decode& decode,
                         findings& found) {
  pb::DockerTask task;
  if (driver == "podman") {
    auto& entrypoint = (*config.mutable_fields())["entrypoint"];
    if (!entrypoint.has_list_value()) {
      const auto alone = entrypoint;
      auto& list = *entrypoint.mutable_list_value();
      if (!alone.string_value().empty()) *list.add_values() = alone;
    }
    pb::PodmanTask given;
    decode(config, given);
    task = in_dockers_terms(given, found);
  } else {
    decode(config, task);
  }
  task.mutable_mount()->MergeFrom(task.mounts());
  task.clear_mounts();
  for (auto& mount : *task.mutable_mount()) {
    if (mount.type().empty()) mount.set_type("volume");
    check_mount(mount, found);
  }
  found.require(!task.image().empty(), "{} needs an image", driver);
  check_lists(task, found);
  capabilities_in("cap_add", task.cap_add(), found);
  capabilities_in("cap_drop", task.cap_drop(), found);
  found.require_between("cpu_cfs_period", task.cpu_cfs_period(), 0, 1'000'000);
  found.require_between("memory_hard_limit", task.memory_hard_limit(), 0, most_megabytes);
  found.require_between("oom_score_adj", task.oom_score_adj(), 0, 1000);
  found.require_at_least("pids_limit", task.pids_limit(), 0);
  found.require_at_least("shm_size", task.shm_size(), 0);
  return task;
}

}  // namespace

void check_container_config(const std::string& driver, const Struct& config, findings& found) {
  const findings::within block(found, "config");
  read_task(
      driver, config,
      [&](const Struct& given, auto& into) { decode_config(given, into, driver, found); }, found);
}

result<pb::DockerTask> container_config(const std::string& driver, const Struct& config) {
  findings found;
  const auto decode = [&](const Struct& given, auto& into) {
    const auto read = decode_config(given, into, driver);
    if (!read) found.error("{}", read.error().message);
  };
  auto task = read_task(driver, config, decode, found);
  return found.outcome().map([&](const auto&) { return std::move(task); });
}

}  // namespace troupe::spec
