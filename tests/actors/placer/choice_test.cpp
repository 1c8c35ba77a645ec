// Which nodes are allowed, and which of them is chosen.
#include <fmt/ranges.h>
#include <boost/test/unit_test.hpp>
#include <cmath>

#include "actors/placer/condition.hpp"
#include "actors/placer/id_source.hpp"
#include "actors/placer/score.hpp"
#include "state/encoded.hpp"
#include "tests/actors/placer/cluster.hpp"

namespace troupe::placer::testing {
namespace {

std::string constraint(std::string_view left, std::string_view operand, std::string_view right) {
  return fmt::format(R"("Constraints":[{{"LTarget":"{}","Operand":"{}","RTarget":"{}"}}])", left,
                     operand, right);
}

std::string spread(std::string_view targets = "") {
  return fmt::format(
      R"("Spreads":[{{"Attribute":"${{meta.rack}}","Weight":50,"SpreadTarget":[{}]}}])", targets);
}

std::string rack(std::string_view name) { return fmt::format(R"("Meta":{{"rack":"{}"}})", name); }

}  // namespace

BOOST_FIXTURE_TEST_SUITE(choice_suite, cluster)

BOOST_AUTO_TEST_CASE(every_operator) {
  struct example {
    std::string left, operand, right;
    bool holds;
  };
  const std::vector<example> examples = {
      {"${meta.a}", "=", "1", true},
      {"${attr.a}", "=", "1", false},
      {"${meta.no}", "=", "", false},
      {"${meta.no}", "!=", "1", true},
      {"${meta.a}", "!=", "1", false},
      {"${meta.a}", "is_set", "", true},
      {"${meta.a}", "is_not_set", "", false},
      {"${meta.no}", "<", "1", false},
      {"9", "<", "10", true},
      {"9.5", ">=", "10", false},
      {"r9", ">", "r10", true},
      {"10", "<=", "10.0", true},
      {"9007199254740993", ">", "9007199254740992", true},
      {"east-1", "regexp", "t-[0-9]$", true},
      {"east-1", "regexp", "(", false},
      {"ssd, gpu", "set_contains", "gpu,ssd", true},
      {"ssd", "set_contains_all", "gpu,ssd", false},
      {"ssd", "set_contains_any", "gpu, ssd", true},
      {"ssd", "set_contains_any", "gpu", false},
      {"1.10.0", "version", ">= 1.3, < 2.0", true},
      {"2.0.0", "version", ">= 1.3, < 2.0", false},
      {"v1.2", "version", "1.2.0", true},
      {"1.9.1", "version", "~> 1.2", true},
      {"1.3.0", "version", "~> 1.2.1", false},
      {"1.3.0-beta1", "version", ">= 0.6.1", false},
      {"1.3.0-beta2", "version", ">= 1.3.0-beta1", true},
      {"1.3.0", "version", "~> 1.3.0-beta1", false},
      {"1.3.0-beta1", "semver", ">= 0.6.1", true},
      {"1.3.0-rc.10", "semver", "> 1.3.0-rc.9, < 1.3.0", true},
      {"1.3.0+build", "semver", "!= 1.3.0", false},
      {"latest", "version", "> 0", false},
      {"a", "resembles", "a", false},
  };
  const auto machine = from_json<pb::Node>(R"({"Meta":{"a":"1"}})");
  for (const auto& [left, operand, right, holds] : examples) {
    const condition test(left, operand, right);
    BOOST_TEST(test.holds(machine) == holds, test.text());
  }
}

BOOST_AUTO_TEST_CASE(datacenters_pools_classes_and_drivers_select) {
  node("a", R"("Datacenter":"east-1","NodeClass":"big")");
  node("b", R"("Datacenter":"east.2","NodePool":"gpu")");
  node("c", R"("Datacenter":"west-1")");
  node("sick", R"("Drivers":{"raw_exec":{"Detected":true}})");
  node("closed", R"("SchedulingEligibility":"ineligible")");
  node("down", R"("Status":"down")");
  const auto where = [&](const std::string& members) {
    const auto given = ask_only(everywhere(job("agent", {.job = members})));
    BOOST_TEST(given.unplaced == 0);
    return nodes_of(given);
  };
  BOOST_TEST(where("") == (names{"a", "c"}));
  BOOST_TEST(where(R"("NodePool":"all","Datacenters":["east*"])") == (names{"a", "b"}));
  BOOST_TEST(where(R"("NodePool":"all","Datacenters":["east.1","west-1"])") == names{"c"});
  BOOST_TEST(where(R"("NodePool":"gpu")") == names{"b"});
  BOOST_TEST(where(constraint("${node.class}", "=", "big")) == names{"a"});
  node("c", R"("NodeClass":"big")");
  BOOST_TEST(where(constraint("${node.class}", "=", "big")) == (names{"a", "c"}));
}

BOOST_AUTO_TEST_CASE(a_failure_names_every_reason) {
  node("a", rack("r1") + R"(,"NodeClass":"small")");
  node("b", R"("Drivers":{"raw_exec":{}})");
  const auto given = run(job("big", {.count = 3,
                                     .memory = 2000,
                                     .job = R"("Datacenters":["dc1","dc2"])",
                                     .group = R"("EphemeralDisk":{"SizeMB":2000})",
                                     .task = constraint("${meta.rack}", "=", "r1")}));
  const pb::PlacementMetrics& why = given.failure;
  BOOST_TEST((given.unplaced == 3 && why.coalesced_failures() == 2));
  BOOST_TEST(
      (why.nodes_evaluated() == 2 && why.nodes_filtered() == 1 && why.nodes_exhausted() == 1));
  BOOST_TEST((plain(why.dimension_exhausted()) == counts{{"memory", 1}, {"disk", 1}}));
  BOOST_TEST((plain(why.class_exhausted()) == counts{{"small", 1}}));
  BOOST_TEST((plain(why.nodes_available()) == counts{{"dc1", 2}, {"dc2", 0}}));
  BOOST_TEST((plain(why.constraint_filtered()) ==
              counts{{"${meta.rack} = r1", 1}, {"missing drivers", 1}}));
}

BOOST_AUTO_TEST_CASE(a_host_volume_must_be_there_and_writable_if_it_is_written) {
  node("a");
  node("b", R"("HostVolumes":{"db":{"ReadOnly":true}})");
  const auto writer = run(job("writer", {.group = R"("Volumes":{"v":{"Source":"db"}})"}));
  BOOST_TEST((plain(writer.failure.constraint_filtered()) ==
              counts{{R"(missing host volume "db")", 1}, {R"(host volume "db" is read-only)", 1}}));
  const auto reader =
      run(job("reader", {.group = R"("Volumes":{"v":{"Source":"db","ReadOnly":true}})"}));
  BOOST_TEST(reader.grants.at(0).placement.node_id() == "b");
}

BOOST_AUTO_TEST_CASE(distinct_constraints_limit_hosts_and_values) {
  node("a", rack("r1"));
  node("b", rack("r1"));
  node("c", rack("r2"));
  node("bare");
  auto given = run(job("hosts", {.count = 5, .group = constraint("", "distinct_hosts", "true")}));
  BOOST_TEST((count_by_node(given).size() == 4U && given.unplaced == 1));
  BOOST_TEST((plain(given.failure.constraint_filtered()) == counts{{"distinct_hosts", 4}}));

  given =
      run(job("racks", {.count = 5, .job = constraint("${meta.rack}", "distinct_property", "2")}));
  BOOST_TEST((count_by_node(given) == counts{{"a", 1}, {"b", 1}, {"c", 2}}));
  BOOST_TEST((plain(given.failure.constraint_filtered()) ==
              counts{{"distinct_property: ${meta.rack}=r1 used by 2 allocs", 2},
                     {"distinct_property: ${meta.rack}=r2 used by 2 allocs", 1},
                     {R"(missing property "${meta.rack}")", 1}}));
}

BOOST_AUTO_TEST_CASE(only_a_jobs_own_distinct_hosts_spans_its_groups) {
  node("a");
  const std::string rule = constraint("", "distinct_hosts", "");
  run(job("web"));
  auto other = job("web", {.job = rule, .group = R"("Name":"other")"});
  other.groups[0].group = "other";
  BOOST_TEST(run(other).unplaced == 1);
  other = job("web", {.group = rule + R"(,"Name":"other")"});
  other.groups[0].group = "other";
  BOOST_TEST(run(other).unplaced == 0);
}

BOOST_AUTO_TEST_CASE(jobs_pack_together_and_siblings_stay_apart) {
  for (const auto* id : {"a", "b", "c"}) node(id);
  BOOST_TEST(nodes_of(run(job("one"))) == names{"a"});
  BOOST_TEST(nodes_of(run(job("two", {.count = 2}))) == (names{"a", "b"}));
  BOOST_TEST(nodes_of(run(job("many", {.count = 4}))) == (names{"a", "b", "c", "a"}));
  configure(R"("SchedulerAlgorithm":"spread")");
  BOOST_TEST(nodes_of(run(job("spread"))) == names{"c"});
  tell(from_json<pb::NodePool>(
      R"({"Name":"default","SchedulerConfiguration":{"SchedulerAlgorithm":"binpack"}})"));
  BOOST_TEST(nodes_of(run(job("packed"))) == names{"a"});
}

BOOST_AUTO_TEST_CASE(the_fullest_nodes_win_among_many_more_than_are_asked_for) {
  for (int number = 0; number < 40; ++number) {
    const auto id = fmt::format("n{}", number);
    node(id);
    auto filler = job(id, {.memory = 10 + (number * 7 % 40 * 20)});
    filler.groups[0].asks[0].pinned_node = id;
    run(filler);
  }
  // From the fullest down, they are n17, n34, n11, n28 and n5.
  auto shy = job("shy", {.count = 2, .memory = 10});
  for (auto& each : shy.groups[0].asks) each.avoided_nodes = {"n17", "n11"};
  shy.dry_run = true;
  BOOST_TEST(nodes_of(ask_only(shy)) == (names{"n34", "n28"}));
  BOOST_TEST(nodes_of(run(job("large", {.count = 3, .memory = 240}))) ==
             (names{"n11", "n28", "n5"}));
}

BOOST_AUTO_TEST_CASE(only_a_group_that_is_already_wide_shares_nodes_to_leave_others_empty) {
  for (int number = 0; number < 100; ++number) node(fmt::format("n{}", number));
  const auto shares = [&](const job_shape& shape) {
    auto asked = job("web", shape);
    asked.dry_run = true;
    std::map<int, int> nodes_by_share;
    for (const auto& [id, share] : count_by_node(ask_only(asked))) ++nodes_by_share[share];
    return fmt::format("{}", nodes_by_share);
  };
  BOOST_TEST(shares({.count = 30}) == "{1: 30}");
  BOOST_TEST(shares({.count = 70}) == "{2: 20, 3: 10}");
  BOOST_TEST(shares({.count = 70, .memory = 500}) == "{2: 35}");
  configure(R"("SchedulerAlgorithm":"spread")");
  BOOST_TEST(shares({.count = 70}) == "{1: 70}");
}

BOOST_AUTO_TEST_CASE(a_tie_goes_by_id_and_not_by_when_nodes_joined) {
  for (const auto* id : {"c", "a", "b"}) node(id);
  BOOST_TEST(nodes_of(run(job("web", {.count = 2}))) == (names{"a", "b"}));
}

BOOST_AUTO_TEST_CASE(a_large_requests_ids_come_in_runs_and_differ_in_short) {
  for (const auto* id : {"a", "b", "c"}) node(id);
  std::set<std::string> stems;
  std::set<std::string> short_forms;
  for (const auto& each : ask_only(job("web", {.count = 210, .memory = 1})).grants) {
    stems.insert(each.placement.id().substr(0, 3));
    short_forms.insert(each.placement.id().substr(0, 8));
  }
  BOOST_TEST(stems.size() == 12U);
  BOOST_TEST(short_forms.size() == 210U);
}

BOOST_AUTO_TEST_CASE(in_a_large_cluster_a_run_of_ids_goes_on_across_small_requests) {
  id_source ids;
  seeded_entropy chance(1);
  std::set<std::string> stems;
  std::set<std::string> short_forms;
  for (int request = 0; request < 10'000; ++request) {
    const auto id = ids.next(0, 50'000, chance);
    stems.insert(id.substr(0, 3));
    short_forms.insert(id.substr(0, 8));
  }
  BOOST_TEST(stems.size() == 2U);
  BOOST_TEST(short_forms.size() == 10'000U);
}

BOOST_AUTO_TEST_CASE(affinity_attracts_and_repels) {
  node("a", rack("r1"));
  node("b", rack("r2"));
  const auto liking = [](std::string_view name, int weight) {
    return fmt::format(
        R"("Affinities":[{{"LTarget":"${{meta.rack}}","RTarget":"{}","Weight":{}}}])", name,
        weight);
  };
  const auto given = run(job("likes", {.count = 2, .job = liking("r2", 50)}));
  BOOST_TEST(nodes_of(given).front() == "b");
  BOOST_TEST(state::metrics_of(given.grants[0].placement)
                 .score_meta_data(0)
                 .scores()
                 .at("node-affinity") == 1.0);
  BOOST_TEST(nodes_of(run(job("likes too", {.task = liking("r2", 1)}))) == names{"b"});
  BOOST_TEST(nodes_of(run(job("shuns", {.group = liking("r2", -50)}))) == names{"a"});
}

BOOST_AUTO_TEST_CASE(spread_is_even_whatever_the_racks_sizes) {
  node("full", rack("r0") + R"(,"NodeResources":{"Memory":{"MemoryMB":1}})");
  node("lone", rack("r1"));
  node("bare");
  for (const auto* id : {"a", "b", "c", "d", "e"}) node(id, rack("r2"));
  BOOST_TEST((count_by_node(run(job("web", {.count = 10, .job = spread()}))) ==
              counts{{"lone", 5}, {"a", 1}, {"b", 1}, {"c", 1}, {"d", 1}, {"e", 1}}));
}

BOOST_AUTO_TEST_CASE(spread_meets_its_targets_and_shares_the_rest) {
  for (const auto* id : {"r1", "r2", "r3"}) node(id, rack(id));
  const auto given = ask_only(
      job("web", {.count = 10,
                  .group = spread(R"({"Value":"r1","Percent":70},{"Value":"r2","Percent":20})")}));
  BOOST_TEST((count_by_node(given) == counts{{"r1", 7}, {"r2", 2}, {"r3", 1}}));
}

BOOST_AUTO_TEST_CASE(a_zero_percent_target_is_a_last_resort_with_a_finite_score) {
  node("shunned", rack("r2"));
  node("wanted", rack("r1"));
  const auto given = run(
      job("split", {.count = 3,
                    .memory = 400,
                    .job = spread(R"({"Value":"r1","Percent":100},{"Value":"r2","Percent":0})")}));
  BOOST_TEST(nodes_of(given) == (names{"wanted", "wanted", "shunned"}));
  const auto scored = state::metrics_of(given.grants.at(2).placement).score_meta_data(0);
  BOOST_TEST(scored.scores().at("allocation-spread") == -1.0);
  BOOST_TEST(std::isfinite(scored.norm_score()));
  BOOST_TEST(score::ratio(-1, 0).value() == -1.0);
  BOOST_TEST(score::ratio(0, 0).value() == 0.0);
}

BOOST_AUTO_TEST_CASE(an_ask_may_pin_prefer_or_avoid_a_node) {
  node("a");
  node("b");
  node("closed", R"("SchedulingEligibility":"ineligible")");
  const auto where = [&](const ask& wanted) {
    auto asked = job("web");
    asked.groups[0].asks = {wanted};
    return nodes_of(ask_only(asked));
  };
  BOOST_TEST(where({.pinned_node = "closed"}) == names{"closed"});
  BOOST_TEST(where({.pinned_node = "gone"}).empty());
  BOOST_TEST(where({.preferred_node = "b"}) == names{"b"});
  BOOST_TEST(where({.preferred_node = "closed"}) == names{"a"});
  BOOST_TEST(where({.avoided_nodes = {"a", "gone"}}) == names{"b"});
  BOOST_TEST(where({.avoided_nodes = {"a", "b"}}) == names{"a"});
}

BOOST_AUTO_TEST_CASE(a_survey_finds_those_that_a_new_version_rules_out) {
  node("a", rack("r1"));
  node("b", rack("r2"));
  const auto given = run(job("web", {.count = 3}));
  const auto misfits = [&](const std::string& rule) {
    survey asked{.version = job("web", {.job = rule}).groups[0].version};
    for (const grant& each : given.grants) asked.placements.push_back(live.at(each.placement.id()));
    return std::get<findings>(send(asked).to_evaluations.at(0).second).misfits;
  };
  BOOST_TEST(misfits("").empty());
  BOOST_TEST(misfits(constraint("${meta.rack}", "=", "r1")) ==
             names{given.grants[1].placement.id()});
  BOOST_TEST(misfits(constraint("", "distinct_hosts", "")) ==
             names{given.grants[2].placement.id()});
  send(runtime::news{++index, {{nodes.at("a"), true}}});
  BOOST_TEST(misfits("").size() == 2U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace troupe::placer::testing
