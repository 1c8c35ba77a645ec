#include "net/gateway/events/log.hpp"

#include "tests/net/support.hpp"
#include "tests/state/fixture.hpp"

namespace troupe::net::testing {
namespace {

using gateway::event_log;

struct small_log : state::testing::stored {
  // One change, with an event for each of `pools` node pools.
  void publish(int pools = 1, std::size_t padding = 0) {
    state::change made;
    for (int each = 0; each < pools; ++each) {
      pb::NodePool pool;
      pool.set_name(fmt::format("pool-{}", index + 1));
      pool.set_description(std::string(padding, 'x'));
      last = made.put(std::move(pool));
    }
    made.stamp(++index);
    events.publish({&made, 1});
  }

  std::unique_ptr<event_log::reader> follow(std::uint64_t from = 0,
                                            const std::vector<std::string>& topics = {}) {
    return std::make_unique<event_log::reader>(events, from, gateway::event_filter(topics, "*"),
                                               [this] { ++wakes; });
  }

  std::string drain(event_log::reader& reader) const {
    std::string all;
    for (std::string piece; !(piece = reader.read(*records).value()).empty();) all += piece;
    return all;
  }

  std::ptrdiff_t lines(event_log::reader& reader) const {
    return std::ranges::count(drain(reader), '\n');
  }

  event_log events{{.changes = 3, .idle_events = 10, .waiting_events = 20}};
  std::uint64_t index = 0;
  std::weak_ptr<const pb::NodePool> last;
  int wakes = 0;
};

BOOST_FIXTURE_TEST_SUITE(events, small_log)

BOOST_AUTO_TEST_CASE(a_reader_within_the_limit_misses_nothing_of_a_burst) {
  const auto reader = follow();
  for (int each = 0; each < 20; ++each) publish();
  BOOST_TEST(wakes == 20);
  BOOST_TEST(lines(*reader) == 20);
  BOOST_TEST(lines(*follow()) == 3);
  BOOST_TEST(lines(*follow(20)) == 1);
}

BOOST_AUTO_TEST_CASE(a_stalled_reader_is_cut_off_and_holds_nothing) {
  const auto stalled = follow();
  const auto prompt = follow();
  publish();
  const auto first = last;
  std::ptrdiff_t seen = 0;
  for (int each = 0; each < 30; ++each) {
    publish();
    seen += lines(*prompt);
  }
  BOOST_TEST(seen == 31);
  BOOST_TEST(first.expired());
  const auto cut = stalled->read(*records);
  BOOST_TEST((!cut && has(cut.error().message, "more than 20 events behind")));
}

BOOST_AUTO_TEST_CASE(a_large_change_is_one_line_in_pieces_and_is_kept_only_for_readers) {
  const auto reader = follow();
  publish(100, 10'000);
  const auto start = reader->read(*records).value();
  BOOST_TEST(start.size() < 200'000U);
  const auto whole = start + drain(*reader);
  BOOST_TEST(std::ranges::count(whole, '\n') == 1);
  BOOST_TEST(json::pretty(whole).has_value());
  BOOST_TEST(last.expired());
}

BOOST_AUTO_TEST_CASE(topics_and_keys_filter) {
  publish();
  publish();
  BOOST_TEST(lines(*follow(0, {"NodePool"})) == 2);
  BOOST_TEST(lines(*follow(0, {"Job", "*:pool-2"})) == 1);
  BOOST_TEST(lines(*follow(0, {"Node:*", "NodePool:pool"})) == 0);
}

BOOST_AUTO_TEST_CASE(an_allocation_shows_a_report_that_its_job_had_not_heard_of) {
  const auto* names = R"({"ID": "a", "Namespace": "default", "JobID": "web", "NodeID": "n")";
  const auto placed = put<pb::Placement>(fmt::format("{}}}", names));
  put<pb::Observation>(fmt::format(R"({}, "ClientStatus": "complete"}})", names));
  state::change made;
  made.replace(placed, *placed);
  made.stamp(records->read().index() + 1);
  events.publish({&made, 1});
  BOOST_TEST(has(drain(*follow()), R"("ClientStatus":"complete")"));
}

BOOST_AUTO_TEST_CASE(secret_records_make_no_events) {
  state::change made;
  made.put(pb::Variable());
  made.put(pb::RootKey());
  made.put(pb::VaultAccessor());
  made.put(pb::JobSource());
  BOOST_TEST(gateway::events_of(made).empty());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::net::testing
