// Keeps web pages away from the API, which a browser on the same machine could otherwise reach.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "net/http/exchange.hpp"
#include "state/base/result.hpp"

namespace troupe::http {

// For / and all under /ui, which are the same for everybody and change nothing.
bool asks_for_page(const request& asked);

// Refuses a request that a page of another origin made, unless it follows a link to the web UI.
// With `allowed_hosts` (in lower case), it also refuses any Host but those and loopback's names,
// which defeats DNS rebinding.
result<> check_origin(const request& asked,
                      const std::optional<std::vector<std::string>>& allowed_hosts);

}  // namespace troupe::http
