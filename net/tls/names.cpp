#include "net/tls/names.hpp"

#include <absl/strings/ascii.h>
#include <algorithm>

namespace troupe::tls {
namespace {

constexpr std::string_view domain = ".nomad";

std::string lower(std::string_view text) { return absl::AsciiStrToLower(std::string(text)); }

// Whether the name is KIND.REGION.nomad.
bool is_named(std::string_view given, std::string_view kind, std::string_view region) {
  const auto name = lower(given);
  const auto start = fmt::format("{}.", kind);
  if (region != any_region) return name == start + lower(region) + std::string(domain);
  return name.size() > start.size() + domain.size() && name.starts_with(start) &&
         name.ends_with(domain);
}

bool has_name(const names& shown, std::string_view kind, std::string_view region) {
  const auto matches = [&](const std::string& name) { return is_named(name, kind, region); };
  return matches(shown.common) || std::ranges::any_of(shown.dns, matches);
}

std::string home_of(const names& shown) {
  return lower(shown.common.substr(std::min(shown.common.find('.'), shown.common.size())));
}

bool has_any_role(const names& shown) {
  return has_name(shown, "server", any_region) || has_name(shown, "client", any_region) ||
         has_name(shown, "cli", any_region);
}

}  // namespace

name_rules::name_rules(std::optional<bool> verify, names own, std::string region, bool is_server)
    : verify_(verify), own_(std::move(own)), region_(std::move(region)), is_server_(is_server) {}

result<> name_rules::check_own() const {
  return check_strictly(own_, is_server_ ? role::peer : role::agent, region_);
}

result<> name_rules::check(const names& shown, role needed, std::string_view region) const {
  auto suits = check_strictly(shown, needed, region.empty() ? region_ : region);
  if (suits || verify_.value_or(has_any_role(shown) && check_own())) return suits;
  return {};
}

result<> name_rules::check_strictly(const names& shown, role needed,
                                    std::string_view region) const {
  const auto& called = shown.common.empty() && !shown.dns.empty() ? shown.dns[0] : shown.common;
  const bool as_client = needed == role::agent;
  if (as_client && has_name(shown, "server", any_region)) return {};
  const std::string_view kind = as_client ? "client" : "server";
  if (!has_name(shown, kind, region)) {
    return fail(fault::forbidden, "the certificate {:?} has the wrong name: it needs {}.{}.nomad",
                called, kind, region == any_region ? "REGION" : region);
  }
  // Nomad's `tls cert create` adds the global name to the certificates of every region.
  const bool is_visitor = region == "global" && is_named(shown.common, kind, any_region) &&
                          !is_named(shown.common, kind, region) && home_of(shown) != home_of(own_);
  if (needed == role::server || !is_visitor) return {};
  return fail(fault::forbidden, "the certificate {:?} was made for another region", called);
}

}  // namespace troupe::tls
