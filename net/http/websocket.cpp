#include "net/http/websocket.hpp"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>
#include <deque>
#include <optional>
#include <utility>

#include "net/http/line.hpp"
#include "state/base/utf8.hpp"

namespace troupe::http {

// Beast finds this by its name, when a WebSocket has closed.
template <class Handler>
void async_teardown(boost::beast::role_type role, line& over, Handler&& done) {
  over.end_output();
  boost::beast::websocket::async_teardown(role, over.next_layer(), std::forward<Handler>(done));
}

namespace {

namespace beast = boost::beast;
namespace ws = beast::websocket;
using boost::system::error_code;

constexpr auto handshake_limit = std::chrono::seconds(60);  // For opening and for closing.

ws::close_reason farewell_for(std::string_view problem) {
  if (problem.empty()) return {ws::close_code::normal};
  problem = problem.substr(0, ws::reason_string::static_capacity);
  while (!is_utf8(problem)) problem.remove_suffix(1);
  return {ws::close_code::internal_error, problem};
}

class beast_websocket final : public websocket,
                              public std::enable_shared_from_this<beast_websocket> {
 public:
  beast_websocket(std::shared_ptr<line> over, listener told)
      : line_(std::move(over)), stream_(*line_), listener_(std::move(told)) {
    stream_.set_option(ws::stream_base::timeout{handshake_limit, ws::stream_base::none(), false});
    stream_.read_message_max(max_message_bytes);
    stream_.auto_fragment(false);
  }

  void answer(const request& asked) {
    beast::http::request<beast::http::empty_body> message(beast::http::verb::get, "/", 11);
    for (const auto& [name, value] : asked.headers) message.insert(name, value);
    stream_.async_accept(message, [self = shared_from_this()](error_code failed) {
      if (failed) return self->conclude(failed);
      self->opened();
    });
  }

  void ask(const request& asked) {
    stream_.set_option(ws::stream_base::decorator([headers = asked.headers](ws::request_type& to) {
      for (const auto& [name, value] : headers) to.set(name, value);
    }));
    const auto reply = std::make_shared<ws::response_type>();
    stream_.async_handshake(*reply, asked.header("host"), asked.target,
                            [self = shared_from_this(), reply](error_code failed) {
                              if (!failed) return self->opened();
                              if (reply->body().empty()) return self->conclude(failed);
                              self->conclude(fail(fault::invalid, "Error {} from the agent: {}",
                                                  reply->result_int(), reply->body()));
                            });
  }

  void read_next() override {
    if (over_ || closing_) return;
    stream_.async_read(incoming_, [self = shared_from_this()](error_code failed, std::size_t) {
      // While closing, that operation reads what is left, and concludes.
      if (self->over_ || self->closing_) return;
      if (failed) return self->conclude(failed);
      std::string message(static_cast<const char*>(self->incoming_.data().data()),
                          self->incoming_.size());
      self->incoming_.clear();
      self->listener_.message(std::move(message));
    });
  }

  void write(std::string message, std::function<void()> written) override {
    if (over_ || farewell_) return;
    queue_.push_back({std::move(message), std::move(written)});
    write_next();
  }

  void close(std::string_view problem) override {
    if (over_ || farewell_) return;
    farewell_ = farewell_for(problem);
    write_next();
  }

 private:
  struct outgoing {
    std::string message;
    std::function<void()> written;
  };

  void opened() {
    busy_ = false;
    read_next();
    write_next();
  }

  void write_next() {
    if (busy_ || over_) return;
    if (!queue_.empty()) {
      busy_ = true;
      stream_.async_write(boost::asio::buffer(queue_.front().message),
                          [self = shared_from_this()](error_code failed, std::size_t) {
                            if (failed) return self->conclude(failed);
                            self->wrote_front();
                          });
    } else if (farewell_) {
      busy_ = closing_ = true;
      stream_.async_close(*farewell_,
                          [self = shared_from_this()](error_code) { self->conclude(result<>()); });
    }
  }

  void wrote_front() {
    const auto written = std::move(queue_.front().written);
    queue_.pop_front();
    busy_ = false;
    write_next();
    if (written) written();
  }

  void conclude(error_code why) {
    const auto& said = stream_.reason();
    if (said.code == ws::close_code::normal) return conclude(result<>());
    conclude(fail(fault::unavailable, "{}",
                  said.reason.empty() ? "Lost the connection to the agent: " + why.message()
                                      : std::string(said.reason.data(), said.reason.size())));
  }

  void conclude(const result<>& how) {
    if (!std::exchange(over_, true)) std::exchange(listener_, {}).closed(how);
  }

  std::shared_ptr<line> line_;
  ws::stream<line&, false> stream_;
  listener listener_;
  beast::flat_buffer incoming_;
  std::deque<outgoing> queue_;
  std::optional<ws::close_reason> farewell_;
  bool busy_ = true;  // With the handshake, a write or the close.
  bool closing_ = false;
  bool over_ = false;
};

}  // namespace

std::shared_ptr<websocket> websocket::accept(std::shared_ptr<line> over, const request& asked,
                                             listener told) {
  auto made = std::make_shared<beast_websocket>(std::move(over), std::move(told));
  made->answer(asked);
  return made;
}

std::shared_ptr<websocket> websocket::dial(std::shared_ptr<line> over, const request& asked,
                                           listener told) {
  auto made = std::make_shared<beast_websocket>(std::move(over), std::move(told));
  made->ask(asked);
  return made;
}

}  // namespace troupe::http
