// What a task is told about itself and its node. No I/O.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "state/schema/records.pb.h"

namespace troupe::drivers {

using variables = std::map<std::string, std::string>;

struct task_context {
  const pb::Node& node;
  const std::string& region;
  const pb::Placement& placement;
  const pb::Job& job;
  const pb::TaskGroup& group;
  const pb::Task& task;
  std::filesystem::path allocation_folder;
};

// `inherited` from the agent, under Nomad's NOMAD_* variables, under the task's own `env`.
variables task_environment(const task_context& context, variables inherited);

// Replaces ${NAME}, ${node.*}, ${attr.*} and ${meta.*}, also in the form ${env["NAME"]}. An unknown
// name stays as it is written, for a shell to read. What is put in is not read again.
std::string interpolate(std::string_view text, const task_context& context,
                        const variables& environment);

// Does that to every string in a driver's config.
void interpolate(google::protobuf::Struct& config, const task_context& context,
                 const variables& environment);

}  // namespace troupe::drivers
