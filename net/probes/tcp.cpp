#include "net/probes/tcp.hpp"

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <thread>

#include "spec/config/endpoint.hpp"

namespace troupe::probes {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

class attempt : public std::enable_shared_from_this<attempt> {
 public:
  attempt(asio::io_context& io, spec::endpoint target, client::services::prober::answer done)
      : resolver_(io),
        socket_(io),
        timer_(io),
        target_(std::move(target)),
        done_(std::move(done)) {}

  void begin(duration timeout) {
    const auto self = shared_from_this();
    timer_.expires_after(timeout);
    timer_.async_wait([self](error_code /*cancelled*/) { self->end(asio::error::timed_out); });
    // All names are looked up on one thread, and an address must not queue behind them.
    error_code is_name;
    const auto address = asio::ip::make_address(target_.host, is_name);
    if (!is_name) {
      socket_.async_connect({address, static_cast<std::uint16_t>(target_.port)},
                            [self](error_code trouble) { self->end(trouble); });
      return;
    }
    resolver_.async_resolve(
        target_.host, std::to_string(target_.port), [self](error_code trouble, const auto& found) {
          if (trouble || !self->done_) return self->end(trouble);
          asio::async_connect(self->socket_, found,
                              [self](error_code last, const auto&) { self->end(last); });
        });
  }

 private:
  void end(error_code trouble) {
    const auto done = std::exchange(done_, nullptr);
    if (!done) return;
    error_code ignored;
    socket_.close(ignored);
    timer_.cancel();
    if (!trouble) return done({});
    done(fail(fault::unavailable, "cannot connect to {}: {}", target_.text(), trouble.message()));
  }

  tcp::resolver resolver_;
  tcp::socket socket_;
  asio::steady_timer timer_;
  spec::endpoint target_;
  client::services::prober::answer done_;
};

}  // namespace

struct tcp_prober::engine {
  asio::io_context io{1};
  asio::executor_work_guard<asio::io_context::executor_type> busy{io.get_executor()};
  std::jthread thread{[this] { io.run(); }};
};

tcp_prober::tcp_prober() : engine_(std::make_unique<engine>()) {}
tcp_prober::~tcp_prober() { engine_->io.stop(); }

void tcp_prober::connect(const std::string& host, int port, duration timeout,
                         client::services::prober::answer done) {
  auto& io = engine_->io;
  asio::post(io, [one = std::make_shared<attempt>(io, spec::endpoint{host, port}, std::move(done)),
                  timeout] { one->begin(timeout); });
}

}  // namespace troupe::probes
