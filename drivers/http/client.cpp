// Uses only Beast's parser, and hands Asio few kinds of handler, to stay quick to compile.
#include "drivers/http/client.hpp"

#include <absl/strings/ascii.h>
#include <netdb.h>
#include <algorithm>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/http/basic_parser.hpp>
#include <deque>
#include <limits>
#include <mutex>
#include <thread>

#include "drivers/http/stream.hpp"
#include "drivers/http/wire.hpp"
#include "spec/text/address.hpp"
#include "spec/text/duration.hpp"

namespace troupe::drivers::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using boost::system::error_code;
using clock = std::chrono::steady_clock;
using executor = asio::io_context::executor_type;
using protocol = asio::generic::stream_protocol;
using socket = asio::basic_stream_socket<protocol, executor>;
using timer = asio::basic_waitable_timer<clock, asio::wait_traits<clock>, executor>;
using finished = std::function<void(error_code)>;
using transferred = std::function<void(error_code, std::size_t)>;
using endpoints = std::vector<protocol::endpoint>;

constexpr auto idle_limit = std::chrono::seconds(30);
constexpr std::size_t max_idle_connections = 8;  // To each peer.
constexpr std::uint32_t max_header_bytes = 256U << 10U;
// A quiet stream holds only the least.
constexpr std::size_t least_read = 1U << 10U;
constexpr std::size_t most_read = 128U << 10U;

result<endpoints> look_up(const location& place, int flags) {
  const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const int failed =
      ::getaddrinfo(place.host.c_str(), std::to_string(place.port).c_str(), &hints, &first);
  if (failed != 0) return fail(fault::unavailable, "{}", ::gai_strerror(failed));
  endpoints found;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    found.emplace_back(each->ai_addr, each->ai_addrlen, IPPROTO_TCP);
  }
  ::freeaddrinfo(first);
  return found;
}

result<std::unique_ptr<asio::ssl::context>> secure_context(const tls_settings& tls) {
  auto context = std::make_unique<asio::ssl::context>(asio::ssl::context::tls_client);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  context->set_verify_mode(tls.verify ? asio::ssl::verify_peer : asio::ssl::verify_none);
  const std::string* file = &tls.ca_file;
  try {
    if (tls.verify && file->empty() && tls.ca_folder.empty()) context->set_default_verify_paths();
    if (!file->empty()) context->load_verify_file(*file);
    if (!(file = &tls.ca_folder)->empty()) {
      // OpenSSL's own search finds only files that are named by their hash.
      for (const auto& entry : std::filesystem::directory_iterator(*file)) {
        if (entry.is_regular_file()) context->load_verify_file(entry.path());
      }
    }
    if (!(file = &tls.certificate_file)->empty()) context->use_certificate_chain_file(*file);
    if (!(file = &tls.key_file)->empty()) {
      context->use_private_key_file(*file, asio::ssl::context::pem);
    }
  } catch (const std::exception& trouble) {
    return fail(fault::invalid, "cannot use {:?} for TLS: {}", *file, trouble.what());
  }
  return context;
}

struct connection {
  explicit connection(const executor& thread) : plain(thread), idle(thread) {}

  void read(asio::mutable_buffer into, transferred then) {
    if (secure) return secure->async_read_some(into, std::move(then));
    plain.async_read_some(into, std::move(then));
  }
  void write(asio::const_buffer from, transferred then) {
    if (secure) return secure->async_write_some(from, std::move(then));
    plain.async_write_some(from, std::move(then));
  }
  // An idle connection with anything to read has been closed.
  bool is_quiet() {
    char byte = 0;
    return ::recv(plain.native_handle(), &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0 && errno == EAGAIN;
  }

  socket plain;
  std::unique_ptr<asio::ssl::stream<socket&>> secure;
  timer idle;  // Its handler owns the connection between exchanges.
};

struct route {
  std::string address;
  location place;
  endpoints fixed;  // Empty for a host name, which is looked up for each connection.
  std::unique_ptr<asio::ssl::context> tls;
  std::string server_name;

  // Only for the client's thread.
  std::vector<std::weak_ptr<connection>> idle;
  bool abandoned = false;

