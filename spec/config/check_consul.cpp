#include "spec/config/stages.hpp"

namespace troupe::spec {

void check_consul(const pb::AgentConfig& config, findings& found) {
  {
    const findings::within block(found, "server");
    found.require_one_of("default_service_provider", config.server().default_service_provider(),
                         "consul nomad");
  }
  const findings::within block(found, "consul");
  const pb::AgentConfig::Consul& consul = config.consul();
  found.require(consul.timeout() != 0, "timeout must be more than 0s");
  found.require(consul.namespace_().empty() || consul.namespace_() == "default",
                R"(namespace {:?} is not supported: Troupe uses only Consul's "default")",
                consul.namespace_());
  found.require(!consul.has_allow_unauthenticated() || consul.allow_unauthenticated(),
                "allow_unauthenticated = false is not supported: Troupe does not check the Consul "
                "tokens of those who submit jobs");
  found.require(!consul.auto_advertise() || (!consul.server_service_name().empty() &&
                                             !consul.client_service_name().empty()),
                "server_service_name and client_service_name must not be empty");
}

}  // namespace troupe::spec
