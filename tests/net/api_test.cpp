// The API of real agents, which run real tasks.
#include <fstream>

#include "apps/agent/instance.hpp"
#include "net/api.pb.h"
#include "spec/config/load.hpp"
#include "tests/net/support.hpp"
#include "tests/state/fixture.hpp"

namespace troupe::net::testing {
namespace {

template <class Message>
Message decoded(const reply& answer) {
  BOOST_REQUIRE_MESSAGE(answer.status == 200, answer.body);
  Message message;
  BOOST_REQUIRE(json::decode(answer.body, message));
  return message;
}

template <class Message>
std::vector<Message> decoded_list(const reply& answer) {
  BOOST_REQUIRE_MESSAGE(answer.status == 200, answer.body);
  std::vector<Message> all;
  BOOST_REQUIRE(json::decode_list(answer.body, [&] { return &all.emplace_back(); }));
  return all;
}

struct test_agent : state::testing::scratch_folder {
  explicit test_agent(const std::string& role) {
    {
      const auto first = http::listener::open({"127.0.0.1"}).value();
      port = first->port();
      rpc_port = http::listener::open({"127.0.0.1"}).value()->port();
    }
    std::filesystem::create_directories(folder);
    std::ofstream(folder / "agent.hcl")
        << fmt::format("data_dir = \"{}\"\nports {{\nhttp = {}\nrpc = {}\n}}\n{}", folder.string(),
                       port, rpc_port, role)
        // So that it asks no Consul of this machine's.
        << fmt::format("\nconsul {{ address = \"unix://{}/consul.sock\" }}\n", folder.string());
    const auto loaded =
        spec::load_agent_config({.paths = {folder / "agent.hcl"}, .host_name = "test"});
    BOOST_REQUIRE_MESSAGE(loaded, (loaded ? "" : loaded.error().message));
    config = loaded->config;
    running = agent::instance::start(config, [](const error&) {}).value();
  }

  // Under root, a task's secrets are a mount, which removing the folder would leave behind.
  ~test_agent() {
    running.reset();
    const auto all = drivers::folder::open(folder / "alloc");
    if (!all) return;
    for (const auto& id : all->names().value_or(std::vector<std::string>())) {
      std::ignore = drivers::allocation_folder::remove(*all, id);
    }
  }

  [[nodiscard]] reply get(const std::string& path) const { return ask(port, "GET /v1/" + path); }
  [[nodiscard]] reply put(const std::string& path, std::string_view body = {}) const {
    return ask(port, "PUT /v1/" + path, body);
  }

  int port = 0;
  int rpc_port = 0;
  pb::AgentConfig config;
  std::unique_ptr<agent::instance> running;
};

// `extra` is more of the job's fields, each with its comma.
std::string job_body(std::string_view id, std::string_view extra,
                     std::string_view script = "true") {
  return fmt::format(R"({{"Job": {{"ID": "{}", "Type": "batch", {} "TaskGroups": [{{"Name": "app",
    "Tasks": [{{"Name": "main", "Driver": "raw_exec", "LogConfig": {{"MaxFiles": 5, "MaxFileSizeMB": 1}},
                "Config": {{"command": "/bin/sh", "args": ["-c", "{}"]}}}}]}}]}}}})",
                     id, extra, script);
}

struct one_server : test_agent {
  one_server() : test_agent("server {\nenabled = true\nbootstrap_expect = 1\n}\n") {}

  // It runs only when dispatched.
  void store_job(std::string_view id, std::string_view note = "one") const {
    const auto extra = fmt::format(R"("ParameterizedJob": {{}}, "Meta": {{"note": "{}"}},)", note);
    decoded<pb::JobReply>(put("jobs", job_body(id, extra)));
  }

  [[nodiscard]] std::string job_ids(const std::string& query) const {
    std::string ids;
    for (const auto& each : decoded_list<pb::JobStub>(get("jobs?" + query))) ids += each.id() + ";";
    return ids;
  }
};