  std::shared_ptr<connection> take_idle() {
    while (!idle.empty()) {
      auto line = idle.back().lock();
      idle.pop_back();
      if (line && line->idle.cancel() > 0 && line->is_quiet()) return line;
    }
    return nullptr;
  }

  void keep(const std::shared_ptr<connection>& line) {
    std::erase_if(idle, [](const auto& each) { return each.expired(); });
    if (abandoned || idle.size() >= max_idle_connections) return;
    idle.push_back(line);
    line->idle.expires_after(idle_limit);
    line->idle.async_wait(finished([line](error_code) {}));
  }
};

class reply_parser final : public beast::http::basic_parser<false> {
 public:
  explicit reply_parser(bool bodiless) {
    header_limit(max_header_bytes);
    body_limit(std::numeric_limits<std::uint64_t>::max());
    skip(bodiless);
  }

  response reply;

 private:
  using text = beast::string_view;

  void on_response_impl(int status, text, int, error_code&) override { reply.status = status; }
  void on_field_impl(beast::http::field, text name, text value, error_code&) override {
    auto& known = reply.headers[absl::AsciiStrToLower({name.data(), name.size()})];
    known.append(known.empty() ? "" : ", ").append(value.data(), value.size());
  }
  std::size_t on_body_impl(text piece, error_code&) override {
    reply.body.append(piece.data(), piece.size());
    return piece.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t, text piece, error_code& failed) override {
    return on_body_impl(piece, failed);
  }
  void on_request_impl(beast::http::verb, text, text, int, error_code&) override {}
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, text, error_code&) override {}
  void on_finish_impl(error_code&) override {}
};

}  // namespace

// Only waiting handlers own exchanges and connections, so they all end with the I/O context.
struct client::engine : std::enable_shared_from_this<engine> {
  using resolved = std::function<void(const result<endpoints>&)>;

  void post(std::function<void()> work) {
    const std::scoped_lock lock(mutex);
    if (stopped) return;
    if (!io) {
      io = std::make_unique<asio::io_context>(1);
      thread = std::thread([context = io.get()] {
        const auto busy = asio::make_work_guard(*context);
        context->run();
      });
    }
    asio::post(*io, std::move(work));
  }

  // A lookup cannot be interrupted, so each name has a thread that nobody waits for.
  void resolve(const location& place, resolved then) {
    auto& waiting = lookups[place.authority];
    waiting.push_back(std::move(then));
    if (waiting.size() > 1) return;
    std::thread([self = shared_from_this(), place] {
      self->post([raw = self.get(), name = place.authority, found = look_up(place, 0)] {
        const auto all = raw->lookups.extract(name);
        for (const auto& each : all.mapped()) each(found);
      });
    }).detach();
  }

  void stop() {
    {
      const std::scoped_lock lock(mutex);
      if (std::exchange(stopped, true) || !io) return;
    }
    io->stop();
    thread.join();
    lookups.clear();
    io.reset();
  }

  std::mutex mutex;
  bool stopped = false;
  std::unique_ptr<asio::io_context> io;
  std::thread thread;
  std::map<std::string, std::vector<resolved>> lookups;
};

namespace {

// One request and its reply. After it is made, only the client's thread touches it.
class exchange : public std::enable_shared_from_this<exchange> {
 public:
  exchange(std::shared_ptr<client::engine> owner, std::shared_ptr<route> way, request asked,
           receiver heard)
      : engine_(std::move(owner)),
        route_(std::move(way)),
        asked_(std::move(asked)),
        heard_(std::move(heard)) {}

  void start(const std::stop_token& cancel, std::uint64_t to_follow) {
    if (cancel.stop_requested()) return;
    auto text = request_text(asked_, route_->place.authority, to_follow);
    if (!text) return finish(fail(text));
    outgoing_.push_back({.bytes = std::move(*text)});
    asked_.body = std::string();
    unwritten_ = to_follow + outgoing_.front().bytes.size();
    cancel_.emplace(cancel, on_own_thread(&exchange::hang_up));
    timer_.emplace(engine_->io->get_executor());
    expire_after(asked_.timeout);

    line_ = route_->take_idle();
    if (!line_) return dial();
    // The other side may be closing it at this moment.
    if (asked_.method == "GET" || asked_.method == "HEAD") repeatable_ = outgoing_.front().bytes;
    begin();
  }

