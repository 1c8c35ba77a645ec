// Whole command lines that need no agent. tests/e2e has those that do.
#include <boost/test/unit_test.hpp>
#include <cstdlib>
#include <sstream>

#include "apps/cli/cli.hpp"

namespace troupe::cli {
namespace {

// Runs command lines in this process, and keeps what they print and what they would start.
struct command_line {
  int type(const std::vector<std::string>& words, const std::string& input = "") {
    std::istringstream in(input);
    std::ostringstream printed;
    std::ostringstream complained;
    terminal user(in, printed, complained, {});
    const int code =
        run(words, user,
            {.agent = [this](const auto& given) { return sources = given, result<>(); },
             .simulate = [this](const auto& wanted) { return fakes = wanted, result<>(); }});
    out = printed.str();
    err = complained.str();
    return code;
  }

  std::string out;
  std::string err;
  spec::agent_sources sources;
  agent::simulation fakes;
};

void check_has(const std::string& text, const std::string& part) {
  BOOST_TEST(text.find(part) != std::string::npos, '"' << part << "\" in \"" << text << '"');
}

const std::string job_file = R"(
variable "copies" { default = 1 }
job "web" {
  group "app" {
    count = var.copies
    task "main" {
      driver = "raw_exec"
      config { command = "/bin/true" }
    }
  }
})";

// Asks for help on `path`, and then on all that the help lists. Returns how many commands it saw.
int walk_help(command_line& cli, std::vector<std::string> path) {
  path.emplace_back("-help");
  BOOST_TEST_REQUIRE(cli.type(path) == 0);
  BOOST_TEST(cli.out.starts_with("Usage: troupe "));
  const auto list = cli.out.find("\nCommands:\n");
  if (list == std::string::npos) return 1;
  std::istringstream lines(cli.out.substr(list + std::string("\nCommands:\n").size()));
  int found = 0;
  for (std::string line; std::getline(lines, line) && !line.empty();) {
    std::istringstream(line) >> path.back();
    found += walk_help(cli, path);
  }
  return found;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(command_lines, command_line)

BOOST_AUTO_TEST_CASE(every_command_has_help) {
  BOOST_TEST(walk_help(*this, {}) > 50);
  BOOST_TEST(type({"help", "job", "run"}) == 0);
  for (const auto* part : {"Alias: troupe run", "-check-index=<n>", "$NOMAD_ADDR", "-ca-cert"}) {
    check_has(out, part);
  }
}

BOOST_AUTO_TEST_CASE(version) {
  for (const auto* word : {"version", "-v", "--version"}) {
    BOOST_TEST(type({word}) == 0);
    BOOST_TEST(out.starts_with("Troupe v"));
  }
}

BOOST_AUTO_TEST_CASE(mistakes_get_advice_and_nomads_exit_codes) {
  BOOST_TEST(type({"jbo", "run"}) == 127);
  check_has(err, R"(Did you mean "job"?)");
  BOOST_TEST(type({"job", "stauts"}) == 1);
  check_has(err, R"(Did you mean "status"?)");
  BOOST_TEST(type({"job", "run", "web.hcl", "-detach"}) == 1);
  check_has(err, "Flags such as -detach go first");
  BOOST_TEST(type({"agent", "server.hcl"}) == 1);
  check_has(err, "-config=server.hcl");
  BOOST_TEST(type({"plan"}) == 255);
  check_has(err, "troupe plan -help");
  BOOST_TEST(type({"node", "drain", "-enable", "-force", "-deadline=1m", "ab"}) == 1);
  check_has(err, "only one of");
  BOOST_TEST(type({"validate", "/no/such.hcl"}) == 1);
  check_has(err, "/no/such.hcl");
  BOOST_TEST(out.empty());
}

BOOST_AUTO_TEST_CASE(what_cannot_be_honoured_is_refused_by_name) {
  BOOST_TEST(type({"node", "status", "-http-auth=a:b"}) == 1);
  check_has(err, "-http-auth is not supported");
  BOOST_TEST(type({"status", "-address=https://127.0.0.1:0", "-ca-cert=/no/such.pem"}) == 1);
  check_has(err, "/no/such.pem");
}

BOOST_AUTO_TEST_CASE(a_missing_agent_is_explained) {
  BOOST_TEST(type({"status", "-address=http://127.0.0.1:0"}) == 1);
  check_has(err, "No agent answers at 127.0.0.1:0");
  BOOST_TEST(type({"status", "-address=127.0.0.1:0"}) == 1);
  check_has(err, "must be like http://");
  BOOST_TEST(type({"status", "-address=http://127.0.0.1:0", "-token=a\r\nHost: b"}) == 1);
  check_has(err, "control character");
}

BOOST_AUTO_TEST_CASE(job_files_are_read_with_no_agent) {
  BOOST_TEST(type({"validate", "-address=http://127.0.0.1:0", "-"}, job_file) == 0);
  BOOST_TEST(type({"validate", "-var", "copies=-1", "-"}, job_file) == 1);
  check_has(err, "count");
  ::setenv("NOMAD_VAR_copies", "3", 1);
  BOOST_TEST(type({"run", "-output", "-"}, job_file) == 0);
  check_has(out, R"("Count": 3)");
  BOOST_TEST(type({"run", "-output", "-var=copies=4", "-"}, job_file) == 0);
  check_has(out, R"("Count": 4)");
  ::unsetenv("NOMAD_VAR_copies");
  BOOST_TEST(type({"validate", "-json", "-"}, out) == 0);
}

BOOST_AUTO_TEST_CASE(init_overwrites_nothing) {
  BOOST_TEST(type({"init", "/dev/null"}) == 1);
  check_has(err, "exists");
}

BOOST_AUTO_TEST_CASE(agent_flags_set_only_what_they_name) {
  BOOST_TEST(type({"agent", "-config=a", "-config", "b", "-client", "-servers=x:1, y:2", "-meta",
                   "rack=r1", "-dc=east"}) == 0);
  BOOST_TEST(sources.paths.size() == 2);
  BOOST_TEST(sources.flags.ShortDebugString() ==
             R"(datacenter: "east" client { enabled: true servers: "x:1" servers: "y:2" )"
             R"(meta { key: "rack" value: "r1" } })");
  BOOST_TEST(type({"agent", "-dev-connect"}) == 1);
  check_has(err, "-dev-connect is not supported");
}

BOOST_AUTO_TEST_CASE(simulated_nodes_come_from_a_count_or_a_file) {
  BOOST_TEST(type({"node", "simulate", "-count=3"}) == 0);
  BOOST_TEST(fakes.nodes.size() == 3);
  BOOST_TEST(fakes.nodes.at(2).node_resources().cpu().cpu_shares() == 20000);
  BOOST_TEST(type({"node", "simulate", "-nodes=-"}, R"([{"Name": "one"}])") == 0);
  BOOST_TEST(fakes.nodes.at(0).name() == "one");
  BOOST_TEST(type({"node", "simulate"}) == 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace troupe::cli
