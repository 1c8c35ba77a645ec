// The decisions behind a cluster's membership, with no network.
#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <deque>

#include "net/cluster/autopilot.hpp"
#include "net/cluster/founding.hpp"
#include "net/cluster/seat.hpp"
#include "state/base/seeded_entropy.hpp"

namespace troupe::cluster {
namespace {

using namespace std::chrono_literals;

pb::ServerRecord server(std::uint64_t id, int place = 0, const std::string& region = "global") {
  if (place == 0) place = static_cast<int>(id);
  pb::ServerRecord made;
  made.set_id(fmt::format("s{}.{}", place, region));
  made.set_region(region);
  made.set_raft_id(id);
  made.set_rpc_address(fmt::format("host{}:4647", place));
  made.set_status(alive);
  return made;
}

// Servers that hear each other's greetings late and in any order, and may not hear some at all.
struct founders {
  struct one {
    pb::Greeting said;
    intent plan;
    std::map<std::size_t, pb::Greeting> heard;
  };

  founders(std::uint64_t seed, std::size_t count, int expect) : random(seed), all(count) {
    for (std::size_t each = 0; each < count; ++each) {
      *all[each].said.mutable_self() = server(random.next() | 1U, static_cast<int>(each) + 1);
      all[each].said.set_expect(each != 0 && random.next() % 5 == 0 ? 0 : expect);
    }
  }

  void step(bool is_stormy) {
    const auto to = random.next() % all.size();
    const auto from = random.next() % all.size();
    auto& self = all[to];
    if (from != to) self.heard[from] = all[from].said;
    if (!self.said.cluster().empty()) return;
    std::vector<neighbour> others;
    for (const auto& [place, said] : self.heard) {
      others.push_back({&said, !is_stormy || random.next() % 8 != 0});
    }
    self.plan =
        decide_founding(self.plan, self.said.self(), self.said.expect(), others, true, random);
    BOOST_REQUIRE(self.plan.founds || !self.plan.waits_for.empty());
    self.said.set_cluster(self.plan.founds ? self.plan.joins : "");
    self.said.set_proposal(self.plan.founds ? "" : self.plan.proposal);
    self.said.set_backs(self.plan.backs);
    *self.said.mutable_founders() = self.plan.founders;
  }

  seeded_entropy random;
  std::vector<one> all;
};

// A leader, server 1, whose followers all answer and have caught up.
struct region {
  explicit region(int voters = 3) {
    config.mutable_server()->set_raft_multiplier(1);
    config.mutable_server()->set_bootstrap_expect(voters);
    auto& policy = *config.mutable_autopilot();
    policy.set_cleanup_dead_servers(true);
    policy.set_last_contact_threshold(duration(200ms).count());
    policy.set_max_trailing_logs(10);
    policy.set_server_stabilization_time(duration(1s).count());
    seen.self = server(1);
    seen.raft.members_settled = true;
    seen.raft.last_entry = 100;
    for (int id = 1; id <= voters; ++id) {
      if (id != 1) arrive(server(id));
      seen.raft.members.push_back(
          {static_cast<std::uint64_t>(id), server(id).rpc_address(), true, 100, 0s});
    }
    settle();
  }

  pb::Greeting& arrive(const pb::ServerRecord& who) {
    auto& said = greetings.emplace_back();
    *said.mutable_self() = who;
    said.set_application("first");
    seen.answering.push_back(&said);
    seen.silent.erase(who.rpc_address());
    return said;
  }

  void die(const pb::ServerRecord& who) {
    std::erase_if(seen.answering,
                  [&](const auto* said) { return said->self().raft_id() == who.raft_id(); });
    seen.silent.insert(who.rpc_address());
    for (auto& each : seen.raft.members) {
      if (each.id == who.raft_id()) each.silence = 1min;
    }
  }

  state::peer& member(std::uint64_t id) {
    return *std::ranges::find(seen.raft.members, id, &state::peer::id);
  }

  pb::ServerRecord* record(const std::string& name) const {
    const auto found = std::ranges::find(seen.records, name, &pb::ServerRecord::id);
    return found == seen.records.end() ? nullptr : const_cast<pb::ServerRecord*>(found->get());
  }

