#include "net/tls/certificate.hpp"

#include <arpa/inet.h>
#include <fmt/chrono.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <algorithm>
#include <array>
#include <filesystem>

#include "spec/text/file.hpp"

namespace troupe::tls {
namespace {

using buffer = std::unique_ptr<BIO, decltype(&BIO_free)>;

buffer reading(std::string_view text) {
  return {BIO_new_mem_buf(text.empty() ? "" : text.begin(), static_cast<int>(text.size())),
          BIO_free};
}

template <class Write>
std::string written_by(Write write) {
  const buffer out(BIO_new(BIO_s_mem()), BIO_free);
  write(out.get());
  char* start = nullptr;
  const auto size = BIO_get_mem_data(out.get(), &start);
  return {start, static_cast<std::size_t>(size)};
}

result<private_key> read_key(const std::string& path) {
  const auto pem = spec::read_file(path);
  if (!pem) return fail(pem);
  // Without this, OpenSSL would ask the terminal.
  const auto no_password = [](char*, int, int, void*) { return -1; };
  private_key key(PEM_read_bio_PrivateKey(reading(*pem).get(), nullptr, no_password, nullptr),
                  EVP_PKEY_free);
  ERR_clear_error();
  if (key) return key;
  return fail(fault::invalid, "{} holds no private key in PEM, or one that needs a password", path);
}

std::string text_of(const ASN1_STRING* text) {
  return written_by([&](BIO* out) { ASN1_STRING_print_ex(out, text, ASN1_STRFLGS_UTF8_CONVERT); });
}

std::string common_name_of(const X509_NAME* name) {
  const int position = X509_NAME_get_index_by_NID(name, NID_commonName, -1);
  return position < 0 ? "" : text_of(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(name, position)));
}

// Nanoseconds end in 2262, and a certificate that never expires says 9999.
instant instant_of(const ASN1_TIME* time) {
  using std::chrono::seconds;
  std::tm parts{};
  ASN1_TIME_to_tm(time, &parts);
  constexpr auto farthest = std::chrono::floor<seconds>(duration::max());
  return instant(std::clamp(seconds(::timegm(&parts)), -farthest, farthest));
}

std::string date_of(instant time) {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(to_nanos(time) / std::nano::den));
}

void add_alternative_names(const X509* which, description& into) {
  const std::shared_ptr<GENERAL_NAMES> names(
      static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(which, NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free);
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    const auto* name = sk_GENERAL_NAME_value(names.get(), i);
    if (name->type == GEN_DNS) into.dns_names.push_back(text_of(name->d.dNSName));
    if (name->type != GEN_IPADD) continue;
    const auto* bytes = name->d.iPAddress;
    if (bytes->length != sizeof(in_addr) && bytes->length != sizeof(in6_addr)) continue;
    std::array<char, INET6_ADDRSTRLEN> text{};
    into.ip_addresses.emplace_back(
        ::inet_ntop(bytes->length == sizeof(in_addr) ? AF_INET : AF_INET6, bytes->data, text.data(),
                    text.size()));
  }
}

void add_permitted_domains(const X509* which, description& into) {
  const std::shared_ptr<NAME_CONSTRAINTS> limits(
      static_cast<NAME_CONSTRAINTS*>(
          X509_get_ext_d2i(which, NID_name_constraints, nullptr, nullptr)),
      NAME_CONSTRAINTS_free);
  for (int i = 0; limits && i < sk_GENERAL_SUBTREE_num(limits->permittedSubtrees); ++i) {
    const auto* name = sk_GENERAL_SUBTREE_value(limits->permittedSubtrees, i)->base;
    if (name->type == GEN_DNS) into.permitted_domains.push_back(text_of(name->d.dNSName));
  }
}

}  // namespace

result<certificates> parse_certificates(std::string_view pem) {
  const auto in = reading(pem);
  certificates found;
  while (auto* next = PEM_read_bio_X509(in.get(), nullptr, nullptr, nullptr)) {
    found.emplace_back(next, X509_free);
  }
  const bool ended = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  const auto trouble = last_trouble();
  if (!ended)
    return fail(fault::invalid, "certificate {} is damaged: {}", found.size() + 1, trouble);
  if (found.empty()) return fail(fault::invalid, "it holds no certificate in PEM");
  return found;
}

result<certificates> read_certificates(const std::string& path) {
  const auto pem = spec::read_file(path);
  if (!pem) return fail(pem);
  auto found = parse_certificates(*pem);
  if (!found) return fail(fault::invalid, "{}: {}", path, found.error().message);
  return found;
}

