// The actors of the leader or of one client: their paths, their names and how they are related.
//
//   leader                     client/NODE
//   leader/job                 client/NODE/task-runner                   a kind's supervisor
//   leader/job/default/web     client/NODE/task-runner/ALLOCATION/TASK   an actor, by its key
//   leader/placer              client/NODE/client                        the only one of its kind
#pragma once

#include <compare>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "actors/runtime/directory.hpp"
#include "net/actors.pb.h"
#include "state/base/result.hpp"

namespace troupe::gateway {
class call;
}

namespace troupe::gateway::inspection {

struct address {
  int kind = -1;    // An index into the scope's rosters; -1 for the root.
  std::string key;  // Empty for the kind's supervisor.

  bool is_root() const { return kind < 0; }
  bool is_actor() const { return !key.empty(); }
  auto operator<=>(const address&) const = default;
};

using roster_list = std::vector<std::shared_ptr<runtime::roster>>;

// It lasts for one request, as it may hold a snapshot of the store.
class scope {
 public:
  scope(std::string root, std::string only_key, roster_list rosters, instant now)
      : root(std::move(root)),
        only_key(std::move(only_key)),
        rosters(std::move(rosters)),
        now(now) {}
  virtual ~scope() = default;

  const std::string root;
  const std::string only_key;  // Of an actor that is the only one of its kind.
  const roster_list rosters;
  const instant now;

  std::string path_of(const address& where) const;
  // The actor need not exist.
  result<address> resolve(std::string_view path) const;
  // -1 if there is no such kind here.
  int kind_named(std::string_view name) const;
  const std::string& kind_of(const address& where) const { return rosters.at(where.kind)->kind(); }
  std::optional<runtime::actor_status> status_of(const address& where) const;
  // Past any owner that has no actor now.
  address parent_of(const address& where) const;

  // The rest take the address of an actor, except where they say so.
  virtual std::string_view id_of(const address& where) const { return where.key; }
  // Also for the root.
  virtual std::string name_of(const address& where) const = 0;
  // Whether the kind's actors hang beneath other actors, and not beneath their supervisor.
  virtual bool is_owned(int kind) const = 0;
  virtual std::optional<address> owner_of(const address& where) const = 0;
  // Some may have no actor now. For a supervisor, those that have outlived their owners.
  virtual std::vector<address> owned_by(const address& where) const = 0;
  virtual bool may_own(const address& where) const = 0;
  // Sets the links to entities, and the subject.
  virtual void relate(const address& where, pb::Actor& into) const = 0;

  struct wait {
    std::string text;
    instant since;
  };
  virtual std::optional<wait> wait_of(int kind, const runtime::actor_status& status) const;

  // Of actors whose names, which their keys may not hold, have the text in any case.
  virtual std::vector<std::string> keys_named(std::string_view text) const = 0;
  // Of the actors that work for a job.
  virtual std::vector<std::string> keys_of_job(const std::string& space,
                                               const std::string& job) const = 0;
};

void link(pb::Actor& from, std::string relation, std::string path, std::string name);
void set_subject(pb::Actor& of, std::string kind, std::string_view id, std::string space = "");

// The client that the request names, or else the leader.
std::unique_ptr<scope> scope_for(const call& asked);
std::unique_ptr<scope> client_scope(const call& asked);

// In any case of ASCII's letters.
bool mentions(std::string_view text, std::string_view part);

}  // namespace troupe::gateway::inspection
