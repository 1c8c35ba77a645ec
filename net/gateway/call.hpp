// One request on its way through the gateway, as the handlers see it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "net/gateway/context.hpp"
#include "net/http/exchange.hpp"
#include "state/json/request.hpp"

namespace troupe::gateway {

inline constexpr std::string_view default_namespace = "default";

// Ends a handler with an error reply. It never leaves the gateway.
struct refusal : std::runtime_error {
  explicit refusal(const error& why) : std::runtime_error(why.message), kind(why.kind) {}
  fault kind;
};

template <class... Args>
[[noreturn]] void refuse(fault kind, fmt::format_string<Args...> format, Args&&... args) {
  throw refusal({kind, fmt::format(format, std::forward<Args>(args)...)});
}

template <class T>
T require(result<T> outcome) {
  if (!outcome) throw refusal(outcome.error());
  if constexpr (!std::is_void_v<T>) return std::move(*outcome);
}

// Passes on a record that exists. `kind` names it in the error.
template <class Record>
state::shared<Record> require(state::shared<Record> found, std::string_view kind) {
  if (!found) refuse(fault::not_found, "{} not found", kind);
  return found;
}

// Refuses bad escapes, and text that is not UTF-8.
std::string percent_decode(std::string_view text, bool plus_is_space);

struct bearer;
struct route;

class call : public std::enable_shared_from_this<call> {
 public:
  call(context& parts, http::request asked, std::shared_ptr<http::responder> to)
      : agent(parts), request(std::move(asked)), out(std::move(to)) {}

  context& agent;
  http::request request;
  std::shared_ptr<http::responder> out;
  std::string id;  // What the route's `*` matched.
  std::map<std::string, std::string, std::less<>> query;
  std::shared_ptr<const bearer> who;  // Set once the request has been admitted.
  const route* chosen = nullptr;
  bool is_stale = false;  // It is answered from this server's store, whoever leads.

  [[nodiscard]] std::string_view path() const { return request.path(); }
  void parse_query();

  // An empty parameter counts as absent.
  [[nodiscard]] const std::string& text(std::string_view name) const;
  [[nodiscard]] const std::string& required(std::string_view name) const;
  // Of a parameter that may be given again.
  [[nodiscard]] std::vector<std::string> all(std::string_view name) const;
  [[nodiscard]] bool flag(std::string_view name, bool otherwise = false) const;
  [[nodiscard]] std::optional<std::uint64_t> number(std::string_view name) const;
  [[nodiscard]] std::string space() const;
  // Unset for `*`, which stands for them all.
  [[nodiscard]] std::optional<std::string> only_space() const;
  [[nodiscard]] state::job_key job() const { return {space(), id}; }

  // An empty body is an empty message.
  template <class Message>
  [[nodiscard]] Message body(json::unknown_keys unknown = json::unknown_keys::ignore) const {
    Message decoded;
    if (!request.body.empty()) require(json::decode_request(request.body, decoded, unknown));
    return decoded;
  }
  // Refuses a body that names something other than the path does.
  void check_id(const std::string& given) const;

  void reply_json(http::body json, http::fields headers = {}) const;
  void reply_json(std::string json) const;
  void reply(const google::protobuf::Message& message) const;
  void reply(const google::protobuf::Message& message, std::uint64_t index) const;
  // For a reply whose status tells something too. It takes no ?pretty.
  void reply_as(int status, const google::protobuf::Message& message,
                http::fields headers = {}) const;

  // Each runs `step`, and answers with the error if it throws.
  void attempt(const std::function<void(call&)>& step);
  void on_worker(std::function<void(call&)> step);
  void after(duration delay, std::function<void(call&)> step);

  // For a command to an actor: an error goes to the caller, and anything else to `then`, on
  // whichever thread has the answer.
  template <class T, class Then>
  runtime::reply<T> when_done(Then then) {
    return runtime::reply<T>(
        [self = shared_from_this(), then = std::move(then)](result<T> outcome) {
          self->attempt([&](call& same) {
            if constexpr (std::is_void_v<T>) {
              require(std::move(outcome));
              then(same);
            } else {
              then(same, require(std::move(outcome)));
            }
          });
        });
  }
};

// Builds a JSON array.
class json_list {
 public:
  void add(const google::protobuf::Message& message) { json::append(next(), message); }
  void add(const google::protobuf::Descriptor& type, std::string_view bytes) {
    json::append(next(), type, bytes);
  }
  void add(std::string_view text) { json::append_string(next(), text); }
  [[nodiscard]] std::size_t size() const { return size_; }
  std::string finish() { return std::move(json_ += ']'); }

 private:
  std::string& next() { return size_++ == 0 ? json_ : json_ += ','; }

  std::string json_ = "[";
  std::size_t size_ = 0;
};

}  // namespace troupe::gateway
