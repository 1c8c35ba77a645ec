#include "actors/keyring/cipher.hpp"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <openssl/rsa.h>
#include <bit>
#include <stdexcept>

namespace troupe::keyring {
namespace {

constexpr std::size_t nonce_bytes = 12;
constexpr std::size_t tag_bytes = 16;
constexpr std::size_t rsa_bits = 2048;

using cipher_context = std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)>;
using digest_context = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

const unsigned char* in(std::string_view bytes) {
  return std::bit_cast<const unsigned char*>(bytes.data());
}
unsigned char* out(std::string& bytes) { return std::bit_cast<unsigned char*>(bytes.data()); }
int size_of(std::string_view bytes) { return static_cast<int>(bytes.size()); }

void check(bool worked) {
  if (worked) return;
  const char* why = ERR_reason_error_string(ERR_get_error());
  throw std::runtime_error(std::string("OpenSSL failed: ") + (why != nullptr ? why : "no reason"));
}

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  check(RAND_bytes(out(bytes), size_of(bytes)) == 1);
  return bytes;
}

// Turns `text` in place, and leaves only the tag to be dealt with.
cipher_context run_cipher(bool encrypt, std::string_view key, std::string_view nonce,
                          std::string_view context, std::string& text) {
  cipher_context state(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
  int written = 0;
  check(state && key.size() == cipher_key_bytes &&
        EVP_CipherInit_ex(state.get(), EVP_aes_256_gcm(), nullptr, in(key), in(nonce),
                          encrypt ? 1 : 0) == 1 &&
        EVP_CipherUpdate(state.get(), nullptr, &written, in(context), size_of(context)) == 1 &&
        EVP_CipherUpdate(state.get(), out(text), &written, in(text), size_of(text)) == 1);
  return state;
}

bool finish(const cipher_context& state) {
  unsigned char nothing = 0;
  int written = 0;
  return EVP_CipherFinal_ex(state.get(), &nothing, &written) == 1;
}

std::string encoded(const EVP_PKEY* key, int (*encode)(const EVP_PKEY*, unsigned char**)) {
  const int size = encode(key, nullptr);
  check(size > 0);
  std::string bytes(size, '\0');
  auto* into = out(bytes);
  check(encode(key, &into) == size);
  return bytes;
}

std::string number_in(const EVP_PKEY* key, const char* name) {
  BIGNUM* number = nullptr;
  check(EVP_PKEY_get_bn_param(key, name, &number) == 1);
  const std::unique_ptr<BIGNUM, decltype(&BN_free)> owner(number, BN_free);
  std::string bytes(BN_num_bytes(number), '\0');
  BN_bn2bin(number, out(bytes));
  return bytes;
}

}  // namespace

std::string new_cipher_key() { return random_bytes(cipher_key_bytes); }

std::string seal(std::string_view key, std::string_view context, std::string_view plain) {
  const auto nonce = random_bytes(nonce_bytes);
  std::string text(plain);
  std::string tag(tag_bytes, '\0');
  const auto state = run_cipher(true, key, nonce, context, text);
  check(finish(state) &&
        EVP_CIPHER_CTX_ctrl(state.get(), EVP_CTRL_GCM_GET_TAG, tag_bytes, tag.data()) == 1);
  return nonce + tag + text;
}

std::optional<std::string> unseal(std::string_view key, std::string_view context,
                                  std::string_view sealed) {
  if (sealed.size() < nonce_bytes + tag_bytes) return std::nullopt;
  std::string tag(sealed.substr(nonce_bytes, tag_bytes));
  std::string text(sealed.substr(nonce_bytes + tag_bytes));
  const auto state = run_cipher(false, key, sealed.substr(0, nonce_bytes), context, text);
  check(EVP_CIPHER_CTX_ctrl(state.get(), EVP_CTRL_GCM_SET_TAG, tag_bytes, tag.data()) == 1);
  if (!finish(state)) return std::nullopt;
  return text;
}

bool same_secret(std::string_view left, std::string_view right) {
  return !left.empty() && left.size() == right.size() &&
         CRYPTO_memcmp(left.data(), right.data(), left.size()) == 0;
}

rsa_key::rsa_key(evp_pkey_st* made) : key_(made, EVP_PKEY_free) { check(made != nullptr); }

rsa_key rsa_key::generate() { return rsa_key(EVP_RSA_gen(rsa_bits)); }

rsa_key rsa_key::from_private(std::string_view bytes) {
  const auto* from = in(bytes);
  return rsa_key(d2i_PrivateKey(EVP_PKEY_RSA, nullptr, &from, size_of(bytes)));
}

rsa_key rsa_key::from_public(std::string_view bytes) {
  const auto* from = in(bytes);
  return rsa_key(d2i_PublicKey(EVP_PKEY_RSA, nullptr, &from, size_of(bytes)));
}

std::string rsa_key::private_bytes() const { return encoded(key_.get(), i2d_PrivateKey); }
std::string rsa_key::public_bytes() const { return encoded(key_.get(), i2d_PublicKey); }
std::string rsa_key::modulus() const { return number_in(key_.get(), OSSL_PKEY_PARAM_RSA_N); }
std::string rsa_key::exponent() const { return number_in(key_.get(), OSSL_PKEY_PARAM_RSA_E); }

std::string rsa_key::sign(std::string_view text) const {
  const digest_context state(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::string signature(EVP_PKEY_get_size(key_.get()), '\0');
  std::size_t size = signature.size();
  check(state && EVP_DigestSignInit(state.get(), nullptr, EVP_sha256(), nullptr, key_.get()) == 1 &&
        EVP_DigestSign(state.get(), out(signature), &size, in(text), text.size()) == 1);
  return signature;
}

bool rsa_key::verifies(std::string_view text, std::string_view signature) const {
  const digest_context state(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  check(state &&
        EVP_DigestVerifyInit(state.get(), nullptr, EVP_sha256(), nullptr, key_.get()) == 1);
  const bool holds =
      EVP_DigestVerify(state.get(), in(signature), signature.size(), in(text), text.size()) == 1;
  // A reason left behind would be blamed on this thread's next TLS call.
  ERR_clear_error();
  return holds;
}

}  // namespace troupe::keyring