  // No bytes close the input.
  void write(std::optional<std::string> bytes, std::function<void()> written) {
    if (ended_) return;
    const bool closes = !bytes;
    outgoing_.push_back(
        {.bytes = std::move(bytes).value_or(""), .written = std::move(written), .closes = closes});
    if (parser_ && outgoing_.size() == 1) write_next();
  }

  void hang_up() {
    ended_ = true;
    error_code ignored;
    if (line_) line_->plain.close(ignored);
    if (timer_) timer_->cancel();
    heard_ = {};
  }

 private:
  struct outgoing {
    std::string bytes;
    std::size_t sent = 0;
    std::function<void()> written;
    bool closes = false;
  };

  std::function<void()> on_own_thread(void (exchange::*step)()) {
    return [engine = engine_, weak = weak_from_this(), step] {
      engine->post([weak, step] {
        if (const auto self = weak.lock(); self && !self->ended_) (*self.*step)();
      });
    };
  }

  // A handler that does nothing once the exchange has ended or left this connection.
  template <class... Outcome>
  std::function<void(Outcome...)> next(void (exchange::*step)(Outcome...)) {
    return [self = shared_from_this(), line = line_, step](Outcome... outcome) {
      if (!self->ended_ && self->line_ == line) (*self.*step)(outcome...);
    };
  }

  // The timer also keeps a stream alive while its receiver holds it back.
  void expire_after(duration limit) {
    timer_->expires_after(limit);
    timer_->async_wait(finished([self = shared_from_this()](error_code cancelled) {
      if (cancelled || self->ended_ || self->streaming_) return;
      self->give_up("no reply within " + spec::format_duration(self->asked_.timeout));
    }));
  }

  void dial() {
    if (!route_->fixed.empty()) return on_resolved(route_->fixed);
    engine_->resolve(route_->place, [weak = weak_from_this()](const result<endpoints>& found) {
      if (const auto self = weak.lock(); self && !self->ended_) self->on_resolved(found);
    });
  }

  void on_resolved(const result<endpoints>& found) {
    if (!found) return give_up(found.error().message);
    untried_.assign(found->rbegin(), found->rend());
    on_connected(asio::error::host_not_found);
  }

  void connect(const protocol::endpoint& to) {
    line_ = std::make_shared<connection>(engine_->io->get_executor());
    // Asio would leave it to be inherited, and the agent starts tasks.
    const int made = ::socket(to.protocol().family(), SOCK_STREAM | SOCK_CLOEXEC, 0);
    error_code failed(made < 0 ? errno : 0, boost::system::system_category());
    if (!failed) line_->plain.assign(to.protocol(), made, failed);
    if (failed) return on_connected(failed);
    const int on = 1;
    ::setsockopt(made, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    ::setsockopt(made, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    line_->plain.async_connect(to, next(&exchange::on_connected));
  }

  void on_connected(error_code failed) {
    if (failed && untried_.empty()) return give_up(failed.message());
    if (failed) {
      const auto to = untried_.back();
      untried_.pop_back();
      return connect(to);
    }
    if (!route_->tls) return begin();
    line_->secure = std::make_unique<asio::ssl::stream<socket&>>(line_->plain, *route_->tls);
    SSL* session = line_->secure->native_handle();
    const char* name = route_->server_name.c_str();
    if (spec::parse_address(name)) {
      X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), name);
    } else {
      SSL_set1_host(session, name);
      SSL_set_tlsext_host_name(session, name);
    }
    line_->secure->async_handshake(asio::ssl::stream_base::client, next(&exchange::on_secured));
  }

  void on_secured(error_code failed) {
    if (!failed) return begin();
    const long verdict = SSL_get_verify_result(line_->secure->native_handle());
    give_up("TLS: " +
            (verdict == X509_V_OK ? failed.message() : X509_verify_cert_error_string(verdict)));
  }

  // Reads while it writes, as a refusal may come before the request is complete.
  void begin() {
    parser_ = std::make_unique<reply_parser>(asked_.method == "HEAD");
    write_next();
    read();
  }

