// The web UI's files, which cmake/web.cmake builds into the program.
#pragma once

#include "net/http/exchange.hpp"

namespace troupe::agent {

// Answers for / and all under /ui, and passes the rest to `api`.
http::handler with_pages(bool enabled, http::handler api);

}  // namespace troupe::agent
