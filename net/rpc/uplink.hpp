#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "actors/client/link.hpp"
#include "actors/runtime/system.hpp"
#include "net/http/exchange.hpp"
#include "net/rpc/courier.hpp"
#include "net/rpc/relay.pb.h"
#include "net/rpc/transport.hpp"

namespace troupe::rpc {

// A node's or a gateway's end of the streams in methods.hpp. It keeps one open with one of the
// servers, and moves on to the next when that fails or falls silent. Stop the transport before
// destroying it or its link.
class uplink : public std::enable_shared_from_this<uplink> {
 public:
  // How the node takes the HTTP requests that only it can answer.
  struct attendance {
    pb::NodeCredentials credentials;
    http::handler serve;
  };

  // With `quiet`, coming and going is not logged. Without `wire` it learns of no other servers.
  uplink(runtime::system& timers, const std::vector<std::shared_ptr<channel>>& servers,
         bool quiet = false, transport* wire = nullptr);

  void start(client::link& node, std::optional<attendance> attends);
  // Before start(), for a node that runs nothing: job versions are then not parsed.
  void skip_versions() { skips_versions_ = true; }
  // For an agent that has no node.
  void start_watching();

  // Servers to try besides those that it was given. They replace those of the last such call.
  void learn(const std::vector<std::string>& addresses);
  // In place of those that it was given.
  void replace(const std::vector<std::string>& addresses);
  [[nodiscard]] std::vector<std::string> servers() const;

  // The last one heard, on any stream. Empty before the first.
  [[nodiscard]] pb::Welcome welcome() const;
  // Fails with the reason, unless a server is connected.
  [[nodiscard]] result<> reachable() const;

  // As courier::forward. A server is tried even if none has a leader, for what needs none.
  void forward(http::request asked, std::shared_ptr<http::responder> out,
               courier::returned again = {});
  void abandon_reads();

 private:
  using courier_ptr = std::shared_ptr<courier>;

  void list_servers();
  void connect_after(duration pause);
  void connect();
  std::shared_ptr<stream> attend(const courier_ptr& server, const std::shared_ptr<stream>& session);
  void answer(channel& server, const std::string& call_bytes);
  void opened(const std::shared_ptr<stream>& session);
  void ask(const std::shared_ptr<stream>& session, const pb::ClientMessage& message);
  void keep_watching(const std::weak_ptr<stream>& session);
  void expect_word(const std::shared_ptr<stream>& session);
  void leave_if_silent(stream& session, std::uint64_t since);
  void receive(stream& session, const std::string& bytes);
  void closed(const error& why);
  courier_ptr after(const courier_ptr& tried) const;

  runtime::system& timers_;
  const bool quiet_;
  transport* const wire_;
  client::link* node_ = nullptr;
  bool skips_versions_ = false;
  std::optional<attendance> attends_;

  mutable std::mutex mutex_;
  std::vector<std::string> given_;
  std::vector<std::string> discovered_;
  pb::Welcome welcome_;
  std::vector<courier_ptr> servers_;  // For all of the three above.
  courier_ptr current_;
  courier_ptr spare_;  // For requests, while the current one has not answered.
  bool connected_ = false;
  bool heard_ = false;
  std::uint64_t happenings_ = 0;  // Messages heard and streams closed.
  int silences_ = 0;              // Servers that were left for their silence, since one spoke.
  std::string trouble_ = "not connected yet";

  int failures_ = 0;  // Only the transport's thread uses it.
};

}  // namespace troupe::rpc
