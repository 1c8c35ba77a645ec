#include "net/http/exchange.hpp"

#include <absl/strings/match.h>

namespace troupe::http {

int status_of(fault kind) {
  switch (kind) {
    case fault::invalid:
      return 400;
    case fault::forbidden:
      return 403;
    case fault::not_found:
      return 404;
    case fault::conflict:
      return 409;
    case fault::overloaded:
      return 429;
    case fault::unavailable:
    case fault::internal:
      break;
  }
  return 500;
}

std::string_view request::path() const {
  return std::string_view(target).substr(0, target.find('?'));
}

std::string_view request::header(std::string_view name) const {
  for (const auto& [key, value] : headers) {
    if (key == name) return value;
  }
  return {};
}

bool request::wants_websocket() const {
  return absl::EqualsIgnoreCase(std::string(header("upgrade")), "websocket");
}

void responder::converse(hearing /*heard*/) {
  send_error({fault::invalid, "this connection cannot become a WebSocket"});
}

void responder::take_body(hearing /*heard*/) {
  send_error({fault::invalid, "this request has no body to stream"});
}

void responder::send_text(int status, std::string text, fields headers) {
  headers.emplace_back("Content-Type", "text/plain; charset=utf-8");
  send({status, std::move(headers)}, std::make_shared<const std::string>(std::move(text)));
}

void responder::send_error(const error& why, fields headers) {
  send_text(status_of(why.kind), why.message, std::move(headers));
}

}  // namespace troupe::http
