#include "net/http/origin.hpp"

#include <absl/strings/ascii.h>
#include <arpa/inet.h>
#include <algorithm>

namespace troupe::http {
namespace {

std::string lower(std::string_view text) { return absl::AsciiStrToLower(std::string(text)); }

std::string without_port(std::string authority) {
  const auto colon = authority.rfind(':');
  if (colon != std::string::npos && !authority.ends_with(']')) authority.resize(colon);
  return authority;
}

bool names_loopback(const std::string& host) {
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) return host.starts_with("127.");
  return host == "localhost" || host.ends_with(".localhost") || host == "[::1]";
}

}  // namespace

bool asks_for_page(const request& asked) {
  const auto path = asked.path();
  return path == "/" || path == "/ui" || path.starts_with("/ui/");
}

result<> check_origin(const request& asked,
                      const std::optional<std::vector<std::string>>& allowed_hosts) {
  const auto authority = lower(asked.header("host"));
  const auto origin = lower(asked.header("origin"));
  const auto site = asked.header("sec-fetch-site");
  const bool own_origin =
      origin.empty() || origin == "http://" + authority || origin == "https://" + authority;
  const bool is_foreign = !own_origin || !(site.empty() || site == "same-origin" || site == "none");
  if (is_foreign && !(asked.header("sec-fetch-mode") == "navigate" && asks_for_page(asked))) {
    return fail(fault::forbidden, "a web page from another origin may not use this API");
  }
  if (!allowed_hosts || authority.empty()) return {};
  const auto host = without_port(authority);
  if (names_loopback(host) || std::ranges::count(*allowed_hosts, host) > 0) return {};
  return fail(fault::forbidden,
              "this agent answers only to loopback host names: to use \"{}\", add it to "
              "http_allowed_hosts in the agent's config",
              host);
}

}  // namespace troupe::http
