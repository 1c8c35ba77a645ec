// Who waits for room, and whom to wake when there is some.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "actors/placer/ledger.hpp"
#include "actors/placer/needs.hpp"
#include "actors/placer/selector.hpp"

namespace troupe::placer {

// What one allocation of a group would take, and where.
struct appetite {
  std::shared_ptr<const selector> rules;
  needs room;
  std::optional<int> preempts_with;
  std::string signature;  // Equal for appetites that fit the same places.
};

struct want {
  std::shared_ptr<const appetite> each;  // Null if any gain on `node` is worth another try.
  std::string node;                      // Empty for any node.
  int count = 1;
  std::vector<int> barred;  // The sorted slots of nodes that a distinct constraint rules out.
};

// What a job's last request left unmet.
struct demand {
  std::string evaluation;
  std::uint64_t attempt = 0;
  int priority = 0;
  std::vector<want> wants;
  bool watches_own = false;  // A distinct constraint stood in its way.
  std::vector<std::shared_ptr<const selector>> follows;
};

// A job is woken for a node only if the node has improved since the job last tried, so no wake-up
// can repeat itself. The room that it is woken for is promised to it until it responds, so that
// others sleep on and no job of a lower priority takes it; then whatever it left is offered again.
class demands {
 public:
  explicit demands(ledger& books) : books_(&books) {}

  // These take the job's response to being woken.
  void set(const state::job_key& job, demand unmet);
  void withdraw(const state::job_key& job);

  // Calls `place` with the room that is promised to jobs above `priority` counted as used.
  void keeping_promises(const state::job_key& asker, int priority,
                        const std::function<void()>& place);

  // These say what happened. An `evaluation` that caused it is not woken by it.
  void node_improved(node_account& node, const std::string& evaluation = "");
  void claim_became_preemptible(const claim& held);
  void node_changed(const pb::Node* before, const pb::Node* after);
  void job_shrank(const state::job_key& job, const std::string& evaluation = "");
  void wake_all();

  // Offers the room that has come free, and returns the jobs woken since the last call.
  std::vector<state::job_key> settle();

 private:
  struct promise {
    std::string node;
    std::shared_ptr<const appetite> each;
    amounts total;
  };

  struct standing {
    state::job_key job;
    demand unmet;
    std::uint64_t arrival = 0;
    std::uint64_t tried_at = 0;
    bool woken = false;
    bool held_others_back = false;
    std::list<promise> promises;
  };

  // Priority (negated), arrival, and the want's number in its demand.
  using rank = std::tuple<int, std::uint64_t, std::size_t>;
  using queue = std::map<rank, standing*>;

  static rank rank_of(const standing& waiting, std::size_t number);
  void offer(const node_account& node, const std::string& except);
  bool has_room(const node_account& node, const appetite& each, const amounts& more) const;
  bool serve(const node_account& node, standing& waiting, want& wanted);
  void wake(standing& waiting);

  ledger* books_;
  std::map<state::job_key, standing> standing_;
  // By node, and then by signature, so that one test answers for a whole queue.
  std::map<std::string, std::map<std::string, queue>> queues_;
  queue followers_;
  queue promised_;
  int preempting_wants_ = 0;
  std::map<std::string, std::vector<const promise*>> promises_;  // By node.
  std::map<std::string, std::string> to_offer_;  // Nodes, each with an evaluation to pass over.
  std::vector<state::job_key> woken_;
};

}  // namespace troupe::placer
