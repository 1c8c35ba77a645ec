// What is granted, how long it is held, and how it is handed over.
#include <boost/test/unit_test.hpp>
#include <set>

#include "tests/actors/placer/cluster.hpp"

namespace troupe::placer::testing {
namespace {

constexpr const char* port_80 = R"("Networks":[{"ReservedPorts":[{"Label":"http","Value":80}]}])";

struct one_node : cluster {
  one_node() { node("a"); }

  bool has_free(int memory) {
    auto probe = job("probe", {.memory = memory});
    probe.dry_run = true;
    return ask_only(probe).unplaced == 0;
  }
  bool free_is(int memory) { return has_free(memory) && !has_free(memory + 1); }

  std::string tenant(const std::string& name, int priority, int memory) {
    return run_one(job(name, {.memory = memory, .job = fmt::format(R"("Priority":{})", priority)}));
  }
  void allow_preemption() { configure(R"("PreemptionConfig":{"ServiceSchedulerEnabled":true})"); }
};

names waits(const group_answer& given, std::size_t at = 0) {
  const auto& ids = given.grants.at(at).placement.waits_for();
  return {ids.begin(), ids.end()};
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(room_suite, one_node)

BOOST_AUTO_TEST_CASE(totals_follow_the_lifecycle) {
  node("a", R"("ReservedResources":{"Memory":{"MemoryMB":100}})");
  const auto given = run(job("web", {.group = R"("Tasks":[
      {"Driver":"raw_exec","Resources":{"CPU":300,"MemoryMB":10},"Lifecycle":{"Hook":"prestart"}},
      {"Driver":"raw_exec","Resources":{"CPU":1,"MemoryMB":1},
       "Lifecycle":{"Hook":"prestart","Sidecar":true}},
      {"Driver":"raw_exec","Resources":{"CPU":100,"MemoryMB":100}},
      {"Driver":"raw_exec","Resources":{"CPU":100,"MemoryMB":100},"Lifecycle":{"Hook":"poststart"}},
      {"Driver":"raw_exec","Resources":{"CPU":10,"MemoryMB":150},"Lifecycle":{"Hook":"poststop"}}])"}));
  BOOST_TEST(given.grants.at(0).placement.resources().cpu() == 301);
  BOOST_TEST(free_is(900 - 201));
}

BOOST_AUTO_TEST_CASE(memory_max_needs_oversubscription) {
  const auto granted = [&] {
    const auto given = run(job("web", {.task = R"("Resources":{"MemoryMaxMB":5000})"}));
    return given.grants.at(0).placement.resources().tasks(0).memory_max_mb();
  };
  BOOST_TEST(granted() == 0);
  configure(R"("MemoryOversubscriptionEnabled":true)");
  BOOST_TEST(granted() == 5000);
}

BOOST_AUTO_TEST_CASE(cores_are_exclusive_and_cost_their_share_of_cpu) {
  node("a", R"("NodeResources":{"Cpu":{"TotalCpuCores":4,"ReservableCpuCores":[0,1,2,3]}},
               "ReservedResources":{"Cpu":{"ReservedCpuCores":[0]}})");
  const auto given = run(job("web", {.count = 2, .task = R"("Resources":{"Cores":2})"}));
  const pb::GrantedTask& task = given.grants.at(0).placement.resources().tasks(0);
  BOOST_TEST((task.cpu() == 500 && task.cores(0) == 1 && task.cores(1) == 2));
  BOOST_TEST((plain(given.failure.dimension_exhausted()) == counts{{"cores", 1}}));
}

BOOST_AUTO_TEST_CASE(dynamic_ports_avoid_the_reserved_and_run_out) {
  node("a", R"("NodeResources":{"MinDynamicPort":100,"MaxDynamicPort":105},
               "ReservedResources":{"Networks":{"ReservedHostPorts":"101-102"}})");
  const auto given = run(job(
      "web", {.count = 3,
              .group = R"("Networks":[{"DynamicPorts":[{"Label":"a","To":-1}]}])",
              .task = R"("Resources":{"Networks":[{"DynamicPorts":[{"Label":"b","To":8}]}]})"}));
  std::set<int> numbers;
  for (const grant& each : given.grants) {
    const auto& ports = each.placement.resources().ports();
    BOOST_TEST((ports[0].to() == ports[0].value() && ports[1].to() == 8));
    BOOST_TEST((ports[0].task().empty() && ports[1].task() == "main"));
    numbers.insert({ports[0].value(), ports[1].value()});
  }
  BOOST_TEST((numbers == std::set{100, 103, 104, 105}));
  BOOST_TEST(
      given.failure.dimension_exhausted().contains("network: dynamic port selection failed"));
}

BOOST_AUTO_TEST_CASE(a_static_port_is_held_per_address) {
  node("a", R"("NodeResources":{"NodeNetworks":[{"Addresses":[
      {"Alias":"default","Address":"10.0.0.1"},{"Alias":"public","Address":"10.0.0.2"}]}]})");
  const auto on = [&](std::string_view network) {
    return run(job("web", {.group = fmt::format(R"("Networks":[{{"ReservedPorts":[
        {{"Label":"http","Value":80,"HostNetwork":"{}"}}]}}])",
                                                network)}));
  };
  BOOST_TEST(on("").grants.at(0).placement.resources().ports(0).host_ip() == "10.0.0.1");
  BOOST_TEST(on("public").grants.at(0).placement.resources().ports(0).host_ip() == "10.0.0.2");
  BOOST_TEST(
      on("").failure.dimension_exhausted().contains("network: reserved port collision http=80"));
  BOOST_TEST(on("vpn").unplaced == 1);
}

