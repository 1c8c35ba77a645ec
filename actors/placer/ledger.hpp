// Who holds what on which node.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "actors/placer/amounts.hpp"
#include "state/records.hpp"

namespace troupe::placer {

struct node_account;
struct job_account;

// A port on an address, or with no address a core.
template <class Text>
using basic_token = std::pair<int, Text>;
using token = basic_token<std::string_view>;

// What one allocation holds, from its grant until it has finished.
struct claim {
  std::string id;
  std::string group;
  job_account* job = nullptr;
  node_account* node = nullptr;
  int priority = 0;
  bool committed = false;
  bool stopping = false;
  amounts takes;
  std::vector<basic_token<std::string>> tokens;

  // A successor starts only when its predecessors have ended, so together they need only the more
  // of the two. That is its footprint, and a node is charged for the claims with no successor.
  amounts footprint;
  claim* successor = nullptr;
  std::vector<claim*> predecessors;
  std::vector<std::string> unseen_predecessors;  // They may yet be loaded.

  std::size_t place_in_job = 0;
  std::size_t place_in_node = 0;
};

struct job_account {
  state::job_key key;
  std::vector<claim*> claims;
};

// An address on which ports are granted.
struct host_address {
  std::string network;
  std::string address;
  std::vector<int> reserved;  // Sorted.
};

// Ranking reads the first few members of every node, so those share a cache line.
struct alignas(64) node_account {
  amounts capacity;  // Less what the node reserves for itself.
  amounts used;
  std::int64_t cpu_per_core = 0;
  int slot = 0;             // Its place in ledger::nodes().
  std::uint32_t order = 0;  // The start of its ID, for breaking ties.
  // On the ledger's clock: when its record last changed, and when it last became easier to fit.
  std::uint64_t changed_at = 0;
  std::uint64_t improved_at = 0;

  std::string id;
  state::shared<pb::Node> record;  // Null if it is gone, or not loaded yet.
  std::vector<int> cores;
  std::vector<host_address> addresses;
  int min_dynamic_port = 0;
  int max_dynamic_port = 0;

  std::vector<claim*> claims;
  std::multimap<token, const claim*> holders;
};

class ledger {
 public:
  // An account keeps its slot while it has a record or a claim. Unused slots have neither.
  const std::deque<node_account>& nodes() const { return nodes_; }
  node_account* find_node(const std::string& id);
  claim* find_claim(std::string_view id);
  std::size_t claim_count() const { return claims_.size(); }
  const job_account* find_job(const state::job_key& key) const;

  // With a null record, the node is gone.
  void set_node(const std::string& id, state::shared<pb::Node> record);

  claim& add(const pb::Placement& placement, const state::job_key& job);
  void remove(claim& ended);

  // Orders events, and has nothing to do with time.
  std::uint64_t tick() { return ++clock_; }
  std::uint64_t nodes_changed_at() const { return nodes_changed_at_; }

 private:
  // A look-up is two trips to memory, where the standard one's is four.
  template <class Key, class Value>
  using table = boost::unordered_flat_map<Key, Value, std::hash<Key>>;

  node_account& open_node(const std::string& id);
  void close_if_unused(node_account& node);

  std::deque<node_account> nodes_;
  std::vector<int> unused_slots_;
  table<std::string, int> slots_;
  std::map<state::job_key, job_account> jobs_;
  table<std::string_view, std::unique_ptr<claim>> claims_;
  std::unordered_map<std::string, claim*> awaited_;  // An unseen predecessor's successor.
  std::uint64_t clock_ = 0;
  std::uint64_t nodes_changed_at_ = 0;
};

}  // namespace troupe::placer
