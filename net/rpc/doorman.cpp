#include "net/rpc/doorman.hpp"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <spdlog/spdlog.h>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <list>
#include <thread>

#include "spec/config/endpoint.hpp"

namespace troupe::rpc {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::size_t longest_greeting = SSL3_RT_HEADER_LENGTH + SSL3_RT_MAX_PLAIN_LENGTH;

// Stops a handshake as soon as the caller's hello has been read.
int note_versions(SSL* session, int* /*alert*/, void* /*argument*/) {
  const unsigned char* list = nullptr;
  std::size_t size = 0;
  if (SSL_client_hello_get0_ext(session, TLSEXT_TYPE_supported_versions, &list, &size) == 1) {
    for (std::size_t at = 1; at + 1 < size; at += 2) {
      if (((list[at] << 8U) | list[at + 1]) == TLS1_3_VERSION) return SSL_CLIENT_HELLO_RETRY;
    }
  }
  return SSL_CLIENT_HELLO_ERROR;
}

class asio_doorman final : public doorman {
 public:
  asio_doorman(duration patience, usher admit) : patience_(patience), admit_(std::move(admit)) {
    SSL_CTX_set_client_hello_cb(reader_.get(), note_versions, nullptr);
  }

  ~asio_doorman() override {
    io_.stop();
    if (thread_.joinable()) thread_.join();
  }

  result<int> open(const std::string& address) override {
    const auto place = spec::parse_endpoint(address).value_or(spec::endpoint{address});
    try {
      const auto found = tcp::resolver(io_).resolve(place.host, std::to_string(place.port), {});
      auto& opened = doors_.emplace_back(io_, found.begin()->endpoint());
      ::fcntl(opened.acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
      await_caller(opened);
      return opened.acceptor.local_endpoint().port();
    } catch (const boost::system::system_error& failed) {
      return fail(fault::invalid, "cannot listen for RPC on {}: {}", address,
                  failed.code().message());
    }
  }

  void start() override {
    thread_ = std::thread([this] { io_.run(); });
  }

 private:
  struct door {
    door(asio::io_context& io, const tcp::endpoint& where) : acceptor(io, where), pause(io) {}
    tcp::acceptor acceptor;
    asio::steady_timer pause;
  };

  struct caller {
    tcp::socket socket;
    asio::steady_timer deadline{socket.get_executor()};
  };

  void await_caller(door& at) {
    at.acceptor.async_accept([this, &at](error_code failed, tcp::socket accepted) {
      if (failed) {
        spdlog::warn("cannot accept an RPC connection: {}", failed.message());
        at.pause.expires_after(250ms);
        return at.pause.async_wait([this, &at](error_code) { await_caller(at); });
      }
      ::fcntl(accepted.native_handle(), F_SETFD, FD_CLOEXEC);
      accepted.non_blocking(true, failed);
      accepted.set_option(tcp::no_delay(true), failed);
      const auto fresh = std::make_shared<caller>(std::move(accepted));
      fresh->deadline.expires_after(patience_);
      fresh->deadline.async_wait([weak = std::weak_ptr(fresh)](error_code ignored) {
        if (const auto slow = weak.lock()) slow->socket.close(ignored);
      });
      await_greeting(fresh, 0);
      await_caller(at);
    });
  }

  // The bytes stay in the socket, for gRPC to read. So it counts as readable only once it holds
  // more than was `seen`, or has ended.
  void await_greeting(const std::shared_ptr<caller>& who, std::size_t seen) {
    error_code ignored;
    who->socket.set_option(tcp::socket::receive_low_watermark(static_cast<int>(seen) + 1), ignored);
    who->socket.async_wait(tcp::socket::wait_read, [this, who, seen](error_code failed) {
      if (failed) return;
      const auto size =
          who->socket.receive(asio::buffer(bytes_), tcp::socket::message_peek, failed);
      if (failed || size <= seen) return;
      const auto kind = recognise(size);
      if (!kind) return await_greeting(who, size);
      who->socket.set_option(tcp::socket::receive_low_watermark(1), failed);
      const auto address = who->socket.remote_endpoint(failed).address().to_string();
      const int descriptor = who->socket.release(failed);
      if (!failed && !admit_(*kind, descriptor, address)) ::close(descriptor);
    });
  }

  // Unset if more bytes are needed.
  std::optional<greeting> recognise(std::size_t size) {
    if (bytes_.front() != SSL3_RT_HANDSHAKE) return greeting::plain_text;
    const std::unique_ptr<SSL, decltype(&SSL_free)> session(SSL_new(reader_.get()), SSL_free);
    auto* in = BIO_new_mem_buf(bytes_.data(), static_cast<int>(size));
    BIO_set_mem_eof_return(in, -1);
    SSL_set_bio(session.get(), in, BIO_new(BIO_s_null()));
    const int outcome = SSL_get_error(session.get(), SSL_accept(session.get()));
    ERR_clear_error();
    if (outcome == SSL_ERROR_WANT_READ) return std::nullopt;
    return outcome == SSL_ERROR_WANT_CLIENT_HELLO_CB ? greeting::tls13 : greeting::older_tls;
  }

  duration patience_;
  usher admit_;
  std::shared_ptr<SSL_CTX> reader_{SSL_CTX_new(TLS_server_method()), SSL_CTX_free};
  std::vector<char> bytes_ = std::vector<char>(longest_greeting);
  asio::io_context io_{1};
  std::list<door> doors_;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<doorman> doorman::hire(duration patience, usher admit) {
  return std::make_unique<asio_doorman>(patience, std::move(admit));
}

}  // namespace troupe::rpc
