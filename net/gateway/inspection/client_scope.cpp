// On a client, a key is an allocation's ID, or that and a task's name. The runner with that key
// owns the other actors that have it. This asks the client's ledger, and never the servers.
#include <algorithm>

#include "actors/job/protocol.hpp"
#include "net/gateway/call.hpp"
#include "net/gateway/inspection/scope.hpp"

namespace troupe::gateway::inspection {
namespace {

std::string allocation_in(const std::string& key) { return key.substr(0, key.find('/')); }

std::string task_in(const std::string& key) {
  const auto slash = key.find('/');
  return slash == std::string::npos ? "" : key.substr(slash + 1);
}

class on_client final : public scope {
 public:
  explicit on_client(const context& agent)
      : scope("client/" + agent.client->node_id(), "node", agent.client->rosters(),
              agent.timers->now()),
        client_(*agent.client) {}

  std::string name_of(const address& where) const override {
    if (where.is_root()) return client_.node()->name();
    if (where.key == only_key) return "";
    const auto id = allocation_in(where.key);
    const auto task = task_in(where.key);
    const auto placement = client_.placement(id);
    if (!placement) return state::short_id(id) + where.key.substr(id.size());
    return state::name_of(*placement) + (task.empty() ? ' ' + state::short_id(id) : '/' + task);
  }

  bool is_owned(int kind) const override { return kind != allocations_; }

  std::optional<address> owner_of(const address& where) const override {
    if (where.kind == allocations_) return std::nullopt;
    if (where.kind != tasks_ && !task_in(where.key).empty()) return address{tasks_, where.key};
    return address{allocations_, allocation_in(where.key)};
  }

  std::vector<address> owned_by(const address& where) const override {
    if (!families_) {
      families_.emplace();
      for (int kind = 0; kind < std::ssize(rosters); ++kind) {
        rosters[kind]->visit([&](const auto& each) {
          const address child{kind, each.key};
          (*families_)[parent_of(child)].push_back(child);
        });
      }
    }
    return (*families_)[where];
  }

  bool may_own(const address& where) const override { return !owned_by(where).empty(); }

  void relate(const address& where, pb::Actor& into) const override {
    link(into, "node", "leader/node/" + client_.node_id(), name_of({}));
    const auto placement = client_.placement(allocation_in(where.key));
    if (!placement) return set_subject(into, "node", client_.node_id());
    set_subject(into, "allocation", placement->id(), placement->namespace_());
    link(into, "job", "leader/job/" + job::key_of(state::job_of(*placement)), placement->job_id());
    link(into, "leader", "leader/allocation/" + placement->id(), state::name_of(*placement));
  }

  // The ledger says more than an actor's own few words can.
  std::optional<wait> wait_of(int kind, const runtime::actor_status& status) const override {
    const auto task = task_in(status.key);
    const auto is_own = [&](const client::wait& each) {
      if (kind == allocations_) return true;
      if (each.task != task) return false;
      if (kind == tasks_) return true;
      return !status.waits_for.empty() &&
             std::chrono::floor<std::chrono::seconds>(each.since) == status.waiting_since;
    };
    if (const auto waits = client_.waits(allocation_in(status.key))) {
      const auto own = std::ranges::find_if(*waits, is_own);
      if (own != waits->end()) return wait{"because " + own->reason, own->since};
    }
    return scope::wait_of(kind, status);
  }

  std::vector<std::string> keys_named(std::string_view text) const override {
    return keys_where([&](const address& each) { return mentions(name_of(each), text); });
  }

  std::vector<std::string> keys_of_job(const std::string& space,
                                       const std::string& job) const override {
    return keys_where([&](const address& each) {
      const auto placement = client_.placement(allocation_in(each.key));
      return placement && placement->namespace_() == space && placement->job_id() == job;
    });
  }

 private:
  std::vector<std::string> keys_where(const std::function<bool(const address&)>& wanted) const {
    std::vector<std::string> keys;
    for (int kind = 0; kind < std::ssize(rosters); ++kind) {
      rosters[kind]->visit([&](const auto& each) {
        if (wanted({kind, each.key})) keys.push_back(each.key);
      });
    }
    return keys;
  }

  const client::client& client_;
  const int allocations_ = kind_named("allocation-runner");
  const int tasks_ = kind_named("task-runner");
  mutable std::optional<std::map<address, std::vector<address>>> families_;
};

}  // namespace

std::unique_ptr<scope> client_scope(const call& asked) {
  return std::make_unique<on_client>(asked.agent);
}

}  // namespace troupe::gateway::inspection