BOOST_FIXTURE_TEST_SUITE(server_api, one_server)

BOOST_AUTO_TEST_CASE(lists_take_a_prefix_a_filter_and_pages) {
  for (const auto* id : {"web", "web-admin", "worker"}) store_job(id, id);
  BOOST_TEST(job_ids("prefix=web") == "web;web-admin;");
  BOOST_TEST(job_ids("reverse=true&namespace=*") == "worker;web-admin;web;");
  BOOST_TEST(job_ids("namespace=other") == "");
  BOOST_TEST(job_ids("filter=Meta.note+==+%22worker%22") == "worker;");
  BOOST_TEST(job_ids("filter=Name!=web+and+Status!=dead+and+Priority==50") == "web-admin;worker;");
  BOOST_TEST(job_ids("filter=Name==web+or+not+(Meta.note!=worker)") == "web;worker;");
  BOOST_TEST(job_ids("filter=JobSummary.JobID+==+%22web%22") == "web;");
  const auto token = get("jobs?per_page=2").header("X-Nomad-NextToken");
  BOOST_TEST(job_ids("per_page=2") == "web;web-admin;");
  BOOST_TEST(job_ids("per_page=2&next_token=" + token) == "worker;");
  BOOST_TEST(get("jobs?per_page=3").header("X-Nomad-NextToken") == "");
  const auto found =
      decoded<pb::SearchReply>(put("search", R"({"Prefix": "web", "Context": "all"})"));
  BOOST_TEST(found.matches().jobs_size() == 2);
}

BOOST_AUTO_TEST_CASE(a_repeated_read_shows_each_write) {
  for (const auto* note : {"one", "two"}) {
    store_job("web", note);
    for (int reads = 0; reads < 2; ++reads) {
      BOOST_TEST(decoded<pb::Job>(get("job/web")).meta().at("note") == note);
      BOOST_TEST(decoded_list<pb::JobStub>(get("jobs?meta=true")).at(0).meta().at("note") == note);
    }
  }
  decoded<pb::JobReply>(put("job/web/stable", R"({"JobVersion": 1, "Stable": true})"));
  BOOST_TEST(decoded<pb::Job>(get("job/web")).stable());
  BOOST_TEST(ask(port, "DELETE /v1/job/web?purge=true").status == 200);
  BOOST_TEST(get("job/web").status == 404);
  BOOST_TEST(get("jobs").body == "[]");
}

BOOST_AUTO_TEST_CASE(a_blocking_query_waits_for_its_own_subject) {
  store_job("watched");
  const auto index = get("job/watched").header("X-Nomad-Index");
  auto waiting = begin_request(port, "GET /v1/job/watched?index=" + index);
  store_job("other");
  BOOST_TEST(get("job/watched?wait=50ms&index=" + index).header("X-Nomad-Index") == index);
  BOOST_TEST(waiting.silent());
  store_job("watched", "two");
  const reply woken(waiting.read_all());
  BOOST_TEST(decoded<pb::Job>(woken).meta().at("note") == "two");
  BOOST_TEST(std::stoi(woken.header("X-Nomad-Index")) > std::stoi(index));
}

BOOST_AUTO_TEST_CASE(a_blocking_query_sees_a_job_come_and_go) {
  auto coming =
      begin_request(port, "GET /v1/job/web?index=" + get("job/web").header("X-Nomad-Index"));
  store_job("web");
  const reply came(coming.read_all());
  BOOST_TEST(came.status == 200);
  auto going =
      begin_request(port, "GET /v1/job/web?index=" + get("job/web").header("X-Nomad-Index"));
  ask(port, "DELETE /v1/job/web?purge=true");
  BOOST_TEST(reply(going.read_all()).status == 404);
}

