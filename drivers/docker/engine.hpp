// A connection to Docker, or to Podman's compatible socket. Safe from any thread.
#pragma once

#include <google/protobuf/message.h>
#include <memory>
#include <string>

#include "drivers/base/watcher.hpp"
#include "drivers/http/client.hpp"
#include "drivers/http/stream.hpp"
#include "spec/drivers/containers.pb.h"

namespace troupe::drivers::docker {

class engine {
 public:
  // Dials nothing. Fails for a bad address or TLS file.
  static result<std::unique_ptr<engine>> open(const std::string& driver,
                                              const pb::DockerPlugin& settings);

  // "Docker" or "Podman".
  const std::string& name() const { return name_; }
  // Empty unless it is reached through a socket file.
  const std::string& socket_path() const { return socket_path_; }
  const std::shared_ptr<http::streaming_peer>& peer() const { return peer_; }

  // Blocks, and gives the reply's body. See `body_of` for its errors.
  result<std::string> call(http::request asked, deadline limit) const;
  // Likewise, and decodes the body.
  result<> call(http::request asked, deadline limit, google::protobuf::Message& reply) const;
  // Likewise, for its effect alone.
  result<> order(http::request asked, deadline limit) const;
  // Blocks. An engine that is shutting down still answers on open connections, with odd refusals.
  bool has_stopped_listening() const;
  // Calls that are under way fail, as do all from now on.
  void close() { web_.stop(); }

 private:
  std::string name_;
  std::string socket_path_;
  http::client web_;
  std::shared_ptr<http::streaming_peer> peer_;
  std::shared_ptr<http::streaming_peer> newcomer_;  // Keeps no connection.
};

http::request get(std::string target);
http::request post(std::string target, const google::protobuf::Message* body = nullptr);
http::request erase(std::string target);

// fault::unavailable means no answer, so the request may yet take effect. The engine's own
// refusals are not_found, conflict, invalid, forbidden or internal, in its own words.
result<std::string> body_of(result<http::response> reply);
result<> decode(result<http::response> reply, google::protobuf::Message& into);

inline result<> without_body(const result<std::string>& reply) {
  return reply.map([](const auto&) {});
}

template <class T>
bool failed_with(const result<T>& outcome, fault kind) {
  return !outcome && outcome.error().kind == kind;
}

}  // namespace troupe::drivers::docker
