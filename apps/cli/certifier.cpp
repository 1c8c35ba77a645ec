#include "apps/cli/certifier.hpp"

#include <fmt/ranges.h>
#include <openssl/ec.h>
#include <openssl/x509v3.h>
#include <algorithm>
#include <cctype>

#include "apps/cli/failure.hpp"
#include "spec/text/address.hpp"

namespace troupe::cli {
namespace {

constexpr int serial_bits = 127;
constexpr long clock_skew_seconds = 300;  // It is valid at once on a machine that is a bit behind.
constexpr int most_days = 36'500;

void need(bool done, std::string_view what) {
  if (!done) throw failure("Cannot make the certificate's {}: {}", what, tls::last_trouble());
}

tls::identity begin(const certificate_order& order) {
  if (order.days < 1 || order.days > most_days) throw misuse("-days must be 1 to {}", most_days);
  tls::identity made{{{X509_new(), X509_free}}, {EVP_EC_gen("P-256"), EVP_PKEY_free}};
  auto* raw = made.chain.front().get();
  need(made.key && X509_set_pubkey(raw, made.key.get()) == 1, "key");
  X509_set_version(raw, X509_VERSION_3);
  const std::shared_ptr<BIGNUM> serial(BN_new(), BN_free);
  need(BN_rand(serial.get(), serial_bits, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1, "number");
  BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(raw));
  X509_time_adj_ex(X509_getm_notBefore(raw), 0, -clock_skew_seconds, nullptr);
  X509_time_adj_ex(X509_getm_notAfter(raw), order.days, 0, nullptr);
  for (const auto& [field, value] : order.subject) {
    if (value.empty()) continue;
    const std::vector<unsigned char> bytes(value.begin(), value.end());
    need(X509_NAME_add_entry_by_txt(X509_get_subject_name(raw), field.c_str(), MBSTRING_UTF8,
                                    bytes.data(), static_cast<int>(bytes.size()), -1, 0) == 1,
         fmt::format("{} {:?}", field, value));
  }
  return made;
}

// OpenSSL reads these as lists, so a comma or colon in a name would add an entry.
std::string listed(const certificate_order& order, std::string_view prefix) {
  std::vector<std::string> entries;
  for (const auto& name : order.dns_names) {
    const auto fits = [](unsigned char letter) {
      return std::isalnum(letter) != 0 ||
             std::string_view("-._*").find(letter) != std::string::npos;
    };
    if (name.empty() || !std::ranges::all_of(name, fits))
      throw misuse("{:?} is not a DNS name", name);
    entries.push_back(fmt::format("{}DNS:{}", prefix, name));
  }
  for (const auto& address : order.ip_addresses) {
    if (!spec::parse_address(address)) throw misuse("{:?} is not an IP address", address);
    entries.push_back(fmt::format("{}IP:{}", prefix, address));
  }
  return fmt::to_string(fmt::join(entries, ","));
}

void sign(X509* made, const tls::identity& signer,
          std::vector<std::pair<int, std::string>> extensions) {
  auto* issuer = signer.chain.front().get();
  X509_set_issuer_name(made, X509_get_subject_name(issuer));
  X509V3_CTX place{};
  X509V3_set_ctx(&place, issuer, made, nullptr, nullptr, 0);
  extensions.insert(extensions.end(), {{NID_subject_key_identifier, "hash"},
                                       {NID_authority_key_identifier, "keyid,issuer"}});
  for (const auto& [kind, value] : extensions) {
    const std::shared_ptr<X509_EXTENSION> added(
        X509V3_EXT_nconf_nid(nullptr, &place, kind, value.c_str()), X509_EXTENSION_free);
    need(added && X509_add_ext(made, added.get(), -1) == 1, OBJ_nid2ln(kind));
  }
  // With no digest named, OpenSSL takes the one that suits the key.
  need(X509_sign(made, signer.key.get(), nullptr) > 0, "signature");
}

}  // namespace

tls::identity make_authority(const certificate_order& order) {
  auto made = begin(order);
  std::vector<std::pair<int, std::string>> extensions{
      {NID_basic_constraints, "critical,CA:TRUE"},
      {NID_key_usage, "critical,digitalSignature,keyCertSign,cRLSign"}};
  if (!order.dns_names.empty())
    extensions.emplace_back(NID_name_constraints, "critical," + listed(order, "permitted;"));
  sign(made.chain.front().get(), made, std::move(extensions));
  return made;
}

tls::identity make_certificate(const certificate_order& order, const tls::identity& signer) {
  auto made = begin(order);
  sign(made.chain.front().get(), signer,
       {{NID_basic_constraints, "critical,CA:FALSE"},
        {NID_key_usage, "critical,digitalSignature"},
        {NID_ext_key_usage, "serverAuth,clientAuth"},
        {NID_subject_alt_name, listed(order, "")}});
  // An expired CA, or one that is limited to other names, would sign what nobody accepts.
  must(tls::authorities({signer.chain.front()}).verify(made.chain, tls::side::serving));
  return made;
}

}  // namespace troupe::cli
