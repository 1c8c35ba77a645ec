#include "drivers/network/cni.hpp"

#include <spdlog/spdlog.h>
#include <unistd.h>
#include <filesystem>
#include <mutex>

#include "drivers/base/program.hpp"
#include "drivers/network/namespace.hpp"
#include "spec/text/file.hpp"
#include "spec/text/words.hpp"
#include "state/json/codec.hpp"

namespace troupe::drivers {
namespace {

namespace fs = std::filesystem;
using google::protobuf::Struct;
using google::protobuf::Value;

const std::string system_path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
// Nomad's names, so that firewall rules and addresses in use on a node stay valid.
const std::string admin_chain = "NOMAD-ADMIN";
constexpr std::string_view bridge_network =
    R"({{"cniVersion": "0.4.0", "name": "nomad", "plugins": [
  {{"type": "bridge", "bridge": {:?}, "isGateway": true, "forceAddress": true,
    "hairpinMode": {}, "ipam": {{"type": "host-local", "ranges": [[{{"subnet": {:?}}}]],
                                "routes": [{{"dst": "0.0.0.0/0"}}]}}}},
  {{"type": "firewall", "backend": "iptables", "iptablesAdminChainName": {:?}}},
  {{"type": "portmap", "capabilities": {{"portMappings": true}}, "snat": true}}]}})";

const Value& field(const Struct& object, const std::string& name) {
  const auto found = object.fields().find(name);
  return found != object.fields().end() ? found->second : Value::default_instance();
}

const auto& items(const Struct& object, const std::string& name) {
  return field(object, name).list_value().values();
}

std::string or_else(const std::string& given, const char* variable, const char* usual) {
  if (!given.empty()) return given;
  const char* inherited = variable != nullptr ? getenv(variable) : nullptr;
  return inherited != nullptr ? inherited : usual;
}

result<Struct> read_network(const fs::path& file) {
  Struct network;
  const auto read =
      spec::read_file(file).and_then([&](const auto& text) { return json::decode(text, network); });
  if (!read) return fail(read);
  if (network.fields().contains("plugins")) return network;
  auto list = network;
  *(*list.mutable_fields())["plugins"].mutable_list_value()->add_values()->mutable_struct_value() =
      std::move(network);
  return list;
}

void add_mapping(pb::Attachment& to, const pb::GrantedPort& port, const char* protocol,
                 bool on_all_addresses) {
  auto& mapping = *to.mutable_ports()->add_values()->mutable_struct_value()->mutable_fields();
  mapping["hostPort"].set_number_value(port.value());
  mapping["containerPort"].set_number_value(port.to() > 0 ? port.to() : port.value());
  mapping["protocol"].set_string_value(protocol);
  if (!on_all_addresses) mapping["hostIP"].set_string_value(port.host_ip());
}

pb::NetworkStatus status_of(const Struct& outcome) {
  pb::NetworkStatus status;
  const auto& interfaces = items(outcome, "interfaces");
  for (const auto& each : items(outcome, "ips")) {
    const auto& given = each.struct_value();
    const auto place = static_cast<int>(field(given, "interface").number_value());
    std::string name = "eth0";
    if (given.fields().contains("interface") && place >= 0 && place < interfaces.size()) {
      const auto& device = interfaces[place].struct_value();
      name = field(device, "name").string_value();
      if (name == "lo" || field(device, "sandbox").string_value().empty()) continue;
    }
    const auto& block = field(given, "address").string_value();
    auto& address = block.find(':') == std::string::npos ? *status.mutable_address()
                                                         : *status.mutable_address_ipv6();
    if (address.empty()) address = block.substr(0, block.find('/'));
    if (status.interface_name().empty()) status.set_interface_name(name);
  }
  if (status.address().empty()) status.set_address(status.address_ipv6());
  const auto& dns = field(outcome, "dns").struct_value();
  for (const auto& one : items(dns, "nameservers"))
    status.mutable_dns()->add_servers(one.string_value());
  for (const auto& one : items(dns, "search"))
    status.mutable_dns()->add_searches(one.string_value());
  for (const auto& one : items(dns, "options"))
    status.mutable_dns()->add_options(one.string_value());
  return status;
}

}  // namespace