  void write_next() {
    if (outgoing_.empty()) return;
    const outgoing& first = outgoing_.front();
    if (first.closes) {
      if (line_->secure) return line_->secure->async_shutdown(finished([line = line_](auto) {}));
      ::shutdown(line_->plain.native_handle(), SHUT_WR);
      return;
    }
    line_->write(asio::buffer(first.bytes) + first.sent, next(&exchange::on_written));
  }

  void on_written(error_code failed, std::size_t size) {
    if (failed) return;  // Reading finds out why.
    unwritten_ -= std::min<std::uint64_t>(size, unwritten_);
    outgoing& first = outgoing_.front();
    first.sent += size;
    std::function<void()> written;
    if (first.sent == first.bytes.size()) {
      written = std::move(first.written);
      outgoing_.pop_front();
    }
    write_next();
    if (written) written();
  }

  void read() {
    incoming_.resize(unparsed_ + read_size_);
    if (incoming_.capacity() > 4 * incoming_.size()) incoming_.shrink_to_fit();
    line_->read(asio::buffer(incoming_) + unparsed_, next(&exchange::on_read));
  }

  void on_read(error_code failed, std::size_t size) {
    if (failed) return on_closed(failed);
    repeatable_ = std::string();
    read_size_ = std::clamp(size == read_size_ ? size * 8 : size * 2, least_read, most_read);
    incoming_.resize(unparsed_ + size);
    if (failed = parse(); failed) return give_up("its reply is not HTTP: " + failed.message());
    std::string& body = parser_->reply.body;
    if (upgraded()) body = std::exchange(incoming_, {});
    unparsed_ = incoming_.size();

    if (heard_.piece && !streaming_ && (upgraded() || succeeded())) {
      streaming_ = true;
      expire_after(std::chrono::years(100));
      if (heard_.opened) heard_.opened();
    }
    if (streaming_ && !body.empty()) {
      return heard_.piece(std::exchange(body, {}), on_own_thread(&exchange::go_on));
    }
    if (body.size() > asked_.max_reply_bytes || unparsed_ > max_header_bytes) {
      return give_up(fmt::format("its reply is larger than {} bytes", asked_.max_reply_bytes));
    }
    go_on();
  }

  bool upgraded() const { return parser_->is_done() && parser_->reply.status == 101; }
  bool succeeded() const { return parser_->is_header_done() && parser_->reply.status / 100 == 2; }

  error_code parse() {
    error_code failed;
    std::size_t used = 0;
    while (!failed && used < incoming_.size() && !parser_->is_done()) {
      used += parser_->put(asio::const_buffer(&incoming_[used], incoming_.size() - used), failed);
      if (parser_->is_done() && parser_->reply.status / 100 == 1 && !upgraded()) {
        parser_ = std::make_unique<reply_parser>(asked_.method == "HEAD");
      }
    }
    incoming_.erase(0, used);
    return failed == beast::http::error::need_more ? error_code() : failed;
  }

  void go_on() {
    if (!parser_->is_done() || (streaming_ && upgraded())) return read();
    if (parser_->keep_alive() && !upgraded() && unparsed_ == 0 && unwritten_ == 0 &&
        outgoing_.empty()) {
      route_->keep(std::exchange(line_, nullptr));
    }
    finish(std::move(parser_->reply));
  }

  void on_closed(error_code why) {
    if (!repeatable_.empty()) {
      line_->plain.close(why);
      line_ = nullptr;
      parser_ = nullptr;
      outgoing_ = {{.bytes = std::exchange(repeatable_, {})}};
      return dial();
    }
    const bool orderly = why == asio::error::eof || why == asio::ssl::error::stream_truncated;
    if (orderly && (upgraded() || (parser_->is_header_done() && parser_->need_eof() &&
                                   !parser_->chunked() && !parser_->content_length()))) {
      return finish(std::move(parser_->reply));
    }
    give_up(orderly ? "it hung up before its reply was complete" : why.message());
  }

  void give_up(std::string_view why) {
    finish(fail(fault::unavailable, "{}: {}", route_->address, why));
  }

  void finish(result<response> outcome) {
    const auto ended = std::move(heard_.ended);
    hang_up();
    ended(std::move(outcome));
  }

