#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "actors/allocation/protocol.hpp"
#include "actors/job/commands.hpp"
#include "actors/leader/settings.hpp"
#include "actors/node/commands.hpp"
#include "actors/registry/commands.hpp"
#include "actors/runtime/directory.hpp"
#include "actors/runtime/system.hpp"
#include "state/journal/journal.hpp"
#include "state/schema/session.pb.h"

namespace troupe::access {
struct command;
}
namespace troupe::variables {
struct command;
}
namespace troupe::vault {
struct message;
}

namespace troupe::leader {

// How the leader reaches one client. Both are called from any thread, and must neither block nor
// call back into the session.
struct client_link {
  std::function<void(pb::ServerMessage)> send;
  std::function<void(error)> close;
};

// One client's stream. Once it is destroyed, its link is never called again.
class session {
 public:
  virtual ~session() = default;
  virtual void receive(pb::ClientMessage message) = 0;  // One at a time.
};

// A server's actors: they exist while its journal leads. Every method is safe from any thread, and
// a command to a server that is not leading fails with fault::unavailable.
//
// Make it before the journal starts. To end: stop the journal, then destroy this, the system, the
// journal and the store, in that order.
class server {
 public:
  server(runtime::system& actors, state::store& records, state::journal& log, settings chosen);
  ~server();

  bool leading() const;
  const settings& configured() const;

  void send(const state::job_key& job, job::command command);
  void send(const state::job_key& job, job::plan plan);
  void send(const std::string& node_id, node::command command);
  void send(const std::string& allocation_id, allocation::delete_service command);
  void send(registry::command command);
  void send(access::command command);
  void send(variables::command command);
  void send(vault::message request);
  // Collects whatever is finished, without waiting for its threshold.
  void collect_garbage(const runtime::reply<runtime::receipt>& reply);

  std::unique_ptr<session> open_session(client_link link);

  // Empty unless leading.
  std::vector<std::shared_ptr<runtime::roster>> rosters() const;

 private:
  struct core;
  std::shared_ptr<core> core_;
};

}  // namespace troupe::leader
