#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "actors/leader/server.hpp"
#include "net/http/exchange.hpp"
#include "net/rpc/transport.hpp"

namespace troupe::rpc {

// A server's end of the streams in methods.hpp. Stop the transport before destroying it.
class switchboard {
 public:
  using session_opener = std::function<std::unique_ptr<leader::session>(leader::client_link)>;

  // `serve` gets the requests that other agents forward. `welcome` is for gateways, and fails while
  // they would do better with another server.
  switchboard(session_opener open_session, http::handler serve,
              std::function<result<pb::Welcome>()> welcome = {});

  void accept(std::string_view method, const std::shared_ptr<stream>& over);

  // Nodes' streams go on to this leader, or end here if it is null. Those that are open are closed.
  void relay_to(std::shared_ptr<channel> leader);
  [[nodiscard]] duration settled_for();  // Since then.
  // Sends nodes and gateways to other servers, from now on.
  void turn_away();

  bool reaches(const pb::Node& node);
  // Has the node answer, if it is connected with the secret in this record. From any thread.
  // `again` is called in place of an error if the node does not take up a request that only reads.
  void call(const pb::Node& node, http::request asked, std::shared_ptr<http::responder> out,
            std::function<void(const error&)> again = {});

 private:
  using credentials = std::pair<std::string, std::string>;

  struct unanswered {
    std::shared_ptr<http::responder> out;
    const stream* sent_over = nullptr;
    std::function<void(const error&)> again;

    void give_up(const error& why) const { again ? again(why) : out->send_error(why); }
  };

  void drop(const std::shared_ptr<stream>& over);
  void close_all(const error& why);
  void run_watch(const std::shared_ptr<stream>& over);
  void run_session(const std::shared_ptr<stream>& over);
  void serve_forwarded(const std::shared_ptr<stream>& over);
  void attend(const std::shared_ptr<stream>& over);
  void node_left(const credentials& node, const stream* over);
  void take_answer(const std::shared_ptr<stream>& over);
  std::shared_ptr<http::responder> claim(const std::string& call_id);

  session_opener open_session_;
  http::handler serve_;
  std::function<result<pb::Welcome>()> welcome_;
  std::mutex mutex_;
  std::shared_ptr<channel> leader_;
  std::chrono::steady_clock::time_point regrouped_at_;
  bool leaving_ = false;
  std::set<std::shared_ptr<stream>> lasting_;  // Those that a change of leader ends.
  std::map<credentials, std::shared_ptr<stream>> nodes_;
  std::map<std::string, unanswered> calls_;
};

}  // namespace troupe::rpc
