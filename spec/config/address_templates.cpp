#include <linux/if.h>

#include "spec/config/stages.hpp"
#include "spec/template/template.hpp"
#include "spec/text/words.hpp"

namespace troupe::spec {
namespace {

using text_list = google::protobuf::RepeatedPtrField<std::string>;

constexpr std::string_view some_address = "192.0.2.1";

// For a config that is meant for another machine.
std::vector<templating::interface_address> usual_interfaces() {
  return {{"lo", IFF_UP | IFF_LOOPBACK, *parse_address("127.0.0.1"), 8, false},
          {"eth0", IFF_UP | IFF_BROADCAST | IFF_MULTICAST, *parse_address("10.0.0.2"), 24, true}};
}

class resolver {
 public:
  resolver(const agent_sources& sources, findings& found) : sources_(sources), found_(found) {}

  // `set` is called only for a template, so that what was unset stays so.
  template <class Set>
  void one(std::string_view name, const std::string& written, const Set& set) {
    if (written.find("{{") == std::string::npos) return;
    const auto given = results_of(name, written);
    found_.require(given.size() < 2, "{}: {:?} gives several, but Troupe takes one: {}", name,
                   written, fmt::join(given, " "));
    // After an error, loopback keeps later checks from reporting it again.
    set(given.size() == 1 ? given.front() : "127.0.0.1");
  }

  void all(std::string_view name, text_list& list) {
    for (const std::string& written : std::exchange(list, {})) {
      const bool is_template = written.find("{{") != std::string::npos;
      for (auto& each : is_template ? results_of(name, written) : std::vector{written})
        list.Add(std::move(each));
    }
  }

  void addresses(std::string_view block, pb::AgentConfig::Addresses& own) {
    one(fmt::format("{}.http", block), own.http(), [&](auto text) { own.set_http(text); });
    one(fmt::format("{}.rpc", block), own.rpc(), [&](auto text) { own.set_rpc(text); });
    one(fmt::format("{}.serf", block), own.serf(), [&](auto text) { own.set_serf(text); });
  }

  template <class Block>
  void joins(Block& block) {
    all("retry_join", *block.mutable_retry_join());
    all("start_join", *block.mutable_start_join());
  }

 private:
  std::vector<std::string> results_of(std::string_view name, const std::string& written) {
    const auto parsed = templating::parse(
        written, {.name = std::string(name), .functions = templating::dialect::address});
    const auto text =
        templating::render_address(name, written, sources_.interfaces.value_or(usual_interfaces()));
    const auto given = text ? words(*text) : std::vector<std::string_view>();
    const bool lacks_host =
        given.empty() || (given[0].starts_with(':') && !parse_address(given[0]));
    if (!lacks_host) return {given.begin(), given.end()};
    if (parsed && !sources_.interfaces) return {std::string(some_address)};
    if (text) {
      found_.error("{}: {:?} matches none of this machine's addresses", name, written);
    } else {
      found_.error("{}", text.error().message);
    }
    return {};
  }

  const agent_sources& sources_;
  findings& found_;
};

void resolve_client(pb::AgentConfig::Client& client, resolver& resolve) {
  resolve.one("network_interface", client.network_interface(),
              [&](auto text) { client.set_network_interface(text); });
  for (auto& network : *client.mutable_host_networks()) {
    resolve.one("host_network.interface", network.interface(),
                [&](auto text) { network.set_interface(text); });
  }
  resolve.all("servers", *client.mutable_servers());
  if (client.has_server_join()) resolve.joins(*client.mutable_server_join());
}

}  // namespace

void resolve_address_templates(pb::AgentConfig& written, const agent_sources& sources,
                               findings& found) {
  resolver resolve(sources, found);
  resolve.one("bind_addr", written.bind_addr(), [&](auto text) { written.set_bind_addr(text); });
  resolve.addresses("addresses", *written.mutable_addresses());
  resolve.addresses("advertise", *written.mutable_advertise());
  resolve.one("consul.address", written.consul().address(),
              [&](auto text) { written.mutable_consul()->set_address(text); });
  if (written.has_client()) resolve_client(*written.mutable_client(), resolve);
  if (written.has_server()) resolve.joins(*written.mutable_server());
  if (written.server().has_server_join())
    resolve.joins(*written.mutable_server()->mutable_server_join());
}

}  // namespace troupe::spec