cni::cni(const pb::AgentConfig::Client& configured)
    : plugin_path_(or_else(configured.cni_path(), "CNI_PATH", "/opt/cni/bin:/usr/lib/cni")),
      bridge_(or_else(configured.bridge_network_name(), nullptr, "nomad")),
      subnet_(or_else(configured.bridge_network_subnet(), nullptr, "172.26.64.0/20")),
      binds_all_addresses_(configured.host_networks().empty() &&
                           (!configured.has_bind_wildcard_default_host_network() ||
                            configured.bind_wildcard_default_host_network())) {
  if (geteuid() != 0) return;
  networks_["none"];
  Struct bridge;
  const auto text = fmt::format(bridge_network, bridge_, configured.bridge_network_hairpin_mode(),
                                subnet_, admin_chain);
  if (json::decode(text, bridge) && !find_plugin("bridge").empty())
    add("bridge", std::move(bridge));

  std::error_code no_folder;
  const fs::directory_iterator listing(
      or_else(configured.cni_config_dir(), nullptr, "/opt/cni/config"), no_folder);
  for (const auto& file : std::set<fs::path>(begin(listing), end(listing))) {
    if (!spec::is_one_of(file.extension().native(), ".conflist .conf .json")) continue;
    if (auto network = read_network(file)) {
      const auto mode = "cni/" + field(*network, "name").string_value();
      add(mode, std::move(*network));
    } else {
      spdlog::error("cannot use the network in {}: {}", file.native(), network.error().message);
    }
  }
}

