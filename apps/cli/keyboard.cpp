#include "apps/cli/keyboard.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>
#include <array>

#include "net/exec.pb.h"
#include "state/json/codec.hpp"

namespace troupe::cli {
namespace {

constexpr std::size_t read_size = std::size_t{64} << 10U;
constexpr int signalled = 128;

std::string end_of_input() {
  pb::ExecInput frame;
  frame.mutable_input()->set_close(true);
  return json::encode(frame);
}

}  // namespace

std::optional<std::string> escape_watch::filter(std::string_view typed) {
  if (!escape_) return std::string(typed);
  std::string passed;
  for (const char key : typed) {
    if (std::exchange(escaping_, false)) {
      if (key == '.') return std::nullopt;
      if (key != *escape_) passed += *escape_;
    } else if (at_line_start_ && key == *escape_) {
      escaping_ = true;
      continue;
    }
    passed += key;
    at_line_start_ = key == '\r' || key == '\n';
  }
  return passed;
}

keyboard::keyboard(conversation& to, options chosen)
    : to_(to),
      escapes_(chosen.terminal ? chosen.escape : std::nullopt),
      sent_(::eventfd(0, EFD_CLOEXEC)),
      done_(::eventfd(0, EFD_CLOEXEC)) {
  // Taken as events, so that the terminal is restored whichever ends the session.
  sigset_t taken{};
  for (const int number : {SIGWINCH, SIGINT, SIGTERM, SIGHUP, SIGQUIT}) ::sigaddset(&taken, number);
  sigemptyset(&blocked_before_);
  if (termios now{}; chosen.terminal && ::tcgetattr(STDIN_FILENO, &now) == 0) {
    ::pthread_sigmask(SIG_BLOCK, &taken, &blocked_before_);
    signals_ = drivers::descriptor(::signalfd(-1, &taken, SFD_CLOEXEC));
    cooked_ = now;
    ::cfmakeraw(&now);
    ::tcsetattr(STDIN_FILENO, TCSADRAIN, &now);
    send_size();
  }
  if (!chosen.input) to_.say(end_of_input(), {});
  wants_input_ = chosen.input;
  thread_ = std::thread([this] { run(); });
}

keyboard::~keyboard() {
  ::eventfd_write(done_.get(), 1);
  thread_.join();
  if (!cooked_) return;
  ::tcsetattr(STDIN_FILENO, TCSADRAIN, &*cooked_);
  ::pthread_sigmask(SIG_SETMASK, &blocked_before_, nullptr);
}

std::optional<int> keyboard::ended_with() const {
  return ending_ == 0 ? std::nullopt : std::optional<int>(ending_);
}

void keyboard::run() {
  while (ending_ == 0) {
    std::array<pollfd, 4> watched{{{done_.get(), POLLIN},
                                   {signals_.get(), POLLIN},
                                   {sent_.get(), POLLIN},
                                   {wants_input_ ? STDIN_FILENO : -1, POLLIN}}};
    if (::poll(watched.data(), watched.size(), -1) < 0) continue;
    if (watched[0].revents != 0) return;
    if (watched[1].revents != 0) take_signal();
    if (eventfd_t count = 0; watched[2].revents != 0) {
      wants_input_ = ::eventfd_read(sent_.get(), &count) == 0;
    }
    if (watched[3].revents != 0) send_input();
  }
}

void keyboard::take_signal() {
  signalfd_siginfo taken{};
  if (::read(signals_.get(), &taken, sizeof taken) != sizeof taken) return;
  if (taken.ssi_signo == SIGWINCH) return send_size();
  end_session(signalled + static_cast<int>(taken.ssi_signo));
}

void keyboard::send_size() {
  winsize size{};
  if (::ioctl(STDIN_FILENO, TIOCGWINSZ, &size) != 0) return;
  pb::ExecInput frame;
  frame.mutable_tty_size()->set_height(size.ws_row);
  frame.mutable_tty_size()->set_width(size.ws_col);
  to_.say(json::encode(frame), {});
}

void keyboard::send_input() {
  std::array<char, read_size> bytes;
  const auto count = ::read(STDIN_FILENO, bytes.data(), bytes.size());
  if (count < 0 && (errno == EINTR || errno == EAGAIN)) return;
  wants_input_ = false;
  if (count <= 0) return to_.say(end_of_input(), {});
  auto passed = escapes_.filter({bytes.data(), static_cast<std::size_t>(count)});
  if (!passed) return end_session(1);
  pb::ExecInput frame;
  frame.mutable_input()->set_data(std::move(*passed));
  to_.say(json::encode(frame), [this] { ::eventfd_write(sent_.get(), 1); });
}

void keyboard::end_session(int code) {
  ending_ = code;
  to_.hang_up();
}

}  // namespace troupe::cli
