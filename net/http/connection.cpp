// Beast is slow to compile, so it stays in this file and websocket.cpp.
#include "net/http/connection.hpp"

#include <absl/strings/ascii.h>
#include <algorithm>
#include <array>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <deque>
#include <limits>
#include <list>

#include "net/http/origin.hpp"
#include "net/http/outbox.hpp"
#include "net/http/websocket.hpp"
#include "net/tls/credentials.hpp"

namespace troupe::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using namespace std::chrono_literals;
using asio::ip::tcp;
using boost::system::error_code;
using clock = std::chrono::steady_clock;
using executor = asio::io_context::executor_type;

constexpr auto idle_limit = 2min;   // Until a request's headers are complete.
constexpr auto body_limit = 2min;   // For a whole body, or for each piece of one that is streamed.
constexpr auto stall_limit = 5min;  // For a reader that takes nothing.
constexpr auto crowded_stall_limit = 10s;  // The same, while large replies are being refused.
constexpr auto crowded_body_limit = 10s;   // For a whole large body, while others are refused.
constexpr auto linger_limit = 2s;
// While draining, a connection that was in use this recently may be about to ask again.
constexpr auto retirement_grace = 200ms;
constexpr auto deadline_resolution = 10s;
constexpr std::size_t small_body_bytes = std::size_t{64} << 10U;  // Never refused for want of room.
constexpr std::size_t write_size = std::size_t{1} << 20U;

// Beast's string_body would reserve all that a request announces, however much that is.
struct growing_body {
  using value_type = std::string;

  struct reader {
    template <class Head>
    reader(Head& /*head*/, std::string& into) : bytes(into) {}
    static void init(const boost::optional<std::uint64_t>& /*size*/, error_code& failed) {
      failed = {};
    }
    std::size_t put(asio::const_buffer more, error_code& failed) const {
      failed = {};
      bytes.append(static_cast<const char*>(more.data()), more.size());
      return more.size();
    }
    static void finish(error_code& failed) { failed = {}; }

    std::string& bytes;
  };
};

std::string address_of(const socket& peer) {
  error_code ignored;
  const auto address = peer.remote_endpoint(ignored).address();
  if (!address.is_v6() || !address.to_v6().is_v4_mapped()) return address.to_string();
  return make_address_v4(asio::ip::v4_mapped, address.to_v6()).to_string();
}

// Reads a request, waits for its reply to be written, and only then reads the next.
class connection final : public open_connection, public std::enable_shared_from_this<connection> {
 public:
  connection(service& owner, lane& home, socket accepted)
      : service_(owner), lane_(home), line_(std::move(accepted)), timer_(home.io) {}
  connection(const connection&) = delete;
  connection& operator=(const connection&) = delete;
  ~connection() override { hold_body(0); }

  executor thread() { return lane_.io.get_executor(); }

  // From any thread, and in order. Asio alone would let what another thread posts overtake what
  // this connection's own thread has posted.
  void later(std::function<void(connection&)> step) {
    {
      const std::scoped_lock lock(steps_mutex_);
      steps_.push_back(std::move(step));
    }
    asio::post(thread(), [self = shared_from_this()] {
      std::unique_lock lock(self->steps_mutex_);
      const auto next = std::move(self->steps_.front());
      self->steps_.pop_front();
      lock.unlock();
      next(*self);
    });
  }

  void start() {
    error_code ignored;
    client_ = address_of(socket_);
    socket_.set_option(tcp::no_delay(true), ignored);
    lane_.connections.insert(this);
    const auto& chosen = service_.chosen;
    const bool has_room = service_.open.enter(client_, chosen.max_connections_per_client);
    const bool hurried = chosen.tls && chosen.handshake_timeout > 0s;
    deadline_ = clock::now() + (hurried ? chosen.handshake_timeout : idle_limit);
    watch_deadline();
    if (!chosen.tls) return welcome(has_room);
    line_.accept_tls(chosen.tls->current()->https.get(),
                     [self = shared_from_this(), has_room](error_code failed, std::size_t) {
                       if (failed) return self->turn_away();
                       self->welcome(has_room);
                     });
  }

