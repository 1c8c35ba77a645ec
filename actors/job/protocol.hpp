#pragma once

#include <memory>
#include <string>
#include <variant>

#include "actors/deployment/protocol.hpp"
#include "actors/evaluation/protocol.hpp"
#include "actors/job/commands.hpp"
#include "actors/runtime/news.hpp"

namespace troupe::job {

// An evaluation has waited long, and asks whether it is still wanted. If it is `broken`, it or the
// placer has restarted and it cannot finish.
struct evaluation_waiting {
  std::string evaluation;
  bool broken = false;
};

// A deployment has restarted or reached a deadline.
struct review_wanted {
  std::string deployment_id;
};

// The placer thinks that the job's standing demand can be met, or has forgotten it.
struct room_changed {};

// It is the job's turn to evaluate, for as long as it keeps the pass.
struct admission {
  std::shared_ptr<void> pass;
};

struct collect {
  bool force = false;
  runtime::reply<runtime::receipt> reply;
};

// The news holds its allocations' observations, its children's heads and, for a new child, the
// records that its parent wrote for it.
using message = std::variant<runtime::news, command, plan, evaluation::plan, evaluation_waiting,
                             deployment::verdict, review_wanted, room_changed, admission, collect>;

// A namespace has no slash in it.
inline std::string key_of(const state::job_key& job) { return job.space + '/' + job.id; }
inline state::job_key parse_key(const std::string& key) {
  const auto slash = key.find('/');
  return {key.substr(0, slash), key.substr(slash + 1)};
}

}  // namespace troupe::job
