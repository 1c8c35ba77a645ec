// Encodings, digests and random text.
#include <absl/strings/escaping.h>
#include <openssl/evp.h>
#include <algorithm>
#include <array>

#include "spec/hcl/functions/function.hpp"
#include "spec/template/formats.hpp"
#include "spec/template/functions/function.hpp"
#include "state/base/entropy.hpp"

namespace troupe::templating {
namespace {

using digest_bytes = std::array<unsigned char, EVP_MAX_MD_SIZE>;

std::string hex_of(const digest_bytes& bytes, std::size_t size) {
  if (size == 0) reject("this machine's OpenSSL does not offer it");
  return fmt::format("{:02x}", fmt::join(std::span(bytes).first(size), ""));
}

value hmac(arguments given) {
  const std::string key = given.text(1);
  const std::string text = given.text(0);
  digest_bytes bytes{};
  std::size_t size = 0;
  EVP_Q_mac(nullptr, "HMAC", nullptr, "SHA256", nullptr, key.data(), key.size(),
            reinterpret_cast<const unsigned char*>(text.data()), text.size(), bytes.data(),
            bytes.size(), &size);
  return hex_of(bytes, size);
}

std::string bcrypt(const std::string& password) {
  spend(max_work / 32, 1);
  try {
    hcl::budget allowed;
    return hcl::call(hcl::find_function("bcrypt"), std::array{hcl::value(password)}, allowed)
        .to_text();
  } catch (const hcl::problem&) {
    reject("the password is too long");
  }
}

// Between Base64's two alphabets, which differ in two letters.
std::string with_letters(std::string text, std::string_view from, std::string_view to) {
  for (const std::size_t which : {0, 1}) std::ranges::replace(text, from[which], to[which]);
  return text;
}

value encode(arguments given) { return absl::Base64Escape(given.text(0)); }
value decode(arguments given) { return base64_decoded(given.text(0)); }

// consul-template reads no text as an empty map.
template <value (*Read)(std::string_view)>
value parse_document(arguments given) {
  return given.text(0).empty() ? value(value::map()) : Read(given.text(0));
}

value any_json(std::string_view text) { return from_json(text, json_as::any); }

value lenient_json(arguments given) {
  try {
    return any_json(given.text(0));
  } catch (const problem&) {
    return {};
  }
}

template <bool IsIndented, bool EscapesHtml>
value json(arguments given) {
  return to_json(given[0], {.is_indented = IsIndented, .escapes_html = EscapesHtml});
}

// `ranges` holds the first and the last of each run of characters.
std::string random_text(arguments given, std::string_view ranges) {
  std::string choices;
  for (; !ranges.empty(); ranges.remove_prefix(2)) {
    for (char letter = ranges[0]; letter <= ranges[1]; ++letter) choices += letter;
  }
  const auto length = static_cast<std::size_t>(std::max<std::int64_t>(given.integer(0), 0));
  spend(length);
  std::string text(length, ' ');
  for (char& letter : text) letter = choices[system_entropy().next() % choices.size()];
  return text;
}

value random_integer(arguments given) {
  if (given.integer(1) <= given.integer(0)) reject("the second number must be the greater");
  const auto least = static_cast<std::uint64_t>(given.integer(0));
  return least + (system_entropy().next() % (static_cast<std::uint64_t>(given.integer(1)) - least));
}

value uuid(arguments /*given*/) {
  std::string text = system_entropy().uuid();
  text[14] = '4';
  text[19] = "89ab"[system_entropy().next() % 4];
  return text;
}

constexpr auto table = std::to_array<function>({
    {"base64Decode", 1, 1, decode},
    {"base64Encode", 1, 1, encode},
    {"base64URLDecode", 1, 1,
     [](arguments a) -> value { return base64_decoded(with_letters(a.text(0), "-_", "+/")); }},
    {"base64URLEncode", 1, 1,
     [](arguments a) -> value { return with_letters(encode(a).string(), "+/", "-_"); }},
    {"hmacSHA256Hex", 2, 2, hmac},
    {"md5sum", 1, 1, [](arguments a) -> value { return hex_digest("MD5", a.text(0)); }},
    {"parseJSON", 1, 1, parse_document<any_json>},
    {"parseYAML", 1, 1, parse_document<from_yaml>},
    {"sha256Hex", 1, 1, [](arguments a) -> value { return hex_digest("SHA256", a.text(0)); }},
    {"toJSON", 1, 1, json<false, true>},
    {"toJSONPretty", 1, 1, json<true, true>},
    {"toTOML", 1, 1, [](arguments a) -> value { return to_toml(a[0]); }},
    {"toUnescapedJSON", 1, 1, json<false, false>},
    {"toUnescapedJSONPretty", 1, 1, json<true, false>},
    {"toYAML", 1, 1, [](arguments a) -> value { return to_yaml(a[0]); }},

    {"sprig_b64dec", 1, 1, decode},
    {"sprig_b64enc", 1, 1, encode},
    {"sprig_bcrypt", 1, 1, [](arguments a) -> value { return bcrypt(a.text(0)); }},
    {"sprig_fromJson", 1, 1, lenient_json},
    {"sprig_htpasswd", 2, 2,
     [](arguments a) -> value { return a.text(0) + ':' + bcrypt(a.text(1)); }},
    {"sprig_mustFromJson", 1, 1, [](arguments a) { return any_json(a.text(0)); }},
    {"sprig_randAlpha", 1, 1, [](arguments a) -> value { return random_text(a, "azAZ"); }},
    {"sprig_randAlphaNum", 1, 1, [](arguments a) -> value { return random_text(a, "azAZ09"); }},
    {"sprig_randAscii", 1, 1, [](arguments a) -> value { return random_text(a, " ~"); }},
    {"sprig_randInt", 2, 2, random_integer},
    {"sprig_randNumeric", 1, 1, [](arguments a) -> value { return random_text(a, "09"); }},
    {"sprig_sha1sum", 1, 1, [](arguments a) -> value { return hex_digest("SHA1", a.text(0)); }},
    {"sprig_sha256sum", 1, 1, [](arguments a) -> value { return hex_digest("SHA256", a.text(0)); }},
    {"sprig_sha512sum", 1, 1, [](arguments a) -> value { return hex_digest("SHA512", a.text(0)); }},
    {"sprig_toJson", 1, 1, json<false, true>},
    {"sprig_toPrettyJson", 1, 1, json<true, true>},
    {"sprig_toRawJson", 1, 1, json<false, false>},
    {"sprig_uuidv4", 0, 0, uuid},
});

}  // namespace

std::string hex_digest(const char* algorithm, std::string_view bytes) {
  spend(8);
  digest_bytes digest{};
  std::size_t size = 0;
  EVP_Q_digest(nullptr, algorithm, nullptr, bytes.data(), bytes.size(), digest.data(), &size);
  return hex_of(digest, size);
}

std::string base64_decoded(std::string_view text) {
  std::string bytes;
  if (!absl::Base64Unescape({text.data(), text.size()}, &bytes)) reject("the text is not Base64");
  return bytes;
}

std::span<const function> encoding_functions() { return table; }

}  // namespace troupe::templating