  void retire() override {
    if (!idle_since_) return;
    deadline_ = *idle_since_ + retirement_grace;
    watch_deadline();
  }

  void close() override {
    if (lane_.connections.erase(this) == 0) return;
    const auto self = shared_from_this();
    service_.open.leave(client_);
    error_code ignored;
    socket_.close(ignored);
    timer_.cancel();
    if (auto gone = std::exchange(gone_, nullptr)) gone();
    if (!writing_) queue_.clear();
    heard_ = nullptr;
    talk_ = nullptr;
  }

  void take_body(hearing heard) {
    if (!socket_.is_open()) return;
    if (!body_unread_) return heard({}, [] {});
    heard_ = std::move(heard);
    invite_body();
    read_piece();
  }

  void converse(hearing heard) {
    if (!socket_.is_open()) return;
    error_code ignored;
    if (std::exchange(watching_, false)) socket_.cancel(ignored);
    heard_ = std::move(heard);
    const auto self = shared_from_this();
    talk_ = websocket::accept({self, &line_}, std::exchange(upgrade_, {}),
                              {.message = [this](std::string message) { hear(std::move(message)); },
                               .closed = [this](const auto&) { close(); }});
  }

  void send(const head& first, body whole) {
    if (talk_) return talk_->close(*whole);
    // The reply to a write must not be taken for its refusal.
    if (only_reads_) whole = outbox::admit(std::move(whole));
    if (!whole) return refuse(outbox::refusal_status, std::string(outbox::refusal));
    settle_keep_alive();
    auto text = head_text(first);
    fmt::format_to(std::back_inserter(text), "Content-Length: {}\r\n\r\n", whole->size());
    enqueue({.prefix = std::move(text),
             .content = bodiless_ ? nullptr : std::move(whole),
             .last = true});
  }

