#include "state/journal/journal.hpp"

#include <boost/test/unit_test.hpp>
#include <future>
#include <thread>

#include "state/journal/raft_log.hpp"
#include "state/store/layout.hpp"
#include "tests/state/fixture.hpp"
#include "tests/state/quorum.hpp"

namespace troupe::state::testing {
namespace {

using lines = std::vector<std::string>;

struct watched : stored {
  watched() { watch(); }

  void watch() {
    log->listen({.leadership = [this](bool leads) { seen.emplace_back(leads ? "up" : "down"); },
                 .applied =
                     [this](std::span<const change> changes) {
                       seen.push_back(fmt::format("applied {}", changes.size()));
                     },
                 .failed = [this](const error& why) { failure = why.message; }});
  }

  ticket write(const std::string& name, std::string description = "") {
    auto made = pool(name, std::move(description));
    const ticket given = append(made);
    log->when_applied(given,
                      [this, name](bool done) { seen.push_back(name + (done ? " ok" : " lost")); });
    return given;
  }

  bool has(std::string_view name) const {
    return records->read().find_by_id<pb::NodePool>(name) != nullptr;
  }

  lines seen;
  std::string failure;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(journal_suite, watched)

BOOST_AUTO_TEST_CASE(leads_after_one_round_and_then_idles) {
  auto early = pool("early");
  BOOST_TEST(!log->append(early, 0));
  BOOST_TEST(log->advance({}));
  BOOST_TEST(seen == lines{"up"});
  BOOST_TEST(log->last().term != 0U);
  BOOST_TEST(!log->append(early, log->last().term + 1));
  BOOST_TEST(!log->advance(instant(std::chrono::hours(1))));
}

BOOST_AUTO_TEST_CASE(one_round_applies_all_that_queued_and_listeners_hear_before_waiters) {
  settle();
  const ticket first = write("a", "old");
  const ticket second = write("a", "new");
  BOOST_TEST(second.index == first.index + 1);
  BOOST_TEST(!has("a"));
  BOOST_TEST(log->advance({}));
  BOOST_TEST(seen == (lines{"up", "applied 2", "a ok", "a ok"}));
  BOOST_TEST(records->read().find_by_id<pb::NodePool>("a")->description() == "new");
  BOOST_TEST(records->read().index() == second.index);
  bool at_once = false;
  log->when_applied(first, [&](bool done) { at_once = done; });
  BOOST_TEST(at_once);
}

BOOST_AUTO_TEST_CASE(an_empty_change_writes_nothing) {
  settle();
  change nothing;
  BOOST_TEST(append(nothing).index == records->read().index());
  BOOST_TEST(!log->advance({}));
}

BOOST_AUTO_TEST_CASE(callbacks_may_append) {
  settle();
  log->when_applied(write("a"), [this](bool) { write("b"); });
  settle();
  BOOST_TEST(has("b"));
}

BOOST_AUTO_TEST_CASE(a_crash_keeps_what_was_applied_and_drops_the_rest) {
  settle();
  const ticket kept = write("kept");
  settle();
  write("dropped");
  for (int restart = 1; restart <= 3; ++restart) {
    reopen();
    settle();
    BOOST_TEST(log->last().term == kept.term + restart);
    BOOST_TEST(log->last().index == kept.index);
  }
  BOOST_TEST(seen.back() == "dropped lost");
  BOOST_TEST((has("kept") && !has("dropped")));
  BOOST_TEST(write("next").index == kept.index + 1);
  settle();
  BOOST_TEST(has("next"));
}

BOOST_AUTO_TEST_CASE(stopping_applies_the_queue_and_steps_down) {
  settle();
  const ticket given = write("a");
  log->stop();
  BOOST_TEST(seen == (lines{"up", "applied 1", "a ok", "down"}));
  auto late = pool("late");
  BOOST_TEST(!log->append(late, given.term));
  BOOST_TEST(log->last().term == 0U);
}

BOOST_AUTO_TEST_CASE(entries_are_capped_and_a_backlog_saturates) {
  settle();
  for (int i = 0; i < 40; ++i) write("big", std::string(std::size_t{1} << 20U, 'x'));
  BOOST_TEST(log->saturated());
  log->advance({});
  BOOST_TEST(seen.at(1) == "applied 3");
  settle();
  BOOST_TEST(!log->saturated());
}

BOOST_AUTO_TEST_CASE(a_name_too_long_is_refused_and_the_journal_goes_on) {
  settle();
  auto made = pool(std::string(600, 'x'));
  BOOST_CHECK_THROW(append(made), std::invalid_argument);
  write("fine");
  settle();
  BOOST_TEST(has("fine"));
}

BOOST_AUTO_TEST_CASE(a_full_disk_stops_writes_until_there_is_room_and_loses_nothing) {
  settle();
  const ticket kept = write("kept");
  settle();
  instant now;
  const auto wait_a_second = [&] {
    for (int i = 0; i < 10; ++i) log->advance(now += std::chrono::milliseconds(100));
  };
  {
    const file_size_limit full(std::filesystem::file_size(folder / "data.mdb"));
    write("big", std::string(1'000'000, 'x'));
    wait_a_second();
    BOOST_TEST(seen == (lines{"up", "applied 1", "kept ok", "big lost", "down"}));
    BOOST_TEST(log->trouble().find("disk is full") != std::string::npos, log->trouble());
    BOOST_TEST(log->last().term == 0U);
    bool readable = false;
    log->when_confirmed([&](bool confirmed) { readable = confirmed; });
    BOOST_TEST(readable);
  }
  wait_a_second();
  BOOST_TEST(log->trouble() + failure == "");
  BOOST_TEST(write("next").term > kept.term);
  settle();
  reopen();
  BOOST_TEST((has("kept") && !has("big") && has("next")));
}

BOOST_AUTO_TEST_CASE(a_damaged_entry_ends_it) {
  settle();
  auto& file = *records->internals().file;
  auto saved = raft_log::load(file.read());
  saved.append(saved.term, entry_kind::writes, "cut");
  disk_work{.marks = saved.marks(), .added = {saved.entries.back()}}.perform(file);
  reopen();
  watch();
  settle();
  BOOST_TEST(failure.find("cut short") != std::string::npos, failure);
  BOOST_TEST(log->last().term == 0U);
}

BOOST_AUTO_TEST_CASE(a_server_that_is_alone_writes_no_entry) {
  put<pb::NodePool>(R"({"Name": "a"})");
  const auto saved = raft_log::load(records->internals().file->read());
  BOOST_TEST(saved.applied() == 3U);
  BOOST_TEST(saved.entries.empty());
}

BOOST_AUTO_TEST_CASE(its_thread_serves_many_writers) {
  constexpr int writers = 4;
  constexpr int each = 200;
  std::promise<void> leading;
  log->listen({.leadership = [&](bool leads) { leads ? leading.set_value() : void(); }});
  log->start();
  leading.get_future().wait();
  const ticket first = log->last();
  std::atomic<int> readable = 0;
  const auto write_many = [&](int writer) {
    for (int i = 0; i < each; ++i) {
      const auto name = fmt::format("{}-{}", writer, i);
      auto made = pool(name);
      log->when_applied(log->append(made, first.term).value_or(ticket{}),
                        [&, name](bool done) { readable += done && has(name) ? 1 : 0; });
    }
  };
  {
    std::vector<std::jthread> threads(writers);
    for (int i = 0; i < writers; ++i) threads[i] = std::jthread(write_many, i);
  }
  log->stop();
  BOOST_TEST(readable == writers * each);
  BOOST_TEST(records->read().index() == first.index + std::uint64_t{writers} * each);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace troupe::state::testing
