// Certificates and keys in PEM, and what can be wrong with them.
#pragma once

#include <openssl/types.h>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "state/base/result.hpp"
#include "state/base/time.hpp"

namespace troupe::tls {

using certificate = std::shared_ptr<X509>;
using certificates = std::vector<certificate>;
using private_key = std::shared_ptr<EVP_PKEY>;

struct identity {
  certificates chain;  // Its own comes first.
  private_key key;
};

// At least one, or an error.
result<certificates> parse_certificates(std::string_view pem);
result<certificates> read_certificates(const std::string& path);
// Those of every file in the folder, and beneath it, that holds any.
result<certificates> read_certificate_folder(const std::string& path);
// Fails unless the key is that of the file's first certificate.
result<identity> read_identity(const std::string& certificate_path, const std::string& key_path);

std::string to_pem(const certificates& chain);
std::string to_pem(const private_key& key);

struct description {
  std::string serial_number;
  std::string subject;
  std::string common_name;
  std::string issuer;  // Its common name.
  instant not_before;
  instant not_after;
  std::vector<std::string> dns_names;
  std::vector<std::string> ip_addresses;
  std::vector<std::string> permitted_domains;
};

description describe(const certificate& which);

// Fails if it has expired, or is not valid yet.
result<> check_dates(const certificate& which);

// Which end of a connection shows a certificate.
enum class side { serving, dialling };

// The CAs that are trusted. Any of them ends a chain, even one that is not a root.
class authorities {
 public:
  explicit authorities(const certificates& trusted);

  [[nodiscard]] result<> verify(const certificates& chain, side shown_by) const;
  [[nodiscard]] X509_STORE* store() const { return store_.get(); }

 private:
  std::shared_ptr<X509_STORE> store_;
};

// What one of OpenSSL's X509_V_ERR codes means, of "the certificate".
std::string verification_trouble(long code);
// Why OpenSSL last failed on this thread, which it then forgets.
std::string last_trouble();

}  // namespace troupe::tls
