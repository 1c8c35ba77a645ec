// One test for each kind of wait, on the real leader.
#include "actors/why/why.hpp"
#include "tests/actors/leader/lab.hpp"

namespace troupe::simulation {
namespace {

struct inquest : lab {
  why::testimony heard;
  why::finding last;

  template <class... Args>
  machine& add_machine(Args... given) {
    auto& added = lab::add_machine(given...);
    run_for(100ms);
    return added;
  }

  why::sight asker;

  // The kinds of wait along the first chain.
  std::string ask(const std::string& prefix) {
    const auto records = read();
    const auto subject = why::find_subject(records, "default", prefix, "", asker);
    BOOST_REQUIRE_MESSAGE(subject, (subject ? "" : subject.error().message));
    last = why::explain(records, *subject, heard, now(), asker).value();
    words chain;
    for (const auto* link = &top(); link != nullptr;
         link = link->causes().empty() ? nullptr : &link->causes(0)) {
      if (!link->wait().empty()) chain.push_back(link->wait());
    }
    BOOST_TEST(last.explanation.waiting() == !chain.empty());
    return fmt::to_string(fmt::join(chain, " "));
  }

  const pb::Reason& top() const { return last.explanation.reason(); }
  const std::string& summary() const { return last.explanation.summary(); }

  void says(std::string_view text) const {
    const auto all = last.explanation.DebugString();
    BOOST_CHECK_MESSAGE(all.find(text) != std::string::npos, "no " << text << " in " << all);
  }

  std::string open_evaluation() const {
    for (const auto& each : read().all_of<pb::Evaluation>({"default", "web"})) {
      if (!state::finished(each->status())) return each->id();
    }
    return "none";
  }

