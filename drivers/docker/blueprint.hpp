// From what a task asks for to what its container is made from, refusing what the node forbids.
#pragma once

#include <string>

#include "drivers/docker/site.hpp"

namespace troupe::drivers::docker {

// As Nomad names it. With no task, the container that holds the allocation's network.
std::string container_name(const std::string& allocation, const std::string& task);

struct task_plan {
  run_id run;
  launch given;
  pb::DockerTask config;
};

// Makes the files and folders that the container's mounts need.
result<api::Blueprint> task_blueprint(const site& home, const task_plan& plan);
api::Blueprint network_blueprint(const site& home, const std::string& allocation,
                                 const std::string& hostname);

// The parts of task_blueprint, in their order.
result<> add_mounts(const site& home, const task_plan& plan, api::HostConfig& host);
result<> add_network(const site& home, const task_plan& plan, api::Blueprint& made,
                     api::Notes& notes);

// Writes a file into the task's folder and mounts it in /etc, unless the task mounts its own there.
result<> add_etc_file(const site& home, const task_plan& plan, const std::string& name,
                      std::string_view text, api::HostConfig& host);

}  // namespace troupe::drivers::docker
