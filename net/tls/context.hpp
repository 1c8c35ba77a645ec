// OpenSSL's settings for either end of HTTPS.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "net/tls/certificate.hpp"

namespace troupe::tls {

using context = std::shared_ptr<SSL_CTX>;

struct serving_rules {
  bool only_tls13 = false;
  std::string cipher_suites;  // Go's names, with commas between. TLS 1.3 has its own.
  bool prefer_own_suites = false;
};

// With `callers`, each caller needs a certificate that one of them signed.
result<context> serving_context(const identity& own, const authorities* callers,
                                const serving_rules& rules);

// With no `trusted`, it trusts the system's CAs.
result<context> dialling_context(const std::optional<identity>& own,
                                 const std::optional<authorities>& trusted, bool verify);

}  // namespace troupe::tls
