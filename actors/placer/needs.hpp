#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "actors/placer/amounts.hpp"
#include "state/records.hpp"

namespace troupe::placer {

// When a task runs. The first three never overlap.
enum class phase { before, main, after, throughout };

struct task_need {
  std::string name;
  phase runs = phase::main;
  amounts takes;
  std::int64_t memory_max = 0;
  int cores = 0;

  std::int64_t cpu(std::int64_t per_core) const { return cores > 0 ? cores * per_core : takes.cpu; }
};

struct port_need {
  pb::Port port;  // Its value is 0 if any port will do.
  std::string task;
};

// The room that one allocation of a group takes.
class needs {
 public:
  needs(const pb::TaskGroup& group, bool oversubscribe_memory);

  // The most that its tasks take at one time.
  amounts peak(std::int64_t cpu_per_core) const { return cores_ == 0 ? peak_ : sum(cpu_per_core); }
  int cores() const { return cores_; }
  const std::vector<task_need>& tasks() const { return tasks_; }
  const std::vector<port_need>& ports() const { return ports_; }  // Static ones first.

  bool shares_static_port(const needs& other) const;
  // Equal for needs that fit the same places.
  std::string signature() const;

 private:
  amounts sum(std::int64_t cpu_per_core) const;

  std::vector<task_need> tasks_;
  std::vector<port_need> ports_;
  std::int64_t disk_ = 0;
  int cores_ = 0;
  amounts peak_;
};

}  // namespace troupe::placer
