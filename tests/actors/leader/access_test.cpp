#include "actors/access/commands.hpp"
#include "tests/actors/leader/lab.hpp"

namespace troupe::simulation {
namespace {

using heard = std::shared_ptr<std::optional<result<access::outcome>>>;

heard send(cluster& world, decltype(access::command::action) action) {
  auto answer = std::make_shared<heard::element_type>();
  world.server().send(access::command{
      std::move(action), runtime::reply<access::outcome>([answer](auto done) { *answer = done; })});
  return answer;
}

result<access::outcome> ask(cluster& world, decltype(access::command::action) action) {
  const auto answer = send(world, std::move(action));
  world.settle();
  return answer->value();
}

pb::Namespace space_named(const std::string& name) {
  pb::Namespace space;
  space.set_name(name);
  return space;
}

pb::AclToken manager(const std::string& name, duration ttl = {}) {
  pb::AclToken token;
  token.set_name(name);
  token.set_type("management");
  token.set_expiration_ttl(ttl.count());
  return token;
}

template <class Record>
words names_of(const cluster& world) {
  words names;
  world.read().scan<Record>({}, [&](const auto& row) {
    names.push_back(row.parse()->name());
    return true;
  });
  std::ranges::sort(names);
  return names;
}

BOOST_AUTO_TEST_SUITE(access_records)

BOOST_AUTO_TEST_CASE(a_job_and_its_namespaces_deletion_never_both_succeed) {
  std::array<int, 2> wins{};
  for (std::uint64_t seed = 1; seed <= 30; ++seed) {
    lab world(seed);
    world.settle();
    BOOST_REQUIRE(ask(world, access::put_namespace{space_named("team")}));
    const auto deleted = send(world, access::delete_namespace{"team"});
    for (auto steps = seed % 3; steps > 0; --steps) world.step();
    std::optional<outcome> submitted;
    world.server().send(
        {"team", "web"},
        job::command{job::submit{job_from(hcl({.job = R"(namespace = "team")"}))},
                     runtime::reply<runtime::receipt>([&](auto done) { submitted = done; })});
    world.settle();
    BOOST_TEST(submitted.value().has_value() != deleted->value().has_value());
    ++wins.at(submitted->has_value() ? 1 : 0);
    world.check(state::settled::yes);
  }
  BOOST_TEST((wins[0] > 0 && wins[1] > 0));
}

BOOST_AUTO_TEST_CASE(a_restarted_writer_knows_what_it_wrote) {
  lab world;
  world.settle();
  BOOST_REQUIRE(ask(world, access::put_namespace{space_named("team")}));
  const auto first = ask(world, access::bootstrap{}).value();
  BOOST_REQUIRE(world.kill("access", "leader"));
  world.run_for(1s);
  BOOST_TEST(!ask(world, access::bootstrap{}));
  BOOST_TEST(!ask(world, access::bootstrap{.reset_index = first.index + 1}));
  BOOST_TEST(!ask(world, access::bootstrap{first.token->secret_id(), first.index}));
  BOOST_TEST(ask(world, access::bootstrap{.reset_index = first.index}).has_value());
  BOOST_TEST(!ask(world, access::bootstrap{.reset_index = first.index}));
  BOOST_REQUIRE(ask(world, access::delete_namespace{"team"}));
  BOOST_TEST(names_of<pb::Namespace>(world) == words{"default"});
}

BOOST_AUTO_TEST_CASE(a_token_lasts_within_bounds_and_is_collected_after_its_threshold) {
  lab world;
  world.settle();
  for (const duration ttl : {duration(-1h), duration(59s), duration(25h), duration::max()}) {
    BOOST_TEST(!ask(world, access::put_token{manager("no", ttl)}));
  }
  auto token = *ask(world, access::put_token{manager("brief", 1min)}).value().token;
  BOOST_REQUIRE(ask(world, access::put_token{manager("lasting")}));
  token.set_expiration_time(token.expiration_time() + 1);
  BOOST_TEST(!ask(world, access::put_token{token}));

  world.restart_server();
  world.run_for(1h);
  BOOST_TEST(names_of<pb::AclToken>(world) == (words{"brief", "lasting"}));
  world.run_for(61s);
  BOOST_TEST(names_of<pb::AclToken>(world) == words{"lasting"});
  BOOST_TEST(!world.read().token_with_secret(token.secret_id()));
}

BOOST_AUTO_TEST_CASE(a_mirror_comes_in_parts_writes_only_differences_and_keeps_local_tokens) {
  lab world;
  world.settle();
  const auto own = ask(world, access::bootstrap{}).value().token;
  BOOST_REQUIRE(ask(world, access::put_token{manager("local")}));
  access::mirror theirs{.namespaces = {space_named("team")}};
  for (int i = 0; i < 1500; ++i) {
    auto& token = theirs.global_tokens.emplace_back(manager("theirs"));
    token.set_id(world.random().uuid());
    token.set_secret_id(i == 0 ? own->secret_id() : world.random().uuid());
    token.set_global(true);
  }
  BOOST_TEST(ask(world, theirs).value().unfinished);
  BOOST_TEST(!ask(world, theirs).value().unfinished);
  BOOST_TEST(names_of<pb::AclToken>(world).size() == 1501U);
  BOOST_TEST(world.read().token_with_secret(own->secret_id())->name() == "theirs");
  BOOST_TEST(names_of<pb::Namespace>(world) == (words{"default", "team"}));

  const auto before = world.read().index();
  BOOST_TEST(ask(world, theirs).value().index == before);
  while (ask(world, access::mirror{}).value().unfinished) {
  }
  BOOST_TEST(names_of<pb::AclToken>(world) == words{"local"});
  BOOST_TEST(names_of<pb::Namespace>(world) == words{"default"});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::simulation
