#include "drivers/network/namespace.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <thread>

#include "drivers/base/descriptor.hpp"
#include "drivers/base/system_error.hpp"
#include "drivers/host/fingerprint.hpp"

namespace troupe::drivers {
namespace {

result<> enter_new_namespace(const std::filesystem::path& handle) {
  if (unshare(CLONE_NEWNET) != 0) return cannot("make the network namespace", handle.native());
  const descriptor control(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq loopback{};
  std::string_view("lo").copy(loopback.ifr_name, IFNAMSIZ);
  loopback.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  if (ioctl(control.get(), SIOCSIFFLAGS, &loopback) != 0) return cannot("bring up", "lo");
  if (mount("/proc/thread-self/ns/net", handle.c_str(), nullptr, MS_BIND, nullptr) != 0) {
    return cannot("mount", handle.native());
  }
  return {};
}

}  // namespace

result<> make_network_namespace(const std::filesystem::path& handle) {
  if (!namespace_identity(handle).empty()) return {};
  mkdir(handle.parent_path().c_str(), 0700);
  if (!descriptor(open(handle.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0400))) {
    return cannot("make", handle.native());
  }
  // A thread that has left the node's network is of no further use.
  result<> outcome;
  std::thread([&] { outcome = enter_new_namespace(handle); }).join();
  return outcome;
}

result<> remove_network_namespace(const std::filesystem::path& handle) {
  umount2(handle.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW);
  if (unlink(handle.c_str()) != 0 && errno != ENOENT) return cannot("remove", handle.native());
  return {};
}

std::string namespace_identity(const std::filesystem::path& handle) {
  struct statfs system{};
  struct stat found{};
  if (statfs(handle.c_str(), &system) != 0 || system.f_type != NSFS_MAGIC ||
      stat(handle.c_str(), &found) != 0) {
    return "";
  }
  static const auto boot = boot_id();
  return fmt::format("{} {}", boot, found.st_ino);
}

}  // namespace troupe::drivers
