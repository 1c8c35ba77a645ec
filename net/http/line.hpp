// A TCP connection, with or without TLS, as a stream for Asio and Beast. It is one type so that
// their templates are compiled once, and without TLS it adds nothing to the socket's own work.
#pragma once

#include <openssl/bio.h>
#include <boost/asio/buffer.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/buffers_prefix.hpp>
#include <functional>
#include <memory>
#include <string>

namespace troupe::http {

using socket =
    boost::asio::basic_stream_socket<boost::asio::ip::tcp, boost::asio::io_context::executor_type>;

// Use it on its socket's thread, and keep it alive from each handler.
class line {
 public:
  using executor_type = socket::executor_type;
  using error_code = boost::system::error_code;
  using completion = std::function<void(error_code, std::size_t)>;

  explicit line(socket opened) : socket_(std::move(opened)) {}
  line(const line&) = delete;
  line& operator=(const line&) = delete;
  ~line() = default;

  executor_type get_executor() { return socket_.get_executor(); }
  socket& next_layer() { return socket_; }

  // These begin TLS. `host` is what the server's certificate must name.
  void accept_tls(SSL_CTX* settings, completion done);
  void dial_tls(SSL_CTX* settings, const std::string& host, completion done);
  // Goes on without TLS, after a handshake that failed.
  void drop_tls() { session_.reset(); }

  // What the other end spoke, as far as a failed handshake showed.
  [[nodiscard]] bool met_plain_text() const { return met_plain_text_; }
  // Empty unless TLS itself has failed.
  [[nodiscard]] const std::string& tls_trouble() const { return tls_trouble_; }

  enum class input { none, waiting, ended };
  // Takes nothing, and does not block.
  input peek();
  // Tells the other end that nothing more will be sent.
  void end_output();

  template <class Buffers, class Handler>
  void async_read_some(const Buffers& into, Handler&& done) {
    if (!session_) return socket_.async_read_some(into, std::forward<Handler>(done));
    repeat(reading(boost::beast::buffers_front(into)), copyable(std::forward<Handler>(done)));
  }

  template <class Buffers, class Handler>
  void async_write_some(const Buffers& from, Handler&& done) {
    if (!session_) return socket_.async_write_some(from, std::forward<Handler>(done));
    repeat(writing(gathered(from)), copyable(std::forward<Handler>(done)));
  }

  template <class Buffers>
  std::size_t read_some(const Buffers& into, error_code& failed) {
    if (!session_) return socket_.read_some(into, failed);
    return block_on(reading(boost::beast::buffers_front(into)), failed);
  }

  template <class Buffers>
  std::size_t read_some(const Buffers& into) {
    error_code failed;
    const auto count = read_some(into, failed);
    if (failed) throw boost::system::system_error(failed);
    return count;
  }

  template <class Buffers>
  std::size_t write_some(const Buffers& from, error_code& failed) {
    if (!session_) return socket_.write_some(from, failed);
    return block_on(writing(gathered(from)), failed);
  }

 private:
  // One call of OpenSSL's, which is made again whenever the socket is ready for it.
  using step = std::function<int(SSL*, std::size_t& count)>;
  struct progress;

  static constexpr std::size_t most_gathered = std::size_t{64} << 10U;

  template <class Handler>
  static completion copyable(Handler&& done) {
    return [held = std::make_shared<std::decay_t<Handler>>(std::forward<Handler>(done))](
               error_code failed, std::size_t count) { (*held)(failed, count); };
  }

  // Each piece would otherwise be a record, and a packet, of its own.
  template <class Buffers>
  static std::string gathered(const Buffers& from) {
    std::string bytes(std::min(boost::asio::buffer_size(from), most_gathered), '\0');
    boost::asio::buffer_copy(boost::asio::buffer(bytes), from);
    return bytes;
  }

  static step reading(boost::asio::mutable_buffer into);
  static step writing(std::string bytes);
  static BIO_METHOD* through_socket();

  void begin_tls(SSL_CTX* settings);
  progress attempt(const step& call);
  void note_trouble();
  void repeat(step call, completion done, bool inside_caller = true);
  std::size_t block_on(const step& call, error_code& failed);

  socket socket_;
  std::shared_ptr<SSL> session_;
  error_code socket_trouble_;
  std::string tls_trouble_;
  bool met_plain_text_ = false;
};

}  // namespace troupe::http
