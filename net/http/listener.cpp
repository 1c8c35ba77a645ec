// Beast is slow to compile, so it stays in this file and websocket.cpp.
#include "net/http/listener.hpp"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <algorithm>
#include <array>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <thread>
#include <unordered_set>

#include "net/http/origin.hpp"
#include "net/http/websocket.hpp"

namespace troupe::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using namespace std::chrono_literals;
using asio::ip::tcp;
using boost::system::error_code;
using clock = std::chrono::steady_clock;
using executor = asio::io_context::executor_type;

constexpr auto idle_limit = 2min;  // Until a request's headers are complete.
constexpr auto body_limit = 2min;
constexpr auto stall_limit = 5min;  // For a reader that takes nothing.
constexpr auto linger_limit = 2s;
constexpr auto deadline_resolution = 10s;
constexpr std::size_t write_size = std::size_t{1} << 20U;

class connection;

// An I/O thread, which alone touches its connections.
struct lane {
  std::unordered_set<connection*> connections;
  asio::io_context io{1};
  asio::executor_work_guard<executor> work{io.get_executor()};
  std::thread thread;
};

// Counts connections against the limits.
class census {
 public:
  // Whether the connection is within the limits. It is counted either way.
  bool enter(const asio::ip::address& client, int limit) {
    const std::scoped_lock lock(mutex_);
    const int own = ++by_client_[client];
    return ++total_ <= max_connections && (limit == 0 || own <= limit);
  }

  void leave(const asio::ip::address& client) {
    const std::scoped_lock lock(mutex_);
    --total_;
    if (--by_client_[client] == 0) by_client_.erase(client);
  }

 private:
  std::mutex mutex_;
  std::map<asio::ip::address, int> by_client_;
  int total_ = 0;
};

struct service {
  handler handle;
  int max_connections_per_client = 0;
  std::optional<std::vector<std::string>> allowed_hosts;
  census open;
};

// Asio leaves its descriptors to be inherited, and the agent starts tasks.
void keep_from_children(int descriptor) { ::fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

// Reads a request, waits for its reply to be written, and only then reads the next.
class connection : public std::enable_shared_from_this<connection> {
 public:
  connection(service& owner, lane& home, socket accepted)
      : service_(owner), lane_(home), socket_(std::move(accepted)), timer_(home.io) {}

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
    client_ = socket_.remote_endpoint(ignored).address();
    socket_.set_option(tcp::no_delay(true), ignored);
    lane_.connections.insert(this);
    watch_deadline();
    if (service_.open.enter(client_, service_.max_connections_per_client)) return read_head();
    refuse(429, "too many connections: see limits.http_max_conns_per_client in the agent's config");
  }

  void close() {
    if (lane_.connections.erase(this) == 0) return;
    service_.open.leave(client_);
    error_code ignored;
    socket_.close(ignored);
    timer_.cancel();
    if (auto gone = std::exchange(gone_, nullptr)) gone();
    if (!writing_) queue_.clear();
    heard_ = nullptr;
    talk_ = nullptr;
  }

  void converse(hearing heard) {
    if (!socket_.is_open()) return;
    error_code ignored;
    if (std::exchange(watching_, false)) socket_.cancel(ignored);
    heard_ = std::move(heard);
    const auto self = shared_from_this();
    talk_ = websocket::accept({self, &socket_}, std::exchange(upgrade_, {}),
                              {.message = [this](std::string message) { hear(std::move(message)); },
                               .closed = [this](const auto&) { close(); }});
  }

  void send(const head& first, body whole) {
    if (talk_) return talk_->close(*whole);
    auto text = head_text(first);
    fmt::format_to(std::back_inserter(text), "Content-Length: {}\r\n\r\n", whole->size());
    enqueue({.prefix = std::move(text),
             .content = bodiless_ ? nullptr : std::move(whole),
             .last = true});
  }

  void begin(const head& first) {
    keep_alive_ = keep_alive_ && chunked_;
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
    if (talk_ || std::exchange(watching_, true)) return;
    socket_.async_wait(socket::wait_read, [self = shared_from_this()](error_code failed) {
      // Bytes to read are the next request, sent early; none mean that the caller hung up.
      if (!failed && self->watching_ && self->socket_.available(failed) == 0) self->close();
    });
  }

 private:
  struct outgoing {
    std::string prefix;
    body content;
    std::string_view suffix;
    std::function<void()> written;
    bool last = false;
  };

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
      if (clock::now() >= self->deadline_) return self->close();
      self->watch_deadline();
    });
  }

  void read_head() {
    parser_ = std::make_unique<beast::http::request_parser<beast::http::string_body>>();
    parser_->header_limit(max_header_bytes);
    parser_->body_limit(max_body_bytes);
    bodiless_ = false;
    deadline_ = clock::now() + idle_limit;
    read_some();
  }

  void read_some() {
    beast::http::async_read_some(socket_, buffer_, *parser_,
                                 [self = shared_from_this()](error_code failed, std::size_t) {
                                   if (failed) return self->reject(failed);
                                   self->advance();
                                 });
  }

  void advance() {
    if (parser_->is_done()) return deliver();
    if (parser_->is_header_done() && !parser_->eager()) {
      parser_->eager(true);
      deadline_ = clock::now() + body_limit;
      if (beast::iequals(parser_->get()[beast::http::field::expect], "100-continue")) {
        return enqueue({.suffix = "HTTP/1.1 100 Continue\r\n\r\n", .written = [this] {
                          deadline_ = clock::now() + body_limit;
                          read_some();
                        }});
      }
      // Beast reads as much as the buffer has room for.
      const auto length = parser_->content_length().value_or(0);
      if (length > buffer_.size()) buffer_.reserve(std::min<std::size_t>(length, max_header_bytes));
    }
    read_some();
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
    send({status, {{"Content-Type", "text/plain; charset=utf-8"}}},
         std::make_shared<const std::string>(std::move(why)));
  }

  void deliver();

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
    asio::async_write(socket_, parts, note_progress,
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
    error_code ignored;
    gone_ = nullptr;
    if (std::exchange(watching_, false)) socket_.cancel(ignored);
    if (keep_alive_) return read_head();
    socket_.shutdown(socket::shutdown_send, ignored);
    deadline_ = clock::now() + linger_limit;
    watch_deadline();
    linger();
  }

  // Closing with input unread would reset the connection, and the caller could lose the reply.
  void linger() {
    buffer_.clear();
    socket_.async_read_some(buffer_.prepare(max_header_bytes),
                            [self = shared_from_this()](error_code failed, std::size_t) {
                              if (failed) return self->close();
                              self->linger();
                            });
  }

  service& service_;
  lane& lane_;
  socket socket_;
  asio::ip::address client_;
  asio::basic_waitable_timer<clock, asio::wait_traits<clock>, executor> timer_;
  clock::time_point deadline_ = clock::time_point::max();
  beast::flat_buffer buffer_;
  std::unique_ptr<beast::http::request_parser<beast::http::string_body>> parser_;
  std::deque<outgoing> queue_;
  std::mutex steps_mutex_;
  std::list<std::function<void(connection&)>> steps_;
  std::function<void()> gone_;
  request upgrade_;  // The headers of a request for a WebSocket.
  std::shared_ptr<websocket> talk_;
  hearing heard_;
  bool writing_ = false;
  bool watching_ = false;
  bool keep_alive_ = false;
  bool chunked_ = true;
  bool bodiless_ = false;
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
  deadline_ = clock::time_point::max();
  request asked{.method = message.method_string(),
                .target = message.target(),
                .body = std::move(message.body())};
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

