// An evaluation turns its job's brief into a plan, and writes through its job.
//
//   begin -> [survey -> findings] -> reconcile -> [request -> answer] -> plan -> dismiss
#pragma once

#include <optional>
#include <utility>

#include "actors/evaluation/intent.hpp"
#include "actors/evaluation/protocol.hpp"
#include "state/base/entropy.hpp"

namespace troupe::evaluation {

struct evaluation {
  std::optional<begin> task;  // Unset after a restart, as the brief is not stored.
  intent wanted;              // Points into the brief.
};

struct step {
  std::optional<placer::message> to_placer;
  std::optional<plan> to_job;
  std::optional<job::preview> preview;  // For task->reply.
  bool finished = false;
};

step decide(evaluation& self, const std::string& key, message event, instant now, entropy& random);

}  // namespace troupe::evaluation
