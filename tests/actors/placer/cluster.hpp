// A placer, with the jobs and nodes that a test tells it about.
#pragma once

#include <boost/test/unit_test.hpp>
#include <map>
#include <string>
#include <vector>

#include "actors/placer/logic.hpp"
#include "state/base/seeded_entropy.hpp"
#include "tests/state/fixture.hpp"

namespace troupe::placer::testing {

using state::testing::from_json;
using names = std::vector<std::string>;
using counts = std::map<std::string, int>;

// Fields as JSON members, which are merged into a job of one group and one task.
struct job_shape {
  int count = 1;
  int memory = 100;
  std::string job;
  std::string group;
  std::string task;
};

request job(const std::string& name, const job_shape& shape = {});
request replacing(request asked, const names& ids);
request everywhere(request asked, names covered = {});

names nodes_of(const group_answer& given);
counts count_by_node(const group_answer& given);
counts plain(const google::protobuf::Map<std::string, int>& values);

struct cluster {
  // With 1,000 MHz, 1,000 MB of memory and of disk, and then `more`.
  void node(const std::string& id, std::string_view more = "");
  void configure(std::string_view members);

  // Leaves the grants held.
  group_answer ask_only(const request& asked);
  // Commits the grants, stops what they replace and releases the hold.
  group_answer run(const request& asked);
  std::string run_one(const request& asked);  // Returns the allocation's ID.

  void stop(const std::string& id);
  void finish(const std::string& id);

  template <class Record>
  state::shared<Record> tell(Record value) {
    state::change made;
    auto kept = made.put(std::move(value));
    made.stamp(++index);
    send(runtime::news{index, made.facts()});
    return kept;
  }

  step send(const message& event);
  names take_woken() { return std::exchange(woken, {}); }

  std::unique_ptr<placer> logic = std::make_unique<placer>(1);
  seeded_entropy random{1};
  std::uint64_t index = 0;
  names woken;
  std::map<std::string, state::shared<pb::Node>> nodes;
  std::map<std::string, state::shared<pb::Placement>> live;
};

}  // namespace troupe::placer::testing
