// A container's mounts and devices, and whether the node allows them.
#include <fcntl.h>
#include <algorithm>

#include "drivers/base/system_error.hpp"
#include "drivers/docker/blueprint.hpp"
#include "spec/text/words.hpp"

namespace troupe::drivers::docker {
namespace {

namespace fs = std::filesystem;

enum class if_missing : bool { fail, make };

result<> require_volumes(const site& home, std::string_view what) {
  if (home.allowed.volumes().enabled()) return {};
  return fail(fault::forbidden, "{} needs volumes {{ enabled = true }} in this node's {} plugin",
              what, home.node.driver);
}

// The engine follows any link as root, so it is given a path that holds none.
result<std::string> path_inside(const fs::path& allocation, const fs::path& path, if_missing rule) {
  const auto top = folder::open(allocation);
  if (!top) return fail(top);
  auto found = top->open_file(path.native(), O_PATH, links::follow);
  if (failed_with(found, fault::not_found) && rule == if_missing::make) {
    if (const auto made = top->make_parents(path / "inner"); !made) return fail(made);
    found = top->open_file(path.native(), O_PATH, links::follow);
  }
  if (!found) return fail(found);
  std::error_code failed;
  const auto real = fs::read_symlink(path_through_proc(found->get()), failed);
  if (failed) return cannot("find", path.native(), failed.value());
  return real.native();
}

result<std::string> bind_source(const site& home, const task_plan& plan, const fs::path& source,
                                if_missing rule) {
  const auto& allocation = plan.given.allocation_folder;
  const auto whole = (allocation / plan.run.task / source).lexically_normal();
  const auto inside = whole.lexically_relative(allocation);
  if (*inside.begin() != "..") {
    return path_inside(allocation, inside, rule).map_error([&](error why) {
      why.message = fmt::format("cannot mount {:?}: {}", source.native(), why.message);
      return why;
    });
  }
  if (source.is_relative()) {
    return fail(fault::forbidden, "cannot mount {:?}: it leads out of the allocation's folder",
                source.native());
  }
  return require_volumes(home, fmt::format("mounting {:?}", source.native())).map([&] {
    return source.native();
  });
}

// Only the form with colons takes an SELinux label, and only the other can hold a colon.
result<> add_bind(const std::string& source, const std::string& target,
                  std::vector<std::string_view> options, api::HostConfig& host) {
  std::erase(options, "");
  if ((source + target).find(':') == std::string::npos) {
    host.add_binds(fmt::format("{}:{}{}{}", source, target, options.empty() ? "" : ":",
                               fmt::join(options, ",")));
    return {};
  }
  auto& mount = *host.add_mounts();
  mount.set_type("bind");
  mount.set_source(source);
  mount.set_target(target);
  for (const auto option : options) {
    if (spec::is_one_of(option, "ro rw")) {
      mount.set_read_only(option == "ro");
    } else if (spec::is_one_of(option, "shared rshared slave rslave private rprivate")) {
      mount.mutable_bind_options()->set_propagation(std::string(option));
    } else {
      return fail(fault::invalid,
                  "cannot mount {:?} at {:?} with the option {:?}: a path holds a colon", source,
                  target, option);
    }
  }
  return {};
}

result<> add_own(const site& home, const task_plan& plan, const fs::path& source,
                 const std::string& target, api::HostConfig& host) {
  return bind_source(home, plan, source, if_missing::fail).and_then([&](const std::string& path) {
    return add_bind(path, target, {home.allowed.volumes().selinuxlabel()}, host);
  });
}

result<> add_volume(const site& home, const task_plan& plan, const std::string& volume,
                    api::HostConfig& host) {
  const auto parts = spec::split(volume, ":");
  if (parts.size() < 2 || parts.size() > 3) {
    return fail(fault::invalid, "volumes: {:?} must be SOURCE:TARGET[:OPTIONS]", volume);
  }
  result<std::string> source = std::string(parts[0]);
  const bool is_named = !plan.config.volume_driver().empty() &&
                        parts[0].find('/') == std::string_view::npos && !parts[0].starts_with('.');
  if (!is_named) source = bind_source(home, plan, parts[0], if_missing::make);
  if (!source) return fail(source);
  auto options = spec::split(parts.size() > 2 ? parts[2] : "", ",");
  if (std::ranges::none_of(options, [](auto each) { return spec::is_one_of(each, "z Z"); })) {
    options.emplace_back(home.allowed.volumes().selinuxlabel());
  }
  return add_bind(*source, std::string(parts[1]), std::move(options), host);
}

result<> add_mount(const site& home, const task_plan& plan, const pb::DockerMount& asked,
                   api::HostConfig& host) {
  auto& mount = *host.add_mounts();
  mount.ParseFromString(asked.SerializeAsString());
  if (asked.type() == "tmpfs") return {};
  // A volume's driver can be told to bind any path.
  if (asked.type() != "bind") return require_volumes(home, "a mount of the type \"volume\"");
  return bind_source(home, plan, asked.source(), if_missing::fail)
      .map([&](const std::string& path) { mount.set_source(path); });
}

result<> add_host_volume(const host_mount& volume, api::HostConfig& host) {
  static const std::map<std::string, std::string_view> propagations{{"host-to-task", "rslave"},
                                                                    {"bidirectional", "rshared"}};
  const auto propagation = propagations.find(volume.propagation);
  return add_bind(volume.source, fs::path("/") / volume.destination,
                  {volume.read_only ? "ro" : "", volume.selinux_label,
                   propagation != propagations.end() ? propagation->second : ""},
                  host);
}

result<> add_devices(const site& home, const pb::DockerTask& config, api::HostConfig& host) {
  for (const auto& asked : config.devices()) {
    // A disk's device gives all of its files.
    if (!home.allowed.allow_privileged() && !home.allowed.volumes().enabled()) {
      return require_volumes(home, "devices, without allow_privileged,");
    }
    auto& device = *host.add_devices();
    device.set_path_on_host(asked.host_path());
    device.set_path_in_container(asked.container_path().empty() ? asked.host_path()
                                                                : asked.container_path());
    device.set_cgroup_permissions(asked.cgroup_permissions().empty() ? "rwm"
                                                                     : asked.cgroup_permissions());
  }
  return {};
}

bool is_mounted(const api::HostConfig& host, const std::string& target) {
  return std::ranges::count(host.mounts(), target, &api::Mount::target) > 0 ||
         std::ranges::any_of(host.binds(),
                             [&](const auto& bind) { return spec::split(bind, ":")[1] == target; });
}

}  // namespace

result<> add_mounts(const site& home, const task_plan& plan, api::HostConfig& host) {
  const auto& config = plan.config;
  if (!config.volume_driver().empty()) {
    if (auto allowed = require_volumes(home, "volume_driver"); !allowed) return allowed;
    host.set_volume_driver(config.volume_driver());
  }
  for (const auto& volume : config.volumes()) {
    if (auto added = add_volume(home, plan, volume, host); !added) return added;
  }
  for (const auto& mount : config.mount()) {
    if (auto added = add_mount(home, plan, mount, host); !added) return added;
  }
  for (const auto& volume : plan.given.volumes) {
    if (auto added = add_host_volume(volume, host); !added) return added;
  }
  for (const fs::path source : {"../alloc", "local", "secrets"}) {
    const std::string target = "/" / source.filename();
    if (is_mounted(host, target)) continue;
    if (auto added = add_own(home, plan, source, target, host); !added) return added;
  }
  for (const auto& entry : config.tmpfs()) {
    const auto parts = spec::split(entry, ":");
    (*host.mutable_tmpfs())[std::string(parts[0])] = parts.size() > 1 ? parts[1] : "";
  }
  host.set_readonly_rootfs(config.readonly_rootfs());
  return add_devices(home, config, host);
}

result<> add_etc_file(const site& home, const task_plan& plan, const std::string& name,
                      std::string_view text, api::HostConfig& host) {
  if (is_mounted(host, "/etc/" + name)) return {};
  return folder::open(plan.given.allocation_folder)
      .and_then([&](const folder& top) {
        return top.replace(fs::path(plan.run.task) / name, text, 0644);
      })
      .and_then([&] { return add_own(home, plan, name, "/etc/" + name, host); });
}

}  // namespace troupe::drivers::docker
