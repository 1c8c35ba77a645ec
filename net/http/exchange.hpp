// One HTTP request and the way to answer it, whether it came over a socket or from another agent.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "state/base/result.hpp"

namespace troupe::http {

using fields = std::vector<std::pair<std::string, std::string>>;

struct request {
  std::string method;
  std::string target;  // The path and query, still percent-encoded.
  fields headers;      // Names are in lower case.
  std::string body;
  bool body_follows = false;  // It is not in `body`: see responder::take_body.
  std::string sender;         // The IP address that it first came from.

  [[nodiscard]] std::string_view path() const;
  // Empty if there is none.
  [[nodiscard]] std::string_view header(std::string_view name) const;
  [[nodiscard]] bool wants_websocket() const;
};

struct head {
  int status = 200;
  fields headers;
};

int status_of(fault kind);

// Shared, so that one rendering can go to many callers.
using body = std::shared_ptr<const std::string>;

// Takes a message that the caller sent. No other comes until `more` is called.
using hearing = std::function<void(std::string message, std::function<void()> more)>;

// Answer with send(), or with begin(), any number of write() and end(). Dropping it before that
// breaks the reply off, which the caller can tell. No method blocks; any thread may call them.
class responder {
 public:
  virtual ~responder() = default;

  // Does nothing once a reply has begun.
  virtual void send(head first, body whole) = 0;

  virtual void begin(head first) = 0;
  // Wait for `written` before writing more: that is what holds a producer to its reader's pace.
  // If the reader has gone, it is dropped uncalled. It may be null, as for a last piece.
  virtual void write(std::string piece, std::function<void()> written) = 0;
  virtual void end() = 0;

  // In place of begin(), for a caller that asked for a WebSocket. Each write() is then one text
  // message, and send() ends the conversation with its body as the error.
  virtual void converse(hearing heard);

  // Before any reply, for a request whose body follows. `heard` gets each piece, and then an empty
  // one. If the body breaks off, the caller is gone.
  virtual void take_body(hearing heard);

  // Calls `then` if the caller leaves before the reply is complete. It replaces an earlier one.
  virtual void on_gone(std::function<void()> then) = 0;

  void send_text(int status, std::string text, fields headers = {});
  void send_error(const error& why, fields headers = {});
};

using handler = std::function<void(request, std::shared_ptr<responder>)>;

}  // namespace troupe::http
