// Makes the certificates of `troupe tls`: ECDSA on P-256, as Nomad's are.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "net/tls/certificate.hpp"

namespace troupe::cli {

struct certificate_order {
  std::vector<std::pair<std::string, std::string>> subject;  // Such as {"CN", "a name"}.
  int days = 0;
  std::vector<std::string> dns_names;  // For a CA, the only domains that it may sign for, if any.
  std::vector<std::string> ip_addresses;
};

// Both throw `failure`.
tls::identity make_authority(const certificate_order& order);
tls::identity make_certificate(const certificate_order& order, const tls::identity& signer);

}  // namespace troupe::cli