result<certificates> read_certificate_folder(const std::string& path) {
  certificates found;
  std::error_code failed;
  for (std::filesystem::recursive_directory_iterator next(path, failed), end;
       !failed && next != end; next.increment(failed)) {
    if (std::error_code ignored; !next->is_regular_file(ignored)) continue;
    const auto more = read_certificates(next->path());
    if (more) found.insert(found.end(), more->begin(), more->end());
  }
  if (failed) return fail(fault::invalid, "cannot read {}: {}", path, failed.message());
  if (found.empty()) return fail(fault::invalid, "no file in {} holds a certificate in PEM", path);
  return found;
}

result<identity> read_identity(const std::string& certificate_path, const std::string& key_path) {
  auto chain = read_certificates(certificate_path);
  if (!chain) return fail(chain);
  auto key = read_key(key_path);
  if (!key) return fail(key);
  if (X509_check_private_key(chain->front().get(), key->get()) == 1)
    return identity{std::move(*chain), std::move(*key)};
  ERR_clear_error();
  return fail(fault::invalid, "the key in {} does not match the certificate in {}", key_path,
              certificate_path);
}

std::string to_pem(const certificates& chain) {
  return written_by([&](BIO* out) {
    for (const auto& each : chain) PEM_write_bio_X509(out, each.get());
  });
}

std::string to_pem(const private_key& key) {
  return written_by([&](BIO* out) {
    PEM_write_bio_PrivateKey_traditional(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
}

description describe(const certificate& which) {
  const std::shared_ptr<BIGNUM> serial(
      ASN1_INTEGER_to_BN(X509_get0_serialNumber(which.get()), nullptr), BN_free);
  const std::shared_ptr<char> digits(BN_bn2dec(serial.get()),
                                     [](char* text) { OPENSSL_free(text); });
  const auto* subject = X509_get_subject_name(which.get());
  description told{.serial_number = digits.get(),
                   .subject = written_by([&](BIO* out) {
                     X509_NAME_print_ex(out, subject, 0, XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB);
                   }),
                   .common_name = common_name_of(subject),
                   .issuer = common_name_of(X509_get_issuer_name(which.get())),
                   .not_before = instant_of(X509_get0_notBefore(which.get())),
                   .not_after = instant_of(X509_get0_notAfter(which.get()))};
  add_alternative_names(which.get(), told);
  add_permitted_domains(which.get(), told);
  return told;
}

result<> check_dates(const certificate& which) {
  const auto told = describe(which);
  const auto now = std::chrono::system_clock::now();
  if (now >= told.not_after) {
    return fail(fault::forbidden, "the certificate {:?} expired at {}", told.common_name,
                date_of(told.not_after));
  }
  if (now >= told.not_before) return {};
  return fail(fault::forbidden, "the certificate {:?} is not valid until {}: check the clocks",
              told.common_name, date_of(told.not_before));
}

authorities::authorities(const certificates& trusted) : store_(X509_STORE_new(), X509_STORE_free) {
  for (const auto& each : trusted) X509_STORE_add_cert(store_.get(), each.get());
  X509_STORE_set_flags(store_.get(), X509_V_FLAG_PARTIAL_CHAIN);
}

result<> authorities::verify(const certificates& chain, side shown_by) const {
  const std::shared_ptr<STACK_OF(X509)> others(sk_X509_new_null(),
                                               [](auto* stack) { sk_X509_free(stack); });
  for (const auto& each : chain) sk_X509_push(others.get(), each.get());
  const std::shared_ptr<X509_STORE_CTX> check(X509_STORE_CTX_new(), X509_STORE_CTX_free);
  X509_STORE_CTX_init(check.get(), store_.get(), chain.front().get(), others.get());
  X509_STORE_CTX_set_default(check.get(), shown_by == side::serving ? "ssl_server" : "ssl_client");
  if (X509_verify_cert(check.get()) == 1) return {};
  ERR_clear_error();
  // It may be a CA's that has expired.
  if (auto* culprit = X509_STORE_CTX_get_current_cert(check.get())) {
    if (auto dated = check_dates({certificate(), culprit}); !dated) return dated;
  }
  const auto told = describe(chain.front());
  return fail(fault::forbidden, "the certificate {:?}, issued by {:?}, {}", told.common_name,
              told.issuer, verification_trouble(X509_STORE_CTX_get_error(check.get())));
}

std::string verification_trouble(long code) {
  switch (code) {
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
      return "is signed by an unknown CA";
    case X509_V_ERR_CERT_HAS_EXPIRED:
      return "has expired";
    default:
      return fmt::format("is not acceptable: {}", X509_verify_cert_error_string(code));
  }
}

std::string last_trouble() {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "OpenSSL gave no reason";
}

}  // namespace troupe::tls
