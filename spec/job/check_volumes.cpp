#include <algorithm>
#include <filesystem>
#include <map>

#include "spec/drivers/decode.hpp"
#include "spec/job/checks.hpp"
#include "spec/text/words.hpp"

namespace troupe::spec {
namespace {

void check_volume(const pb::VolumeRequest& volume, findings& found) {
  if (volume.type() == "csi") {
    found.error(R"(type "csi" is not supported: Troupe has only host volumes)");
    return;
  }
  found.require_one_of("type", volume.type(), "host");
  found.require(!volume.source().empty(), "source must name a node's host_volume");
  found.require(!volume.per_alloc(), "per_alloc is not supported");
  found.require(!volume.sticky(), "sticky is not supported");
  found.require(!volume.has_mount_options(), "mount_options is not supported");
  // These ask for no more than any host volume gives.
  found.require(volume.access_mode().empty() ||
                    is_one_of(volume.access_mode(), "single-node-writer single-node-multi-writer"),
                "access_mode {:?} is not supported", volume.access_mode());
  found.require(volume.attachment_mode().empty() || volume.attachment_mode() == "file-system",
                "attachment_mode {:?} is not supported", volume.attachment_mode());
}

void check_mount(const pb::TaskGroup& group, const std::string& driver,
                 const pb::VolumeMount& mount, findings& found) {
  found.require(awaits_node(mount.volume()) || group.volumes().contains(mount.volume()),
                "volume {:?} is not one of the group's volumes", mount.volume());
  const auto place = (std::filesystem::path("/") / mount.destination()).lexically_normal();
  found.require(place.has_relative_path() && std::ranges::none_of(place.native(), is_control),
                "destination must be a path beneath the task's root");
  found.require_one_of("propagation_mode", mount.propagation_mode(),
                       "private host-to-task bidirectional");
  if (!mount.selinux_label().empty()) {
    found.require_one_of("selinux_label", mount.selinux_label(), "z Z");
  }
  found.require(driver != "raw_exec",
                "raw_exec cannot mount a volume: its tasks see the node's own paths");
  if (!is_one_of(driver, "exec java")) return;
  found.require(mount.propagation_mode() != "bidirectional",
                R"(propagation_mode "bidirectional" is not supported by {})", driver);
  if (!mount.selinux_label().empty()) found.warn("selinux_label has no effect under {}", driver);
}

}  // namespace

void check_volumes(const pb::TaskGroup& group, findings& found) {
  for (const auto& [name, volume] : std::map(group.volumes().begin(), group.volumes().end())) {
    const findings::within block(found, "volume", &name);
    check_volume(volume, found);
  }
  for (const pb::Task& task : group.tasks()) {
    const findings::within outer(found, "task", &task.name());
    for (const pb::VolumeMount& mount : task.volume_mounts()) {
      const findings::within block(found, "volume_mount", &mount.destination());
      check_mount(group, task.driver(), mount, found);
    }
  }
}

}  // namespace troupe::spec
