#include "spec/config/stages.hpp"

namespace troupe::spec {

void check_tls(const pb::AgentConfig& config, findings& found) {
  const findings::within block(found, "tls");
  const pb::AgentConfig::Tls& tls = config.tls();
  const auto& least = tls.tls_min_version();
  found.require(least.empty() || least == "tls12" || least == "tls13",
                "tls_min_version {:?} is not supported: give tls12 or tls13", least);
  if (!tls.http() && !tls.rpc()) return;
  found.require(!tls.cert_file().empty() && !tls.key_file().empty(),
                "http and rpc need cert_file and key_file");
  found.require(!tls.ca_file().empty() || !(tls.rpc() || tls.verify_https_client()),
                "rpc and verify_https_client need ca_file");
}

}  // namespace troupe::spec
