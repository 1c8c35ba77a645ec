#include "spec/config/endpoint.hpp"

#include <fmt/format.h>
#include <cstdint>

#include "spec/text/address.hpp"
#include "spec/text/words.hpp"

namespace troupe::spec {

bool endpoint::is_loopback() const {
  const auto address = parse_address(host);
  return address ? address->is_loopback() : host == "localhost";
}

bool endpoint::is_wildcard() const {
  const auto address = parse_address(host);
  return address && address->bits == 0;
}

std::string endpoint::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

std::optional<endpoint> parse_endpoint(std::string_view text, int default_port) {
  int port = default_port;
  const std::size_t colon = text.rfind(':');
  if (colon != std::string_view::npos && !text.ends_with(']') && !parse_address(text)) {
    port = parse_integer<std::uint16_t>(text.substr(colon + 1)).value_or(0);
    if (port == 0) return std::nullopt;
    text = text.substr(0, colon);
  }
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  if (!is_name_with(".-_", text) && !parse_address(text)) return std::nullopt;
  return endpoint{std::string(text), port};
}

}  // namespace troupe::spec
