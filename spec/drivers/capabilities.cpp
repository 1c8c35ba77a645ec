#include "spec/drivers/capabilities.hpp"

#include <absl/strings/ascii.h>
#include <algorithm>

#include "spec/drivers/decode.hpp"
#include "spec/text/words.hpp"

namespace troupe::spec {
namespace {

// In the kernel's order.
const std::vector<std::string_view>& known_names() {
  static const auto names = words(
      "chown dac_override dac_read_search fowner fsetid kill setgid setuid setpcap linux_immutable "
      "net_bind_service net_broadcast net_admin net_raw ipc_lock ipc_owner sys_module sys_rawio "
      "sys_chroot sys_ptrace sys_pacct sys_admin sys_boot sys_nice sys_resource sys_time "
      "sys_tty_config mknod lease audit_write audit_control setfcap mac_override mac_admin syslog "
      "wake_alarm block_suspend audit_read perfmon bpf checkpoint_restore");
  return names;
}

capability_set named(std::string_view name) {
  if (name == "all") return all_capabilities;
  const auto found = std::ranges::find(known_names(), name);
  return found == known_names().end() ? 0 : capability_set{1} << (found - known_names().begin());
}

}  // namespace

capability_set usual_capabilities() {
  capability_set usual = 0;
  for (const auto name : words("audit_write chown dac_override fowner fsetid kill mknod "
                               "net_bind_service setfcap setgid setpcap setuid sys_chroot")) {
    usual |= named(name);
  }
  return usual;
}

capability_set capabilities_in(std::string_view setting, const capability_list& names,
                               findings& found) {
  capability_set held = 0;
  for (const auto& given : names) {
    std::string name = absl::AsciiStrToLower(given);
    if (name.starts_with("cap_")) name.erase(0, 4);
    held |= named(name);
    if (named(name) == 0 && !awaits_node(name)) {
      found.error("{}: {:?} is not a capability{}", setting, given,
                  suggestion(name, known_names()));
    }
  }
  return held;
}

std::vector<std::string> names_of(capability_set held) {
  std::vector<std::string> names;
  for (const auto name : known_names()) {
    if ((held & named(name)) != 0) names.push_back(absl::AsciiStrToUpper(std::string(name)));
  }
  return names;
}

result<capability_set> grant_capabilities(capability_set allowed, const capability_list& add,
                                          const capability_list& drop) {
  findings found;
  const auto dropped = capabilities_in("cap_drop", drop, found);
  auto added = capabilities_in("cap_add", add, found);
  if (const auto read = found.outcome(); !read) return fail(read);
  if (added == all_capabilities) added &= ~dropped;
  if ((added & ~allowed) != 0) {
    return fail(fault::forbidden, "cap_add: this node's allow_caps lacks {}",
                fmt::join(names_of(added & ~allowed), ", "));
  }
  return (usual_capabilities() & allowed & ~dropped) | added;
}

}  // namespace troupe::spec
