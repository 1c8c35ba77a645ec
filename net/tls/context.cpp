#include "net/tls/context.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <openssl/ssl.h>

namespace troupe::tls {
namespace {

constexpr const char* default_suites = "ECDHE+AESGCM:ECDHE+CHACHA20";

result<context> context_for(const SSL_METHOD* method, const identity* own) {
  context made(SSL_CTX_new(method), SSL_CTX_free);
  auto* raw = made.get();
  SSL_CTX_set_min_proto_version(raw, TLS1_2_VERSION);
  SSL_CTX_set_options(raw, SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(raw, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_read_ahead(raw, 1);
  if (own == nullptr) return made;
  bool taken = SSL_CTX_use_certificate(raw, own->chain.front().get()) == 1 &&
               SSL_CTX_use_PrivateKey(raw, own->key.get()) == 1;
  for (std::size_t i = 1; taken && i < own->chain.size(); ++i) {
    taken = SSL_CTX_add1_chain_cert(raw, own->chain[i].get()) == 1;
  }
  if (taken) return made;
  return fail(fault::invalid, "the certificate cannot be used: {}", last_trouble());
}

result<> choose_suites(SSL_CTX* of, const std::string& names) {
  std::string list;
  for (const auto word : absl::StrSplit(names, ',', absl::SkipWhitespace())) {
    const std::string given(absl::StripAsciiWhitespace(word));
    // Go leaves the hash out of these names.
    const auto standard = given.ends_with("POLY1305") ? given + "_SHA256" : given;
    const char* known = OPENSSL_cipher_name(standard.c_str());
    const bool authenticates = given.starts_with("TLS_ECDHE_") || given.starts_with("TLS_RSA_");
    const bool encrypts =
        absl::StrContains(given, "_WITH_AES_") || absl::StrContains(given, "_WITH_CHACHA20_");
    if (!authenticates || !encrypts || SSL_CTX_set_cipher_list(of, known) != 1) {
      std::ignore = last_trouble();
      return fail(fault::invalid,
                  "tls_cipher_suites: {:?} is not supported: name suites of TLS 1.2 that use AES "
                  "or ChaCha20",
                  given);
    }
    list += fmt::format("{}:", known);
  }
  SSL_CTX_set_cipher_list(of, list.empty() ? default_suites : list.c_str());
  return {};
}

}  // namespace

result<context> serving_context(const identity& own, const authorities* callers,
                                const serving_rules& rules) {
  auto made = context_for(TLS_server_method(), &own);
  if (!made) return made;
  auto* raw = made->get();
  if (auto chosen = choose_suites(raw, rules.cipher_suites); !chosen) return fail(chosen);
  if (rules.only_tls13) SSL_CTX_set_min_proto_version(raw, TLS1_3_VERSION);
  if (rules.prefer_own_suites) SSL_CTX_set_options(raw, SSL_OP_CIPHER_SERVER_PREFERENCE);
  // No session is resumed: that would let a certificate outlive its dates, and cost every
  // handshake a ticket.
  SSL_CTX_set_num_tickets(raw, 0);
  SSL_CTX_set_options(raw, SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(raw, SSL_SESS_CACHE_OFF);
  if (callers != nullptr) {
    SSL_CTX_set1_cert_store(raw, callers->store());
    SSL_CTX_set_verify(raw, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  }
  return made;
}

result<context> dialling_context(const std::optional<identity>& own,
                                 const std::optional<authorities>& trusted, bool verify) {
  auto made = context_for(TLS_client_method(), own ? &*own : nullptr);
  if (!made || !verify) return made;
  SSL_CTX_set_verify(made->get(), SSL_VERIFY_PEER, nullptr);
  if (trusted) {
    SSL_CTX_set1_cert_store(made->get(), trusted->store());
  } else {
    SSL_CTX_set_default_verify_paths(made->get());
  }
  return made;
}

}  // namespace troupe::tls
