#include "state/invariants.hpp"

#include <boost/test/unit_test.hpp>
#include <limits>

#include "tests/state/fixture.hpp"

namespace troupe::state::testing {
namespace {

// A sound cluster, which each test then breaks: one node of 1,000 MB running one allocation.
struct sound : stored {
  sound() {
    node("ready");
    put<pb::JobVersion>(R"({"JobID":"web","Revision":1})");
    head(R"("Summary":{"app":{"Running":1}})");
    place("a", R"("Index":0,"Resources":{"MemoryMB":600,"Ports":[{"Value":80,"HostIP":"ip"}]})");
    observe("a", "running");
    BOOST_REQUIRE(broken(settled::yes).empty());
  }

  shared<pb::Node> node(std::string_view status) {
    return put<pb::Node>(fmt::format(
        R"({{"ID":"n","Status":"{}","NodeResources":{{"Memory":{{"MemoryMB":1100}}}},
             "ReservedResources":{{"Memory":{{"MemoryMB":100}}}}}})",
        status));
  }
  shared<pb::JobHead> head(std::string_view more) {
    return put<pb::JobHead>(fmt::format(R"({{"ID":"web","Revision":1,{}}})", more));
  }
  shared<pb::Placement> place(std::string_view id, std::string_view more) {
    return put<pb::Placement>(fmt::format(
        R"({{"ID":"{}","JobID":"web","TaskGroup":"app","JobRevision":1,"NodeID":"n",{}}})", id,
        more));
  }
  void observe(std::string_view id, std::string_view status) {
    put<pb::Observation>(
        fmt::format(R"({{"ID":"{}","JobID":"web","ClientStatus":"{}"}})", id, status));
  }

  std::string broken(settled mailboxes = settled::no) const {
    std::vector<std::string> lines;
    for (const violation& each : verify(records->read(), mailboxes)) {
      lines.push_back(fmt::format("{} {}", each.number, each.message));
    }
    return fmt::format("{}", fmt::join(lines, "\n"));
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(invariants_suite, sound)

BOOST_AUTO_TEST_CASE(queued_work_needs_an_evaluation_that_waits) {
  head(R"("Summary":{"app":{"Running":1,"Queued":2}})");
  BOOST_TEST(broken().empty());
  BOOST_TEST(broken(settled::yes) ==
             "1 job /web: group app has 2 queued, but no evaluation waits for them");
  put<pb::Evaluation>(R"({"ID":"e","JobID":"web","Status":"pending"})");
  BOOST_TEST(broken(settled::yes) == "1 job /web: evaluation e is pending for no reason");
  put<pb::Evaluation>(R"({"ID":"e","JobID":"web","WaitUntil":"2030-01-01T00:00:00Z"})");
  BOOST_TEST(broken(settled::yes).empty());
  put<pb::Evaluation>(R"({"ID":"e","JobID":"web","Status":"blocked"})");
  BOOST_TEST(broken(settled::yes).empty());
}

BOOST_AUTO_TEST_CASE(nothing_runs_on_a_dead_node) {
  const auto down = node("down");
  BOOST_TEST(broken(settled::yes) ==
             "2 job /web: allocation a is running on node n, which is down");
  erase(down);
  BOOST_TEST(broken(settled::yes) ==
             "2 job /web: allocation a is running on node n, which is gone");
}

BOOST_AUTO_TEST_CASE(a_summary_equals_a_recount) {
  head(R"("Summary":{"app":{"Running":1,"Lost":2}},"Collected":{"app":{"Lost":1}})");
  BOOST_TEST(broken(settled::yes) == "3 job /web: group app counts 2 lost, but has 1");
  head(R"("FirstRevision":2)");
  BOOST_TEST(broken(settled::yes).empty());
  head(R"("Status":"dead","Purged":true)");
  BOOST_TEST(broken(settled::yes) == "3 job /web: it is dead, but allocation a is running");
  head(R"("Summary":{"app":{"Failed":-1}})");
  BOOST_TEST(broken().starts_with("3 job /web: group app has a negative count"));
}

BOOST_AUTO_TEST_CASE(children_equal_a_recount_of_this_incarnation) {
  for (const auto* child : {R"("ID":"c1","ParentIncarnation":7)", R"("ID":"c2")"}) {
    const auto made = put<pb::JobHead>(fmt::format(R"({{"ParentID":"web",{}}})", child));
    put<pb::JobVersion>(fmt::format(R"({{"JobID":"{}"}})", made->id()));
  }
  const auto parent = [&](std::string_view children) {
    head(fmt::format(R"("FirstRevision":2,"Incarnation":7,"ChildrenLaunched":3,"Children":{})",
                     children));
  };
  parent(R"({"Pending":1,"Dead":2})");
  BOOST_TEST(broken(settled::yes).empty());
  parent(R"({"Pending":2,"Dead":1})");
  BOOST_TEST(broken(settled::yes).ends_with(R"(but has {"Pending":1,"Running":0,"Dead":2})"));
  parent(R"({"Pending":4,"Running":-3,"Dead":2})");
  BOOST_TEST(broken().starts_with("3 job /web: a count of children is negative"));
}

BOOST_AUTO_TEST_CASE(a_slot_has_one_holder_and_one_canary) {
  place("b", R"("Role":"canary")");
  place("c", R"("Role":"unreachable")");
  place("d", R"("DesiredStatus":"stop")");
  BOOST_TEST(broken().empty());
  place("d", R"("Role":"canary")");
  BOOST_TEST(broken() ==
             "4 job /web: allocations b and d are both the canary of index 0 in group app");
  place("b", R"("JobType":"system","Index":1)");
  place("d", R"("JobType":"system","Index":2)");
  BOOST_TEST(broken() ==
             "4 job /web: allocations b and d are both the holder of node n in group app");
}

BOOST_AUTO_TEST_CASE(scores_are_finite) {
  pb::Placement scored = *place("b", R"("Index":1)");
  (*scored.mutable_metrics()->add_score_meta_data()->mutable_scores())["allocation-spread"] =
      -std::numeric_limits<double>::infinity();
  put(scored);
  BOOST_TEST(broken() == "5 job /web: allocation b has a score that is not finite");
}

BOOST_AUTO_TEST_CASE(room_is_shared_only_with_one_successor) {
  place("b", R"("Index":1,"Resources":{"MemoryMB":500})");
  BOOST_TEST(broken() == "6 node n: it has 1000 MB of memory, but allocations a, b hold 1100");
  place("b", R"("Index":1,"Resources":{"MemoryMB":500},"WaitsFor":["a"])");
  BOOST_TEST(broken().empty());
  place("c", R"("Index":2,"Resources":{"MemoryMB":500},"WaitsFor":["a"])");
  BOOST_TEST(broken().ends_with("hold 1100"));
  observe("a", "complete");
  BOOST_TEST(broken().empty());
}

BOOST_AUTO_TEST_CASE(a_port_has_one_holder_at_a_time) {
  place("b", R"("Index":1,"Resources":{"Ports":[{"Value":80,"HostIP":"other"}]},"WaitsFor":["a"])");
  place("c", R"("Index":2,"Resources":{"Ports":[{"Value":80,"HostIP":"ip"}]})");
  BOOST_TEST(broken() == "6 node n: allocations a and c both hold port 80 of ip");
  place("c", R"("Index":2,"Resources":{"Ports":[{"Value":80,"HostIP":"ip"}]},"WaitsFor":["b"])");
  BOOST_TEST(broken().empty());
}

BOOST_AUTO_TEST_CASE(nothing_dangles) {
  put<pb::Evaluation>(R"({"ID":"e","JobID":"old"})");
  put<pb::Deployment>(R"({"ID":"d","JobID":"old"})");
  observe("b", "lost");
  erase(records->read().find<pb::JobVersion>({"", "web"}, 1U));
  BOOST_TEST(broken() ==
             "7 job /web: revision 1 is gone, but the job refers to it\n"
             "7 job /old: it is gone, but its evaluation e remains\n"
             "7 job /old: it is gone, but its deployment d remains\n"
             "7 job /web: revision 1 is gone, but allocation a refers to it\n"
             "7 job /web: allocation b has a status but no placement");
  erase(head(R"("Purged":true)"));
  BOOST_TEST(broken().find("its allocation a remains") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(what_is_live_has_its_namespace) {
  const auto team = put<pb::Namespace>(R"({"Name":"team"})");
  put<pb::Variable>(R"({"Namespace":"team","Path":"db"})");
  put<pb::JobVersion>(R"({"Namespace":"team","JobID":"a"})");
  put<pb::JobHead>(R"({"Namespace":"team","ID":"a","Status":"running"})");
  BOOST_TEST(broken().empty());
  erase(team);
  BOOST_TEST(broken() ==
             "7 job team/a: it is live, but its namespace is gone\n"
             "7 variable team/db: its namespace is gone");
}

BOOST_AUTO_TEST_CASE(one_deployment_is_active) {
  put<pb::Deployment>(R"({"ID":"1","JobID":"web","Status":"failed"})");
  put<pb::Deployment>(R"({"ID":"2","JobID":"web","Status":"paused"})");
  BOOST_TEST(broken().empty());
  put<pb::Deployment>(R"({"ID":"3","JobID":"web"})");
  BOOST_TEST(broken() == "9 job /web: deployments 2, 3 are all active");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace troupe::state::testing
