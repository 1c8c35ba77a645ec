#include <boost/test/unit_test.hpp>

#include "net/tls/names.hpp"

namespace troupe::tls {
namespace {

names named(const std::string& name) { return {name, {name, "localhost"}}; }

// The roles that a certificate is let into: agent, any region's server, and peer.
std::string roles_of(const name_rules& rules, const names& shown) {
  return std::string(rules.check(shown, role::agent) ? "a" : "") +
         (rules.check(shown, role::server, any_region) ? "s" : "") +
         (rules.check(shown, role::peer) ? "p" : "");
}

name_rules server_with(std::optional<bool> verify,
                       const names& own = named("server.global.nomad")) {
  return {verify, own, "global", true};
}

BOOST_AUTO_TEST_SUITE(tls_names)

BOOST_AUTO_TEST_CASE(a_name_gives_its_role_unless_checking_is_turned_off) {
  for (const auto& [name, roles] : {std::pair{"server.global.nomad", "asp"},
                                    {"Server.Global.Nomad", "asp"},
                                    {"server.eu.west.nomad", "as"},
                                    {"client.global.nomad", "a"},
                                    {"client.eu.nomad", ""},
                                    {"cli.global.nomad", ""}}) {
    BOOST_TEST(roles_of(server_with(true), named(name)) == roles, name);
    BOOST_TEST(roles_of(server_with({}), named(name)) == roles, name);
    BOOST_TEST(roles_of(server_with(false), named(name)) == "asp", name);
  }
}

BOOST_AUTO_TEST_CASE(other_names_pass_only_where_nomad_would_pass_them) {
  for (const auto* name : {"web.example", "*.global.nomad", "server.global.nomad.example",
                           "server.nomad", "server..nomad", ""}) {
    BOOST_TEST(roles_of(server_with(true), named(name)).empty(), name);
    BOOST_TEST(roles_of(server_with({}), named(name)) == "asp", name);
  }
  const auto unnamed = server_with({}, named("host.example"));
  BOOST_TEST(!unnamed.check_own());
  BOOST_TEST(roles_of(unnamed, named("client.global.nomad")) == "asp");
}

BOOST_AUTO_TEST_CASE(the_global_name_that_nomad_adds_gives_no_role) {
  const names from_europe{"server.eu.nomad", {"server.eu.nomad", "server.global.nomad"}};
  BOOST_TEST(roles_of(server_with(true), from_europe) == "as");
  BOOST_TEST(roles_of(server_with(true, from_europe), from_europe) == "asp");
  const names worker{"client.eu.nomad", {"client.eu.nomad", "client.global.nomad"}};
  BOOST_TEST(roles_of(server_with(true), worker).empty());
  BOOST_TEST(roles_of(server_with(true, from_europe), worker) == "a");
  const names for_all{"server.global.nomad", from_europe.dns};
  BOOST_TEST(roles_of({true, named("server.eu.nomad"), "eu", true}, for_all) == "asp");
}

BOOST_AUTO_TEST_CASE(a_dialler_wants_a_server_of_the_region_that_it_dialled) {
  const name_rules client({}, named("client.global.nomad"), "global", false);
  BOOST_TEST(client.check(named("server.global.nomad"), role::server).has_value());
  BOOST_TEST(client.check(named("server.eu.nomad"), role::server, "eu").has_value());
  BOOST_TEST(!client.check(named("server.eu.nomad"), role::server));
  BOOST_TEST(!client.check(named("client.global.nomad"), role::server, any_region));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::tls
