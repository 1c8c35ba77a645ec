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
using header_map = std::map<std::string, std::string>;

struct http_request {
  std::string_view method;
  std::string path;  // Already escaped.
  query parameters;  // Those with an empty value are left out.
  std::string body;
  header_map headers;
  int body_from = -1;  // An open descriptor. What is left in it is streamed in place of `body`.
};

struct http_reply {
  unsigned status = 0;
  std::uint64_t index = 0;  // X-Nomad-Index
  std::string next_token;   // X-Nomad-NextToken
  std::string body;
  header_map headers;  // Names are in lower case.
};

// For an https address. With no CA, those of the system are trusted.
struct tls_choices {
  std::string ca_file;
  std::string ca_folder;
  std::string certificate_file;
  std::string key_file;
  std::string server_name;  // To expect in the agent's certificate, in place of its host.
  bool verify = true;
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
  // Throws `failure` unless the address is http[s]://HOST[:PORT][/PATH]. Connects on first use.
  http_client(const std::string& address, std::string token, const tls_choices& tls = {});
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
