#include "net/http/listener.hpp"

#include "net/http/origin.hpp"
#include "tests/net/support.hpp"

namespace troupe::net::testing {
namespace {

struct served {
  explicit served(int per_client = 0)
      : server(http::listener::open({"127.0.0.1", 0, per_client, {"troupe.example"}}).value()),
        port(server->port()) {
    server->start([this](const http::request& asked, const std::shared_ptr<http::responder>& out) {
      if (asked.target == "/flood") return hose.start(out);
      if (asked.target == "/wait") {
        held = out;
        out->on_gone([this] { left = true; });
        waiting = true;
        return;
      }
      if (asked.target == "/handed-over") {
        out->begin({});
        return std::thread([out] { out->write("hello", [out] { out->end(); }); }).join();
      }
      if (asked.target == "/split")
        return out->send_text(200, "", {{"X-Note", "a\r\nX-Forged: b"}});
      if (!asked.target.starts_with("/stream")) {
        return out->send_text(200,
                              fmt::format("[{} {} {}]", asked.method, asked.target, asked.body));
      }
      out->begin({});
      out->write("hello", [out, whole = asked.target == "/stream"] {
        if (whole) out->end();
      });
    });
  }
  served(const served&) = delete;
  served& operator=(const served&) = delete;
  ~served() { server->stop(); }