  void store(const state::change& revised) {
    for (const auto& fact : revised.facts()) {
      const auto next = std::get<state::shared<pb::ServerRecord>>(fact.value);
      std::erase_if(seen.records, [&](const auto& each) { return each->id() == next->id(); });
      if (!fact.erased) seen.records.push_back(next);
    }
  }

  // Does all that the leader would after this long, and names the changes of members.
  std::string settle(duration waited = {}) {
    seen.now += waited;
    std::string done;
    for (int round = 0; round < 20; ++round) {
      note_health(seen, config);
      if (const auto revised = revise_records(seen); !revised.empty()) {
        store(revised);
        continue;
      }
      const auto next = next_move(seen, config);
      if (!next) return done;
      auto changed = next->member;
      changed.matched_entry = seen.raft.last_entry;
      changed.silence = {};
      const bool removes = next->action == move::kind::remove;
      std::erase_if(seen.raft.members, [&](const auto& each) { return each.id == changed.id; });
      if (!removes) seen.raft.members.push_back(changed);
      done += fmt::format("[{} {}]",
                          removes         ? "remove"
                          : changed.voter ? "voter"
                                          : "learner",
                          changed.id);
    }
    return "it never settles: " + done;
  }

  pb::AgentConfig config;
  std::deque<pb::Greeting> greetings;
  situation seen;
};

BOOST_AUTO_TEST_SUITE(membership)

// With fewer than twice the number expected, any two foundings would have to share a server.
BOOST_AUTO_TEST_CASE(servers_found_exactly_one_cluster) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const int expect = seed % 2 == 0 ? 3 : 5;
    founders them(seed, expect + seed / 2 % expect, expect);
    for (int step = 0; step < 1500; ++step) them.step(step < 300);
    std::set<std::string> clusters;
    int seated = 0;
    for (const auto& each : them.all) {
      clusters.insert(each.plan.joins);
      if (each.plan.founds) ++seated;
    }
    BOOST_REQUIRE_MESSAGE(clusters.size() == 1 && !clusters.contains("") && seated >= expect,
                          "seed " << seed);
  }
}

BOOST_AUTO_TEST_CASE(nothing_is_founded_in_doubt) {
  seeded_entropy ids(1);
  std::vector<pb::Greeting> said(3);
  std::vector<neighbour> others;
  for (auto& each : said) {
    *each.mutable_self() = server(others.size() + 2);
    each.set_expect(3);
    others.push_back({&each, true});
  }
  const auto decide = [&](bool all_tried) {
    return decide_founding({}, server(1), 3, others, all_tried, ids);
  };
  BOOST_CHECK_EQUAL(decide(true).founders.size(), 4);
  BOOST_CHECK_EQUAL(decide(false).proposal, "");
  said[2].set_expect(5);
  BOOST_CHECK_EQUAL(decide(true).waits_for,
                    "one value of bootstrap_expect: it is 3 here and 5 on s4.global");
  said[2].set_cluster("old");
  others[2].answers = false;
  BOOST_CHECK(decide(true).joins == "old" && !decide(true).founds && decide(true).proposal.empty());
}

BOOST_FIXTURE_TEST_CASE(a_newcomer_votes_once_it_has_kept_up_for_a_while, region) {
  arrive(server(4));
  BOOST_CHECK_EQUAL(settle(), "[learner 4]");
  member(4).matched_entry = 50;
  BOOST_CHECK_EQUAL(settle(5s), "");
  BOOST_CHECK(!health_of(seen).healthy());
  member(4).matched_entry = 95;
  BOOST_CHECK_EQUAL(settle(5s), "");
  BOOST_CHECK_EQUAL(settle(1s), "[voter 4]");
  BOOST_CHECK_EQUAL(health_of(seen).failure_tolerance(), 1);
}

BOOST_FIXTURE_TEST_CASE(a_vote_that_is_not_committed_adds_no_tolerance, region) {
  BOOST_CHECK_EQUAL(health_of(seen).failure_tolerance(), 1);
  seen.raft.members.back().being_promoted = true;
  BOOST_CHECK_EQUAL(health_of(seen).failure_tolerance(), 0);
  BOOST_CHECK(!health_of(seen).servers(2).voter());
}

