#include "net/http/line.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <boost/asio/post.hpp>
#include <optional>

#include "net/tls/certificate.hpp"

namespace troupe::http {
namespace {

namespace asio = boost::asio;

int shake_hands(SSL* session, std::size_t& /*count*/) { return SSL_do_handshake(session); }

bool would_block() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

struct line::progress {
  std::optional<socket::wait_type> needs;
  error_code failed;
  std::size_t count = 0;
};

// OpenSSL's own would raise SIGPIPE, and would keep the descriptor's number after it is closed.
BIO_METHOD* line::through_socket() {
  static BIO_METHOD* const method = [] {
    static constexpr auto settle = [](BIO* io, ssize_t count, int direction) {
      BIO_clear_retry_flags(io);
      if (count < 0 && would_block()) {
        BIO_set_flags(io, direction | BIO_FLAGS_SHOULD_RETRY);
      } else if (count <= 0) {
        static_cast<line*>(BIO_get_data(io))->socket_trouble_ =
            count == 0 ? asio::error::eof : error_code(errno, boost::system::system_category());
      }
      return static_cast<int>(count);
    };
    static constexpr auto number = [](BIO* io) {
      return static_cast<line*>(BIO_get_data(io))->socket_.native_handle();
    };
    auto* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "line");
    BIO_meth_set_read(made, [](BIO* io, char* into, int size) {
      return settle(io, ::recv(number(io), into, size, MSG_DONTWAIT), BIO_FLAGS_READ);
    });
    BIO_meth_set_write(made, [](BIO* io, const char* from, int size) {
      return settle(io, ::send(number(io), from, size, MSG_DONTWAIT | MSG_NOSIGNAL),
                    BIO_FLAGS_WRITE);
    });
    BIO_meth_set_ctrl(
        made, [](BIO*, int order, long, void*) { return order == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  return method;
}

void line::begin_tls(SSL_CTX* settings) {
  session_.reset(SSL_new(settings), SSL_free);
  auto* io = BIO_new(through_socket());
  BIO_set_data(io, this);
  BIO_set_init(io, 1);
  SSL_set_bio(session_.get(), io, io);
}

void line::accept_tls(SSL_CTX* settings, completion done) {
  begin_tls(settings);
  SSL_set_accept_state(session_.get());
  repeat(shake_hands, std::move(done));
}

void line::dial_tls(SSL_CTX* settings, const std::string& host, completion done) {
  begin_tls(settings);
  auto* session = session_.get();
  SSL_set_connect_state(session);
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host.c_str()) != 1) {
    SSL_set1_host(session, host.c_str());
    SSL_set_tlsext_host_name(session, host.c_str());
  }
  repeat(shake_hands, std::move(done));
}

line::input line::peek() {
  char first = 0;
  if (!session_) {
    const auto count = ::recv(socket_.native_handle(), &first, 1, MSG_PEEK | MSG_DONTWAIT);
    if (count < 0 && would_block()) return input::none;
    return count > 0 ? input::waiting : input::ended;
  }
  const auto made = attempt(
      [&](SSL* session, std::size_t& count) { return SSL_peek_ex(session, &first, 1, &count); });
  if (made.needs) return input::none;
  return made.failed ? input::ended : input::waiting;
}

void line::end_output() {
  if (session_ && tls_trouble_.empty()) {
    SSL_shutdown(session_.get());
    ERR_clear_error();
  }
  error_code ignored;
  socket_.shutdown(socket::shutdown_send, ignored);
}

line::step line::reading(asio::mutable_buffer into) {
  return [into](SSL* session, std::size_t& count) {
    return into.size() == 0 ? 1 : SSL_read_ex(session, into.data(), into.size(), &count);
  };
}

// OpenSSL wants the same address at each attempt, which a short string would not keep.
line::step line::writing(std::string bytes) {
  return
      [held = std::make_shared<std::string>(std::move(bytes))](SSL* session, std::size_t& count) {
        return held->empty() ? 1 : SSL_write_ex(session, held->data(), held->size(), &count);
      };
}

line::progress line::attempt(const step& call) {
  std::size_t count = 0;
  ERR_clear_error();
  const int outcome = call(session_.get(), count);
  if (outcome == 1) return {.count = count};
  switch (SSL_get_error(session_.get(), outcome)) {
    case SSL_ERROR_WANT_READ:
      return {.needs = socket::wait_read};
    case SSL_ERROR_WANT_WRITE:
      return {.needs = socket::wait_write};
    case SSL_ERROR_ZERO_RETURN:
      return {.failed = asio::error::eof};
    case SSL_ERROR_SSL:
      note_trouble();
      return {.failed = make_error_code(boost::system::errc::protocol_error)};
    default:
      return {.failed = socket_trouble_ ? socket_trouble_ : asio::error::connection_aborted};
  }
}

void line::note_trouble() {
  const int reason = ERR_GET_REASON(ERR_peek_error());
  auto said = tls::last_trouble();
  if (!tls_trouble_.empty()) return;
  met_plain_text_ = reason == SSL_R_HTTP_REQUEST || reason == SSL_R_WRONG_VERSION_NUMBER;
  if (met_plain_text_) {
    said = "it speaks plain text, not TLS";
  } else if (reason == SSL_R_CERTIFICATE_VERIFY_FAILED) {
    said = "its certificate " + tls::verification_trouble(SSL_get_verify_result(session_.get()));
  } else if (reason == SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE) {
    said = "it showed no certificate";
  } else if (reason > SSL_AD_REASON_OFFSET && reason < 2 * SSL_AD_REASON_OFFSET) {
    said = "it refused the handshake: " + said;
  }
  tls_trouble_ = std::move(said);
}

void line::repeat(step call, completion done, bool inside_caller) {
  const auto made = attempt(call);
  if (made.needs) {
    return socket_.async_wait(*made.needs, [this, call = std::move(call),
                                            done = std::move(done)](error_code failed) mutable {
      if (failed) return done(failed, 0);
      repeat(std::move(call), std::move(done), false);
    });
  }
  if (!inside_caller) return done(made.failed, made.count);
  asio::post(get_executor(), [done = std::move(done), made] { done(made.failed, made.count); });
}

std::size_t line::block_on(const step& call, error_code& failed) {
  auto made = attempt(call);
  for (; made.needs; made = attempt(call)) {
    pollfd ready{.fd = socket_.native_handle(),
                 .events = static_cast<short>(made.needs == socket::wait_read ? POLLIN : POLLOUT)};
    ::poll(&ready, 1, -1);
  }
  failed = made.failed;
  return made.count;
}

}  // namespace troupe::http
