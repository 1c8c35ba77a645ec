#include "apps/cli/http.hpp"

#include <poll.h>
#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <chrono>
#include <cstdlib>
#include <limits>

#include "apps/cli/failure.hpp"
#include "apps/cli/terminal.hpp"
#include "net/http/websocket.hpp"

namespace troupe::cli {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using tcp = asio::ip::tcp;

constexpr auto connect_limit = std::chrono::seconds(10);
constexpr auto read_size = std::size_t{64} * 1024;

std::string target_of(const http_request& request) {
  std::string target = request.path;
  char separator = '?';
  for (const auto& [name, value] : request.parameters) {
    if (value.empty()) continue;
    target += fmt::format("{}{}={}", std::exchange(separator, '&'), name, escape(value));
  }
  return target;
}

class websocket_conversation final : public conversation {
 public:
  websocket_conversation(asio::io_context& events, troupe::http::socket opened,
                         const troupe::http::request& asked)
      : events_(events), socket_(std::make_shared<troupe::http::socket>(std::move(opened))) {
    talk_ = troupe::http::websocket::dial(socket_, asked,
                                          {.message =
                                               [this](const std::string& message) {
                                                 (*heard_)(message);
                                                 talk_->read_next();
                                               },
                                           .closed = [this](const result<>& how) { end_ = how; }});
  }

  result<> listen(const byte_sink& heard) override {
    heard_ = &heard;
    events_.restart();
    while (!end_ && events_.run_one() > 0) {
    }
    return end_.value_or(result<>());
  }

  void say(std::string message, std::function<void()> written) override {
    asio::post(events_, [this, message = std::move(message), written = std::move(written)] {
      talk_->write(message, written);
    });
  }

  void hang_up() override {
    asio::post(events_, [this] { end_.emplace(); });
  }

 private:
  asio::io_context& events_;
  std::shared_ptr<troupe::http::socket> socket_;
  std::shared_ptr<troupe::http::websocket> talk_;
  const byte_sink* heard_ = nullptr;
  std::optional<result<>> end_;
};

}  // namespace

std::string escape(std::string_view text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

class http_client::connection {
 public:
  connection(const std::string& address, std::string token) : token_(std::move(token)) {
    const auto url = boost::urls::parse_absolute_uri(address);
    if (url && url->scheme_id() == boost::urls::scheme::https) {
      throw failure("The address {} is not supported: Troupe does not speak TLS yet", address);
    }
    if (url && url->has_userinfo()) {
      throw failure("A user name or password in the agent's address is not supported");
    }
    if (!url || url->scheme_id() != boost::urls::scheme::http || url->encoded_host().empty()) {
      throw failure(R"(The agent's address must be like http://127.0.0.1:4646, not "{}")", address);
    }
    if (printable(token_) != token_) throw failure("The token holds a control character");
    host_ = url->host_address();
    port_ = url->has_port() ? std::string(url->port()) : "80";
    authority_ = std::string(url->encoded_host_and_port());
    root_ = std::string(url->encoded_path());
    if (root_.ends_with('/')) root_.pop_back();
  }

  http_reply send(const http_request& request, const byte_sink& sink) {
    if (!usable()) connect();
    try {
      write(request);
      return read(sink);
    } catch (const boost::system::system_error& broken) {
      socket_.close();
      throw failure("Lost the connection to the agent at {}: {}", authority_,
                    broken.code().message());
    }
  }

  std::unique_ptr<conversation> converse(const http_request& request) {
    if (!usable()) connect();
    troupe::http::request asked{.target = root_ + target_of(request),
                                .headers = {{"host", authority_}}};
    if (!token_.empty()) asked.headers.emplace_back("X-Nomad-Token", token_);
    return std::make_unique<websocket_conversation>(events_, std::move(socket_), asked);
  }

 private:
  // An idle connection that has something to read was closed by the agent.
  bool usable() {
    pollfd idle{.fd = socket_.native_handle(), .events = POLLIN};
    return socket_.is_open() && ::poll(&idle, 1, 0) == 0;
  }

  void connect() {
    boost::system::error_code problem;
    const auto places = tcp::resolver(events_).resolve(host_, port_, {}, problem);
    if (!problem) {
      problem = asio::error::timed_out;
      asio::async_connect(socket_, places, [&](auto outcome, const auto&) { problem = outcome; });
      events_.restart();
      events_.run_for(connect_limit);
    }
    if (problem) {
      throw failure(
          "No agent answers at {}: {}.\nStart one with `troupe agent -dev`, or name another with "
          "-address or NOMAD_ADDR.",
          authority_, problem.message());
    }
    socket_.set_option(tcp::no_delay(true));
    socket_.set_option(asio::socket_base::keep_alive(true));
    buffer_.clear();
    buffer_.reserve(read_size);
  }

  void write(const http_request& request) {
    http::request<http::string_body> message(http::string_to_verb(request.method),
                                             root_ + target_of(request), 11, request.body);
    message.set(http::field::host, authority_);
    if (!token_.empty()) message.set("X-Nomad-Token", token_);
    message.prepare_payload();
    // An agent may refuse a body before it has all of it, and its reply then says why.
    boost::system::error_code told_by_the_reply;
    http::write(socket_, message, told_by_the_reply);
  }

  http_reply read(const byte_sink& sink) {
    http::response_parser<http::string_body> parser;
    parser.body_limit(std::numeric_limits<std::uint64_t>::max());
    http::read_header(socket_, buffer_, parser);
    auto& message = parser.get();
    const bool streams = sink && message.result() == http::status::ok;
    while (!parser.is_done()) {
      http::read_some(socket_, buffer_, parser);
      if (!streams) continue;
      sink(message.body());
      message.body().clear();
    }
    if (!parser.keep_alive()) socket_.close();
    return {.status = message.result_int(),
            .index = std::strtoull(std::string(message["X-Nomad-Index"]).c_str(), nullptr, 10),
            .next_token = std::string(message["X-Nomad-NextToken"]),
            .body = std::move(message.body())};
  }

  std::string token_;
  std::string host_;
  std::string port_;
  std::string authority_;
  std::string root_;
  asio::io_context events_{1};
  troupe::http::socket socket_{events_};
  boost::beast::flat_buffer buffer_;
};

http_client::http_client(const std::string& address, std::string token, const tls_choices&)
    : connection_(std::make_unique<connection>(address, std::move(token))) {}

http_client::~http_client() = default;

http_reply http_client::send(const http_request& request, const byte_sink& sink) {
  return connection_->send(request, sink);
}

std::unique_ptr<conversation> http_client::converse(const http_request& request) {
  return connection_->converse(request);
}

}  // namespace troupe::cli
