// From a `service` block to what is registered and checked for it, and when. No I/O.
#pragma once

#include <string>
#include <vector>

#include "actors/client/entry.hpp"
#include "drivers/task/environment.hpp"
#include "spec/config/endpoint.hpp"
#include "state/base/result.hpp"

namespace troupe::client::services {

// A block, and the task that holds it: null for the group.
struct source {
  const pb::Service* block = nullptr;
  const pb::Task* holder = nullptr;
};
std::vector<source> sources_of(const pb::TaskGroup& group);

// A task's service is offered while the task runs and is not to stop. A group's is offered before
// its tasks start, because they may look for it, but not while they are all down for a restart.
bool is_offered(const entry& own, const source& from, instant now);

// The task of that name, or with none the group's main tasks.
std::vector<const pb::Task*> tasks_behind(const entry& own, const std::string& name);

struct planned_check {
  std::string id;  // It changes whenever the rest does.
  // Interpolated, except for a script's words, which take the environment of the task they run in.
  pb::ServiceCheck rules;
  spec::endpoint target;

  bool is_script() const { return rules.type() == "script"; }
  std::string origin() const;       // Such as "https://10.0.0.7:8443".
  std::string http_target() const;  // Percent-encoded, from the first slash.
};

struct offer {
  std::string id;
  std::string holder;  // Empty for the group.
  pb::Service rules;   // Interpolated, with the tags and meta that apply now, and no checks.
  spec::endpoint place;
  std::vector<planned_check> checks;

  bool is_for_consul() const { return rules.provider() != "nomad"; }
};

// The context is its holder's, or for the group's that of a task with no name.
result<offer> make_offer(const entry& own, const source& from,
                         const drivers::task_context& context);

// The allocation that an offer's ID names; empty if it is no such ID.
std::string allocation_of(const std::string& offer_id);

}  // namespace troupe::client::services