BOOST_AUTO_TEST_CASE(room_is_held_from_the_grant_until_the_finish) {
  ask_only(job("dropped", {.memory = 300}));
  BOOST_TEST(free_is(700));
  send(release{"dropped"});
  const auto id = run_one(job("web", {.memory = 400}));
  const auto first = live.at(id);
  stop(id);
  BOOST_TEST(free_is(600));
  finish(id);
  send(runtime::news{first->modify_index(), {{first}}});
  tell(*first);
  BOOST_TEST(free_is(1000));
  send(runtime::news{++index, {{live.at(run_one(job("web"))), true}}});
  BOOST_TEST(free_is(1000));
}

BOOST_AUTO_TEST_CASE(a_replacement_takes_over_its_predecessors_room_and_port) {
  const auto first = run_one(job("web", {.memory = 600, .group = port_80}));
  const auto second = run(replacing(job("web", {.memory = 800, .group = port_80}), {first}));
  BOOST_TEST(waits(second) == names{first});
  BOOST_TEST(free_is(200));
  const auto waiting = second.grants[0].placement.id();
  BOOST_TEST(waits(run(replacing(job("web", {.memory = 100, .group = port_80}), {waiting}))) ==
             names{waiting});

  // A new placer comes to the same sums, whichever record it loads first.
  for (const bool reverse : {false, true}) {
    runtime::news loaded{.facts = {{nodes.at("a")}}};
    for (const auto& [id, placement] : live) loaded.facts.push_back({placement});
    if (reverse) std::ranges::reverse(loaded.facts);
    logic = std::make_unique<placer>(2);
    send(loaded);
    BOOST_TEST(free_is(200));
  }
  finish(first);
  BOOST_TEST(free_is(200));
  finish(waiting);
  BOOST_TEST(free_is(900));
  BOOST_TEST(run(job("other", {.group = port_80})).unplaced == 1);
}

BOOST_AUTO_TEST_CASE(a_refused_replacement_frees_nothing) {
  const auto first = run_one(job("web", {.memory = 600}));
  auto asked = replacing(job("web", {.memory = 2000}), {first});
  asked.groups.push_back(job("web", {.memory = 500}).groups[0]);
  BOOST_TEST(std::get<answer>(send(asked).to_evaluations[0].second).groups.at(1).unplaced == 1);
}

BOOST_AUTO_TEST_CASE(a_stopping_allocation_is_waited_for_only_at_need_and_by_one) {
  auto asked = job("web", {.count = 3, .memory = 300});
  asked.stopping = {run_one(job("web", {.memory = 700}))};
  const auto given = run(asked);
  BOOST_TEST(waits(given, 0).empty());
  BOOST_TEST(waits(given, 1) == asked.stopping);
  BOOST_TEST(given.unplaced == 1);
}

BOOST_AUTO_TEST_CASE(distinct_hosts_does_not_count_the_one_replaced) {
  const job_shape shape{.group = R"("Constraints":[{"Operand":"distinct_hosts"}])"};
  const auto first = run_one(job("web", shape));
  BOOST_TEST(waits(run(replacing(job("web", shape), {first}))) == names{first});
}

BOOST_AUTO_TEST_CASE(only_system_jobs_preempt_unless_configured) {
  const auto low = tenant("low", 10, 800);
  BOOST_TEST(run(job("urgent", {.memory = 400})).unplaced == 1);
  const auto given = run(everywhere(job("agent", {.memory = 400, .job = R"("Type":"system")"})));
  const pb::Preemption& victim = given.grants.at(0).placement.preempts(0);
  BOOST_TEST((victim.allocation_id() == low && victim.job_id() == "low"));
}

BOOST_AUTO_TEST_CASE(victims_are_the_lowest_fewest_and_smallest_and_are_claimed_once) {
  tenant("close", 41, 200);
  const auto middle = tenant("middle", 40, 250);
  tenant("tiny", 10, 50);
  const auto large = tenant("large", 10, 300);
  const auto enough = tenant("enough", 10, 200);
  allow_preemption();
  const auto given = ask_only(job("urgent", {.count = 4, .memory = 200}));
  BOOST_TEST(waits(given, 0) == names{enough});
  BOOST_TEST(waits(given, 1) == names{large});
  BOOST_TEST(waits(given, 2) == names{middle});
  BOOST_TEST(given.unplaced == 1);
  send(release{"urgent"});
  BOOST_TEST(waits(run(job("other", {.memory = 200}))) == names{enough});
}

BOOST_AUTO_TEST_CASE(free_room_comes_before_preemption_and_the_lowest_victim_first) {
  tenant("middle", 30, 1000);
  node("b");
  tenant("low", 10, 1000);
  node("c");
  allow_preemption();
  BOOST_TEST(nodes_of(run(job("urgent", {.count = 4, .memory = 500}))) ==
             (names{"c", "c", "b", "a"}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace troupe::placer::testing
