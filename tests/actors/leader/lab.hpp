// A simulated cluster, and short ways to write jobs for it and to ask how they stand.
#pragma once

#include <algorithm>
#include <boost/test/unit_test.hpp>

#include "state/json/codec.hpp"
#include "tests/simulation/convergence.hpp"
#include "tests/simulation/historian.hpp"

namespace troupe::simulation {

using namespace std::chrono_literals;
using words = std::vector<std::string>;

struct recipe {
  std::string id = "web";
  std::string type = "service";
  int count = 1;
  std::string release = "a";
  int memory = 100;
  std::string job;    // More HCL for the job,
  std::string group;  // and for its group.
};

inline std::string hcl(const recipe& wanted) {
  return fmt::format(R"(job "{}" {{
    type = "{}"
    {}
    group "app" {{
      count = {}
      {}
      task "main" {{
        driver = "raw_exec"
        config {{ command = "/bin/true" }}
        env {{ RELEASE = "{}" }}
        resources {{ memory = {} }}
      }}
    }}
  }})",
                     wanted.id, wanted.type, wanted.job, wanted.count, wanted.group, wanted.release,
                     wanted.memory);
}

inline std::string update(const std::string& rules) {
  return "update {\nmin_healthy_time = \"1s\"\n" + rules + "\n}\n";
}

struct lab : cluster {
  explicit lab(std::uint64_t seed = 1) : cluster(seed) {
    on_applied = [this](auto applied) { history.witness(applied); };
  }
  lab(const lab&) = delete;
  lab& operator=(const lab&) = delete;
  ~lab() { on_applied = nullptr; }

  runtime::receipt run(const recipe& wanted) { return must(submit(hcl(wanted))); }

  static runtime::receipt must(const outcome& heard) {
    BOOST_REQUIRE_MESSAGE(heard, (heard ? "" : heard.error().message));
    return heard.value_or(runtime::receipt{});
  }

  state::shared<pb::JobHead> head(const std::string& id = "web") const {
    return read().find<pb::JobHead>({"default", id});
  }

  // Oldest first.
  std::vector<state::allocation> allocations(const std::string& id = "web") const {
    auto found = read().allocations_of({"default", id});
    std::ranges::sort(found, {}, [](const auto& one) {
      return std::pair(one.placement->create_index(), one.placement->index());
    });
    return found;
  }

  words statuses(const std::string& id = "web") const {
    words found;
    for (const auto& one : allocations(id)) found.push_back(json::text_of(one.status()));
    return found;
  }

  // What is running, such as "0:v1" for index 0 at version 1.
  words running(const std::string& id = "web") const {
    words found;
    for (const auto& one : allocations(id)) {
      if (one.status() != pb::CLIENT_RUNNING) continue;
      found.push_back(fmt::format("{}:v{}", one.placement->index(), one.placement->job_version()));
    }
    std::ranges::sort(found);
    return found;
  }

  state::shared<pb::Deployment> deployment(const std::string& id = "web") const {
    return read().find<pb::Deployment>({"default", id}, head(id)->latest_deployment_id());
  }

  outcome steer(decltype(job::steer::action) action) {
    return order("web", job::steer{deployment()->id(), std::move(action)});
  }

  std::string children(const std::string& id) const {
    const auto counts = head(id)->children();
    return fmt::format("{} pending, {} running, {} dead", counts.pending(), counts.running(),
                       counts.dead());
  }

  machine& host_of(const state::allocation& member) {
    return *std::ranges::find(machines(), member.placement->node_id(), &machine::id);
  }

  void finish(const state::allocation& member, bool failed = false) {
    host_of(member).client->finish(member.id(), failed);
    settle();
  }

  historian history;
};

}  // namespace troupe::simulation
