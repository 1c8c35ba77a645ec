// Bodies that are streamed, from a socket and over the relay, and a listener that drains.
#include <deque>
#include <future>

#include "net/http/listener.hpp"
#include "net/rpc/methods.hpp"
#include "net/rpc/relay.hpp"
#include "tests/net/support.hpp"

namespace troupe::net::testing {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20U;

// Counts the bytes of a body, and answers with that count and the sender.
struct sink {
  void serve(const http::request& asked, const std::shared_ptr<http::responder>& out) {
    if (asked.target == "/stream/refuse") return out->send_error({fault::forbidden, "not you"});
    if (asked.target == "/hold") return held.set_value(out);
    if (!asked.body_follows) return out->send_text(200, "[whole " + asked.body + "]");
    out->on_gone([this] { gone = true; });
    out->take_body([this, out, asked](const std::string& piece, std::function<void()> more) {
      if (piece.empty())
        return out->send_text(200, fmt::format("[{} {}]", taken.load(), asked.sender));
      if (asked.target == "/stream/damaged") return out->send_error({fault::invalid, "[damaged]"});
      if (taken.fetch_add(piece.size()) == 0 && asked.target == "/stream/slow")
        return paused.set_value(std::move(more));
      more();
    });
  }

  std::atomic<std::size_t> taken = 0;
  std::atomic<bool> gone = false;
  std::promise<std::function<void()>> paused;
  std::promise<std::shared_ptr<http::responder>> held;
};

// A listener whose requests reach the sink after `Hops` relays.
template <int Hops>
struct way_to_sink {
  way_to_sink() {
    for (int hop = 0; hop < Hops; ++hop) add_hop();
    front->start(first);
  }
  way_to_sink(const way_to_sink&) = delete;
  way_to_sink& operator=(const way_to_sink&) = delete;
  ~way_to_sink() {
    front->stop();
    for (auto& each : agents) each.stop();
  }

  void add_hop() {
    auto& agent = agents.emplace_back();
    const auto opened = agent.listen({"127.0.0.1:0"}, [next = first](auto, const auto& over) {
      auto writer = std::make_shared<rpc::reply_writer>(over);
      over->listen({.message =
                        [next, writer, asked = false](const std::string& bytes) mutable {
                          if (std::exchange(asked, true)) return writer->receive(bytes);
                          pb::HttpCall call;
                          call.ParseFromString(bytes);
                          next(rpc::to_request(std::move(call)), writer->responder());
                        },
                    .closed = [writer](const error&) { writer->closed(); }});
    });
    first = [to = agent.connect(fmt::format("127.0.0.1:{}", opened.value()))](auto asked,
                                                                              auto out) {
      const auto over = to->dial(rpc::methods::forward);
      auto reader = std::make_shared<rpc::reply_reader>(over, std::move(out));
      over->listen({.message = [reader](const std::string& bytes) { reader->receive(bytes); },
                    .closed = [reader](const error& why) { reader->closed(why); }});
      over->write(rpc::to_call(std::move(asked)));
    };
  }

  [[nodiscard]] caller announce(std::string_view target, std::size_t size,
                                std::string_view headers = {}) const {
    caller out(port);
    out.send(fmt::format("PUT {} HTTP/1.1\r\n{}Content-Length: {}\r\n\r\n", target, headers, size));
    return out;
  }

  std::unique_ptr<http::listener> front =
      http::listener::open(
          {.address = "127.0.0.1",
           .streams_body = [](auto, auto target) { return target.starts_with("/stream"); }})
          .value();
  int port = front->port();
  std::deque<rpc::transport> agents;
  sink end;
  http::handler first = [this](const auto& asked, const auto& out) { end.serve(asked, out); };
};

using ways = std::tuple<way_to_sink<0>, way_to_sink<2>>;

BOOST_AUTO_TEST_SUITE(uploads)

BOOST_AUTO_TEST_CASE_TEMPLATE(a_body_of_any_size_comes_at_its_readers_pace, Way, ways) {
  constexpr std::size_t mebibytes = 160;
  Way way;
  auto out = way.announce("/stream/slow", mebibytes * mebibyte);
  std::atomic<std::size_t> sent = 0;
  const std::jthread sender([&] {
    for (const std::string piece(mebibyte, 'u'); sent < mebibytes; ++sent) out.send(piece);
  });
  const auto more = way.end.paused.get_future().get();
  for (std::size_t before = mebibytes; std::exchange(before, sent) != sent;) {
    std::this_thread::sleep_for(100ms);
  }
  BOOST_TEST(sent < mebibytes / 2);
  more();
  BOOST_TEST(has(out.read_until("]"), fmt::format("[{} 127.0.0.1]", mebibytes * mebibyte)));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(chunks_are_invited_and_the_connection_goes_on, Way, ways) {
  Way way;
  caller out(way.port);
  out.send("PUT /stream HTTP/1.1\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n");
  BOOST_TEST(out.read_until("\r\n\r\n") == "HTTP/1.1 100 Continue\r\n\r\n");
  out.send("2\r\nab\r\n3\r\ncde\r\n0\r\n\r\nPUT /a HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi");
  BOOST_TEST(has(out.read_until("[whole hi]"), "[5 127.0.0.1]HTTP/1.1 200"));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_refusal_needs_none_of_the_body, Way, ways) {
  Way way;
  const reply refused(
      way.announce("/stream/refuse", mebibyte << 20U, "Expect: 100-continue\r\n").read_all());
  BOOST_TEST(refused.status == 403);
  BOOST_TEST(refused.header("Connection") == "close");
  auto out = way.announce("/stream/damaged", mebibyte);
  out.send("GET /smuggled HTTP/1.1\r\n\r\n");
  BOOST_TEST(out.read_all().ends_with("[damaged]"));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_body_that_breaks_off_does_not_look_complete, Way, ways) {
  Way way;
  auto out = way.announce("/stream", mebibyte);
  out.send("half");
  BOOST_REQUIRE(eventually([&] { return way.end.taken == 4; }));
  out.hang_up();
  BOOST_TEST(eventually([&] { return way.end.gone.load(); }));
}

BOOST_FIXTURE_TEST_CASE(other_chunked_bodies_keep_their_limit, way_to_sink<0>) {
  caller out(port);
  out.send(fmt::format("PUT /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n{:x}\r\n",
                       http::max_body_bytes + 1));
  BOOST_TEST(reply(out.read_all()).status == 413);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(draining, way_to_sink<0>)

BOOST_AUTO_TEST_CASE(a_request_in_flight_finishes_and_idle_connections_close) {
  auto idle = announce("/a", 0);
  idle.read_until("]");
  auto busy = announce("/hold", 0);
  const auto out = end.held.get_future().get();
  auto drained = std::async(std::launch::async, [&] { front->drain(1min); });
  BOOST_TEST(idle.read_all().ends_with("]"));
  BOOST_TEST((drained.wait_for(50ms) == std::future_status::timeout));
  out->send_text(200, "done");
  const reply last(busy.read_all());
  BOOST_TEST(last.body == "done");
  BOOST_TEST(last.header("Connection") == "close");
  busy.hang_up();
  BOOST_TEST((drained.wait_for(30s) == std::future_status::ready));
  BOOST_TEST(http::listener::open({"127.0.0.1", port}).has_value());
}

BOOST_AUTO_TEST_CASE(patience_ends) {
  const auto busy = announce("/hold", 0);
  const auto out = end.held.get_future().get();
  front->drain(10ms);
  BOOST_TEST(busy.silent());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::net::testing