struct listener::core {
  service served;
  std::deque<lane> lanes{std::clamp(std::thread::hardware_concurrency() / 2, 1U, 4U)};
  asio::basic_socket_acceptor<tcp, executor> acceptor{lanes.front().io};
  asio::steady_timer pause{lanes.front().io};
  std::size_t turn = 0;
  int port = 0;

  void accept() {
    auto& home = lanes[turn++ % lanes.size()];
    acceptor.async_accept(home.io, [this, &home](error_code failed, socket accepted) {
      if (!acceptor.is_open()) return;
      if (failed) return accept_later(failed);
      keep_from_children(accepted.native_handle());
      auto fresh = std::make_shared<connection>(served, home, std::move(accepted));
      asio::dispatch(home.io, [fresh] { fresh->start(); });
      accept();
    });
  }

  void accept_later(error_code why) {
    spdlog::warn("cannot accept an HTTP connection: {}", why.message());
    pause.expires_after(250ms);
    pause.async_wait([this](error_code) { accept(); });
  }
};

listener::listener(std::unique_ptr<core> opened) : core_(std::move(opened)) {}

listener::~listener() { stop(); }

result<std::unique_ptr<listener>> listener::open(options chosen) {
  auto opened = std::make_unique<core>();
  try {
    const tcp::endpoint where(asio::ip::make_address(chosen.address), chosen.port);
    opened->acceptor = {opened->lanes.front().io, where};
    opened->port = opened->acceptor.local_endpoint().port();
    if (where.address().is_loopback())
      opened->served.allowed_hosts = std::move(chosen.allowed_hosts);
  } catch (const boost::system::system_error& failed) {
    return fail(fault::invalid, "cannot listen for HTTP on port {} of {}: {}", chosen.port,
                chosen.address, failed.code().message());
  }
  keep_from_children(opened->acceptor.native_handle());
  opened->served.max_connections_per_client = chosen.max_connections_per_client;
  return std::make_unique<listener>(std::move(opened));
}

void listener::start(handler handle) {
  core_->served.handle = std::move(handle);
  core_->accept();
  for (auto& each : core_->lanes) each.thread = std::thread([&each] { each.io.run(); });
}

void listener::stop() {
  // The first lane accepts, so once it has ended the others get no new connections.
  for (auto& each : core_->lanes) {
    if (!each.thread.joinable()) continue;
    asio::post(each.io, [this, &each] {
      error_code ignored;
      if (&each == &core_->lanes.front()) core_->acceptor.close(ignored);
      while (!each.connections.empty()) (*each.connections.begin())->shared_from_this()->close();
      each.work.reset();
    });
    each.thread.join();
  }
}

int listener::port() const { return core_->port; }

}  // namespace troupe::http
