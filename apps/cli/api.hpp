// Nomad's /v1 API in terms of the schema's messages. Any reply but success throws `failure`.
#pragma once

#include <google/protobuf/message.h>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "apps/cli/failure.hpp"
#include "apps/cli/http.hpp"
#include "state/json/codec.hpp"

namespace troupe::cli {

template <class Message>
Message decode(const http_reply& reply) {
  Message message;
  if (!reply.body.empty() && !reply.body.starts_with("null"))
    must(json::decode(reply.body, message));
  return message;
}

template <class Message>
std::vector<Message> decode_list(const http_reply& reply) {
  std::vector<Message> messages;
  if (reply.body.starts_with("null")) return messages;
  must(json::decode_list(reply.body, [&] { return &messages.emplace_back(); }));
  return messages;
}

class api {
 public:
  struct settings {
    std::string address;
    std::string token;
    std::string region;
    std::string space;  // The namespace.
    tls_choices tls;
  };

  explicit api(settings chosen)
      : settings_(std::move(chosen)), http_(settings_.address, settings_.token, settings_.tls) {}

  // Also makes a second connection possible: api(first.chosen()).
  const settings& chosen() const { return settings_; }
  void use_region(const std::string& region) { settings_.region = region; }
  void use_namespace(const std::string& space) { settings_.space = space; }

  // Paths start after /v1.
  http_reply send(http_request request, const byte_sink& sink = {}, unsigned allowed = 0);
  http_reply fetch(const std::string& path, query parameters = {}, const byte_sink& sink = {});
  http_reply put(const std::string& path, const google::protobuf::Message& body,
                 query parameters = {});
  http_reply put(const std::string& path, query parameters = {});
  http_reply erase(const std::string& path, query parameters = {});
  // Also gives a reply with this status.
  http_reply allowing(unsigned status, http_request request) {
    return send(std::move(request), {}, status);
  }
  // A blocking query: returns once the reply is newer than `index`, which it then advances.
  http_reply await(const std::string& path, std::uint64_t& index, const std::string& limit = "1m");
  std::unique_ptr<conversation> converse(const std::string& path, query parameters);

  template <class Message>
  Message get(const std::string& path, query parameters = {}) {
    return decode<Message>(fetch(path, std::move(parameters)));
  }
  template <class Message>
  std::vector<Message> list(const std::string& path, query parameters = {}) {
    return decode_list<Message>(fetch(path, std::move(parameters)));
  }

 private:
  http_request addressed(http_request request) const;

  settings settings_;
  http_client http_;
};

// The value of a query parameter that is left out unless it is true.
inline std::string if_on(bool on) { return on ? "true" : ""; }

}  // namespace troupe::cli
