// Whatever a node talks HTTP to: its servers, Docker, Consul, Vault, or a task that it checks.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "state/base/result.hpp"
#include "state/base/time.hpp"

namespace troupe::drivers::http {

struct request {
  std::string method = "GET";
  std::string target;  // The path and query, percent-encoded.
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;
  duration timeout = std::chrono::seconds(30);  // For the whole exchange.
  std::size_t max_reply_bytes = std::size_t{64} << 20U;
};

struct response {
  int status = 0;
  std::map<std::string, std::string> headers;  // Names are in lower case.
  std::string body;
};

class peer {
 public:
  virtual ~peer() = default;
  // Returns at once, and answers once on another thread, where `done` must not block. Any status
  // is a response. No reply by the timeout, like any trouble on the way, is fault::unavailable.
  // After a stop is requested it may not answer.
  virtual void send(request asked, std::stop_token cancel,
                    std::function<void(result<response>)> done) = 0;
};

}  // namespace troupe::drivers::http