  const std::shared_ptr<client::engine> engine_;
  const std::shared_ptr<route> route_;
  request asked_;
  receiver heard_;
  std::optional<std::stop_callback<std::function<void()>>> cancel_;
  std::optional<timer> timer_;
  endpoints untried_;
  std::shared_ptr<connection> line_;
  std::unique_ptr<reply_parser> parser_;  // Once connected.
  std::deque<outgoing> outgoing_;
  std::string repeatable_;  // The request, while it may be sent again on a new connection.
  std::uint64_t unwritten_ = 0;
  std::string incoming_;
  std::size_t unparsed_ = 0;
  std::size_t read_size_ = least_read;
  bool streaming_ = false;
  bool ended_ = false;
};

class open_stream final : public stream {
 public:
  open_stream(std::shared_ptr<client::engine> owner, std::weak_ptr<exchange> open)
      : engine_(std::move(owner)), exchange_(std::move(open)) {}
  open_stream(const open_stream&) = delete;
  open_stream& operator=(const open_stream&) = delete;
  ~open_stream() override {
    engine_->post([weak = exchange_] {
      if (const auto open = weak.lock()) open->hang_up();
    });
  }

  void write(std::string bytes, std::function<void()> written) override {
    queue(std::move(bytes), std::move(written));
  }
  void close_input() override { queue(std::nullopt, nullptr); }

 private:
  void queue(std::optional<std::string> bytes, std::function<void()> written) {
    engine_->post([weak = exchange_, bytes = std::move(bytes), written = std::move(written)] {
      if (const auto open = weak.lock()) open->write(bytes, written);
    });
  }

  const std::shared_ptr<client::engine> engine_;
  const std::weak_ptr<exchange> exchange_;
};

class remote final : public streaming_peer {
 public:
  remote(std::shared_ptr<client::engine> owner, std::shared_ptr<route> way)
      : engine_(std::move(owner)), route_(std::move(way)) {}
  remote(const remote&) = delete;
  remote& operator=(const remote&) = delete;
  ~remote() override {
    if (!used_) return;
    engine_->post([way = route_] {
      way->abandoned = true;
      while (way->take_idle()) continue;
    });
  }

  void send(request asked, std::stop_token cancel,
            std::function<void(result<response>)> done) override {
    start(std::move(asked), {.ended = std::move(done)}, std::move(cancel), 0);
  }

  std::unique_ptr<stream> open(request asked, receiver heard, std::uint64_t to_follow) override {
    return std::make_unique<open_stream>(engine_,
                                         start(std::move(asked), std::move(heard), {}, to_follow));
  }

 private:
  std::weak_ptr<exchange> start(request asked, receiver heard, std::stop_token cancel,
                                std::uint64_t to_follow) {
    used_ = true;
    auto made = std::make_shared<exchange>(engine_, route_, std::move(asked), std::move(heard));
    const std::weak_ptr weak = made;
    engine_->post([made = std::move(made), cancel = std::move(cancel), to_follow] {
      made->start(cancel, to_follow);
    });
    return weak;
  }

  const std::shared_ptr<client::engine> engine_;
  const std::shared_ptr<route> route_;
  std::atomic<bool> used_ = false;
};

}  // namespace

client::client() : engine_(std::make_shared<engine>()) {}
client::~client() { stop(); }
void client::stop() { engine_->stop(); }

result<std::shared_ptr<peer>> client::at(std::string_view address, const tls_settings& tls) {
  return streams_at(address, tls);
}

result<std::shared_ptr<streaming_peer>> client::streams_at(std::string_view address,
                                                           const tls_settings& tls) {
  auto place = locate(address);
  if (!place) return fail(place);
  const auto way = std::make_shared<route>(route{.address = std::string(address), .place = *place});
  if (place->socket_path.empty()) {
    way->fixed = look_up(*place, AI_NUMERICHOST).value_or(endpoints());
  } else {
    sockaddr_un local{.sun_family = AF_UNIX};
    place->socket_path.copy(local.sun_path, sizeof local.sun_path - 1);
    way->fixed.emplace_back(&local, sizeof local);
  }
  if (place->secure) {
    auto context = secure_context(tls);
    if (!context) return fail(context);
    way->tls = std::move(*context);
    way->server_name = tls.server_name.empty() ? place->host : tls.server_name;
  }
  return std::make_shared<remote>(engine_, way);
}

}  // namespace troupe::drivers::http
