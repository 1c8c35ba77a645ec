#include "actors/client/node.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>

#include "drivers/base/kernel_text.hpp"
#include "drivers/base/system_error.hpp"
#include "drivers/host/fingerprint.hpp"
#include "spec/drivers/containers.hpp"

namespace troupe::client {
namespace {

constexpr std::size_t max_dynamic_meta_bytes = std::size_t{1} << 20U;

std::string modern_name(std::string option) {
  if (option.ends_with(".whitelist")) option.replace(option.size() - 9, 9, "allowlist");
  if (option.ends_with(".blacklist")) option.replace(option.size() - 9, 9, "denylist");
  return option;
}

std::set<std::string> listed(const settings& configured, std::string_view option,
                             std::string_view otherwise = "") {
  for (const auto& [name, value] : configured.options) {
    if (modern_name(name) == option) otherwise = value;
  }
  const auto items = drivers::split(otherwise, ", \t\r\n");
  return {items.begin(), items.end()};
}

bool is_allowed(const settings& configured, const std::string& kind, const std::string& name) {
  const auto allowed = listed(configured, kind + ".allowlist");
  return (allowed.empty() || allowed.contains(name)) &&
         !listed(configured, kind + ".denylist").contains(name);
}

// "consul" or "vault" for one of their attributes, and otherwise empty.
std::string_view peer_in(std::string_view attribute) {
  if (attribute.starts_with("unique.")) attribute.remove_prefix(attribute.find('.') + 1);
  const auto first = attribute.substr(0, attribute.find('.'));
  return first == "consul" || first == "vault" ? first : std::string_view();
}

bool is_meta_key(std::string_view key) {
  return !key.empty() && std::ranges::all_of(key, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.' || c >= 0x80;
  });
}

}  // namespace

bool is_enabled(const settings& configured, const std::string& driver) {
  if (!is_allowed(configured, "driver", driver)) return false;
  if (driver == "podman") {
    return std::ranges::any_of(configured.agent.plugins(), [](const auto& plugin) {
      return spec::engine_of_plugin(plugin.name()) == "podman";
    });
  }
  const auto enable = listed(configured, "driver.raw_exec.enable");
  return driver != "raw_exec" || configured.raw_exec_enabled || enable.contains("1") ||
         enable.contains("true");
}

bool fingerprints(const settings& configured, const std::string& subject) {
  return is_allowed(configured, "fingerprint", subject);
}

drivers::task_policy task_policy_of(const settings& configured) {
  const auto denied = listed(configured, "env.denylist",
                             "NOMAD_LICENSE,AWS_ACCESS_KEY_ID,AWS_SECRET_ACCESS_KEY,"
                             "AWS_SESSION_TOKEN,GOOGLE_APPLICATION_CREDENTIALS");
  return {.inherited = drivers::inheritable_environment(denied),
          .denied_users = listed(configured, "user.denylist", "root"),
          .user_checked_drivers = listed(configured, "user.checked_drivers", "exec,qemu,java")};
}

result<pb::Node> describe_node(const settings& configured, const pb::LocalNode& stored) {
  pb::Node node;
  node.set_id(stored.id());
  node.set_secret_id(stored.secret_id());
  node.set_name(configured.name);
  node.set_datacenter(configured.datacenter);
  node.set_node_class(configured.node_class);
  node.set_node_pool(configured.node_pool);
  node.set_http_addr(configured.http_address);
  node.set_tls_enabled(configured.tls_enabled);
  *node.mutable_meta() = meta_of(configured, stored).meta();
  for (const auto& volume : configured.agent.client().host_volumes()) {
    if (access(volume.path().c_str(), F_OK) != 0) {
      return drivers::cannot(fmt::format("offer host_volume {:?} at", volume.name()),
                             volume.path());
    }
    (*node.mutable_host_volumes())[volume.name()] = volume;
  }
  const auto found =
      drivers::fingerprint(node, configured.host, configured.alloc_dir,
                           [&](const std::string& name) { return fingerprints(configured, name); });
  if (!found) return fail(found);
  const auto& client = configured.agent.client();
  if (!client.has_nomad_service_discovery() || client.nomad_service_discovery()) {
    (*node.mutable_attributes())["nomad.service_discovery"] = "true";
  }
  for (const auto& [name, value] : stored.peer_attributes()) {
    const std::string peer(peer_in(name));
    if (fingerprints(configured, peer) && (peer != "vault" || configured.agent.vault().enabled())) {
      node.mutable_attributes()->insert({name, value});
    }
  }
  return node;
}

bool remember_peers(pb::LocalNode& stored, const pb::Node& node) {
  std::map<std::string, std::string> found;
  for (const auto& [name, value] : node.attributes()) {
    if (!peer_in(name).empty()) found[name] = value;
  }
  auto& noted = *stored.mutable_peer_attributes();
  if (found == std::map(noted.begin(), noted.end())) return false;
  noted = {found.begin(), found.end()};
  return true;
}

pb::NodeMeta meta_of(const settings& configured, const pb::LocalNode& stored) {
  pb::NodeMeta all;
  all.mutable_configured()->insert(configured.meta.begin(), configured.meta.end());
  *all.mutable_dynamic() = stored.dynamic_meta();
  auto& meta = *all.mutable_meta();
  meta = all.configured();
  for (const auto& [key, value] : stored.dynamic_meta().fields()) {
    if (value.has_string_value()) {
      meta[key] = value.string_value();
    } else {
      meta.erase(key);
    }
  }
  return all;
}

result<> change_meta(pb::LocalNode& stored, const settings& configured,
                     const std::map<std::string, std::optional<std::string>>& changes) {
  auto changed = stored.dynamic_meta();
  auto& fields = *changed.mutable_fields();
  for (const auto& [key, value] : changes) {
    if (!is_meta_key(key)) {
      return fail(fault::invalid,
                  "the meta key \"{}\" may hold only letters, digits, dots, dashes and underscores",
                  key);
    }
    if (value) {
      fields[key].set_string_value(*value);
    } else if (configured.meta.contains(key)) {
      fields[key].set_null_value(google::protobuf::NULL_VALUE);
    } else {
      fields.erase(key);
    }
  }
  if (changed.ByteSizeLong() > max_dynamic_meta_bytes) {
    return fail(fault::invalid, "a node's dynamic meta cannot exceed 1 MiB");
  }
  *stored.mutable_dynamic_meta() = std::move(changed);
  return {};
}

}  // namespace troupe::client
