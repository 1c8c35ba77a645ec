#include "actors/keyring/identity.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>

#include "spec/job/identities.hpp"
#include "state/json/codec.hpp"

namespace troupe::keyring {
namespace {

using std::chrono::seconds;

constexpr const char* algorithm = "RS256";
// Servers' clocks differ, and a token may be used at once.
constexpr seconds clock_allowance(60);

std::int64_t unix_seconds(instant time) {
  return std::chrono::floor<seconds>(time.time_since_epoch()).count();
}

bool decode_part(const std::string& part, google::protobuf::Message& into) {
  std::string text;
  return absl::WebSafeBase64Unescape(part, &text) && json::decode(text, into);
}

}  // namespace

result<pb::IdentityClaims> claims_for(const issuer& from, const pb::Job& job,
                                      const pb::Placement& placement, const std::string& task,
                                      const std::string& identity, instant now, entropy& random) {
  const auto* holder = spec::find_task(job, placement.task_group(), task);
  const auto* block = holder != nullptr ? spec::find_identity(*holder, identity) : nullptr;
  if (block == nullptr) {
    return fail(fault::invalid, "the allocation has no task {:?} with an identity {:?}", task,
                identity);
  }
  pb::IdentityClaims claims;
  *claims.mutable_aud() = block->aud();
  if (block->aud().empty() && identity == spec::default_identity) {
    claims.add_aud(std::string(spec::api_audience));
  }
  claims.set_iat(unix_seconds(now));
  claims.set_nbf(claims.iat());
  if (block->ttl() > 0) {
    claims.set_exp(claims.iat() + std::chrono::ceil<seconds>(duration(block->ttl())).count());
  }
  claims.set_iss(from.url);
  claims.set_jti(random.uuid());
  claims.set_allocation_id(placement.id());
  claims.set_job_id(job.parent_id().empty() ? placement.job_id() : job.parent_id());
  claims.set_namespace_(placement.namespace_());
  claims.set_task(task);
  claims.set_sub(fmt::format("{}:{}:{}:{}:{}:{}", from.region, claims.namespace_(), claims.job_id(),
                             placement.task_group(), task, identity));
  if (identity == spec::vault_identity) {
    claims.set_vault_namespace(holder->vault().namespace_());
    claims.set_vault_role(holder->vault().role());
  }
  return claims;
}

result<std::string> sign_identity(safe& keys, const pb::RootKey& key,
                                  const pb::IdentityClaims& claims) {
  pb::JwtHeader header;
  header.set_alg(algorithm);
  header.set_kid(key.id());
  header.set_typ("JWT");
  const auto text = absl::WebSafeBase64Escape(json::encode(header)) + '.' +
                    absl::WebSafeBase64Escape(json::encode(claims));
  return keys.sign(key, text).map(
      [&](const auto& signature) { return text + '.' + absl::WebSafeBase64Escape(signature); });
}

result<pb::IdentityClaims> verify_identity(std::string_view token, const state::snapshot& records,
                                           instant now) {
  const std::vector<std::string> parts =
      absl::StrSplit(std::string(token), absl::MaxSplits('.', 2));
  pb::JwtHeader header;
  std::string signature;
  if (parts.size() != 3 || !decode_part(parts[0], header) || header.alg() != algorithm ||
      !absl::WebSafeBase64Unescape(parts[2], &signature)) {
    return fail(fault::forbidden, "it is not a JSON Web Token signed with {}", algorithm);
  }
  const auto key = records.find_by_id<pb::RootKey>(header.kid());
  pb::IdentityClaims claims;
  if (!key || key->public_key().empty() ||
      !rsa_key::from_public(key->public_key()).verifies(parts[0] + '.' + parts[1], signature) ||
      !decode_part(parts[1], claims)) {
    return fail(fault::forbidden, "none of this cluster's keys signed it");
  }
  if (claims.exp() != 0 && unix_seconds(now) >= claims.exp()) {
    return fail(fault::forbidden, "it has expired");
  }
  if (unix_seconds(now + clock_allowance) < claims.nbf()) {
    return fail(fault::forbidden, "it is not valid yet");
  }
  return claims;
}

pb::JsonWebKeys public_keys(const state::snapshot& records) {
  pb::JsonWebKeys all;
  records.scan<pb::RootKey>({}, [&](const auto& row) {
    const auto key = row.parse();
    if (key->public_key().empty()) return true;
    const auto verifier = rsa_key::from_public(key->public_key());
    auto& shown = *all.add_keys();
    shown.set_use("sig");
    shown.set_kty("RSA");
    shown.set_kid(key->id());
    shown.set_alg(algorithm);
    shown.set_n(absl::WebSafeBase64Escape(verifier.modulus()));
    shown.set_e(absl::WebSafeBase64Escape(verifier.exponent()));
    return true;
  });
  return all;
}

}  // namespace troupe::keyring