  void drain(const machine& which) {
    pb::DrainStrategy strategy;
    strategy.set_deadline(duration(1h).count());
    must(order(which, node::set_drain{strategy}));
  }
};

const std::string canary = update("canary = 1");
const std::string only_big = "constraint {\nattribute = \"${node.class}\"\nvalue = \"big\"\n}\n";

BOOST_FIXTURE_TEST_SUITE(explanations, inquest)

BOOST_AUTO_TEST_CASE(an_unplaced_canary_leads_to_what_each_node_lacks) {
  for (const auto* name : {"a", "b", "c"}) add_machine(name);
  for (const auto* name : {"d", "e"}) add_machine(name, 400, "dc1", "big");
  run({.group = canary + only_big});
  run_for(2s);
  BOOST_TEST(ask("web").empty());
  BOOST_TEST(summary() == "Job \"web\" runs 1 allocation and waits for nothing.");

  run({.release = "b", .memory = 512, .group = canary + only_big});
  const auto id = deployment()->id().substr(0, 8);
  BOOST_TEST(ask(id) == "rollout unplaced");
  BOOST_TEST(summary() ==
             "Deployment " + id +
                 " waits for 1 healthy canary, because 1 allocation of group \"app\" "
                 "is unplaced, because 3 nodes fail the constraint ${node.class} = big "
                 "and 2 nodes lack 512 MB of free memory.");
  BOOST_TEST(top().causes(0).since() == to_nanos(now()));
  BOOST_TEST(last.open.jobs.size() == 1U);
  BOOST_TEST(ask("web") == "work rollout unplaced");
  BOOST_TEST(ask(open_evaluation()) == "blocked unplaced");
  BOOST_TEST(ask(allocations()[0].id()) == "update-turn rollout unplaced");

  (*heard.failures[{"default", "web"}]["app"].mutable_dimension_exhausted())["disk"] = 7;
  ask("web");
  says("7 nodes lack 300 MB of free disk");
}

BOOST_AUTO_TEST_CASE(nodes_that_were_never_tried_are_accounted_for) {
  run({.type = "batch", .job = "datacenters = [\"dc1\"]"});
  BOOST_TEST(ask("web") == "work unplaced");
  says("no node has joined");
  run({.id = "agent", .type = "system", .job = only_big});
  add_machine("far", 4000, "dc2");
  ask("web");
  says("1 node is outside its datacenters (dc1)");
  BOOST_TEST(ask("agent") == "no-node");
  says("1 node fails the constraint");

  must(order(add_machine("near", 50), node::set_eligibility{pb::INELIGIBLE}));
  ask("web");
  says("1 node is ineligible");
  BOOST_TEST(ask("near") == "ineligible");
  BOOST_TEST(ask("far").empty());
}

BOOST_AUTO_TEST_CASE(a_rollout_waits_for_health_then_an_operator) {
  add_machine("one");
  run({.group = canary});
  BOOST_TEST(ask("web") == "work rollout health");
  says("run well for 1s");
  BOOST_TEST(top().causes(0).deadline() > to_nanos(now()));
  run_for(2s);
  run({.release = "b", .group = canary});
  run_for(2s);
  BOOST_TEST(ask("web") == "work promotion");
  says("troupe deployment promote " + deployment()->id().substr(0, 8));
  BOOST_TEST(ask(allocations().back().id()) == "canary promotion");
  must(steer(job::pause{true}));
  BOOST_TEST(ask("web") == "work paused");
  must(steer(job::abandon{}));
  BOOST_TEST(ask("web") == "work");
  says("is held back from version 1");
  says("troupe job revert web");

  run({.id = "manual", .group = update("health_check = \"manual\"")});
  BOOST_TEST(ask("manual") == "work rollout health manual-health");
  must(order("manual", job::steer{deployment("manual")->id(), job::abandon{}}));
  ask("manual");
  says("failed (Deployment marked as failed)");
}

BOOST_AUTO_TEST_CASE(a_verdict_is_told_of_an_allocation_that_never_started) {
  switch_off(add_machine("one"));
  run({.group = update("")});
  const auto id = allocations()[0].id();
  ask(id);
  says(id.substr(0, 8) + " has not started");
  must(steer(job::set_health{.unhealthy = {id}}));
  BOOST_TEST(ask(id) == "start");
  says("was judged unhealthy and has not started");
}

BOOST_AUTO_TEST_CASE(a_start_is_followed_onto_its_node) {
  auto& host = add_machine("one");
  switch_off(host);
  run({.type = "batch"});
  const auto id = allocations()[0].id();
  BOOST_TEST(ask(id) == "start");
  BOOST_TEST(last.open.allocations.contains(id));

  heard.waits.emplace(id, fail(fault::unavailable, "no answer"));
  BOOST_TEST(ask(id) == "start silent-node");
  heard.waits.at(id) = fail(fault::not_found, "not here");
  BOOST_TEST(ask(id) == "start delivery");

  pb::NodeWaits said;
  said.add_waits()->set_reason("task \"init\" has not finished");
  auto& root = *said.add_waits();
  root.set_task("init");
  root.set_reason("its variable is missing");
  heard.waits.at(id) = said;
  BOOST_TEST(ask("web") == "work start node");
  BOOST_TEST(summary().ends_with("because for task \"init\", its variable is missing."));

  run_for(6s);
  BOOST_TEST(ask("one") == "heartbeat");
  ask(id);
  says("was lost");
  says("is down after missing its heartbeats");
  asker.sees_nodes = false;
  ask(id);
  BOOST_TEST(summary().ends_with("was out of reach."));
}

BOOST_AUTO_TEST_CASE(a_successor_waits_for_the_one_that_is_stopping) {
  auto& host = add_machine("one", 150);
  run({.group = update("")});
  run_for(2s);
  switch_off(host);
  run({.release = "b", .group = update("")});
  BOOST_TEST(ask(allocations().back().id()) == "predecessor stop");
  must(order("web", job::stop{}));
  BOOST_TEST(ask("web") == "stop stop");
}

BOOST_AUTO_TEST_CASE(a_failure_waits_for_its_delay_its_room_or_nothing) {
  auto& host = add_machine("one");
  const std::string once =
      "update { max_parallel = 0 }\n"
      "reschedule {\nattempts = 1\ninterval = \"1h\"\ndelay = \"5s\"\nunlimited = false\n}";
  run({.group = once});
  finish(allocations()[0], true);
  BOOST_TEST(ask("web") == "work reschedule-delay");
  BOOST_TEST(top().causes(0).deadline() == to_nanos(now() + 5s));
  BOOST_TEST(ask(open_evaluation()) == "delay reschedule-delay");

  must(order(host, node::set_eligibility{pb::INELIGIBLE}));
  run_for(6s);
  BOOST_TEST(ask(allocations()[0].id()) == "replacement unplaced");
  must(order(host, node::set_eligibility{pb::ELIGIBLE}));
  BOOST_TEST(ask(allocations()[0].id()).empty());
  says("was replaced by");
  finish(allocations()[1], true);
  BOOST_TEST(ask("web") == "work no-attempts");
}

BOOST_AUTO_TEST_CASE(a_remedy_can_be_pasted_into_a_shell) {
  add_machine("one");
  run({.id = "it's;$(id)",
       .group = "update { max_parallel = 0 }\nreschedule {\nattempts = 0\nunlimited = false\n}"});
  finish(allocations("it's;$(id)")[0], true);
  BOOST_TEST(ask("it's") == "work no-attempts");
  BOOST_TEST(top().causes(0).remedy().ends_with(R"(-force-reschedule 'it'\''s;$(id)'`.)"));
}

BOOST_AUTO_TEST_CASE(a_silent_node_keeps_its_allocations_for_a_while) {
  auto& host = add_machine("one");
  run({.type = "batch", .group = "max_client_disconnect = \"1m\""});
  run({.id = "late", .type = "batch", .group = "stop_after_client_disconnect = \"1m\""});
  switch_off(host);
  run_for(6s);
  BOOST_TEST(ask(allocations()[0].id()) == "disconnected heartbeat");
  BOOST_TEST(top().deadline() == top().since() + duration(1min).count());
  BOOST_TEST(ask("late") == "work client-stop");
  asker.sees_nodes = false;
  BOOST_TEST(ask(allocations()[0].id()) == "disconnected silent-node");
  asker = {};

  switch_on(host);
  const auto status = [&] { return read().find_by_id<pb::Node>(host.id())->status(); };
  for (int tries = 0; tries < 1000 && status() != pb::NODE_INITIALIZING; ++tries) {
    if (!step()) pass_time(now() + 100ms);
  }
  BOOST_TEST(ask("one") == "initializing");
}

BOOST_AUTO_TEST_CASE(a_drain_waits_for_the_pace_of_migration_and_for_batch_work) {
  auto& host = add_machine("one");
  run({.count = 2, .group = update("max_parallel = 2")});
  run_for(2s);
  drain(host);
  BOOST_TEST(ask("one") == "drain migration-pace unplaced");
  says("1 node is draining");
  BOOST_TEST(top().deadline() == to_nanos(now() + 1h));

  auto& other = add_machine("two", 4000, "dc2");
  must(order("web", job::stop{}));
  run({.id = "report", .type = "batch"});
  drain(other);
  BOOST_TEST(ask("two") == "drain batch-drain");
}

BOOST_AUTO_TEST_CASE(a_system_job_updates_node_by_node) {
  for (const auto* name : {"a", "b"}) add_machine(name);
  const std::string paced = "update {\nmax_parallel = 1\nstagger = \"1m\"\n}";
  run({.type = "system", .group = paced});
  run({.type = "system", .release = "b", .group = paced});
  const auto all = allocations();
  const auto next = std::ranges::find_if(all, &state::allocation::wanted);
  BOOST_TEST(ask(next->id()) == "update-turn health");
}

BOOST_AUTO_TEST_CASE(a_parent_waits_for_its_children) {
  run({.type = "batch", .job = "periodic {\ncron = \"@daily\"\nprohibit_overlap = true\n}"});
  BOOST_TEST(ask("web").empty());
  BOOST_TEST(top().deadline() > to_nanos(now()));
  must(order("web", job::force_launch{}));
  BOOST_TEST(ask("web") == "overlap work unplaced");

  run({.id = "work", .type = "batch", .job = "parameterized {}"});
  const auto child = must(order("work", job::dispatch{})).child_id;
  BOOST_TEST(ask("work") == "children work unplaced");
  add_machine("one");
  BOOST_TEST(ask("work").empty());
  finish(allocations(child)[0]);
  BOOST_TEST(ask(child).empty());
  says("has completed");
}

BOOST_AUTO_TEST_CASE(an_undecided_evaluation_names_the_actor_in_its_way) {
  add_machine("one");
  for (int failures = 0; failures < 10; ++failures) {
    kill("placer", "leader");
    run_for(failures < 9 ? 3s : 1ms);
  }
  BOOST_REQUIRE(actors_of("placer").at(0).quarantined);
  run({});
  BOOST_TEST(ask("web") == "work evaluation");
  heard.trouble = [](std::string_view kind, const auto&) {
    return kind == "placer" ? std::optional<std::string>("keeps failing") : std::nullopt;
  };
  BOOST_TEST(ask("web") == "work evaluation actor");
}

BOOST_AUTO_TEST_CASE(a_prefix_names_one_thing) {
  for (const auto* id : {"web", "web-2", "worker"}) run({.id = id});
  const auto find = [&](const std::string& prefix, std::string_view kind = "") {
    const auto found = why::find_subject(read(), "default", prefix, kind);
    return found ? found->id : found.error().message;
  };
  BOOST_TEST(find("web") == "web");
  BOOST_TEST(find("wo") == "worker");
  BOOST_TEST(find("we") == "\"we\" is the start of several IDs:\n  job web\n  job web-2");
  BOOST_TEST(find("web", "node") == "no node has an ID that starts with \"web\"");
  BOOST_TEST(find("web", "thing").starts_with("the kind \"thing\""));
}

BOOST_AUTO_TEST_CASE(the_whole_name_of_a_node_outranks_the_start_of_an_id) {
  const auto& named = add_machine("w");
  for (const auto* id : {"web", "worker"}) run({.id = id});
  BOOST_TEST(why::find_subject(read(), "default", "w", "").value().id == named.id());
  BOOST_TEST(why::find_subject(read(), "default", "x", "")
                 .error()
                 .message.ends_with(R"("x" in namespace "default")"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::simulation
