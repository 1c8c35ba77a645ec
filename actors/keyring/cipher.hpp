// The cryptography that the keyring needs, from OpenSSL. A failure of the library itself throws.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct evp_pkey_st;

namespace troupe::keyring {

constexpr std::size_t cipher_key_bytes = 32;

std::string new_cipher_key();

// AES-256-GCM. What is sealed opens only with the same `context`.
std::string seal(std::string_view key, std::string_view context, std::string_view plain);
std::optional<std::string> unseal(std::string_view key, std::string_view context,
                                  std::string_view sealed);

// Takes no less time for a guess that is nearly right.
bool same_secret(std::string_view left, std::string_view right);

// A key for RS256, or its public half. Both are stored as PKCS #1.
class rsa_key {
 public:
  static rsa_key generate();  // Takes up to a second.
  static rsa_key from_private(std::string_view bytes);
  static rsa_key from_public(std::string_view bytes);

  std::string private_bytes() const;
  std::string public_bytes() const;
  // Both are big-endian.
  std::string modulus() const;
  std::string exponent() const;

  std::string sign(std::string_view text) const;
  bool verifies(std::string_view text, std::string_view signature) const;

 private:
  explicit rsa_key(evp_pkey_st* made);
  std::shared_ptr<evp_pkey_st> key_;
};

}  // namespace troupe::keyring
