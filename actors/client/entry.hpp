// All that a client knows of one allocation, and the questions that its actors ask of that.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "actors/client/attendants/duty.hpp"
#include "actors/client/local.pb.h"
#include "actors/client/wait.hpp"
#include "state/records.hpp"

namespace troupe::client {

using state::shared;

namespace services {
struct standing;
}

enum class want : std::uint8_t { hold, run, stop };

// What an allocation runner asks of a task. Holding keeps a task from starting, not from running.
struct order {
  want wanted = want::hold;
  std::string reason;      // Why it is held or stopped, or what it should know as it first starts.
  std::string event_type;  // For the event that explains a stop, if there is one.
  std::string failed_sibling;
  instant not_before;  // For a stop.
  bool skip_delay = false;
  std::uint64_t round = 0;
  bool operator==(const order&) const = default;
};

struct task_entry {
  shared<pb::LocalTask> stored;
  shared<pb::LocalDemands> stored_demands;

  // The rest is worked out again after a restart.
  order ordered;
  bool adopted = false;     // `stored` has been checked against what really runs.
  bool has_folder = false;  // For the run that is being prepared.
  std::optional<wait> waiting;
  provisions provided;

  const pb::LocalTask& record() const {
    return stored ? *stored : pb::LocalTask::default_instance();
  }
  const pb::LocalDemands& demands() const {
    return stored_demands ? *stored_demands : pb::LocalDemands::default_instance();
  }
};

struct entry {
  shared<pb::LocalAssignment> assignment;
  shared<pb::Job> job;  // With only this allocation's group. Null if the servers never sent it.
  shared<pb::LocalProgress> stored_progress;
  std::uint64_t receipted = 0;
  std::map<std::string, task_entry> tasks;
  shared<std::map<std::string, std::string>> notes;  // The attendants'. Null if there are none.

  // The rest is worked out again after a restart.
  std::optional<wait> waiting;
  bool cleared = false;  // No predecessor is in its way, so its attendants may begin.
  provisions provided;
  shared<drivers::group_network> network;
  shared<services::standing> services;  // Null until its attendant has looked.

  const std::string& note(const std::string& key) const;
  // An empty note is none.
  void set_note(const std::string& key, const std::string& bytes);

  const pb::Placement& placement() const { return assignment->placement(); }
  const pb::TaskGroup& group() const {
    return job ? job->task_groups(0) : pb::TaskGroup::default_instance();
  }
  const pb::LocalProgress& progress() const {
    return stored_progress ? *stored_progress : pb::LocalProgress::default_instance();
  }
  const task_entry& task(const std::string& name) const;
  // Null if its group has no such task.
  const pb::Task* find_task(const std::string& name) const;

  // Nothing of it runs, or ever will.
  bool finished() const { return state::finished(progress().report().client_status()); }
  // The servers may have given its resources to others.
  bool disowned() const {
    return assignment->finished() || assignment->collected() || assignment->abandoned();
  }
  bool stopping() const { return disowned() || placement().desired_status() != pb::DESIRED_RUN; }
  bool keeps_disk() const {
    return group().ephemeral_disk().sticky() || group().ephemeral_disk().migrate();
  }
  // Whether it is still to take over the data of its previous allocation.
  bool needs_disk() const {
    return keeps_disk() && !placement().previous_allocation().empty() &&
           !progress().disk_settled() && !finished();
  }
  // Whether what it says of its tasks has been checked against what really runs.
  bool is_adopted() const;
  std::vector<std::string> task_names() const;
};

enum class hook : std::uint8_t { prestart, main, poststart, poststop };

hook hook_of(const pb::Task& task);
bool is_sidecar(const pb::Task& task);

}  // namespace troupe::client