std::string cni::find_plugin(const std::string& type) const {
  if (type.empty() || type.find('/') != std::string::npos) return "";
  for (const auto folder : spec::split(plugin_path_, ":")) {
    auto path = fmt::format("{}/{}", folder, type);
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  return "";
}

void cni::add(const std::string& mode, Struct network) {
  for (const auto& plugin : items(network, "plugins")) {
    const auto& type = field(plugin.struct_value(), "type").string_value();
    if (!find_plugin(type).empty()) continue;
    spdlog::warn("the network mode {} is off: {} has no plugin {:?}", mode, plugin_path_, type);
    return;
  }
  networks_.emplace(mode, std::move(network));
}

void cni::offer(pb::Node& node) const {
  for (const auto& [mode, network] : networks_) {
    node.mutable_node_resources()->add_node_networks()->set_mode(mode);
  }
}

result<pb::Attachment> cni::plan(const std::string& mode, const pb::Placement& placement,
                                 const std::map<std::string, std::string>& arguments) const {
  const auto network = networks_.find(mode);
  if (network == networks_.end()) return fail(fault::invalid, "this node has no {} network", mode);
  pb::Attachment planned;
  planned.set_allocation_id(placement.id());
  *planned.mutable_network() = network->second;
  for (const auto& port : placement.resources().ports()) {
    for (const char* protocol : {"tcp", "udp"}) {
      add_mapping(planned, port, protocol, binds_all_addresses_);
    }
  }
  planned.set_arguments("IgnoreUnknown=true");
  for (const auto& [name, value] : arguments) {
    if ((name + value).find_first_of(";=") != std::string::npos) {
      return fail(fault::invalid, "the CNI argument {:?} holds a semicolon or an equals sign",
                  name);
    }
    planned.mutable_arguments()->append(fmt::format(";{}={}", name, value));
  }
  return planned;
}

result<Struct> cni::call(const std::string& command, const pb::Attachment& subject, Struct plugin,
                         const std::stop_token& cancel) const {
  const auto type = field(plugin, "type").string_value();
  const auto program = find_plugin(type);
  if (program.empty()) return fail(fault::invalid, "{} has no plugin {:?}", plugin_path_, type);
  auto& settings = *plugin.mutable_fields();
  for (const char* name : {"name", "cniVersion"}) settings[name] = field(subject.network(), name);
  if (subject.has_outcome()) *settings["prevResult"].mutable_struct_value() = subject.outcome();
  if (field(field(plugin, "capabilities").struct_value(), "portMappings").bool_value()) {
    auto& runtime = *settings["runtimeConfig"].mutable_struct_value()->mutable_fields();
    *runtime["portMappings"].mutable_list_value() = subject.ports();
  }
  // A path that Docker gave may by now lead to a stranger's namespace.
  const auto identity = namespace_identity(subject.handle());
  const bool is_there = !identity.empty() && identity == subject.namespace_identity();
  const auto ran = run_program({.words = {program},
                                .environment = {{"CNI_COMMAND", command},
                                                {"CNI_CONTAINERID", subject.allocation_id()},
                                                {"CNI_NETNS", is_there ? subject.handle() : ""},
                                                {"CNI_IFNAME", "eth0"},
                                                {"CNI_ARGS", subject.arguments()},
                                                {"CNI_PATH", plugin_path_},
                                                {"PATH", system_path}},
                                .input = json::encode(plugin),
                                .cancel = cancel});
  if (!ran) return fail(ran);
  Struct answer;
  std::ignore = json::decode(ran->output, answer);
  if (ran->exit_code == 0) return answer;
  const auto& said = field(answer, "msg").string_value();
  return fail(fault::unavailable, "the CNI plugin {} failed: {}", type,
              spec::trim(said.empty() ? ran->errors : said));
}

// These rules are the whole bridge's. The plugin's own masquerading has a rule for each address,
// which it cannot remove once the namespace is gone.
result<> cni::admit_to_bridge(const std::stop_token& cancel) const {
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  using words = std::vector<std::string>;
  const auto iptables = [&](const char* action, words rule) {
    rule.insert(rule.begin(), {"iptables", "-w", action});
    return run_program({.words = rule, .environment = {{"PATH", system_path}}, .cancel = cancel});
  };
  // Without the first, ports are unreachable where forwarding is denied by default, as by Docker.
  for (const auto& rule :
       {words{admin_chain, "-o", bridge_, "-d", subnet_, "-j", "ACCEPT"},
        words{"POSTROUTING", "-t", "nat", "-s", subnet_, "!", "-d", subnet_, "-j", "MASQUERADE"}}) {
    auto ran = iptables("-C", rule);
    if (ran && ran->exit_code != 0) ran = iptables("-A", rule);
    if (!ran) return fail(ran);
    if (ran->exit_code != 0) {
      return fail(fault::unavailable, "iptables failed: {}", spec::trim(ran->errors));
    }
  }
  return {};
}

result<pb::Attachment> cni::attach(pb::Attachment planned, const std::stop_token& cancel) const {
  const auto& plugins = items(planned.network(), "plugins");
  if (const int next = planned.plugins_done(); next < plugins.size()) {
    auto outcome = call("ADD", planned, plugins[next].struct_value(), cancel);
    if (!outcome) return fail(outcome);
    *planned.mutable_outcome() = std::move(*outcome);
    planned.set_plugins_done(next + 1);
  }
  if (planned.plugins_done() < plugins.size()) return planned;
  *planned.mutable_status() = status_of(planned.outcome());
  if (field(planned.network(), "name").string_value() != "nomad") return planned;
  return admit_to_bridge(cancel).map([&] { return planned; });
}

result<> cni::detach(const pb::Attachment& known, const std::stop_token& cancel) const {
  result<> outcome;
  const auto& plugins = items(known.network(), "plugins");
  for (int place = plugins.size() - 1; place >= 0; --place) {
    const auto done = call("DEL", known, plugins[place].struct_value(), cancel);
    if (!done && outcome) outcome = fail(done);
  }
  return outcome;
}

}  // namespace troupe::drivers
