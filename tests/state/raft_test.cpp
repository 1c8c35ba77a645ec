#include <boost/test/unit_test.hpp>
#include <future>
#include <thread>

#include "state/journal/raft_log.hpp"
#include "tests/state/quorum.hpp"

namespace troupe::state::testing {
namespace {

using namespace std::chrono_literals;
using role = standing::role;

constexpr std::size_t megabyte = std::size_t{1} << 20U;

struct council : quorum {
  server& elect(std::size_t count = 3) {
    found(count);
    run_for(200ms);
    BOOST_REQUIRE(leader() != nullptr);
    return *leader();
  }

  server& after(const server& which, std::size_t places = 1) {
    return servers[(which.number + places) % servers.size()];
  }

  // Empty for as long as there is no answer.
  using verdict = std::shared_ptr<std::optional<bool>>;

  static verdict write(server& to, const std::string& name, std::size_t bytes = 0) {
    auto made = pool(name, std::string(bytes, 'x'));
    auto heard = std::make_shared<std::optional<bool>>();
    to.log->when_applied(to.log->append(made, to.log->last().term).value(),
                         [heard](bool applied) { *heard = applied; });
    return heard;
  }

  static verdict confirm(server& which) {
    auto heard = std::make_shared<std::optional<bool>>();
    which.log->when_confirmed([heard](bool leads) { *heard = leads; });
    return heard;
  }

  void fill(server& to, int entries, std::size_t bytes = 0) {
    for (int i = 0; i < entries; ++i) {
      write(to, fmt::format("filler-{}", ++serial), bytes);
      settle();
    }
  }

  // "ok", or the error.
  std::string await(const std::function<void(journal::outcome)>& ask) {
    const auto heard = std::make_shared<std::string>();
    ask([heard](const result<>& how) { *heard = how ? "ok" : how.error().message; });
    settle();
    for (const instant limit = now + 20s; heard->empty() && now < limit;) run_for(20ms);
    return *heard;
  }

  std::string enrol(server& chief, const server& added) {
    return await([&](auto done) { chief.log->put_member(added.voter(), done); });
  }

  int serial = 0;
};

bool says(const std::string& text, std::string_view part) { return text.find(part) != text.npos; }

// Hands messages straight to journals that run on their own threads.
struct switchboard : peer_link {
  void send(const std::string& address, std::string message) override {
    if (open) journals.at(std::stoul(address))->receive(std::move(message));
  }

