#include "net/http/listener.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <algorithm>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <deque>
#include <latch>

#include "net/http/connection.hpp"

namespace troupe::http {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using asio::ip::tcp;
using boost::system::error_code;

// Asio leaves its descriptors to be inherited, and the agent starts tasks.
void keep_from_children(int descriptor) { ::fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

void run_and_wait(lane& on, const std::function<void()>& work) {
  const auto done = std::make_shared<std::latch>(1);
  asio::post(on.io, [&work, done] {
    work();
    done->count_down();
  });
  done->wait();
}

}  // namespace

bool census::enter(const std::string& client, int limit) {
  const std::scoped_lock lock(mutex_);
  const int own = ++by_client_[client];
  return ++total_ <= max_connections && (limit == 0 || own <= limit);
}

void census::leave(const std::string& client) {
  const std::scoped_lock lock(mutex_);
  if (--by_client_[client] == 0) by_client_.erase(client);
  if (--total_ == 0) emptied_.notify_all();
}

void census::wait_until_empty(duration patience) {
  std::unique_lock lock(mutex_);
  emptied_.wait_for(lock, patience, [this] { return total_ == 0; });
}

bool intake::resize(const std::string& client, std::size_t before, std::size_t after) {
  constexpr std::size_t most = 4 * max_body_bytes;
  constexpr std::size_t most_of_one_client = 2 * max_body_bytes;
  const std::scoped_lock lock(mutex_);
  total_ = total_ - before + after;
  const std::size_t own = by_client_[client] += after - before;
  if (own == 0) by_client_.erase(client);
  if (after <= before || (total_ <= most && own <= most_of_one_client)) return true;
  crowded_until_ = std::chrono::steady_clock::now() + 20s;
  return false;
}

bool intake::is_crowded() {
  const std::scoped_lock lock(mutex_);
  return std::chrono::steady_clock::now() < crowded_until_;
}

struct listener::core {
  service served;
  std::deque<lane> lanes{std::clamp(std::thread::hardware_concurrency() / 2, 2U, 4U)};
  asio::basic_socket_acceptor<tcp, socket::executor_type> acceptor{lanes.front().io};
  asio::steady_timer pause{lanes.front().io};
  std::size_t turn = 0;
  int port = 0;

  // Waiting and accepting are apart so that no connection is on its way when the port closes.
  void await_callers() {
    acceptor.async_wait(socket::wait_read, [this](error_code) {
      if (!acceptor.is_open()) return;
      const auto failed = accept_waiting();
      if (!failed) return await_callers();
      spdlog::warn("cannot accept an HTTP connection: {}", failed.message());
      pause.expires_after(250ms);
      pause.async_wait([this](error_code) { await_callers(); });
    });
  }

  error_code accept_waiting() {
    error_code failed;
    for (int left = socket::max_listen_connections; left > 0; --left) {
      auto& home = lanes[turn % lanes.size()];
      socket accepted(home.io);
      if (acceptor.accept(accepted, failed)) break;
      ++turn;
      keep_from_children(accepted.native_handle());
      asio::dispatch(home.io, [this, &home, accepted = std::move(accepted)]() mutable {
        serve(served, home, std::move(accepted));
      });
    }
    return failed == asio::error::would_block ? error_code() : failed;
  }

  void close_port() {
    error_code ignored;
    acceptor.close(ignored);
    pause.cancel();
  }
};

listener::listener(std::unique_ptr<core> opened) : core_(std::move(opened)) {}

listener::~listener() { stop(); }

result<std::unique_ptr<listener>> listener::open(options chosen) {
  auto opened = std::make_unique<core>();
  try {
    const tcp::endpoint where(asio::ip::make_address(chosen.address), chosen.port);
    opened->acceptor = {opened->lanes.front().io, where};
    opened->acceptor.non_blocking(true);
    // Otherwise, after a connection that was aborted, Asio blocks until the next one.
    opened->acceptor.set_option(socket::enable_connection_aborted(true));
    opened->port = opened->acceptor.local_endpoint().port();
    if (where.address().is_loopback()) opened->served.allowed_hosts = chosen.allowed_hosts;
  } catch (const boost::system::system_error& failed) {
    return fail(fault::invalid, "cannot listen for HTTP on port {} of {}: {}", chosen.port,
                chosen.address, failed.code().message());
  }
  keep_from_children(opened->acceptor.native_handle());
  opened->served.chosen = std::move(chosen);
  return std::make_unique<listener>(std::move(opened));
}

void listener::start(handler handle) {
  core_->served.handle = std::move(handle);
  core_->await_callers();
  for (auto& each : core_->lanes) each.thread = std::thread([&each] { each.io.run(); });
}

void listener::drain(duration patience) {
  if (!core_->lanes.front().thread.joinable()) return;
  core_->served.draining = true;
  // Closing the port would reset the connections that the kernel has already taken.
  run_and_wait(core_->lanes.front(), [this] {
    core_->accept_waiting();
    core_->close_port();
  });
  for (auto& each : core_->lanes) {
    run_and_wait(each, [&each] {
      for (auto* open : each.connections) open->retire();
    });
  }
  core_->served.open.wait_until_empty(patience);
}

void listener::stop() {
  // The first lane accepts, so once it has ended the others get no new connections.
  for (auto& each : core_->lanes) {
    if (!each.thread.joinable()) continue;
    run_and_wait(each, [this, &each] {
      if (&each == &core_->lanes.front()) core_->close_port();
      while (!each.connections.empty()) (*each.connections.begin())->close();
      each.work.reset();
    });
    each.thread.join();
  }
}

int listener::port() const { return core_->port; }

}  // namespace troupe::http
