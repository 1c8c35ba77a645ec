#pragma once

#include <deque>
#include <string>
#include <string_view>

#include "net/gateway/call.hpp"
#include "net/gateway/view.hpp"

namespace troupe::gateway {

// POST is the same as PUT.
enum class method : std::uint8_t { get, put, erase };

// Which agent answers.
enum class home : std::uint8_t {
  agent,       // The one that was asked.
  any_server,  // The one that was asked if it is a server, and else any server of the region.
  server,      // The leader, or for a read with ?stale any server.
  allocation,  // The node that holds the allocation which `*` names.
  node,        // The node that ?node_id or the body's NodeID names, or else the one that was asked.
  named,       // The same, but the one that was asked may be a server, as ?server_id's is.
  actor,       // The node that ?path or ?node names, or else the leader.
};

struct access_rule;

using action = void (*)(call&);

struct route {
  method verb = method::get;
  std::string_view prefix;
  std::string_view suffix;
  bool has_id = false;
  home where = home::server;
  action act = nullptr;
  reader read = nullptr;
  bool writes = false;
  bool is_slow = false;
  bool is_reusable = false;
  bool streams_body = false;
  bool allows_stale = false;
  bool ignores_region = false;
  bool changes_leaders = false;
  bool is_question = false;
  bool is_refusal = false;
  const access_rule* rule = nullptr;  // Who may call it. With none, nobody may.

  // Its work grows with the data or waits for a disk, so it stays off the I/O threads.
  route& slow() {
    is_slow = true;
    return *this;
  }
  // Its view's index alone tells whether an earlier rendering still holds.
  route& reusable() {
    is_reusable = true;
    return *this;
  }
  // With ?stale any server answers it, as any does a view.
  route& stale_too() {
    allows_stale = true;
    return *this;
  }
  // Its body may be of any size, and is left for it to take from the responder.
  route& with_streamed_body() {
    streams_body = true;
    return *this;
  }
  // It is about the server that it reaches, whichever ?region is named.
  route& in_any_region() {
    ignores_region = true;
    return *this;
  }
  // It may hand leadership over, which waits for the writes in progress, so it is not one of them.
  route& among_leaders() {
    changes_leaders = true;
    return *this;
  }
  // It is no GET, but changes nothing.
  route& only_asks() {
    is_question = true;
    return *this;
  }
  // It only says what Troupe lacks. It is left out of the API's description, and needs no rule.
  route& only_refuses() {
    is_refusal = true;
    return *this;
  }

  // Such as "GET" and "/v1/job/*/summary".
  [[nodiscard]] std::string_view verb_name() const;
  [[nodiscard]] std::string pattern() const;
};

// A pattern has at most one `*`, which may match slashes, since job IDs hold them.
class route_table {
 public:
  route& read(std::string_view pattern, reader read);
  // For what appends to the journal, and so is refused while that is saturated.
  route& write(method verb, std::string_view pattern, action act);
  route& serve(method verb, std::string_view pattern, home where, action act);

  struct match {
    const route* found = nullptr;
    std::string_view id;       // Still percent-encoded.
    bool path_exists = false;  // For some method.
  };
  // The pattern with the longest prefix wins, and then the one with the longest suffix.
  [[nodiscard]] match find(std::string_view verb, std::string_view path) const;

  std::deque<route>& all() { return routes_; }
  [[nodiscard]] const std::deque<route>& all() const { return routes_; }

 private:
  std::deque<route> routes_;
};

}  // namespace troupe::gateway
