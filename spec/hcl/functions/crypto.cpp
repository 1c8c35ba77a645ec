#include <crypt.h>
#include <openssl/decoder.h>
#include <openssl/evp.h>
#include <array>
#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/random_generator.hpp>
#include <boost/uuid/string_generator.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <memory>

#include "spec/hcl/functions/function.hpp"

namespace troupe::hcl {
namespace {

template <class T, class Free>
std::unique_ptr<T, Free> owned(T* made, Free free) {
  return {made, free};
}

template <const EVP_MD* (*Algorithm)()>
value digest(arguments given) {
  const std::string text = given[0].to_text();
  std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
  unsigned size = 0;
  if (EVP_Digest(text.data(), text.size(), bytes.data(), &size, Algorithm(), nullptr) == 0) {
    reject({}, "this machine's OpenSSL does not offer it");
  }
  return value(fmt::format("{:02x}", fmt::join(std::span(bytes).first(size), "")));
}

value bcrypt(arguments given) {
  constexpr std::int64_t usual_cost = 10;
  constexpr std::int64_t highest_cost = 14;  // About a second. Each step doubles it.
  const std::int64_t cost = given.size() > 1 ? given[1].to_integer() : usual_cost;
  if (cost < 4 || cost > highest_cost) given[1].reject_as("a cost from 4 to 14");
  std::array<char, CRYPT_GENSALT_OUTPUT_SIZE> salt{};
  const auto work = std::make_unique<crypt_data>();
  crypt_gensalt_rn("$2a$", static_cast<unsigned>(cost), nullptr, 0, salt.data(), salt.size());
  const char* hash = crypt_rn(given[0].to_text().c_str(), salt.data(), work.get(), sizeof(*work));
  if (hash == nullptr) reject({}, "the text is too long");
  return value(std::string(hash));
}

// The time that a key takes grows with the cube of its longest number.
bool is_of_usual_size(const EVP_PKEY* key) {
  constexpr std::size_t most_bytes = 8192 / 8;
  OSSL_PARAM* numbers = nullptr;
  if (EVP_PKEY_todata(key, EVP_PKEY_KEYPAIR, &numbers) == 0) return false;
  const auto owner = owned(numbers, OSSL_PARAM_free);
  while (numbers->key != nullptr && numbers->data_size <= most_bytes) ++numbers;
  return numbers->key == nullptr;
}

auto rsa_key_of(const std::string& pem) {
  EVP_PKEY* read = nullptr;
  const auto decoder = owned(OSSL_DECODER_CTX_new_for_pkey(&read, "PEM", nullptr, "RSA",
                                                           EVP_PKEY_KEYPAIR, nullptr, nullptr),
                             OSSL_DECODER_CTX_free);
  const auto* bytes = reinterpret_cast<const unsigned char*>(pem.data());
  std::size_t size = pem.size();
  OSSL_DECODER_from_data(decoder.get(), &bytes, &size);
  auto key = owned(read, EVP_PKEY_free);
  if (!key || !is_of_usual_size(key.get())) {
    reject({}, "the key is not an unencrypted private RSA key of up to 8192 bits, in PEM form");
  }
  return key;
}

value rsa_decrypt(arguments given) {
  const std::string decoded = bytes_of_base64(given[0]);
  const std::vector<unsigned char> secret(decoded.begin(), decoded.end());
  const auto key = rsa_key_of(given[1].to_text());
  const auto context = owned(EVP_PKEY_CTX_new(key.get(), nullptr), EVP_PKEY_CTX_free);
  std::vector<unsigned char> plain(static_cast<std::size_t>(EVP_PKEY_get_size(key.get())));
  std::size_t size = plain.size();
  if (EVP_PKEY_decrypt_init(context.get()) <= 0 ||
      EVP_PKEY_decrypt(context.get(), plain.data(), &size, secret.data(), secret.size()) <= 0) {
    reject({}, "the key does not decrypt this text");
  }
  plain.resize(size);
  return checked_text({plain.begin(), plain.end()});
}

boost::uuids::uuid namespace_of(const value& given) {
  namespace ns = boost::uuids::ns;
  const std::string name = given.to_text();
  if (name == "dns") return ns::dns();
  if (name == "url") return ns::url();
  if (name == "oid") return ns::oid();
  if (name == "x500") return ns::x500dn();
  try {
    return boost::uuids::string_generator()(name);
  } catch (const std::runtime_error&) {
    given.reject_as("dns, url, oid, x500 or a UUID");
  }
}

value uuid_v5(arguments given) {
  return value(
      to_string(boost::uuids::name_generator_sha1(namespace_of(given[0]))(given[1].to_text())));
}

constexpr auto table = std::to_array<function>({
    {.name = "bcrypt",
     .least_arguments = 1,
     .most_arguments = 2,
     .body = bcrypt,
     .extra_cost = max_work / 16},
    {"md5", 1, 1, digest<EVP_md5>},
    {.name = "rsadecrypt",
     .least_arguments = 2,
     .most_arguments = 2,
     .body = rsa_decrypt,
     .extra_cost = max_work / 256},
    {"sha1", 1, 1, digest<EVP_sha1>},
    {"sha256", 1, 1, digest<EVP_sha256>},
    {"sha512", 1, 1, digest<EVP_sha512>},
    {"uuidv4", 0, 0,
     [](arguments) { return value(to_string(boost::uuids::random_generator()())); }},
    {"uuidv5", 2, 2, uuid_v5},
});

}  // namespace

std::span<const function> crypto_functions() { return table; }

}  // namespace troupe::hcl