  std::unique_ptr<http::listener> server;
  int port;
  firehose hose;
  std::shared_ptr<http::responder> held;
  std::atomic<bool> waiting = false;
  std::atomic<bool> left = false;
};

BOOST_FIXTURE_TEST_SUITE(listener, served)

BOOST_AUTO_TEST_CASE(what_another_thread_writes_follows_the_head) {
  const auto answer = ask(port, "GET /handed-over");
  BOOST_TEST(answer.status == 200);
  BOOST_TEST(answer.body == "hello");
}

BOOST_AUTO_TEST_CASE(answers_pipelined_requests_in_order) {
  caller out(port);
  out.send(
      "PUT /a HTTP/1.1\r\nContent-Length: 2\r\n\r\nhiGET /stream HTTP/1.1\r\n\r\n"
      "PUT /c HTTP/1.1\r\nTransfer-Encoding: chunked\r\nConnection: "
      "close\r\n\r\n2\r\nyo\r\n0\r\n\r\n");
  const auto& heard = out.read_all();
  BOOST_TEST(has(heard, "[PUT /a hi]HTTP/1.1 200"));
  BOOST_TEST(has(heard, "\r\n\r\n5\r\nhello\r\n0\r\n\r\nHTTP/1.1 200"));
  BOOST_TEST(heard.ends_with("[PUT /c yo]"));
}

BOOST_AUTO_TEST_CASE(invites_a_body_that_waits_to_be_asked) {
  caller out(port);
  out.send("PUT /a HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n");
  BOOST_TEST(out.read_until("\r\n\r\n") == "HTTP/1.1 100 Continue\r\n\r\n");
  out.send("hi");
  BOOST_TEST(out.read_until("]").ends_with("[PUT /a hi]"));
}

BOOST_AUTO_TEST_CASE(takes_a_large_body_whole) {
  const std::string body(std::size_t{3} << 20U, 'b');
  BOOST_TEST((ask(port, "PUT /a", body).body == "[PUT /a " + body + "]"));
}

BOOST_AUTO_TEST_CASE(a_reply_to_head_has_no_body) { BOOST_TEST(ask(port, "HEAD /a").body.empty()); }

BOOST_AUTO_TEST_CASE(refuses_what_is_too_large_or_not_http) {
  caller large(port);
  large.send(
      fmt::format("PUT /a HTTP/1.1\r\nContent-Length: {}\r\n\r\n", http::max_body_bytes + 1));
  BOOST_TEST(reply(large.read_all()).status == 413);
  BOOST_TEST(ask(port, "GET /a", "", "X: " + std::string(2 * http::max_header_bytes, 'h') + "\r\n")
                 .status == 431);
  caller other(port);
  other.send("\x16\x03\x01 hello\r\n\r\n");
  BOOST_TEST(reply(other.read_all()).status == 400);
}

BOOST_AUTO_TEST_CASE(a_header_cannot_add_another) {
  BOOST_TEST(!has(ask(port, "GET /split").head, "X-Forged"));
}

BOOST_AUTO_TEST_CASE(a_dropped_stream_does_not_look_complete) {
  caller out(port);
  out.send("GET /stream/broken HTTP/1.1\r\n\r\n");
  BOOST_TEST(out.read_all().ends_with("5\r\nhello\r\n"));
}

BOOST_AUTO_TEST_CASE(tells_a_waiting_handler_that_its_caller_left) {
  auto out = begin_request(port, "GET /wait");
  BOOST_REQUIRE(eventually([&] { return waiting.load(); }));
  BOOST_TEST(!left);
  out.hang_up();
  BOOST_TEST(eventually([&] { return left.load(); }));
}

BOOST_AUTO_TEST_CASE(a_connection_is_reused_after_a_wait) {
  caller out(port);
  out.send("GET /wait HTTP/1.1\r\n\r\n");
  BOOST_REQUIRE(eventually([&] { return waiting.load(); }));
  held->send_text(200, "done");
  out.read_until("done");
  out.send("GET /a HTTP/1.1\r\n\r\n");
  BOOST_TEST(out.read_until("]").ends_with("[GET /a ]"));
  BOOST_TEST(!left);
}

BOOST_AUTO_TEST_CASE(a_slow_reader_holds_back_only_its_own_producer) {
  auto slow = begin_request(port, "GET /flood");
  BOOST_TEST(hose.stalls());
  BOOST_TEST(ask(port, "GET /a").status == 200);
  slow.hang_up();
  BOOST_TEST(eventually([&] { return hose.gone.load(); }));
}

BOOST_AUTO_TEST_CASE(limits_the_connections_of_one_client) {
  const served limited(1);
  caller first(limited.port);
  first.send("GET /a HTTP/1.1\r\n\r\n");
  first.read_until("]");
  BOOST_TEST(reply(caller(limited.port).read_all()).status == 429);
  first.hang_up();
  BOOST_TEST(eventually([&] { return ask(limited.port, "GET /a").status == 200; }));
}

BOOST_AUTO_TEST_CASE(names_a_busy_port) {
  const auto second = http::listener::open({"127.0.0.1", port});
  BOOST_REQUIRE(!second);
  BOOST_TEST(has(second.error().message,
                 fmt::format("port {} of 127.0.0.1: Address already in use", port)));
}

BOOST_AUTO_TEST_CASE(keeps_other_origins_and_host_names_out) {
  for (const auto* headers :
       {"Host: localhost:4646\r\n", "Host: 127.0.0.2\r\n", "Host: [::1]:4646\r\n",
        "Host: [::1]\r\n", "Host: Troupe.Example:443\r\nOrigin: https://troupe.example:443\r\n",
        "Host: localhost\r\nSec-Fetch-Site: same-origin\r\n",
        "Host: localhost\r\nSec-Fetch-Site: none\r\n"}) {
    BOOST_TEST(ask(port, "GET /a", "", headers).status == 200, headers);
  }
  for (const auto* headers :
       {"Host: other.example\r\n", "Host: 127.0.0.1.other.example\r\n",
        "Host: localhost.example\r\n", "Host: other.example\r\nOrigin: http://other.example\r\n",
        "Host: localhost\r\nOrigin: null\r\n",
        "Host: localhost:4646\r\nOrigin: http://localhost:3000\r\n",
        "Host: localhost\r\nSec-Fetch-Site: same-site\r\n",
        "Host: localhost\r\nSec-Fetch-Site: cross-site\r\n"}) {
    BOOST_TEST(ask(port, "GET /a", "", headers).status == 403, headers);
  }
}

BOOST_AUTO_TEST_CASE(beyond_loopback_any_host_name_will_do_but_no_other_origin) {
  BOOST_CHECK(http::check_origin({.headers = {{"host", "a.example"}}}, std::nullopt));
  BOOST_CHECK(!http::check_origin(
      {.headers = {{"host", "a.example"}, {"origin", "http://b.example"}}}, std::nullopt));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::net::testing
