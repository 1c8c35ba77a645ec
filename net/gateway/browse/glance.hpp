// What the tables and the overview read of each record, without decoding it. A glance must not
// outlive its snapshot.
#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "net/browse.pb.h"
#include "state/outline.hpp"
#include "state/store/snapshot.hpp"

namespace troupe::gateway::browse {

struct job_glance {
  explicit job_glance(std::string_view stored);

  [[nodiscard]] state::job_key key() const { return {std::string(space), std::string(id)}; }
  [[nodiscard]] pb::GroupSummary allocations() const;
  // How many allocations its current version asks for.
  [[nodiscard]] std::int64_t desired(const state::snapshot& records) const;
  // One of job_states.
  [[nodiscard]] std::string_view state(const state::snapshot& records) const;
  [[nodiscard]] state::shared<pb::Deployment> deployment(const state::snapshot& records) const;

  state::outline head;
  std::string_view space, id, name, parent, type;
  bool purged, stopped, periodic, parameterized;
};
inline constexpr std::string_view job_states = "blocked pending running complete failed stopped";

// Tells the children that show beneath a parent from those whose parent has gone.
class family {
 public:
  explicit family(const state::snapshot& records) : records_(records) {}
  bool has_parent(const job_glance& job);

 private:
  const state::snapshot& records_;
  state::job_key last_;
  state::shared<pb::JobHead> parent_;
};

struct amounts {
  std::int64_t cpu = 0;
  std::int64_t memory = 0;
  std::int64_t disk = 0;

  void operator+=(const amounts& more) {
    cpu += more.cpu;
    memory += more.memory;
    disk += more.disk;
  }
};

struct allocation_glance {
  allocation_glance(std::string_view placement, std::string_view observation);

  [[nodiscard]] amounts granted() const;
  [[nodiscard]] bool is_wanted() const;
  [[nodiscard]] bool is_replaced() const;

  state::outline placed, observed;
  std::string_view id, space, job, node;
  pb::ClientStatus status;
};

// Faster than json::text_of.
std::string_view text_of(pb::ClientStatus status);

struct node_glance {
  explicit node_glance(std::string_view stored);
  [[nodiscard]] bool is_up() const { return state != "down" && state != "disconnected"; }

  std::string_view bytes, id, name, datacenter, pool, node_class, address;
  std::string_view state;  // One of node_states.
  amounts total;

  // From its allocations.
  amounts used;
  std::uint64_t unfinished = 0, running = 0, pending = 0, failed = 0;
};
inline constexpr std::string_view node_states =
    "ready ineligible draining initializing disconnected down";

// Nodes, and what fills them.
class fleet {
 public:
  // Empty unless `visible`.
  fleet(const state::snapshot& records, bool visible);
  void count(const allocation_glance& member);

  std::vector<node_glance> nodes;

 private:
  std::unordered_map<std::string_view, std::size_t> places_;
};

template <class Shown>
void show_shares(const amounts& used, const amounts& total, Shown& shown) {
  const auto set = [](pb::Share& share, std::int64_t part, std::int64_t whole) {
    share.set_used(part);
    share.set_total(whole);
  };
  set(*shown.mutable_cpu(), used.cpu, total.cpu);
  set(*shown.mutable_memory_mb(), used.memory, total.memory);
  set(*shown.mutable_disk_mb(), used.disk, total.disk);
}

pb::DeploymentRow row_of(const pb::Deployment& deployment);

}  // namespace troupe::gateway::browse
