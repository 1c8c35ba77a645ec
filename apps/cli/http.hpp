// One kept-alive HTTP connection to an agent. Beast stays behind this header.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "state/base/result.hpp"

namespace troupe::cli {

using query = std::map<std::string, std::string>;

struct http_request {
  std::string_view method;
  std::string path;  // Already escaped.
  query parameters;  // Those with an empty value are left out.
  std::string body;
};

struct http_reply {
  unsigned status = 0;
  std::uint64_t index = 0;  // X-Nomad-Index
  std::string next_token;   // X-Nomad-NextToken
  std::string body;
};

using byte_sink = std::function<void(std::string_view)>;

// Makes any text one segment of a path.
std::string escape(std::string_view text);

// A WebSocket. It must not outlive the client that made it.
class conversation {
 public:
  virtual ~conversation() = default;
  // Passes each message to `heard` until the conversation ends, and does the sending meanwhile.
  virtual result<> listen(const byte_sink& heard) = 0;
  // These two are safe from any thread. `written` is called from inside listen().
  virtual void say(std::string message, std::function<void()> written) = 0;
  virtual void hang_up() = 0;
};

class http_client {
 public:
  // Throws `failure` for an address that is not http://HOST[:PORT][/PATH]. Connects on first use.
  http_client(const std::string& address, std::string token);
  ~http_client();
  http_client(const http_client&) = delete;
  http_client& operator=(const http_client&) = delete;

  // With a sink, a successful reply's body goes there as it arrives. Throws `failure` if no whole
  // reply comes.
  http_reply send(const http_request& request, const byte_sink& sink = {});
  std::unique_ptr<conversation> converse(const http_request& request);

 private:
  class connection;
  std::unique_ptr<connection> connection_;
};

}  // namespace troupe::cli