BOOST_AUTO_TEST_CASE(a_job_id_may_hold_slashes_and_the_names_of_routes) {
  for (const auto* id : {"a/summary", "summary", "a/b"}) store_job(id);
  BOOST_TEST(decoded<pb::Job>(get("job/a%2Fsummary")).id() == "a/summary");
  BOOST_TEST(decoded<pb::Job>(get("job/summary")).id() == "summary");
  BOOST_TEST(decoded<pb::JobSummary>(get("job/a/b/summary")).job_id() == "a/b");
}

BOOST_AUTO_TEST_CASE(a_missing_job_has_no_work) {
  BOOST_TEST(get("job/none/allocations").body == "[]");
  BOOST_TEST(get("job/none/deployment").body == "null");
  BOOST_TEST(ask(port, "DELETE /v1/job/none").status == 200);
  for (const auto* part :
       {"", "/summary", "/versions", "/scale", "/submission", "/submission?version=0"}) {
    BOOST_TEST(get(std::string("job/none") + part).status == 404, part);
  }
}

BOOST_AUTO_TEST_CASE(mistakes_are_named_and_change_nothing) {
  struct mistake {
    std::string line;
    std::string body;
    int status;
    std::string cause;
  };
  const std::string long_id(2000, 'x');
  const std::vector<mistake> mistakes{
      {"PUT /v1/jobs", "{}", 400, "Job"},
      {"PUT /v1/jobs", job_body("a", R"("Colour": "red",)"), 400, "Colour"},
      {"PUT /v1/jobs", job_body("a", R"("NodePool": "edge",)"), 400, "node pool \"edge\""},
      {"PUT /v1/jobs", job_body("a", R"("Region": "mars",)"), 400, "mars"},
      {"PUT /v1/jobs?namespace=staging", job_body("a", ""), 400, "staging"},
      {"PUT /v1/job/b", job_body("a", ""), 400, "the path names \"b\""},
      {"PUT /v1/jobs/parse", R"json({"JobHCL": "job \"a\" { name = file(\"agent.hcl\") }"})json",
       400, "file"},
      {"PUT /v1/job/a/dispatch", "", 404, "not found"},
      {"PUT /v1/job/" + long_id + "/scale", R"({"Count": 1, "Target": {"Group": "app"}})", 404,
       "not found"},
      {"PUT /v1/node/n/eligibility", "{}", 400, "Eligibility"},
      {"PUT /v1/node/n/drain", "{}", 404, "node not found"},
      {"PUT /v1/node/pools", R"({"Name": "no good"})", 400, "name"},
      {"PUT /v1/operator/scheduler/configuration", R"({"SchedulerAlgorithm": "luck"})", 400,
       "binpack"},
      {"PUT /v1/search", R"({"Context": "cats"})", 400, "cats"},
      {"GET /v1/jobs?index=soon", "", 400, "index"},
      {"GET /v1/jobs?wait=soon", "", 400, "wait"},
      {"GET /v1/jobs?per_page=-1", "", 400, "per_page"},
      {"GET /v1/jobs?next_token=!", "", 400, "next_token"},
      {"GET /v1/jobs?filter=Colour==1", "", 400, "Colour"},
      {"GET /v1/jobs?region=mars", "", 400, "mars"},
      {"GET /v1/job/%ff", "", 400, "UTF-8"},
      {"GET /v1/job/%f", "", 400, "hex"},
      {"GET /v1/job/" + long_id, "", 404, "not found"},
      {"GET /v1/allocation/" + long_id, "", 404, "not found"},
      {"GET /v1/client/stats", "", 400, "node_id"},
      {"GET /v1/client/fs/ls/none", "", 404, "allocation not found"},
      {"GET /v1/cats", "", 404, "/v1/cats"},
      {"DELETE /v1/jobs", "", 405, "DELETE"}};
  const auto before = decoded<pb::VerifyReply>(get("operator/verify")).index();
  for (const auto& each : mistakes) {
    const auto answer = ask(port, each.line, each.body);
    BOOST_TEST((answer.status == each.status && has(answer.body, each.cause)),
               each.line.substr(0, 60)
                   << ": " << answer.status << " " << answer.body.substr(0, 200));
  }
  BOOST_TEST(decoded<pb::VerifyReply>(get("operator/verify")).index() == before);
}