  std::vector<std::unique_ptr<journal>> journals;
  std::atomic<bool> open = true;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(raft_suite, council)

BOOST_AUTO_TEST_CASE(a_write_is_answered_only_once_a_majority_has_saved_it) {
  server& chief = elect();
  after(chief).frozen = after(chief, 2).full = true;
  const auto heard = write(chief, "a");
  run_for(300ms);
  BOOST_TEST((!*heard && !has(chief, "a")));
  after(chief).frozen = false;
  settle();
  BOOST_TEST((*heard == true && has(chief, "a") && has(after(chief), "a")));
  BOOST_TEST(after(chief).log->leader_address() == chief.address());
}

BOOST_AUTO_TEST_CASE(a_killed_leader_is_replaced_in_a_tenth_of_the_timeout) {
  server& chief = elect();
  crash(chief, true);
  run_for(100ms, 5ms);
  BOOST_TEST(leader() != nullptr);
}

BOOST_AUTO_TEST_CASE(broken_connections_and_a_peer_that_was_cut_off_depose_nobody) {
  server& chief = elect();
  const ticket before = chief.log->last();
  for (server& each : servers) {
    each.log->peer_hung_up(chief.id);
    chief.log->peer_hung_up(each.id);
  }
  run_for(2s);
  after(chief).log->peer_hung_up(chief.id);
  isolate(after(chief));
  run_for(10s);
  heal();
  run_for(2s);
  BOOST_TEST(chief.log->last().term == before.term);
  BOOST_TEST(after(chief).log->standing().term == before.term);
}

BOOST_AUTO_TEST_CASE(time_in_which_no_server_ran_is_nobody_s_silence) {
  server& chief = elect();
  const ticket before = chief.log->last();
  chief.frozen = true;
  run_for(1min, 1min);
  chief.frozen = false;
  run_for(3min, 1min);
  BOOST_TEST(chief.log->last().term == before.term);
}

BOOST_AUTO_TEST_CASE(a_leader_that_was_replaced_while_frozen_confirms_nothing) {
  server& old = elect();
  const auto early = confirm(old);
  settle();
  BOOST_TEST((*early == true));
  old.frozen = true;
  run_for(2s);
  BOOST_REQUIRE(leader() != &old);
  isolate(old);
  const auto late = confirm(old);
  const auto lost = write(old, "lost");
  old.frozen = false;
  run_for(2s);
  BOOST_TEST((*late == false && *lost == false && !old.leads()));
  heal();
  run_for(1s);
  check_alike();
  BOOST_TEST(!has(old, "lost"));
}

BOOST_AUTO_TEST_CASE(the_log_is_kept_only_for_a_peer_that_is_behind_and_only_so_far) {
  server& chief = elect();
  const auto kept = [&] {
    return raft_log::load(chief.records->internals().file->read()).entries.size();
  };
  fill(chief, 20);
  BOOST_TEST(kept() <= 2U);
  crash(after(chief), true);
  fill(chief, 20);
  BOOST_TEST(kept() == trailing_entries);
}

BOOST_AUTO_TEST_CASE(every_message_may_come_again_long_after_its_entries_were_compacted) {
  std::vector<std::pair<std::size_t, std::string>> tape;
  on_send = [&](std::size_t to, const std::string& message) { tape.emplace_back(to, message); };
  server& chief = add();
  server& blank = add();
  chief.log->bootstrap({chief.voter(), blank.voter()}, [](const auto&) {});
  run_for(200ms);
  fill(chief, 5);
  on_send = nullptr;
  const std::uint64_t last = blank.log->standing().last_entry;
  for (const auto& [to, message] : tape) servers[to].log->receive(message);
  BOOST_TEST(blank.log->standing().last_entry == last);
  fill(chief, 1);
  check_alike();
}

BOOST_AUTO_TEST_CASE(the_log_is_bounded_in_bytes) {
  trailing_entries = 1000;
  server& chief = elect(1);
  server& away = add();
  crash(away, true);
  await([&](auto done) { chief.log->put_member({away.id, away.address()}, done); });
  for (int i = 0; i < 12; ++i) {
    write(chief, "big", 8 * megabyte + i);
    settle();
  }
  const standing stands = chief.log->standing();
  BOOST_TEST(stands.last_entry - stands.first_entry < 9U);
}

BOOST_AUTO_TEST_CASE(a_new_server_catches_up_from_an_image_over_a_poor_network_and_then_votes) {
  server& chief = elect(1);
  fill(chief, 12, megabyte / 2);
  server& added = add();
  int images = 0;
  added.log->listen({.followed = [&](auto writes) { images += writes.empty() ? 1 : 0; }});
  on_round = [&](server&) {
    const auto members = chief.log->standing().members;
    if (members.size() == 2 && members[1].voter) BOOST_REQUIRE(has(added, "filler-12"));
  };
  conditions = {.lost_percent = 10, .repeated_percent = 10};
  BOOST_TEST(enrol(chief, added) == "ok");
  on_round = nullptr;
  heal();
  run_for(4s);
  check_alike();
  BOOST_TEST(images == 1);
}

BOOST_AUTO_TEST_CASE(one_image_is_enough_though_writes_outrun_the_log_meanwhile) {
  server& chief = elect(1);
  fill(chief, 12, megabyte / 2);
  server& added = add();
  chief.log->put_member({added.id, added.address()}, [](const auto&) {});
  while (bytes_carried < megabyte) {
    if (!step()) now += 20ms;
  }
  added.frozen = true;
  fill(chief, 5 * static_cast<int>(trailing_entries));
  added.frozen = false;
  run_for(1s);
  check_alike();
  BOOST_TEST(bytes_carried < 7 * megabyte);
}

BOOST_AUTO_TEST_CASE(a_store_of_the_last_release_moves_and_grows_into_a_cluster) {
  server& old = elect(1);
  fill(old, 1);
  const std::uint64_t id = old.id;
  old.log.reset();
  auto txn = old.records->internals().file->write();
  for (const auto* key : {"cluster", "recoveries", "origin"}) txn.erase(layout::raft_state, key);
  txn.commit();
  server& moved = add();
  moved.log.reset();
  std::swap(old.records, moved.records);
  revive(moved);
  settle();
  BOOST_TEST(moved.id == id);
  BOOST_TEST(moved.log->standing().members.at(0).address == moved.address());
  BOOST_TEST(enrol(moved, add()) == "ok");
  BOOST_TEST(enrol(moved, add()) == "ok");
  crash(moved, true);
  run_for(1s);
  BOOST_REQUIRE(leader() != nullptr);
  BOOST_TEST(has(*leader(), "filler-1"));
}

BOOST_AUTO_TEST_CASE(a_server_of_another_cluster_gets_no_vote_and_keeps_its_records) {
  server& chief = elect(1);
  server& stranger = add(true);
  settle();
  fill(stranger, 1);
  BOOST_TEST(says(enrol(chief, stranger), "does not answer"));
  BOOST_TEST((has(stranger, "filler-1") && stranger.leads() && chief.leads()));
}

BOOST_AUTO_TEST_CASE(changes_of_members_that_cannot_work_are_refused) {
  server& chief = elect(2);
  const auto remove = [&](server& asked, std::uint64_t id) {
    return await([&](auto done) { asked.log->remove_member(id, done); });
  };
  BOOST_TEST(says(remove(chief, 77), "no member"));
  BOOST_TEST(says(remove(chief, chief.id), "must hand over"));
  BOOST_TEST(says(remove(after(chief), chief.id), "not the leader"));
  BOOST_TEST(says(await([&](auto done) { chief.log->put_member({77, chief.address()}, done); }),
                  "address already in use"));
  BOOST_TEST(
      says(await([&](auto done) { chief.log->bootstrap({chief.voter()}, done); }), "already"));
  BOOST_TEST(remove(chief, after(chief).id) == "ok");
}

BOOST_AUTO_TEST_CASE(a_leader_that_crashes_while_demoting_its_only_peer_is_elected_again) {
  server& chief = elect(2);
  server& other = after(chief);
  chief.log->put_member({other.id, other.address()}, [](const auto&) {});
  chief.log->advance(now);
  crash(chief, true);
  settle();
  revive(chief);
  run_for(2s);
  BOOST_TEST(leader() != nullptr);
}

BOOST_AUTO_TEST_CASE(a_leader_may_go_as_soon_as_three_voters_are_sure) {
  server& chief = elect(2);
  server& added = add();
  chief.log->put_member(added.voter(), [](const auto&) {});
  const auto sure = [&] {
    return std::ranges::count_if(chief.log->standing().members, &peer::is_sure_voter);
  };
  for (const instant limit = now + 5s; sure() < 3 && now < limit;) {
    if (!step()) now += 20ms;
  }
  BOOST_TEST(sure() == 3);
  BOOST_TEST(chief.log->standing().members_settled);
  crash(chief, true);
  run_for(2s);
  BOOST_TEST(leader() != nullptr);
}

BOOST_AUTO_TEST_CASE(a_voter_that_has_not_heard_of_its_promotion_votes_all_the_same) {
  server& chief = elect(1);
  server& added = add();
  on_round = [&](server&) {
    if (chief.log->standing().members.back().voter && has(added, "filler-1")) isolate(added);
  };
  fill(chief, 1);
  BOOST_TEST(says(enrol(chief, added), "leadership was lost"));
  on_round = nullptr;
  heal();
  run_for(2s);
  BOOST_TEST(chief.leads());
}

BOOST_AUTO_TEST_CASE(a_leader_hands_over_at_once_and_after_what_had_queued) {
  server& chief = elect();
  const auto queued = write(chief, "queued");
  const instant asked = now;
  BOOST_TEST(await([&](auto done) { chief.log->transfer_leadership(after(chief).id, done); }) ==
             "ok");
  BOOST_TEST((now == asked && *queued == true && after(chief).leads() && !chief.leads()));
}

BOOST_AUTO_TEST_CASE(a_hand_over_that_fails_only_delays_writes) {
  server& chief = elect();
  crash(after(chief), true);
  verdict delayed;
  const auto outcome = await([&](auto done) {
    chief.log->transfer_leadership(after(chief).id, done);
    delayed = write(chief, "delayed");
  });
  BOOST_TEST(says(outcome, "took over"));
  BOOST_TEST((*delayed == true));
}

BOOST_AUTO_TEST_CASE(a_restore_keeps_the_servers_raises_the_indexes_and_begins_another_spell) {
  server& chief = elect();
  const auto server_named = [](const char* name) {
    pb::ServerRecord record;
    record.set_id(name);
    change made;
    made.put(std::move(record));
    return made;
  };
  auto ours = server_named("ours");
  const ticket before = chief.log->append(ours, chief.log->last().term).value();
  fill(chief, 1);
  const auto image = source_of({chunk_of(pool("back"), 500), chunk_of(server_named("theirs"))});
  BOOST_TEST(await([&](auto done) { chief.log->restore(image, done); }) == "ok");
  check_alike();
  const snapshot records = after(chief).records->read();
  BOOST_TEST((has(chief, "back") && !has(chief, "filler-1")));
  BOOST_TEST((records.find_by_id<pb::ServerRecord>("ours") &&
              !records.find_by_id<pb::ServerRecord>("theirs")));
  BOOST_TEST(std::min(records.index(), records.index_of<pb::Node>()) > 500U);
  BOOST_TEST(chief.log->last().index == records.index());
  auto late = pool("late");
  BOOST_TEST((chief.leads() && !chief.log->append(late, before.term)));
}

BOOST_AUTO_TEST_CASE(a_damaged_image_changes_nothing) {
  server& chief = elect();
  fill(chief, 1);
  const ticket before = chief.log->last();
  std::string foreign;
  encode_put(foreign, layout::raft_state, "term", "x");
  for (const auto& damage : {std::string("cut"), foreign}) {
    const auto image = source_of({chunk_of(pool("back")), damage});
    BOOST_TEST(says(await([&](auto done) { chief.log->restore(image, done); }), "the image"));
  }
  settle();
  check_alike();
  BOOST_TEST((has(chief, "filler-1") && !has(chief, "back")));
  BOOST_TEST(chief.log->last().term == before.term);
}

BOOST_AUTO_TEST_CASE(a_leader_whose_disk_fills_gives_way_and_catches_up_when_there_is_room) {
  server& chief = elect();
  chief.full = true;
  const auto heard = write(chief, "a");
  run_for(300ms);
  BOOST_REQUIRE(leader() != nullptr);
  BOOST_TEST((*heard == false && says(chief.log->trouble(), "disk is full")));
  BOOST_TEST(chief.log->leader_address() == leader()->address());
  fill(*leader(), 3);
  chief.full = false;
  run_for(2s);
  check_alike();
  BOOST_TEST(chief.log->trouble() == "");
}

BOOST_AUTO_TEST_CASE(survivors_whose_logs_differ_recover_and_the_old_majority_cannot_undo_it) {
  server& chief = elect(5);
  server& behind = after(chief);
  isolate(behind);
  fill(chief, 2);
  for (server& each : servers) crash(each, false);
  cuts.clear();
  for (server* each : {&chief, &behind}) {
    revive(*each);
    BOOST_REQUIRE(each->log->recover({chief.voter(), behind.voter()}));
  }
  run_for(1s);
  BOOST_REQUIRE(chief.leads());
  fill(chief, 1);
  heal();
  run_for(3s);
  BOOST_TEST((has(behind, "filler-2") && has(behind, "filler-3")));
  BOOST_TEST(enrol(chief, after(chief, 2)) == "ok");
  run_for(1s);
  BOOST_TEST(has(after(chief, 2), "filler-3"));
}

BOOST_AUTO_TEST_CASE(heartbeats_go_on_while_every_journal_s_own_thread_is_stuck) {
  constexpr auto timeout = 400ms;
  std::vector<std::unique_ptr<store>> stores;
  std::promise<journal*> elected;
  std::atomic<int> spells = 0;
  switchboard wires;
  std::vector<peer> voters;
  for (std::uint64_t number = 0; number < 3; ++number) {
    const auto address = std::to_string(number);
    stores.push_back(store::open({.folder = folder / address, .sync = false}).value());
    journal* added =
        wires.journals
            .emplace_back(
                journal::open(*stores.back(), {address, number, &wires, false, timeout}).value())
            .get();
    voters.push_back({added->server_id(), address});
    const auto stick = [=](auto) { std::this_thread::sleep_for(3 * timeout); };
    const auto count = [&, added](bool leads) {
      if (leads && spells++ == 0) elected.set_value(added);
    };
    added->listen({.leadership = count, .applied = stick, .followed = stick});
  }
  for (const auto& each : wires.journals) each->bootstrap(voters, [](const auto&) {});
  for (const auto& each : wires.journals) each->start();
  journal& chief = *elected.get_future().get();
  const auto term = chief.standing().term;
  auto made = pool("slow");
  std::promise<bool> applied;
  chief.when_applied(chief.append(made, chief.last().term).value_or(ticket{}),
                     [&](bool done) { applied.set_value(done); });
  std::promise<bool> confirmed;
  std::this_thread::sleep_for(timeout);
  chief.when_confirmed([&](bool leads) { confirmed.set_value(leads); });
  BOOST_TEST(confirmed.get_future().get());
  BOOST_TEST(applied.get_future().get());
  BOOST_TEST((chief.standing().state == role::leader && chief.standing().term == term));
  wires.open = false;
  for (const auto& each : wires.journals) each->stop();
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace troupe::state::testing
