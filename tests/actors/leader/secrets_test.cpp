// The decisions about variables, keys and Vault tokens, on a real store with a clock that is set.
#include <boost/test/unit_test.hpp>

#include "actors/keyring/identity.hpp"
#include "actors/variables/logic.hpp"
#include "actors/vault/logic.hpp"
#include "state/base/seeded_entropy.hpp"
#include "tests/state/fixture.hpp"

namespace troupe {
namespace {

using namespace std::chrono_literals;
using state::testing::from_json;

const variables::name db{"default", "db"};

struct bench : state::testing::stored {
  bench() { settle(); }

  void place(const std::string& id) const {
    put<pb::Placement>(fmt::format(R"({{"ID":"{}","JobID":"web","NodeID":"n"}})", id));
  }
  state::shared<pb::Observation> finish(const std::string& id) const {
    return put<pb::Observation>(
        fmt::format(R"({{"ID":"{}","JobID":"web","ClientStatus":"lost"}})", id));
  }

  // Answers at once, but leaves the change unapplied.
  void submit(runtime::step& decided) const {
    const auto index = append(decided.change).index;
    for (const auto& each : decided.answers) each.to(runtime::receipt{.index = index});
  }

  instant now = instant(500'000h);
};

struct with_variables : bench {
  variables::situation around(const state::snapshot& seen) {
    return {seen, safe, random, now, 720h, 1h};
  }

  void turn(const variables::command* order = nullptr) {
    auto decided = decide(self, order, around(records->read()));
    submit(decided);
    appended(self, decided.change);
  }

  result<variables::outcome> ask(decltype(variables::command::action) action) {
    result<variables::outcome> heard;
    const variables::command order{
        std::move(action), runtime::reply<variables::outcome>([&](auto given) { heard = given; })};
    turn(&order);
    return heard;
  }

  void pass(duration time) {
    settle();
    now += time;
    turn();
    settle();
  }

  void restart() {
    settle();
    self = variables::load(around(records->read()));
  }

  static pb::VariableItems items(const std::string& value) {
    pb::VariableItems made;
    (*made.mutable_items())["key"] = value;
    return made;
  }

  result<pb::VariableItems> open(const pb::Variable& sealed) {
    return safe.open_items(records->read().find_by_id<pb::RootKey>(sealed.key_id()).get(), sealed);
  }

  keyring::safe safe{folder / "keystore"};
  seeded_entropy random{1};
  variables::registry self;
};

struct with_vault : bench {
  with_vault() {
    configured.token = std::make_shared<const std::string>("own");
    turn();
    answer(200, R"({"data":{"policies":["root"]}})");
  }

  void turn(const std::optional<vault::message>& event = {}) {
    auto decided = decide(self, event ? &*event : nullptr, configured, records->read(), now);
    submit(decided);
    settle();
    calls.insert(calls.end(), decided.calls.begin(), decided.calls.end());
  }

  // Of the oldest call, whose body it gives.
  std::string answer(int status, const std::string& body) {
    BOOST_REQUIRE(!calls.empty());
    const auto call = calls.front();
    calls.pop_front();
    turn(vault::answered{call.kind, call.subject, drivers::http::response{status, {}, body}});
    return call.request.body;
  }

  void issue(const std::string& allocation, const std::string& accessor) {
    vault::issue order{.policies = {"app"}};
    order.holder.set_allocation_id(allocation);
    turn(std::move(order));
    answer(200, fmt::format(R"({{"auth":{{"client_token":"t","accessor":"{}"}}}})", accessor));
  }

  bool is_stored(const std::string& accessor) const {
    return records->read().find_by_id<pb::VaultAccessor>(accessor) != nullptr;
  }