BOOST_AUTO_TEST_CASE(a_stale_check_and_set_updates_nothing) {
  const std::string path = "operator/scheduler/configuration";
  const auto index = decoded<pb::SchedulerConfigReply>(get(path)).index();
  const auto* spread = R"({"SchedulerAlgorithm": "spread"})";
  BOOST_TEST(
      !decoded<pb::UpdatedReply>(put(fmt::format("{}?cas={}", path, index + 1), spread)).updated());
  BOOST_TEST(
      decoded<pb::SchedulerConfigReply>(get(path)).scheduler_config().scheduler_algorithm() ==
      "binpack");
  BOOST_TEST(
      decoded<pb::UpdatedReply>(put(fmt::format("{}?cas={}", path, index), spread)).updated());
}

BOOST_AUTO_TEST_CASE(a_second_agent_is_told_what_is_taken) {
  const auto failure = [](const pb::AgentConfig& wanted) {
    const auto started = agent::instance::start(wanted, [](const error&) {});
    return started ? "" : started.error().message;
  };
  auto second = config;
  BOOST_TEST(has(failure(second), fmt::format("HTTP on port {}", port)));
  second.mutable_ports()->set_http(0);
  BOOST_TEST(has(failure(second), config.server().data_dir()));
  second.mutable_server()->set_data_dir(folder / "second");
  BOOST_TEST(has(failure(second), fmt::format("RPC on 127.0.0.1:{}", rpc_port)));
}

BOOST_AUTO_TEST_SUITE_END()

struct with_client : one_server {
  [[nodiscard]] pb::Allocation allocation_when(pb::ClientStatus status) const {
    std::vector<pb::Allocation> found;
    BOOST_REQUIRE(eventually([&] {
      found = decoded_list<pb::Allocation>(get("job/work/allocations"));
      return found.size() == 1 && found[0].client_status() == status;
    }));
    return found[0];
  }

  test_agent client{fmt::format(R"(
    client {{
      enabled = true
      servers = ["127.0.0.1:{}"]
      network_interface = "lo"
      cpu_total_compute = 1000
      gc_disk_usage_threshold = 100
    }}
    plugin "raw_exec" {{
      config {{ enabled = true }}
    }})",
                                rpc_port)};
};

BOOST_FIXTURE_TEST_SUITE(client_api, with_client)