  void begin(const head& first) {
    keep_alive_ = keep_alive_ && chunked_;
    settle_keep_alive();
    enqueue(
        {.prefix = head_text(first) + (chunked_ ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n")});
  }

  void write(body piece, std::function<void()> written) {
    if (talk_) return talk_->write(*piece, std::move(written));
    const bool framed = chunked_ && !piece->empty();
    enqueue({.prefix = framed ? fmt::format("{:x}\r\n", piece->size()) : "",
             .content = std::move(piece),
             .suffix = framed ? "\r\n" : "",
             .written = std::move(written)});
  }

  void end() {
    if (talk_) return talk_->close("");
    enqueue({.suffix = chunked_ ? "0\r\n\r\n" : "", .last = true});
  }

  void on_gone(std::function<void()> then) {
    if (!socket_.is_open()) return then();
    gone_ = std::move(then);
    if (!talk_ && !body_unread_ && !std::exchange(watching_, true)) watch_caller();
  }

 private:
  struct outgoing {
    std::string prefix;
    body content;
    std::string_view suffix;
    std::function<void()> written;
    bool last = false;
  };

  void welcome(bool has_room) {
    if (has_room) return read_head();
    refuse(429, "too many connections: see limits.http_max_conns_per_client in the agent's config");
  }

  void turn_away() {
    // A health check connects and says nothing.
    if (line_.tls_trouble().empty()) return close();
    tls::note_refusal("HTTPS", client_, line_.tls_trouble());
    if (!line_.met_plain_text()) return hang_up();
    line_.drop_tls();
    refuse(400, "this agent serves HTTPS: begin its address with https://");
  }

  void watch_caller() {
    socket_.async_wait(socket::wait_read, [self = shared_from_this()](error_code failed) {
      if (failed || !self->watching_) return;
      // Bytes to read are the next request, sent early.
      const auto found = self->line_.peek();
      if (found == line::input::ended) self->close();
      if (found == line::input::none) self->watch_caller();
    });
  }

  void hear(std::string message) {
    if (!heard_) return;
    heard_(std::move(message), [weak = weak_from_this()] {
      const auto self = weak.lock();
      if (!self) return;
      asio::post(self->thread(), [self] {
        if (self->talk_) self->talk_->read_next();
      });
    });
  }

  void watch_deadline() {
    timer_.expires_at(std::min(deadline_, clock::now() + deadline_resolution));
    timer_.async_wait([self = shared_from_this()](error_code failed) {
      if (failed || !self->socket_.is_open()) return;
      if (clock::now() >= self->deadline_ || self->crowds_others_out()) return self->close();
      self->watch_deadline();
    });
  }

  [[nodiscard]] bool crowds_others_out() const {
    if (held_bytes_ > 0 && !parser_->is_done()) {
      const auto began = deadline_ - body_limit;
      return clock::now() - began >= crowded_body_limit && service_.bodies.is_crowded();
    }
    if (!writing_ || !outbox::is_full()) return false;
    const auto& unsent = queue_.front().content;
    const auto last_progress = deadline_ - stall_limit;
    return unsent && unsent->size() > outbox::large_bytes &&
           clock::now() - last_progress >= crowded_stall_limit;
  }

  // A body counts from its first bytes until its reply. Returns whether there is room for it.
  bool hold_body(std::size_t size) {
    const std::size_t counted = size > small_body_bytes ? size : 0;
    if (counted == held_bytes_) return true;
    return service_.bodies.resize(client_, std::exchange(held_bytes_, counted), counted);
  }

  void read_head() {
    parser_ = std::make_unique<beast::http::request_parser<growing_body>>();
    parser_->header_limit(max_header_bytes);
    parser_->body_limit(std::numeric_limits<std::uint64_t>::max());
    bodiless_ = false;
    idle_since_ = clock::now();
    deadline_ = *idle_since_ + idle_limit;
    if (service_.draining) retire();
    read_some();
  }

  void read_some() {
    beast::http::async_read_some(line_, buffer_, *parser_,
                                 [self = shared_from_this()](error_code failed, std::size_t) {
                                   if (self->body_unread_) return self->pass_piece(failed);
                                   if (failed) return self->reject(failed);
                                   self->advance();
                                 });
  }

  void advance() {
    idle_since_.reset();
    if (!hold_body(parser_->get().body().size())) {
      return refuse(429, "too many large requests are on their way in: try again shortly");
    }
    if (parser_->is_done()) return deliver();
    if (!parser_->is_header_done() || parser_->eager()) return read_some();
    parser_->eager(true);
    auto& message = parser_->get();
    const auto& streams = service_.chosen.streams_body;
    body_unread_ = streams && streams(message.method_string(), message.target());
    // Beast reads as much as the buffer has room for.
    const auto length = parser_->content_length().value_or(max_header_bytes);
    if (length > buffer_.size()) buffer_.reserve(std::min<std::size_t>(length, max_header_bytes));
    if (body_unread_) return deliver();
    if (length > max_body_bytes) return reject(beast::http::error::body_limit);
    parser_->body_limit(max_body_bytes);
    message.body().reserve(parser_->content_length().value_or(0));
    deadline_ = clock::now() + body_limit;
    invite_body();
    read_some();
  }

  void invite_body() {
    if (!beast::iequals(parser_->get()[beast::http::field::expect], "100-continue")) return;
    enqueue({.suffix = "HTTP/1.1 100 Continue\r\n\r\n", .written = [this] {
               if (!parser_->is_done()) deadline_ = clock::now() + body_limit;
             }});
  }

  void read_piece() {
    if (!heard_) return;
    if (!parser_->is_done()) {
      deadline_ = clock::now() + body_limit;
      return read_some();
    }
    body_unread_ = false;
    if (gone_) on_gone(gone_);
    std::exchange(heard_, nullptr)({}, [] {});
  }

  void pass_piece(error_code failed) {
    if (!heard_) return;
    if (failed) return close();
    deadline_ = clock::time_point::max();
    auto piece = std::exchange(parser_->get().body(), {});
    if (piece.empty()) return read_piece();
    heard_(std::move(piece), [weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->later([](connection& to) { to.read_piece(); });
    });
  }

  void reject(error_code why) {
    using enum beast::http::error;
    if (why == beast::http::error::body_limit) {
      return refuse(413, fmt::format("a request's body may be {} MiB", max_body_bytes >> 20U));
    }
    if (why == header_limit) {
      return refuse(431, fmt::format("a request's headers may be {} KiB", max_header_bytes >> 10U));
    }
    const bool malformed = why.category() == make_error_code(bad_method).category();
    if (!malformed || why == end_of_stream || why == partial_message) return close();
    refuse(400, "this is not an HTTP request: " + why.message());
  }

  void refuse(int status, std::string why) {
    keep_alive_ = false;
    idle_since_.reset();
    if (parser_) std::string().swap(parser_->get().body());
    hold_body(0);
    send({status, {{"Content-Type", "text/plain; charset=utf-8"}}},
         std::make_shared<const std::string>(std::move(why)));
  }

  void deliver();

  // The rest of a body would be taken for the next request.
  void settle_keep_alive() { keep_alive_ = keep_alive_ && !body_unread_ && !service_.draining; }

  [[nodiscard]] std::string head_text(const head& first) const {
    const auto reason = beast::http::obsolete_reason(beast::http::int_to_status(first.status));
    std::string text;
    text.reserve(256);
    fmt::format_to(std::back_inserter(text),
                   "HTTP/1.1 {} {}\r\nX-Content-Type-Options: nosniff\r\n", first.status,
                   std::string_view(reason));
    for (const auto& [name, value] : first.headers) {
      // A line break would let a relayed value add headers of its own.
      if (name.find_first_of("\r\n") != name.npos || value.find_first_of("\r\n") != value.npos)
        continue;
      text.append(name).append(": ").append(value).append("\r\n");
    }
    if (!keep_alive_) text += "Connection: close\r\n";
    if (keep_alive_ && !chunked_) text += "Connection: keep-alive\r\n";
    return text;
  }

  void enqueue(outgoing next) {
    if (!socket_.is_open()) return;
    queue_.push_back(std::move(next));
    if (!writing_) write_front();
  }

  void write_front() {
    writing_ = true;
    const auto& next = queue_.front();
    const std::array<asio::const_buffer, 3> parts{
        asio::buffer(next.prefix),
        next.content ? asio::buffer(*next.content) : asio::const_buffer(),
        asio::buffer(next.suffix)};
    const auto note_progress = [this](error_code failed, std::size_t) {
      deadline_ = clock::now() + stall_limit;
      return failed ? 0 : write_size;
    };
    asio::async_write(line_, parts, note_progress,
                      [self = shared_from_this()](error_code failed, std::size_t) {
                        self->writing_ = false;
                        if (!failed && self->socket_.is_open()) return self->wrote_front();
                        self->close();
                        self->queue_.clear();
                      });
  }

  void wrote_front() {
    const auto done = std::move(queue_.front());
    queue_.pop_front();
    deadline_ = clock::time_point::max();
    if (!queue_.empty()) write_front();
    if (done.written) done.written();
    if (!done.last) return;
    hold_body(0);
    error_code ignored;
    gone_ = nullptr;
    heard_ = nullptr;
    if (std::exchange(watching_, false)) socket_.cancel(ignored);
    if (keep_alive_) return read_head();
    hang_up();
  }

  void hang_up() {
    line_.end_output();
    deadline_ = clock::now() + linger_limit;
    watch_deadline();
    linger();
  }

  // Closing with input unread would reset the connection, and the caller could lose the reply.
  void linger() {
    thread_local std::vector<char> discarded(max_header_bytes);
    socket_.async_read_some(asio::buffer(discarded),
                            [self = shared_from_this()](error_code failed, std::size_t) {
                              if (failed) return self->close();
                              self->linger();
                            });
  }

  service& service_;
  lane& lane_;
  line line_;
  socket& socket_ = line_.next_layer();
  std::string client_;
  asio::basic_waitable_timer<clock, asio::wait_traits<clock>, executor> timer_;
  clock::time_point deadline_ = clock::time_point::max();
  std::optional<clock::time_point> idle_since_;  // While it waits for a request's headers.
  beast::flat_buffer buffer_;
  std::unique_ptr<beast::http::request_parser<growing_body>> parser_;
  std::deque<outgoing> queue_;
  std::mutex steps_mutex_;
  std::list<std::function<void(connection&)>> steps_;
  std::function<void()> gone_;
  request upgrade_;  // The headers of a request for a WebSocket.
  std::shared_ptr<websocket> talk_;
  hearing heard_;             // Takes a WebSocket's messages, or a body's pieces.
  bool body_unread_ = false;  // A body is streamed, and its end has not been passed on.
  std::size_t held_bytes_ = 0;
  bool writing_ = false;
  bool watching_ = false;
  bool keep_alive_ = false;
  bool chunked_ = true;
  bool bodiless_ = false;
  bool only_reads_ = false;
};

// Carries each call over to the connection's thread.
class socket_responder final : public responder {
 public:
  explicit socket_responder(std::shared_ptr<connection> to) : connection_(std::move(to)) {}
  socket_responder(const socket_responder&) = delete;
  socket_responder& operator=(const socket_responder&) = delete;
  ~socket_responder() override {
    if (!complete_) later([](connection& to) { to.close(); });
  }

  void send(head first, body whole) override {
    if (begun_ || complete_.exchange(true)) return;
    if (!posted_ && connection_->thread().running_in_this_thread()) {
      return connection_->send(first, std::move(whole));
    }
    later([first = std::move(first), whole = std::move(whole)](connection& to) {
      to.send(first, whole);
    });
  }

  void begin(head first) override {
    begun_ = true;
    if (!complete_) later([first = std::move(first)](connection& to) { to.begin(first); });
  }

  void write(std::string piece, std::function<void()> written) override {
    if (complete_) return;
    later([piece = std::make_shared<const std::string>(std::move(piece)),
           written = std::move(written)](connection& to) { to.write(piece, written); });
  }

  void end() override {
    if (!complete_.exchange(true)) later([](connection& to) { to.end(); });
  }

  void converse(hearing heard) override {
    if (!complete_) later([heard = std::move(heard)](connection& to) { to.converse(heard); });
  }

  void take_body(hearing heard) override {
    if (!complete_) later([heard = std::move(heard)](connection& to) { to.take_body(heard); });
  }

  void on_gone(std::function<void()> then) override {
    if (!complete_) later([then = std::move(then)](connection& to) { to.on_gone(then); });
  }

 private:
  void later(std::function<void(connection&)> step) {
    posted_ = true;
    connection_->later(std::move(step));
  }

  std::shared_ptr<connection> connection_;
  std::atomic<bool> begun_ = false;
  std::atomic<bool> complete_ = false;
  std::atomic<bool> posted_ = false;  // If so, a direct call could overtake it.
};

void connection::deliver() {
  auto& message = parser_->get();
  keep_alive_ = message.keep_alive();
  chunked_ = message.version() >= 11;
  bodiless_ = message.method() == beast::http::verb::head;
  only_reads_ = message.method() == beast::http::verb::get;
  deadline_ = clock::time_point::max();
  request asked{.method = message.method_string(),
                .target = message.target(),
                .body = std::exchange(message.body(), {}),
                .body_follows = body_unread_,
                .sender = client_};
  for (const auto& field : message) {
    auto& added = asked.headers.emplace_back(field.name_string(), field.value());
    absl::AsciiStrToLower(&added.first);
  }
  upgrade_.headers = asked.wants_websocket() ? asked.headers : fields();
  auto out = std::make_shared<socket_responder>(shared_from_this());
  if (const auto safe = check_origin(asked, service_.allowed_hosts); !safe) {
    return out->send_error(safe.error());
  }
  service_.handle(std::move(asked), std::move(out));
}

}  // namespace

void serve(service& owner, lane& home, socket accepted) {
  std::make_shared<connection>(owner, home, std::move(accepted))->start();
}

}  // namespace troupe::http
