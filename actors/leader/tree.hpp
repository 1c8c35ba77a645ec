// The actors of one term of leadership, and the one path by which they commit.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "actors/allocation/protocol.hpp"
#include "actors/deployment/protocol.hpp"
#include "actors/evaluation/protocol.hpp"
#include "actors/job/protocol.hpp"
#include "actors/leader/settings.hpp"
#include "actors/node/protocol.hpp"
#include "actors/placer/protocol.hpp"
#include "actors/registry/protocol.hpp"
#include "actors/runtime/decision.hpp"
#include "actors/runtime/directory.hpp"
#include "actors/runtime/system.hpp"
#include "state/journal/journal.hpp"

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

template <class Message>
using directory_ptr = std::shared_ptr<runtime::directory<Message>>;

// The key of the only actor of its kind.
inline const std::string only = "leader";

class namespace_gate;

class tree : public std::enable_shared_from_this<tree> {
 public:
  tree(runtime::system& actors, state::store& records, state::journal& log, settings config);

  // Makes the directories, and wakes what has work to do. They refer back to this until stop().
  void start();
  void stop();

  // Holds off every other commit, so that what is checked stays true until the change is appended.
  using exclusive = std::unique_lock<std::mutex>;
  exclusive lock() { return exclusive(mutex_); }
  bool grants_hold(const evaluation::plan& made, const exclusive& held) const;

  // Appends the step's change and tells the actors that care, but for the job that wrote it. Gives
  // the step's answers once all that is durable, and sets the actor's timer or retires it.
  void commit(runtime::context& actor, runtime::step& decided,
              const state::job_key* writer = nullptr, exclusive held = {});

  // Calls `then` once everything appended so far is applied, unless leadership is lost first.
  void when_durable(std::function<void()> then);

  runtime::supervision supervision_of(std::string kind);
  std::vector<std::shared_ptr<runtime::roster>> rosters() const;

  std::uint64_t next_serial() { return ++serial_; }
  std::uint64_t placer_epoch() const { return placer_epoch_; }
  void end_placer_epoch();

  runtime::system& actors;
  state::store& records;
  state::journal& log;
  const settings config;
  const instant elected_at;

  directory_ptr<job::message> jobs;
  directory_ptr<evaluation::message> evaluations;
  directory_ptr<deployment::message> deployments;
  directory_ptr<node::message> nodes;
  directory_ptr<allocation::message> allocations;
  directory_ptr<placer::message> placer;
  directory_ptr<registry::message> registry;
  directory_ptr<access::command> access;
  directory_ptr<variables::command> variables;
  directory_ptr<vault::message> vault_tokens;
  directory_ptr<std::monostate> collector;

  // Keeps a namespace from being deleted while something enters it.
  std::shared_ptr<namespace_gate> namespaces;

 private:
  void note_generations(const state::change& appended);

  const std::uint64_t term_;
  std::mutex mutex_;
  std::atomic<std::uint64_t> serial_ = 0;
  std::atomic<std::uint64_t> placer_epoch_ = 1;
  // Of the nodes written in this term. The others are as every placer of the term has read them.
  std::unordered_map<std::string, std::uint64_t> node_generations_;
};

using tree_ptr = std::shared_ptr<tree>;

// Each is in its entity's actor.cpp.
directory_ptr<job::message> supervise_jobs(const tree_ptr& owner);
directory_ptr<evaluation::message> supervise_evaluations(const tree_ptr& owner);
directory_ptr<deployment::message> supervise_deployments(const tree_ptr& owner);
directory_ptr<node::message> supervise_nodes(const tree_ptr& owner);
directory_ptr<allocation::message> supervise_allocations(const tree_ptr& owner);
directory_ptr<placer::message> supervise_placer(const tree_ptr& owner);
directory_ptr<registry::message> supervise_registry(const tree_ptr& owner);
directory_ptr<access::command> supervise_access(const tree_ptr& owner);
directory_ptr<variables::command> supervise_variables(const tree_ptr& owner);
directory_ptr<vault::message> supervise_vault_tokens(const tree_ptr& owner);
directory_ptr<std::monostate> supervise_collector(const tree_ptr& owner);

// Whether a message is news that an actor has read already, in the store at `loaded_index`.
template <class Message>
bool already_loaded(const Message& message, std::uint64_t loaded_index) {
  const auto* heard = std::get_if<runtime::news>(&message);
  return heard != nullptr && heard->index <= loaded_index;
}

}  // namespace troupe::leader