  vault::settings configured;
  vault::issuer self;
  std::deque<vault::call> calls;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(variables_and_keys, with_variables)

BOOST_AUTO_TEST_CASE(check_and_set_sees_what_is_not_applied_yet) {
  const auto first = ask(variables::put{db, items("a"), 0})->variable;
  BOOST_TEST(ask(variables::put{db, items("b"), 0})->conflict);
  settle();
  BOOST_TEST(!ask(variables::purge{db, first->modify_index()})->conflict);
  BOOST_TEST(ask(variables::put{db, items("c"), first->modify_index()})->conflict);
  BOOST_TEST(!ask(variables::put{db, items("d"), 0})->conflict);
  pass(0s);
  BOOST_TEST(self.recent.empty());
  BOOST_TEST(open(*records->read().find<pb::Variable>(db))->items().at("key") == "d");
}

BOOST_AUTO_TEST_CASE(sealed_items_open_nowhere_else) {
  auto sealed = *ask(variables::put{db, items("a")})->variable;
  settle();
  auto moved = sealed;
  moved.set_path("other");
  sealed.mutable_sealed_items()->back() ^= 1;
  BOOST_TEST((!open(moved) && !open(sealed)));
}

BOOST_AUTO_TEST_CASE(a_lock_lapses_and_then_delays_across_restarts) {
  const variables::acquire claim{
      db, {}, from_json<pb::VariableLock>(R"({"TTL":10000000000,"LockDelay":5000000000})")};
  const auto id = ask(claim)->variable->lock().id();
  pass(9s);
  BOOST_TEST(!ask(variables::renew{db, id})->conflict);
  pass(9s);
  restart();
  pass(9s);
  BOOST_TEST(records->read().find<pb::Variable>(db)->has_lock());
  pass(1s);
  BOOST_TEST(ask(variables::put{db, items("late"), {}, id})->conflict);
  restart();
  pass(4s);
  BOOST_TEST(ask(claim)->conflict);
  pass(1s);
  const auto next = ask(claim)->variable->lock().id();
  BOOST_TEST(ask(variables::release{db, id})->conflict);
  BOOST_TEST(!ask(variables::release{db, next})->conflict);
  BOOST_TEST(!ask(claim)->conflict);
}

BOOST_AUTO_TEST_CASE(rekeying_misses_nothing_that_is_written_meanwhile) {
  for (int i = 0; i < 200; ++i) ask(variables::put{{"default", std::to_string(i)}, items("old")});
  const auto old_key = self.active->id();
  ask(variables::rotate_key{true});
  BOOST_TEST(!ask(variables::remove_key{old_key}));
  pass(0s);
  ask(variables::put{{"default", "98"}, items("new")});
  ask(variables::purge{{"default", "99"}});
  turn();
  restart();
  for (int i = 0; i < 4; ++i) pass(0s);
  BOOST_TEST(ask(variables::remove_key{old_key}).has_value());
  settle();
  std::map<std::string, int> counts;
  records->read().scan<pb::Variable>({}, [&](const auto& row) {
    ++counts[open(*row.parse()).value().items().at("key")];
    return true;
  });
  BOOST_TEST((counts == std::map<std::string, int>{{"new", 1}, {"old", 198}}));
}

BOOST_AUTO_TEST_CASE(a_key_stays_while_an_allocation_may_hold_what_it_signed) {
  place("early");
  const auto key = ask(variables::prepare_key{keyring::rsa_key::generate()})->key;
  const auto token = keyring::sign_identity(safe, *key, {}).value();
  pass(720h);
  place("late");
  pass(2h);
  BOOST_TEST(self.keys.size() == 2U);
  BOOST_TEST(keyring::verify_identity(token, records->read(), now).has_value());
  finish("early");
  pass(10min);
  BOOST_TEST(self.keys.size() == 1U);
  BOOST_TEST(!keyring::verify_identity(token, records->read(), now));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(vault_accessors, with_vault)

BOOST_AUTO_TEST_CASE(a_replaced_token_is_revoked_even_by_the_next_leader) {
  place("a");
  issue("a", "first");
  issue("a", "second");
  calls.clear();
  self = vault::load(records->read());
  turn();
  answer(200, "{}");
  BOOST_TEST(answer(503, "") == R"({"accessor":"first"})");
  BOOST_TEST((is_stored("first") && calls.empty()));
  now += 2s;
  turn();
  answer(403, R"({"errors":["invalid accessor"]})");
  BOOST_TEST((!is_stored("first") && is_stored("second") && calls.empty()));
}

BOOST_AUTO_TEST_CASE(a_token_is_revoked_whenever_its_allocation_finishes) {
  place("after");
  issue("after", "one");
  turn();
  turn(runtime::news{.facts = {{finish("after")}}});
  BOOST_TEST(answer(204, "") == R"({"accessor":"one"})");

  place("before");
  turn(runtime::news{.facts = {{finish("before")}}});
  issue("before", "two");
  turn();
  BOOST_TEST(answer(204, "") == R"({"accessor":"two"})");
  BOOST_TEST((!is_stored("one") && !is_stored("two")));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace troupe
