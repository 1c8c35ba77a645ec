#include <netinet/in.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509.h>
#include <sys/socket.h>

#include "drivers/base/descriptor.hpp"
#include "drivers/http/client.hpp"
#include "drivers/http/stream.hpp"
#include "tests/drivers/scratch.hpp"

namespace troupe::testing {
namespace {

using namespace std::chrono_literals;
namespace http = drivers::http;
using drivers::descriptor;

// The test plays the server's part by hand, on its own thread.
struct stage {
  struct line {
    descriptor socket;

    // Up to and with `end`, or else all until the client hangs up.
    std::string hear(std::string_view end = "\r\n\r\n") const {
      std::string text;
      for (char byte = 0; !text.ends_with(end) && ::read(socket.get(), &byte, 1) == 1;)
        text += byte;
      return text;
    }
    void say(std::string_view text) const {
      BOOST_REQUIRE(::send(socket.get(), text.data(), text.size(), MSG_NOSIGNAL) ==
                    std::ssize(text));
    }
  };

  stage() {
    const timeval patience{.tv_sec = 20};
    ::setsockopt(listener.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    sockaddr_in place{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof place;
    auto* generic = reinterpret_cast<sockaddr*>(&place);
    BOOST_REQUIRE(::bind(listener.get(), generic, size) == 0 && ::listen(listener.get(), 8) == 0);
    ::getsockname(listener.get(), generic, &size);
    port = ntohs(place.sin_port);
    peer = must(web.streams_at(fmt::format("http://localhost:{}/", port)));
  }

  line accept() const { return {descriptor(::accept(listener.get(), nullptr, nullptr))}; }

  std::future<result<http::response>> send(http::request asked,
                                           const std::stop_token& cancel = {}) const {
    const auto promise = std::make_shared<std::promise<result<http::response>>>();
    peer->send(std::move(asked), cancel,
               [promise](auto reply) { promise->set_value(std::move(reply)); });
    return promise->get_future();
  }

  descriptor listener{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  int port = 0;
  http::client web;
  std::shared_ptr<http::streaming_peer> peer;
};

// For "localhost", and signed by itself.
std::shared_ptr<SSL_CTX> server_identity(const fs::path& certificate_file) {
  const std::shared_ptr<EVP_PKEY> key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const std::shared_ptr<X509> made(X509_new(), X509_free);
  X509_gmtime_adj(X509_getm_notBefore(made.get()), -60);
  X509_gmtime_adj(X509_getm_notAfter(made.get()), 3600);
  X509_NAME* name = X509_get_subject_name(made.get());
  X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>("localhost"), -1, -1, 0);
  X509_set_issuer_name(made.get(), name);
  X509_set_pubkey(made.get(), key.get());
  X509_sign(made.get(), key.get(), EVP_sha256());
  const std::shared_ptr<BIO> file(BIO_new_file(certificate_file.c_str(), "w"), BIO_free);
  PEM_write_bio_X509(file.get(), made.get());
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX_use_certificate(context.get(), made.get());
  SSL_CTX_use_PrivateKey(context.get(), key.get());
  return context;
}

BOOST_FIXTURE_TEST_SUITE(http_client, stage)

BOOST_AUTO_TEST_CASE(replies_of_every_framing_share_one_connection) {
  auto reply = send(
      {.method = "PUT", .target = "/a%20b", .headers = {{"Content-Length", "9"}}, .body = "hi"});
  auto server = accept();
  BOOST_TEST(server.hear("hi") ==
             fmt::format("PUT /a%20b HTTP/1.1\r\nHost: localhost:{}\r\nContent-Length: 2\r\n\r\nhi",
                         port));
  server.say(
      "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 404 No\r\nX-Index: 7\r\nContent-Length: "
      "4\r\n\r\ngone");
  const auto first = must(reply.get());
  BOOST_TEST((first.status == 404 && first.headers.at("x-index") == "7" && first.body == "gone"));

  reply = send({.method = "HEAD", .target = "/", .headers = {{"host", "other"}}});
  BOOST_TEST(server.hear() == "HEAD / HTTP/1.1\r\nHost: other\r\n\r\n");
  server.say("HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\n");
  BOOST_TEST(must(reply.get()).body.empty());

  reply = send({.target = "/"});
  server.hear();
  for (const char byte : std::string_view(
           "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n")) {
    server.say({&byte, 1});
  }
  BOOST_TEST(must(reply.get()).body == "abc");

  reply = send({.target = "/"});
  server.hear();
  server.say("HTTP/1.0 200 OK\r\n\r\nto the end");
  server = {};
  BOOST_TEST(must(reply.get()).body == "to the end");
}

BOOST_AUTO_TEST_CASE(only_a_read_is_repeated_when_a_kept_connection_closes) {
  const auto answer = [](const line& server) {
    server.hear();
    server.say("HTTP/1.1 204 None\r\n\r\n");
  };
  auto reply = send({.target = "/"});
  auto server = accept();
  answer(server);
  must(reply.get());

  reply = send({.target = "/"});
  server.hear();
  server = {};
  server = accept();
  answer(server);
  BOOST_TEST(must(reply.get()).status == 204);

  reply = send({.method = "POST", .target = "/"});
  server.hear();
  server = {};
  BOOST_TEST(fails_with(fault::unavailable, reply.get()));
}

BOOST_AUTO_TEST_CASE(a_bad_or_missing_reply_is_an_error) {
  for (const auto& [said, error] :
       {std::pair("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabc", "hung up"),
        std::pair("HTTP/1.1 200 OK\r\n\r\n123456789", "larger than 8"),
        std::pair("SSH-2.0\r\n\r\n", "not HTTP")}) {
    auto reply = send({.target = "/", .max_reply_bytes = 8});
    {
      const auto server = accept();
      server.hear();
      server.say(said);
    }
    BOOST_TEST(mentions(reply.get().error().message, error));
  }
  BOOST_TEST(mentions(send({.target = "/", .timeout = 20ms}).get().error().message,
                      "no reply within 20ms"));
  listener = {};
  BOOST_TEST(fails_with(fault::unavailable, send({.target = "/"}).get()));
}

BOOST_AUTO_TEST_CASE(a_stop_request_hangs_up) {
  const std::stop_source cancel;
  auto reply = send({.target = "/"}, cancel.get_token());
  const auto server = accept();
  server.hear();
  cancel.request_stop();
  char byte = 0;
  BOOST_TEST(::read(server.socket.get(), &byte, 1) == 0);
  BOOST_CHECK_THROW(reply.get(), std::future_error);
}

BOOST_AUTO_TEST_CASE(text_cannot_add_to_a_request) {
  for (const auto& asked :
       std::vector<http::request>{{.method = "GET / HTTP/1.1\r\nX:", .target = "/"},
                                  {.target = "/a HTTP/1.1\r\nX: y"},
                                  {.target = "/", .headers = {{"A", "b\r\nX: y"}}},
                                  {.target = "/", .headers = {{"A: b\r\nX", "y"}}}}) {
    BOOST_TEST(fails_with(fault::invalid, send(asked).get()));
  }
  for (const char* address :
       {"localhost:80", "ftp://a", "http://a/b", "http://a\r\nX:1", "unix://"}) {
    BOOST_TEST(fails_with(fault::invalid, web.at(address)));
  }
  BOOST_TEST(http::escape("a/b c&é~") == "a%2Fb%20c%26%C3%A9~");
}

BOOST_AUTO_TEST_CASE(an_upgraded_stream_is_read_at_its_receivers_pace) {
  std::mutex mutex;
  std::string heard;
  std::function<void()> more;
  std::promise<int> status;
  const auto has_heard = [&](std::string_view text) {
    const std::scoped_lock lock(mutex);
    return heard == text;
  };
  const auto take = [&](const std::string& piece, std::function<void()> next) {
    const std::scoped_lock lock(mutex);
    heard += piece;
    more = std::move(next);
  };
  const auto stream =
      peer->open({.target = "/"},
                 {.piece = take,
                  .ended = [&](const auto& reply) { status.set_value(reply ? reply->status : 0); }},
                 0);
  auto server = accept();
  server.hear();
  server.say("HTTP/1.1 101 Upgraded\r\n\r\none");
  BOOST_REQUIRE(eventually([&] { return has_heard("one"); }));
  server.say("two");
  stream->write("typed", nullptr);
  stream->close_input();
  BOOST_TEST(server.hear() == "typed");
  BOOST_TEST(has_heard("one"));

  std::exchange(more, nullptr)();
  BOOST_REQUIRE(eventually([&] { return has_heard("onetwo"); }));
  server = {};
  more();
  BOOST_TEST(status.get_future().get() == 101);
}

BOOST_AUTO_TEST_CASE(tls_checks_the_authority_and_the_name) {
  const scratch files;
  const std::string authority = files.path / "ca.pem";
  const auto identity = server_identity(authority);
  const auto attempt = [&](const char* host, const http::tls_settings& tls) {
    peer = must(web.streams_at(fmt::format("https://{}:{}", host, port), tls));
    auto reply = send({.target = "/"});
    const auto server = accept();
    const std::shared_ptr<SSL> session(SSL_new(identity.get()), SSL_free);
    SSL_set_fd(session.get(), server.socket.get());
    std::array<char, 512> request{};
    if (SSL_accept(session.get()) == 1 &&
        SSL_read(session.get(), request.data(), request.size()) > 0) {
      constexpr std::string_view text = "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nsafe";
      SSL_write(session.get(), text.data(), text.size());
    }
    const auto outcome = reply.get();
    return outcome ? outcome->body : outcome.error().message;
  };
  BOOST_TEST(attempt("localhost", {.ca_file = authority}) == "safe");
  BOOST_TEST(attempt("127.0.0.1", {.ca_folder = files.path, .server_name = "localhost"}) == "safe");
  BOOST_TEST(attempt("127.0.0.1", {.verify = false}) == "safe");
  BOOST_TEST(mentions(attempt("localhost", {}), "self-signed"));
  BOOST_TEST(mentions(attempt("127.0.0.1", {.ca_file = authority}), "IP address mismatch"));
  BOOST_TEST(mentions(attempt("localhost", {.ca_file = authority, .server_name = "b"}),
                      "hostname mismatch"));
  BOOST_TEST(mentions(web.at("https://a", {.ca_file = "/missing"}).error().message, "/missing"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::testing
