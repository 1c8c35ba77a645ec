#include "drivers/docker/commands.hpp"

#include <csignal>
#include <deque>
#include <mutex>

#include "drivers/docker/frames.hpp"
#include "drivers/docker/usage.hpp"

namespace troupe::drivers::docker {
namespace {

using namespace std::chrono_literals;

using peer_pointer = std::shared_ptr<http::streaming_peer>;

// It may outlive its driver, so only what the engine's thread calls may reach the site.
class remote_command final : public running_command,
                             public std::enable_shared_from_this<remote_command> {
 public:
  remote_command(site& home, std::string container, std::string id, command asked)
      : home_(home),
        peer_(home.daemon->peer()),
        container_(std::move(container)),
        id_(std::move(id)),
        asked_(std::move(asked)),
        frames_(asked_.terminal ? framing::none : framing::headers) {}
  remote_command(const remote_command&) = delete;
  remote_command& operator=(const remote_command&) = delete;

  // The API has no call that ends a command, and hanging up does not.
  ~remote_command() override {
    if (has_exited_) return;
    peer_->send(get(target("json")), {}, [container = container_](result<http::response> reply) {
      api::CommandState state;
      if (decode(std::move(reply), state) && state.running() && is_inside(container, state.pid())) {
        ::kill(state.pid(), SIGKILL);
      }
    });
  }

  void start(duration patience, const callback<std::shared_ptr<running_command>>& done) {
    api::Command options;
    options.set_tty(asked_.terminal);
    auto request = post(target("start"), &options);
    request.headers.emplace_back("Connection", "Upgrade");
    request.headers.emplace_back("Upgrade", "tcp");
    request.timeout = patience;
    // Owns the command until its caller does.
    const auto unclaimed = std::make_shared<std::shared_ptr<remote_command>>(shared_from_this());
    const auto weak = weak_from_this();
    const std::scoped_lock lock(mutex_);
    stream_ = peer_->open(std::move(request),
                          {.opened = [=] { done(std::move(*unclaimed)); },
                           .piece =
                               [weak](const std::string& piece, std::function<void()> more) {
                                 if (const auto self = weak.lock())
                                   self->take(piece, std::move(more));
                               },
                           .ended =
                               [=](result<http::response> reply) {
                                 const auto outcome = body_of(std::move(reply));
                                 if (*unclaimed) return done(fail(outcome));
                                 if (const auto self = weak.lock())
                                   outcome ? self->find_exit_code(in_good_time())
                                           : self->asked_.ended(fail(outcome));
                               }},
                          0);
  }

  void write(std::string input, std::function<void()> written) override {
    const std::scoped_lock lock(mutex_);
    stream_->write(std::move(input), std::move(written));
  }

  // An engine takes the end of a terminal's input for a hang-up, and would drop its output.
  void close_input() override {
    const std::scoped_lock lock(mutex_);
    if (!asked_.terminal) return stream_->close_input();
    stream_->write("\x04", nullptr);
  }

  void resize(int rows, int columns) override {
    peer_->send(post(target(fmt::format("resize?h={}&w={}", rows, columns))), {},
                [](const auto&) {});
  }

 private:
  struct pieces {
    std::deque<std::pair<output_stream, std::string>> left;
    std::function<void()> more;
    std::atomic<int> wanted = 0;
  };

  std::string target(std::string_view action) const {
    return fmt::format("/exec/{}/{}", id_, action);
  }

  void take(const std::string& piece, std::function<void()> more) {
    const auto batch = std::make_shared<pieces>();
    batch->more = std::move(more);
    frames_.read(piece, [&left = batch->left](output_stream stream, std::string_view bytes) {
      if (left.empty() || left.back().first != stream) left.emplace_back(stream, "");
      left.back().second += bytes;
    });
    pass_on(batch);
  }

  // A receiver that asks for more at once makes this loop, and not recurse.
  void pass_on(const std::shared_ptr<pieces>& batch) {
    if (batch->wanted++ > 0) return;
    do {
      if (batch->left.empty()) return batch->more();
      auto [stream, bytes] = std::move(batch->left.front());
      batch->left.pop_front();
      asked_.output(stream, std::move(bytes), [weak = weak_from_this(), batch] {
        if (const auto self = weak.lock()) self->pass_on(batch);
      });
    } while (--batch->wanted > 0);
  }

  // Its output may end a moment before the engine knows how it did.
  void find_exit_code(deadline limit) {
    peer_->send(get(target("json")), {},
                [weak = weak_from_this(), limit](result<http::response> reply) {
                  const auto self = weak.lock();
                  if (!self) return;
                  api::CommandState state;
                  const auto read = decode(std::move(reply), state);
                  if (!read) return self->asked_.ended(fail(read));
                  self->has_exited_ = !state.running();
                  if (self->has_exited_) return self->asked_.ended(state.exit_code());
                  if (std::chrono::steady_clock::now() > limit) {
                    return self->asked_.ended(
                        fail(fault::unavailable, "its output has ended, but it runs on"));
                  }
                  self->home_.timers.watch(-1, deadline_in(20ms), [weak, limit](bool) {
                    if (const auto again = weak.lock()) again->find_exit_code(limit);
                  });
                });
  }

  site& home_;
  const peer_pointer peer_;
  const std::string container_;
  const std::string id_;
  const command asked_;
  frame_reader frames_;
  std::mutex mutex_;
  std::unique_ptr<http::stream> stream_;
  std::atomic<bool> has_exited_ = false;
};

}  // namespace

void start_command(site& home, const std::string& container_id, command asked, deadline limit,
                   const callback<std::shared_ptr<running_command>>& done) {
  api::Command wanted;
  wanted.mutable_cmd()->Add(asked.words.begin(), asked.words.end());
  wanted.set_tty(asked.terminal);
  wanted.set_attach_stdin(true);
  wanted.set_attach_stdout(true);
  wanted.set_attach_stderr(true);
  api::Created made;
  const auto called = home.daemon->call(
      post(fmt::format("/containers/{}/exec", container_id), &wanted), limit, made);
  if (!called) return done(fail(called));
  std::make_shared<remote_command>(home, container_id, made.id(), std::move(asked))
      ->start(limit - std::chrono::steady_clock::now(), done);
}

}  // namespace troupe::drivers::docker
