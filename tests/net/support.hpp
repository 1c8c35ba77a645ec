#pragma once

#include <arpa/inet.h>
#include <sys/socket.h>
#include <array>
#include <boost/test/unit_test.hpp>
#include <chrono>
#include <cstring>
#include <string>
#include <thread>

#include "drivers/base/descriptor.hpp"
#include "net/http/exchange.hpp"

namespace troupe::net::testing {

using namespace std::chrono_literals;

// These tests use real sockets and threads, so they wait for things to become true.
template <class Probe>
bool eventually(const Probe& probe) {
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  while (!probe()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(2ms);
  }
  return true;
}

inline bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// A TCP connection to a port on loopback.
class caller {
 public:
  explicit caller(int port) : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const timeval patience{.tv_sec = 30};
    ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const sockaddr_in where{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    sockaddr general{};
    std::memcpy(&general, &where, sizeof where);
    BOOST_REQUIRE_EQUAL(::connect(socket_.get(), &general, sizeof general), 0);
  }

  void send(std::string_view bytes) const {
    BOOST_REQUIRE_EQUAL(::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL),
                        bytes.size());
  }

  // All that has come, once that holds `mark` or the connection has closed.
  const std::string& read_until(std::string_view mark) {
    while (!has(heard_, mark) && read_some()) {
    }
    return heard_;
  }

  const std::string& read_all() {
    while (read_some()) {
    }
    return heard_;
  }

  [[nodiscard]] bool silent() const {
    char next = 0;
    return ::recv(socket_.get(), &next, 1, MSG_PEEK | MSG_DONTWAIT) < 0;
  }

  void hang_up() { socket_ = {}; }

 private:
  bool read_some() {
    std::array<char, 65536> piece{};
    const auto count = ::recv(socket_.get(), piece.data(), piece.size(), 0);
    if (count > 0) heard_.append(piece.data(), count);
    return count > 0;
  }

  drivers::descriptor socket_;
  std::string heard_;
};

struct reply {
  explicit reply(const std::string& whole)
      : status(whole.size() > 12 ? std::stoi(whole.substr(9, 3)) : 0),
        head(whole.substr(0, whole.find("\r\n\r\n") + 2)),
        body(whole.substr(std::min(whole.size(), head.size() + 2))) {}

  [[nodiscard]] std::string header(const std::string& name) const {
    const auto at = head.find("\r\n" + name + ": ");
    if (at == std::string::npos) return {};
    const auto start = at + name.size() + 4;
    return head.substr(start, head.find('\r', start) - start);
  }

  int status;
  std::string head;
  std::string body;
};

// With HTTP/1.0, even a streamed reply comes plain and ends with the connection.
inline caller begin_request(int port, std::string_view line, std::string_view body = {},
                            std::string_view headers = {}) {
  caller out(port);
  out.send(fmt::format("{} HTTP/1.0\r\n{}Content-Length: {}\r\n\r\n{}", line, headers, body.size(),
                       body));
  return out;
}

inline reply ask(int port, std::string_view line, std::string_view body = {},
                 std::string_view headers = {}) {
  return reply(begin_request(port, line, body, headers).read_all());
}

// Streams pieces for as long as they are taken, and counts them.
struct firehose {
  static constexpr int piece_bytes = 256 << 10;
  std::atomic<int> pieces = 0;
  std::atomic<bool> gone = false;

  void start(const std::shared_ptr<http::responder>& out) {
    out->begin({});
    out->on_gone([this] { gone = true; });
    pour(out);
  }

  void pour(const std::shared_ptr<http::responder>& out) {
    ++pieces;
    out->write(std::string(piece_bytes, 'x'), [this, out] { pour(out); });
  }

  // Whether it comes to a halt before it has sent more than buffers could explain.
  [[nodiscard]] bool stalls() const {
    constexpr int most = (128 << 20) / piece_bytes;
    for (int before = 0; pieces < most; std::this_thread::sleep_for(100ms)) {
      if (pieces > 0 && std::exchange(before, pieces) == pieces) return true;
    }
    return false;
  }
};

}  // namespace troupe::net::testing
