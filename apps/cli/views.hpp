// How records look wherever more than one command shows them.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "apps/cli/command.hpp"
#include "net/api.pb.h"
#include "state/schema/access.pb.h"

namespace troupe::cli {

// Each of these says so if its list is empty.
std::string job_table(context& call, const std::vector<pb::JobStub>& jobs);
std::string allocation_table(const context& call, std::vector<pb::Allocation> allocations);
std::string evaluation_table(const context& call, std::vector<pb::Evaluation> evaluations);
std::string deployment_table(const context& call, std::vector<pb::Deployment> deployments);
std::string pool_table(const std::vector<pb::NodePool>& pools);
std::string namespace_table(const std::vector<pb::Namespace>& spaces);

template <class Record>
std::string description_table(const std::vector<Record>& records, std::string_view plural) {
  rows lines{{"Name", "Description"}};
  for (const auto& each : records) lines.push_back({each.name(), each.description()});
  return records.empty() ? fmt::format("No {} found\n", plural) : table(lines);
}

// A heading, then a row for each node.
rows node_rows(const context& call, const std::vector<pb::NodeStub>& nodes);

std::string deployment_groups(const pb::Deployment& deployment);
std::string deployment_details(const context& call, const pb::Deployment& deployment);

// "true", "false", or that it is too early to tell.
std::string placement_failures(const pb::Evaluation& evaluation);
// Every reason why a group found no node, one to a line.
std::string placement_reasons(const pb::PlacementMetrics& metrics);
// The same for each group, under its name and how many allocations it lacks.
std::string unplaced_groups(
    const google::protobuf::Map<std::string, pb::PlacementMetrics>& failures);

// Such as "2090-07-01T09:30:00+03:00 (63y6mo from now)", in the job's time zone.
std::string launch_time(const pb::PeriodicConfig& periodic, instant launch);
// The same for the next launch; empty if there is none.
std::string next_launch(const pb::PeriodicConfig& periodic);

template <class Record>
void sort_newest_first(std::vector<Record>& records) {
  std::ranges::stable_sort(records, std::greater(), &Record::create_index);
}

}  // namespace troupe::cli
