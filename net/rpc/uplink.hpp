#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "actors/client/link.hpp"
#include "actors/runtime/system.hpp"
#include "net/http/exchange.hpp"
#include "net/rpc/relay.pb.h"
#include "net/rpc/transport.hpp"

namespace troupe::rpc {

// A node's end of the streams in methods.hpp. It keeps a session open with one of the servers, and
// moves on to the next when that fails. Stop the transport before destroying it or its link.
class uplink : public std::enable_shared_from_this<uplink> {
 public:
  // How the node takes the HTTP requests that only it can answer.
  struct attendance {
    pb::NodeCredentials credentials;
    http::handler serve;
  };

  // With `quiet`, coming and going is not logged.
  uplink(runtime::system& timers, std::vector<std::shared_ptr<channel>> servers,
         bool quiet = false);

  void start(client::link& node, std::optional<attendance> attends);

  // Fails with the reason, unless a server is connected.
  [[nodiscard]] result<> reachable() const;
  void forward(http::request asked, std::shared_ptr<http::responder> out);

 private:
  void connect_after(duration pause);
  void connect();
  std::shared_ptr<stream> attend(const std::shared_ptr<channel>& server,
                                 const std::shared_ptr<stream>& session);
  void answer(channel& server, const std::string& call_bytes);
  void opened(const std::shared_ptr<stream>& session);
  void receive(stream& session, const std::string& bytes);
  void closed(const error& why);
  [[nodiscard]] std::shared_ptr<channel> current() const;

  runtime::system& timers_;
  const std::vector<std::shared_ptr<channel>> servers_;
  const bool quiet_;
  client::link* node_ = nullptr;
  std::optional<attendance> attends_;

  mutable std::mutex mutex_;
  std::size_t turn_ = 0;
  bool connected_ = false;
  std::string trouble_ = "not connected yet";

  // Only the transport's thread uses these.
  int failures_ = 0;
  bool heard_ = false;
};

}  // namespace troupe::rpc