BOOST_AUTO_TEST_CASE(the_dead_go_only_as_they_are_replaced) {
  region five(5);
  five.die(server(2));
  five.die(server(3));
  BOOST_CHECK_EQUAL(five.settle(48h), "");
  BOOST_CHECK_EQUAL(five.record("s2.global")->status(), failed);
  five.arrive(server(6));
  BOOST_CHECK_EQUAL(five.settle(), "[learner 6]");
  BOOST_CHECK_EQUAL(five.settle(1s), "[voter 6][remove 2]");
  BOOST_CHECK_EQUAL(five.settle(25h), "");
  BOOST_CHECK(five.record("s2.global") == nullptr && five.record("s3.global") != nullptr);
}

BOOST_FIXTURE_TEST_CASE(the_autopilot_block_can_keep_the_dead, region) {
  config.mutable_autopilot()->set_min_quorum(4);
  die(server(2));
  arrive(server(4));
  settle();
  BOOST_CHECK_EQUAL(settle(1s), "[voter 4]");
  config.mutable_autopilot()->set_min_quorum(0);
  config.mutable_autopilot()->set_cleanup_dead_servers(false);
  BOOST_CHECK_EQUAL(settle(), "");
  config.mutable_autopilot()->set_cleanup_dead_servers(true);
  BOOST_CHECK_EQUAL(settle(), "[remove 2]");
}

BOOST_FIXTURE_TEST_CASE(a_wiped_server_loses_its_vote_and_a_moved_one_keeps_it, region) {
  die(server(2));
  arrive(server(22, 2));
  BOOST_CHECK_EQUAL(settle(), "[remove 2][learner 22]");
  BOOST_CHECK_EQUAL(settle(1s), "[voter 22]");
  auto moved = server(3);
  die(moved);
  moved.set_rpc_address("elsewhere:4647");
  arrive(moved);
  BOOST_CHECK_EQUAL(settle(), "[voter 3]");
  BOOST_CHECK_EQUAL(member(3).address, "elsewhere:4647");
}

BOOST_FIXTURE_TEST_CASE(a_living_member_keeps_its_name_and_its_id, region) {
  auto namesake = server(7);
  namesake.set_id("s2.global");
  arrive(namesake);
  arrive(server(3, 8));
  BOOST_CHECK_EQUAL(settle(5s), "");
  die(server(2));
  BOOST_CHECK_EQUAL(settle(), "[learner 7]");
  BOOST_CHECK_EQUAL(settle(1s), "[voter 7][remove 2]");
}

BOOST_FIXTURE_TEST_CASE(nobody_leaves_at_the_cost_of_the_quorum, region) {
  die(server(2));
  greetings.back().set_leaving(true);
  BOOST_CHECK_EQUAL(settle(), "");
  seen.expelled = {1, 2};
  BOOST_CHECK_EQUAL(settle(), "[remove 2][remove 3]");
}

BOOST_FIXTURE_TEST_CASE(a_barred_server_must_apply_again, region) {
  record("s3.global")->set_status(left);
  (*record("s3.global")->mutable_tags())[barred_tag] = "first";
  BOOST_CHECK_EQUAL(settle(), "[remove 3]");
  greetings.back().set_application("second");
  BOOST_CHECK_EQUAL(settle(), "[learner 3]");
}

BOOST_FIXTURE_TEST_CASE(another_region_is_recorded_and_never_given_up_unasked, region) {
  const auto near = server(11, 0, "west");
  const auto far = server(12, 0, "west");
  auto& theirs = arrive(near);
  arrive(far);
  BOOST_CHECK_EQUAL(settle(), "");
  die(far);
  settle();
  settle(1000h);
  BOOST_CHECK_EQUAL(record(far.id())->status(), failed);
  theirs.set_leading(true);
  *theirs.add_known() = far;
  theirs.mutable_known(0)->set_status(left);
  settle();
  BOOST_CHECK_EQUAL(record(far.id())->status(), left);
  theirs.clear_known();
  settle();
  BOOST_CHECK(record(far.id()) == nullptr);
}

BOOST_AUTO_TEST_CASE(ids_read_back_and_nothing_else_is_one) {
  for (const std::uint64_t id : {1ULL, 0xabcdef0123456789ULL, ~0ULL}) {
    BOOST_CHECK(parse_id(id_text(id)) == id);
  }
  for (const auto* text : {"", "1", "adf4238a-882b-9ddc-4a9d-5b6758e4159e"}) {
    BOOST_CHECK(!parse_id(text));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::cluster
