// Real gRPC between a switchboard and an uplink, with stand-ins for the leader and the client.
#include <fstream>
#include <future>

#include "net/http/listener.hpp"
#include "net/rpc/disk_fetcher.hpp"
#include "net/rpc/server_peer.hpp"
#include "net/rpc/switchboard.hpp"
#include "net/rpc/uplink.hpp"
#include "tests/net/support.hpp"
#include "tests/state/fixture.hpp"

namespace troupe::net::testing {
namespace {

std::string loopback(int port) { return fmt::format("127.0.0.1:{}", port); }

// Welcomes each message, except one from the wrong region.
struct polite_session : leader::session {
  explicit polite_session(leader::client_link to) : link(std::move(to)) {}
  void receive(pb::ClientMessage message) override {
    if (message.region() != "global") return link.close({fault::invalid, "wrong region"});
    pb::ServerMessage answer;
    answer.mutable_welcome();
    link.send(answer);
  }
  leader::client_link link;
};

struct counting_node : client::link {
  void connected(sender send) override {
    pb::ClientMessage hello;
    hello.set_region(region);
    send(hello);
  }
  void receive(pb::ServerMessage /*message*/) override { ++welcomes; }
  void disconnected() override { ++disconnections; }

  std::string region = "global";
  std::atomic<int> welcomes = 0;
  std::atomic<int> disconnections = 0;
};

// Sends /node/... on to the node, and answers the rest itself.
struct test_server {
  explicit test_server(int wanted_port = 0, int per_client = 0) {
    node.set_id("n1");
    node.set_secret_id("hush");
    port = transport
               .listen({.address = loopback(wanted_port), .max_connections_per_client = per_client},
                       [this](auto method, const auto& stream) { board.accept(method, stream); })
               .value();
  }
  test_server(const test_server&) = delete;
  test_server& operator=(const test_server&) = delete;
  ~test_server() { transport.stop(); }

  void serve(http::request asked, std::shared_ptr<http::responder> out) {
    if (asked.target == "/never") {
      ++held;
      return out->on_gone([this, out] { --held; });
    }
    if (asked.target == "/long") return out->send_text(200, std::string(2'500'000, 'l'));
    if (asked.target == "/server")
      return out->send_text(201, asked.body + std::string(asked.header("x-note")));
    if (has(asked.target, "/gone/"))
      return out->send_error({fault::not_found, "no such allocation"});
    auto called = node;
    if (asked.target == "/node/impostor") called.set_secret_id("other");
    board.call(called, std::move(asked), std::move(out));
  }

  std::atomic<int> held = 0;
  rpc::transport transport;
  pb::Node node;
  rpc::switchboard board{
      [](auto link) { return std::make_unique<polite_session>(std::move(link)); },
      [this](auto asked, auto out) { serve(std::move(asked), std::move(out)); }};
  int port = 0;
};

// Forwards whatever comes to its own HTTP port.
struct test_client {
  explicit test_client(const std::vector<int>& ports, const char* region = "global") {
    node.region = region;
    std::vector<std::shared_ptr<rpc::channel>> channels;
    channels.reserve(ports.size());
    for (const int each : ports) channels.push_back(transport.connect(loopback(each)));
    link = std::make_shared<rpc::uplink>(timers, channels, true);
    rpc::uplink::attendance attends{
        .serve = [this](const auto& asked, const auto& out) { serve(asked, out); }};
    attends.credentials.set_node_id("n1");
    attends.credentials.set_secret_id("hush");
    link->start(node, attends);
    front->start([this](auto asked, auto out) { link->forward(std::move(asked), std::move(out)); });
  }
  test_client(const test_client&) = delete;
  test_client& operator=(const test_client&) = delete;
  ~test_client() {
    front->stop();
    transport.stop();
  }

  void serve(const http::request& asked, const std::shared_ptr<http::responder>& out) {
    if (asked.target == "/node/flood") return hose.start(out);
    if (asked.target.starts_with("/node")) return out->send_text(200, "from the node");
    out->begin({});
    out->write("disk ", [out, whole = has(asked.target, "/whole/")] {
      if (whole) out->write("data", [out] { out->end(); });
    });
  }

  [[nodiscard]] bool joined(int times = 1) const {
    return eventually([&] { return node.welcomes >= times; });
  }
  [[nodiscard]] bool troubled_by(std::string_view words) const {
    return eventually([&] {
      const auto reachable = link->reachable();
      return !reachable && has(reachable.error().message, words);
    });
  }

  std::unique_ptr<http::listener> front = http::listener::open({"127.0.0.1"}).value();
  rpc::transport transport;
  firehose hose;
  counting_node node;
  runtime::system timers;
  std::shared_ptr<rpc::uplink> link;
};

struct pair_of_agents {
  pair_of_agents() { BOOST_REQUIRE(client.joined()); }

