#include <array>

#include "spec/template/formats.hpp"
#include "spec/template/functions/remote.hpp"
#include "spec/text/words.hpp"

namespace troupe::templating {
namespace {

constexpr type secret_type{.name = "*dependency.Secret"};
constexpr type auth_type{.name = "*dependency.SecretAuth"};
constexpr type wrapping_type{.name = "*dependency.SecretWrapInfo"};
constexpr type certificate_type{.name = "dependency.PemEncoded"};

value auth_of(const value& auth) {
  if (auth.is_none()) return value::null();
  return {auth_type,
          {{"ClientToken", auth["client_token"]},
           {"Accessor", auth["accessor"]},
           {"Policies", auth["policies"].items()},
           {"Metadata", text_map(auth["metadata"])},
           {"LeaseDuration", number_in(auth["lease_duration"])},
           {"Renewable", auth["renewable"].is_true()}}};
}

value wrapping_of(const value& wrapping) {
  if (wrapping.is_none()) return value::null();
  return {wrapping_type,
          {{"Token", wrapping["token"]},
           {"TTL", number_in(wrapping["ttl"])},
           {"CreationTime", time_value(wrapping["creation_time"].string())},
           {"WrappedAccessor", text_in(wrapping["wrapped_accessor"])}}};
}

value secret_of(const value& reply) {
  if (reply.is_none()) return reply;
  return {secret_type,
          {{"RequestID", text_in(reply["request_id"])},
           {"LeaseID", text_in(reply["lease_id"])},
           {"LeaseDuration", number_in(reply["lease_duration"])},
           {"Renewable", reply["renewable"].is_true()},
           {"Data", reply["data"].entries()},
           {"Warnings", reply["warnings"].items()},
           {"Auth", auth_of(reply["auth"])},
           {"WrapInfo", wrapping_of(reply["wrap_info"])}}};
}

value certificate_of(const value& reply) {
  if (reply.is_none()) return reply;
  const auto whole = [](const value& pem) { return pem.is_none() ? "" : pem.string() + '\n'; };
  const value& data = reply["data"];
  value::list chain;
  for (const value& pem : data["ca_chain"].items()) chain.emplace_back(whole(pem));
  value::record fields{{"Cert", whole(data["certificate"])},
                       {"Key", whole(data["private_key"])},
                       {"CA", whole(data["issuing_ca"])},
                       {"CAChain", chain}};
  fields.emplace_back("Data", value(certificate_type, fields));
  return {certificate_type, std::move(fields)};
}

// Arguments of the form KEY=VALUE make it a write.
template <value (*Shape)(const value&)>
value secret(arguments given) {
  std::string path = given.name(0);
  if (path.empty()) return value::null();
  dependency needed{.from = dependency::origin::vault, .shape = Shape};
  add_parameters(take_suffix(path, '?'), needed);
  needed.path = without_slashes(path);
  if (given.size() > 1) {
    value::map data;
    for (const value& pair : given.all.subspan(1)) {
      const std::string text = pair.text();
      const auto equals = text.find('=');
      if (text.empty()) continue;
      if (equals == text.npos) reject("after the path, each argument must be KEY=VALUE");
      data[std::string(spec::trim(text.substr(0, equals)))] = spec::trim(text.substr(equals + 1));
    }
    needed.written = to_json(data);
  }
  needed.name = fmt::format("vault.{}({})", needed.written ? "write" : "read", needed.path);
  return required(given, needed, value::null());
}

value secrets(arguments given) {
  const std::string path = without_slashes(given.name(0));
  if (path.empty()) return value::list();
  return optional(given,
                  {.from = dependency::origin::vault,
                   .name = fmt::format("vault.list({})", path),
                   .path = path,
                   .query = {{"list", "true"}},
                   .shape = [](const value& reply) { return sorted_texts(reply["data"]["keys"]); }},
                  value::list());
}

constexpr auto table = std::to_array<function>({
    {"pkiCert", 2, many, secret<certificate_of>},
    {"secret", 0, many, secret<secret_of>},
    {"secrets", 1, 1, secrets},
});

}  // namespace

std::span<const function> vault_functions() { return table; }

}  // namespace troupe::templating
