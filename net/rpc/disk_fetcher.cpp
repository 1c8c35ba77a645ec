#include "net/rpc/disk_fetcher.hpp"

#include <fcntl.h>
#include <system_error>
#include <utility>

#include "drivers/base/descriptor.hpp"

namespace troupe::rpc {
namespace {

// Stores a streamed reply in a file. Its steps run in order on the one writer thread.
class download final : public http::responder, public std::enable_shared_from_this<download> {
 public:
  download(net::workers& writer, std::filesystem::path path, runtime::reply<void> done)
      : writer_(writer), path_(std::move(path)), done_(std::move(done)) {}

  // Only a refusal comes whole.
  void send(http::head first, http::body whole) override {
    give_up({first.status == 404 ? fault::not_found : fault::unavailable, *whole});
  }

  void begin(http::head /*first*/) override {
    step([this] {
      file_ = drivers::descriptor(
          ::open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
      if (!file_) fail_to_write();
    });
  }

  void write(std::string piece, std::function<void()> written) override {
    step([this, piece = std::move(piece), written = std::move(written)] {
      for (std::string_view left = piece; !left.empty();) {
        const auto count = ::write(file_.get(), left.data(), left.size());
        if (count < 0) return fail_to_write();
        left.remove_prefix(count);
      }
      if (written) written();
    });
  }

  void end() override {
    step([this] { finish({}); });
  }

  void on_gone(std::function<void()> then) override {
    step([this, then = std::move(then)] { hang_up_ = then; });
  }

  void give_up(error why) {
    step([this, why = std::move(why)] { finish(tl::unexpected(why)); });
  }

 private:
  void step(std::function<void()> work) {
    writer_.post([self = shared_from_this(), work = std::move(work)] {
      if (!self->finished_) work();
    });
  }

  void fail_to_write() {
    const auto why = std::generic_category().message(errno);
    finish(fail(fault::internal, "cannot write {}: {}", path_.string(), why));
  }

  void finish(const result<>& outcome) {
    finished_ = true;
    file_ = {};
    if (!outcome && hang_up_) hang_up_();
    done_(outcome);
  }

  net::workers& writer_;
  std::filesystem::path path_;
  runtime::reply<void> done_;  // Says "try again" by itself if the reply is broken off.
  drivers::descriptor file_;
  std::function<void()> hang_up_;
  bool finished_ = false;
};

}  // namespace

disk_fetcher::disk_fetcher(runtime::system& timers, http::handler ask)
    : timers_(timers), ask_(std::move(ask)) {}

void disk_fetcher::present(std::string token) {
  const std::scoped_lock lock(mutex_);
  token_ = std::move(token);
}

void disk_fetcher::fetch(request wanted, runtime::reply<void> done) {
  const std::scoped_lock lock(mutex_);
  if (stopped_) return;
  auto into = std::make_shared<download>(writer_, std::move(wanted.file), std::move(done));
  timers_.after(wanted.deadline, [weak = std::weak_ptr(into)] {
    if (const auto late = weak.lock())
      late->give_up({fault::unavailable, "the download timed out"});
  });
  ask_({.method = "GET",
        .target = fmt::format("/v1/client/allocation/{}/snapshot", wanted.allocation_id),
        .headers = {{"x-nomad-token", token_}}},
       std::move(into));
}

void disk_fetcher::stop() {
  const std::scoped_lock lock(mutex_);
  stopped_ = true;
  writer_.finish();
}

}  // namespace troupe::rpc