  std::optional<test_server> server{std::in_place};
  test_client client{{server->port}};
  int port = client.front->port();
};

BOOST_FIXTURE_TEST_SUITE(streams, pair_of_agents)

BOOST_AUTO_TEST_CASE(a_request_is_forwarded_whole) {
  const auto answer = ask(port, "PUT /server", "body ", "X-Note: header\r\n");
  BOOST_TEST(answer.status == 201);
  BOOST_TEST(answer.body == "body header");
  BOOST_TEST(answer.header("Content-Type") == "text/plain; charset=utf-8");
  BOOST_TEST((ask(port, "GET /long").body == std::string(2'500'000, 'l')));
}

BOOST_AUTO_TEST_CASE(a_nodes_own_code_gets_a_reply_that_comes_in_pieces) {
  const auto servers = rpc::make_server_peer(client.timers, [&](auto asked, auto out) {
    client.link->forward(std::move(asked), std::move(out));
  });
  const auto heard = std::make_shared<std::promise<result<drivers::http::response>>>();
  auto outcome = heard->get_future();
  servers->send({.target = "/long"}, {},
                [heard](auto whole) { heard->set_value(std::move(whole)); });
  const auto answer = outcome.get();
  BOOST_REQUIRE(answer);
  BOOST_TEST(answer->status == 200);
  BOOST_TEST((answer->body == std::string(2'500'000, 'l')));
}

BOOST_AUTO_TEST_CASE(only_the_node_with_the_stored_secret_is_called) {
  BOOST_TEST(ask(port, "GET /node").body == "from the node");
  const auto refused = ask(port, "GET /node/impostor");
  BOOST_TEST(refused.status == 500);
  BOOST_TEST(has(refused.body, "is not connected"));
}

BOOST_AUTO_TEST_CASE(a_slow_reader_holds_back_a_node_two_hops_away) {
  auto slow = begin_request(port, "GET /node/flood");
  BOOST_TEST(client.hose.stalls());
  BOOST_TEST(ask(port, "GET /node").body == "from the node");
  slow.hang_up();
  BOOST_TEST(eventually([&] { return client.hose.gone.load(); }));
}

BOOST_AUTO_TEST_CASE(a_node_returns_to_a_restarted_server) {
  const int address = server->port;
  server.reset();
  BOOST_TEST(client.troubled_by("127.0.0.1"));
  BOOST_TEST(ask(port, "GET /server").status == 500);
  server.emplace(address);
  BOOST_REQUIRE(client.joined(2));
  BOOST_TEST(client.node.disconnections >= 1);
  BOOST_TEST(ask(port, "GET /node").body == "from the node");
}

BOOST_AUTO_TEST_CASE(only_what_is_harmless_comes_back_to_be_sent_again) {
  std::atomic<int> returns = 0;
  const auto front = http::listener::open({"127.0.0.1"}).value();
  front->start([&](auto asked, auto out) {
    client.link->forward(std::move(asked), out, [&returns, out](const error&, bool taken) {
      ++returns;
      out->send_text(taken ? 203 : 204, "");
    });
  });
  auto left = begin_request(front->port(), "GET /never");
  BOOST_REQUIRE(eventually([&] { return server->held == 1; }));
  left.hang_up();
  BOOST_REQUIRE(eventually([&] { return server->held == 0; }));

  auto read = std::async([&] { return ask(front->port(), "GET /never").status; });
  auto write = std::async([&] { return ask(front->port(), "PUT /never").body; });
  BOOST_REQUIRE(eventually([&] { return server->held == 2; }));
  server.reset();
  BOOST_TEST(read.get() == 203);
  BOOST_TEST(has(write.get(), "may have been carried out"));
  BOOST_REQUIRE(client.troubled_by("failed to connect"));
  BOOST_TEST(ask(front->port(), "PUT /never").status == 204);
  BOOST_TEST(returns == 2);
  front->stop();
}

BOOST_AUTO_TEST_CASE(a_node_moves_on_from_a_dead_server) {
  const int dead = test_server().port;
  BOOST_TEST(test_client({dead, server->port}).joined());
}

BOOST_AUTO_TEST_CASE(a_dead_server_is_named_once_with_the_cause) {
  const int dead = test_server().port;
  const auto words = fmt::format(
      "no server can be reached: {}: failed to connect: Connection refused", loopback(dead));
  BOOST_TEST(test_client({dead}).troubled_by(words));
}

BOOST_AUTO_TEST_CASE(a_refused_node_knows_why) {
  BOOST_TEST(test_client({server->port}, "mars").troubled_by("wrong region"));
}

BOOST_AUTO_TEST_CASE(the_connections_of_one_client_are_limited) {
  const test_server limited(0, 1);
  const test_client first({limited.port});
  BOOST_REQUIRE(first.joined());
  const test_client second({limited.port});
  BOOST_TEST(second.troubled_by("rpc_max_conns_per_client"));
  BOOST_TEST(second.node.welcomes == 0);
}

BOOST_AUTO_TEST_CASE(a_busy_port_is_not_shared) {
  rpc::transport second;
  BOOST_CHECK(!second.listen({loopback(server->port)}, [](auto, const auto&) {}));
}

BOOST_AUTO_TEST_CASE(a_disk_arrives_whole_or_fails) {
  const state::testing::scratch_folder scratch;
  std::filesystem::create_directories(scratch.folder);
  rpc::disk_fetcher disks(client.timers, [&](auto asked, auto out) {
    client.link->forward(std::move(asked), std::move(out));
  });
  const auto fetch = [&](const char* allocation) {
    std::promise<result<>> outcome;
    disks.fetch({"default", allocation, scratch.folder / "disk", 1min},
                runtime::reply<void>([&](const result<>& done) { outcome.set_value(done); }));
    return outcome.get_future().get();
  };
  BOOST_REQUIRE(fetch("whole"));
  std::string stored;
  std::getline(std::ifstream(scratch.folder / "disk"), stored);
  BOOST_TEST(stored == "disk data");
  BOOST_CHECK(fetch("gone").error().kind == fault::not_found);
  for (int tries = 0; tries < 20; ++tries) {
    const auto why = fetch("broken").error();
    BOOST_REQUIRE(why.kind == fault::unavailable && !has(why.message, "timed out"));
  }
  client.transport.stop();
  disks.stop();
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::net::testing
