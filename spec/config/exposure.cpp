#include "spec/config/endpoint.hpp"
#include "spec/config/stages.hpp"

namespace troupe::spec {
namespace {

// A host name counts as elsewhere. What is no address at all is reported by another stage.
bool is_elsewhere(const std::string& address) {
  const auto parsed = parse_endpoint(address);
  return parsed && !parsed->is_loopback();
}

// The first address on another machine that the config dials or advertises.
std::string first_peer(const pb::AgentConfig& config) {
  std::vector<std::string> peers{config.advertise().http(), config.advertise().rpc(),
                                 config.advertise().serf()};
  const auto add = [&](const auto&... lists) {
    (peers.insert(peers.end(), lists.begin(), lists.end()), ...);
  };
  if (const auto& client = config.client(); client.enabled()) {
    add(client.servers(), client.server_join().retry_join(), client.server_join().start_join());
  }
  if (const auto& server = config.server(); server.enabled()) {
    add(server.retry_join(), server.start_join(), server.server_join().retry_join(),
        server.server_join().start_join());
  }
  const auto found = std::ranges::find_if(peers, is_elsewhere);
  return found == peers.end() ? "" : *found;
}

}  // namespace

void check_exposure(const pb::AgentConfig& written, findings& found) {
  const auto bound = [&](const std::string& own) {
    return own.empty() ? written.bind_addr() : own;
  };
  const std::string http = bound(written.addresses().http());
  const std::string rpc = bound(written.addresses().rpc());

  if (const std::string peer = first_peer(written); !peer.empty() && http.empty() && rpc.empty()) {
    found.error(
        "this config expects other machines ({}) but names no address to bind, and Troupe binds "
        "only loopback unless told. To listen on every interface add:\n"
        "  bind_addr = \"0.0.0.0\"\n"
        " or, to keep this agent's own ports private:\n"
        "  bind_addr = \"127.0.0.1\"",
        peer);
  }

  // Only a server listens for RPC, which its serf port serves too.
  const auto& served = is_elsewhere(written.addresses().serf()) ? written.addresses().serf() : rpc;
  const bool rpc_is_open = written.server().enabled() && is_elsewhere(served);
  const bool is_decided = written.acl().has_enabled() && written.tls().has_rpc();
  if ((is_elsewhere(http) || rpc_is_open) && !is_decided) {
    found.error(
        "this agent would listen on {} without ACLs and mutual TLS, so anyone who can reach it "
        "could run commands on its cluster. Turn both on, or accept an "
        "open cluster by adding:\n"
        "  acl {{ enabled = false }}\n"
        "  tls {{ rpc = false }}",
        rpc_is_open ? served : http);
  }
}

}  // namespace troupe::spec