BOOST_AUTO_TEST_CASE(files_and_logs_read_the_same_through_either_agent) {
  decoded<pb::JobReply>(client.put(
      "jobs",
      job_body("work", "",
               "echo '<b>hi' > local/a.html; echo hush > secrets/key; seq -f %099g 25000")));
  const auto id = allocation_when(pb::CLIENT_COMPLETE).id();
  std::string logged;
  for (int line = 1; line <= 25'000; ++line) logged += fmt::format("{:099}\n", line);
  for (const auto* asked : std::array<const test_agent*, 2>{this, &client}) {
    const auto fs = [&](const char* verb, const std::string& query) {
      return asked->get(fmt::format("client/fs/{}/{}?{}", verb, id, query));
    };
    const auto page = fs("cat", "path=main/local/a.html");
    BOOST_TEST(page.body == "<b>hi\n");
    BOOST_TEST(page.header("Content-Type") == "text/plain; charset=utf-8");
    BOOST_TEST(page.header("X-Content-Type-Options") == "nosniff");
    BOOST_TEST(fs("readat", "path=main/local/a.html&offset=3&limit=2").body == "hi");
    BOOST_TEST(decoded<pb::FileFrame>(
                   fs("stream", "path=main/local/a.html&follow=false&origin=end&offset=3"))
                   .data() == "hi\n");
    BOOST_TEST(fs("readat", "path=main/local/a.html&offset=3&limit=-1").body == "hi\n");
    BOOST_TEST(fs("cat", "path=main/secrets/key").status == 403);
    BOOST_TEST(fs("cat", "path=main/local/absent").status == 404);
    const std::string logs = "task=main&type=stdout&plain=true";
    BOOST_TEST((fs("logs", logs).body == logged));
    BOOST_TEST((fs("logs", logs + "&follow=true&offset=1500000").body == logged.substr(1'500'000)));
    BOOST_TEST((fs("logs", logs + "&origin=end&offset=2000000").body == logged.substr(500'000)));
    BOOST_TEST(has(asked->get(fmt::format("client/allocation/{}/snapshot", id)).body, "<b>hi"));
  }
}

BOOST_AUTO_TEST_CASE(a_followed_log_flows_until_its_task_ends) {
  const auto gate = folder / "gate";
  const auto script = fmt::format(
      "echo first; for i in $(seq 3000); do [ -e {} ] && break; sleep 0.01; done; echo last",
      gate.string());
  decoded<pb::JobReply>(put("jobs", job_body("work", "", script)));
  const auto id = allocation_when(pb::CLIENT_RUNNING).id();
  auto follower = begin_request(
      port,
      fmt::format("GET /v1/client/fs/logs/{}?task=main&type=stdout&plain=true&follow=true", id));
  BOOST_TEST(follower.read_until("first\n").ends_with("first\n"));
  BOOST_TEST(has(get(fmt::format("client/allocation/{}/stats", id)).body, "MemoryStats"));
  std::ofstream(gate) << "open";
  BOOST_TEST(reply(follower.read_all()).body == "first\nlast\n");
  const auto whole =
      decoded<pb::Allocation>(get("allocation/" + allocation_when(pb::CLIENT_COMPLETE).id()));
  auto framed = begin_request(
      port, fmt::format("GET /v1/client/fs/logs/{}?task=main&type=stdout&follow=true", id));
  BOOST_TEST(has(framed.read_until("}"), "Zmlyc3QKbGFzdAo="));
  BOOST_TEST(whole.job().id() == "work");
  BOOST_TEST(whole.task_resources().at("main").memory() == 300);
  BOOST_TEST(whole.allocated_resources().tasks().at("main").cpu().cpu_shares() == 100);
  BOOST_TEST(decoded<pb::VerifyReply>(get("operator/verify")).violations().empty());
  BOOST_TEST(framed.silent());
  BOOST_TEST(put(fmt::format("client/allocation/{}/gc", id)).status == 200);
  framed.read_all();
  BOOST_TEST(!framed.silent());
}

BOOST_AUTO_TEST_CASE(a_node_is_reached_by_its_id_and_keeps_its_secret) {
  BOOST_REQUIRE(eventually([&] { return has(get("nodes").body, "\"ready\""); }));
  const auto id = decoded<pb::AgentSelf>(client.get("agent/self")).stats().client().at("node_id");
  BOOST_TEST(decoded<pb::Node>(get("node/" + id)).resources().cpu() == 1000);
  BOOST_TEST(!has(get("node/" + id).body, "SecretID"));
  BOOST_TEST(get("nodes?filter=SecretID+is+empty").status == 400);
  decoded<pb::NodeMeta>(
      put("client/metadata", fmt::format(R"({{"NodeID": "{}", "Meta": {{"rack": "r9"}}}})", id)));
  BOOST_TEST(decoded<pb::NodeMeta>(client.get("client/metadata")).meta().at("rack") == "r9");
  BOOST_TEST(client.get("agent/health").status == 200);
  running.reset();
  BOOST_TEST(eventually([&] { return client.get("agent/health").status == 500; }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::net::testing
