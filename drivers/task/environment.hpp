// What a task is told about itself and its node. No I/O.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "drivers/task/launch.hpp"

namespace troupe::drivers {

struct task_context {
  state::shared<pb::Node> node;
  std::string region;
  state::shared<pb::Placement> placement;
  state::shared<pb::Job> job;
  state::shared<pb::TaskGroup> group;
  state::shared<pb::Task> task;
  std::filesystem::path allocation_folder;
  isolation isolated = isolation::none;
  state::shared<group_network> network;
  variables provided;  // Such as tokens, and what templates give.
};

// `inherited` from the agent, under Nomad's NOMAD_* variables, under the task's own `env`, under
// what is provided.
variables task_environment(const task_context& context, variables inherited);

// Replaces ${NAME}, ${node.*}, ${attr.*} and ${meta.*}, also in the form ${env["NAME"]}. An unknown
// name stays as it is written, for a shell to read. What is put in is not read again.
std::string interpolate(std::string_view text, const task_context& context,
                        const variables& environment);

// Does that to every string in a driver's config.
void interpolate(google::protobuf::Struct& config, const task_context& context,
                 const variables& environment);

}  // namespace troupe::drivers
