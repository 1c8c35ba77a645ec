#include "apps/cli/http.hpp"

#include <absl/strings/ascii.h>
#include <unistd.h>
#include <array>
#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <limits>

#include "apps/cli/failure.hpp"
#include "apps/cli/terminal.hpp"
#include "net/http/line.hpp"
#include "net/http/websocket.hpp"
#include "net/tls/context.hpp"

namespace troupe::cli {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using tcp = asio::ip::tcp;
using boost::system::error_code;
using troupe::http::line;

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

tls::context context_for(const tls_choices& chosen) {
  if (chosen.certificate_file.empty() != chosen.key_file.empty()) {
    throw failure("Give both -client-cert and -client-key, or neither");
  }
  std::optional<tls::identity> own;
  if (!chosen.key_file.empty())
    own = must(tls::read_identity(chosen.certificate_file, chosen.key_file));
  std::optional<tls::authorities> trusted;
  if (!chosen.ca_file.empty()) {
    trusted.emplace(must(tls::read_certificates(chosen.ca_file)));
  } else if (!chosen.ca_folder.empty()) {
    trusted.emplace(must(tls::read_certificate_folder(chosen.ca_folder)));
  }
  return must(tls::dialling_context(own, trusted, chosen.verify));
}

std::string_view advice_on(const std::string& tls_trouble) {
  const auto says = [&](const char* words) { return tls_trouble.find(words) != std::string::npos; };
  if (says("plain text")) return "\nBegin its address with http://.";
  if (says("unknown CA")) return "\nName its CA with -ca-cert or NOMAD_CACERT.";
  if (says("mismatch")) return "\nGive one of its certificate's names with -tls-server-name.";
  if (says("alert")) return "\nCheck -client-cert and -client-key. The agent's log says more.";
  return "";
}

class websocket_conversation final : public conversation {
 public:
  websocket_conversation(asio::io_context& events, std::shared_ptr<line> opened,
                         const troupe::http::request& asked)
      : events_(events) {
    talk_ = troupe::http::websocket::dial(std::move(opened), asked,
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
  connection(const std::string& address, std::string token, const tls_choices& tls)
      : token_(std::move(token)) {
    const auto url = boost::urls::parse_absolute_uri(address);
    const bool secure = url && url->scheme_id() == boost::urls::scheme::https;
    if (url && url->has_userinfo()) {
      throw failure("A user name or password in the agent's address is not supported");
    }
    if (!url || (!secure && url->scheme_id() != boost::urls::scheme::http) ||
        url->encoded_host().empty()) {
      throw failure(R"(The agent's address must be like http://127.0.0.1:4646, not "{}")", address);
    }
    if (printable(token_) != token_) throw failure("The token holds a control character");
    host_ = url->host_address();
    port_ = url->has_port() ? std::string(url->port()) : (secure ? "443" : "80");
    authority_ = std::string(url->encoded_host_and_port());
    root_ = std::string(url->encoded_path());
    if (root_.ends_with('/')) root_.pop_back();
    if (secure) tls_ = context_for(tls);
    server_name_ = tls.server_name.empty() ? host_ : tls.server_name;
  }

  http_reply send(const http_request& request, const byte_sink& sink) {
    connect();
    // Whatever is thrown, a connection that is half way through a request is not used again.
    const auto used = std::exchange(line_, nullptr);
    try {
      write(*used, request);
      return read(used, sink);
    } catch (const boost::system::system_error& broken) {
      explain_tls(*used);
      if (broken.code() == http::error::bad_version) {
        throw failure(
            "What answers at {} does not speak HTTP. An agent's HTTP port is usually 4646.",
            authority_);
      }
      throw failure("Lost the connection to the agent at {}: {}", authority_,
                    broken.code().message());
    }
  }

  std::unique_ptr<conversation> converse(const http_request& request) {
    connect();
    troupe::http::request asked{.target = root_ + target_of(request),
                                .headers = {{"host", authority_}}};
    if (!token_.empty()) asked.headers.emplace_back("X-Nomad-Token", token_);
    return std::make_unique<websocket_conversation>(events_, std::move(line_), asked);
  }

 private:
  void connect() {
    // An idle connection that has something to read was closed by the agent.
    if (line_ && line_->peek() == line::input::none) return;
    line_ = nullptr;
    const auto fresh = std::make_shared<line>(troupe::http::socket(events_));
    auto& socket = fresh->next_layer();
    error_code problem;
    const auto places = tcp::resolver(events_).resolve(host_, port_, {}, problem);
    if (!problem) {
      problem = await(socket, [&](auto done) { asio::async_connect(socket, places, done); });
    }
    if (problem) {
      throw failure(
          "No agent answers at {}: {}.\nStart one with `troupe agent -dev`, or name another with "
          "-address or NOMAD_ADDR.",
          authority_, problem.message());
    }
    socket.set_option(tcp::no_delay(true));
    socket.set_option(asio::socket_base::keep_alive(true));
    if (tls_) {
      problem = await(socket, [&](auto done) { fresh->dial_tls(tls_.get(), server_name_, done); });
      explain_tls(*fresh);
      if (problem) throw failure("No TLS with the agent at {}: {}", authority_, problem.message());
    }
    buffer_.clear();
    buffer_.reserve(read_size);
    line_ = fresh;
  }

  template <class Start>
  error_code await(troupe::http::socket& socket, Start start) {
    std::optional<error_code> outcome;
    start([&outcome](error_code failed, const auto&) { outcome = failed; });
    events_.restart();
    events_.run_for(connect_limit);
    if (outcome) return *outcome;
    socket.close();
    while (!outcome) events_.run_one();
    return asio::error::timed_out;
  }

  void explain_tls(const line& over) const {
    const auto& trouble = over.tls_trouble();
    if (trouble.empty()) return;
    throw failure("No TLS with the agent at {}: {}.{}", authority_, trouble, advice_on(trouble));
  }

  // An agent may refuse a request before it has all of it, and its reply then says why. So no
  // failure to write is reported.
  void write(line& over, const http_request& request) {
    auto head = fmt::format("{} {}{} HTTP/1.1\r\nHost: {}\r\n", request.method, root_,
                            target_of(request), authority_);
    if (!token_.empty()) head += fmt::format("X-Nomad-Token: {}\r\n", token_);
    for (const auto& [name, value] : request.headers) {
      if (printable(value) != value) throw failure("{} would hold a control character", name);
      head += fmt::format("{}: {}\r\n", name, value);
    }
    if (request.body_from >= 0) {
      put(over, head, "Transfer-Encoding: chunked\r\n\r\n");
      return upload(over, request.body_from);
    }
    if (request.method != "GET" || !request.body.empty())
      head += fmt::format("Content-Length: {}\r\n", request.body.size());
    put(over, head + "\r\n", request.body);
  }

  static void upload(line& over, int source) {
    std::string piece(4 * read_size, '\0');
    while (over.peek() == line::input::none) {
      const auto count = ::read(source, piece.data(), piece.size());
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) throw failure("Cannot read what was to be sent: {}", std::strerror(errno));
      const std::string_view bytes(piece.data(), count);
      if (!put(over, fmt::format("{:x}\r\n", count), bytes, "\r\n") || count == 0) return;
    }
  }

  static bool put(line& over, std::string_view first, std::string_view second,
                  std::string_view third = {}) {
    const std::array parts{asio::buffer(first), asio::buffer(second), asio::buffer(third)};
    error_code failed;
    asio::write(over, parts, failed);
    return !failed;
  }

  http_reply read(const std::shared_ptr<line>& over, const byte_sink& sink) {
    http::response_parser<http::string_body> parser;
    parser.body_limit(std::numeric_limits<std::uint64_t>::max());
    http::read_header(*over, buffer_, parser);
    auto& message = parser.get();
    const bool streams = sink && message.result() == http::status::ok;
    while (!parser.is_done()) {
      http::read_some(*over, buffer_, parser);
      if (!streams) continue;
      sink(message.body());
      message.body().clear();
    }
    if (parser.keep_alive()) line_ = over;
    header_map headers;
    for (const auto& field : message) {
      headers[absl::AsciiStrToLower(std::string(field.name_string()))] = field.value();
    }
    return {.status = message.result_int(),
            .index = std::strtoull(std::string(message["X-Nomad-Index"]).c_str(), nullptr, 10),
            .next_token = std::string(message["X-Nomad-NextToken"]),
            .body = std::move(message.body()),
            .headers = std::move(headers)};
  }

  std::string token_;
  std::string host_;
  std::string port_;
  std::string authority_;
  std::string root_;
  tls::context tls_;
  std::string server_name_;
  asio::io_context events_{1};
  std::shared_ptr<line> line_;  // Null unless it is idle.
  boost::beast::flat_buffer buffer_;
};

http_client::http_client(const std::string& address, std::string token, const tls_choices& tls)
    : connection_(std::make_unique<connection>(address, std::move(token), tls)) {}

http_client::~http_client() = default;

http_reply http_client::send(const http_request& request, const byte_sink& sink) {
  return connection_->send(request, sink);
}

std::unique_ptr<conversation> http_client::converse(const http_request& request) {
  return connection_->converse(request);
}

}  // namespace troupe::cli
