// The input is a filter on jobs.
#include "spec/filter/filter.hpp"
#include "state/json/codec.hpp"
#include "state/schema/job.pb.h"
#include "tests/fuzz/target.hpp"

namespace troupe::fuzz {
namespace {

// It has a field of each shape that a selector can reach.
pb::Job sample_job() {
  pb::Job job;
  const auto decoded = json::decode(R"({
    "ID": "web", "Priority": 50, "Stop": false, "Version": 3, "Payload": "aGk=",
    "Datacenters": ["dc1", "dc2"], "Meta": {"team": "a", "a.b": ""}, "Update": {"Stagger": 5},
    "TaskGroups": [{"Name": "app", "Volumes": {"data": {"Type": "host"}}, "Tasks": [{"Name": "main",
      "Config": {"args": ["a", 1.5, true, null], "mount": [{"to": "/"}], "init": true}}]}]})",
                                    job, json::unknown_keys::refuse);
  expect(decoded.has_value(), "the sample is a job");
  return job;
}

}  // namespace

void try_input(std::string_view input) {
  static const pb::Job sample = sample_job();
  const auto plain = spec::filter::compile(input, *pb::Job::descriptor());
  if (!plain) return;
  const auto negated =
      spec::filter::compile(fmt::format("not ({})", input), *pb::Job::descriptor());
  for (const pb::Job* job : {&sample, &pb::Job::default_instance()}) {
    const bool matches = plain->matches(*job);
    expect(!negated || negated->matches(*job) != matches, "\"not\" gives the opposite");
  }
}

}  // namespace troupe::fuzz
