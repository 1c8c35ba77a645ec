// This process's standard input and terminal, as the input of a command that runs elsewhere.
#pragma once

#include <termios.h>
#include <atomic>
#include <csignal>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "apps/cli/http.hpp"
#include "drivers/base/descriptor.hpp"

namespace troupe::cli {

// At the start of a line, the escape character and a dot end the session, and the character twice
// is itself once.
class escape_watch {
 public:
  explicit escape_watch(std::optional<char> escape) : escape_(escape) {}

  // What to pass on of what was typed. Unset if the session is to end.
  std::optional<std::string> filter(std::string_view typed);

 private:
  std::optional<char> escape_;
  bool at_line_start_ = true;
  bool escaping_ = false;
};

// While it exists, a thread sends input, and the terminal's size, as pb::ExecInput.
class keyboard {
 public:
  struct options {
    bool input = true;
    bool terminal = false;  // Puts standard input in raw mode, if it is a terminal.
    std::optional<char> escape;
  };

  keyboard(conversation& to, options chosen);
  keyboard(const keyboard&) = delete;
  keyboard& operator=(const keyboard&) = delete;
  ~keyboard();

  // The exit code, if the user has ended the session by the escape character or a signal.
  [[nodiscard]] std::optional<int> ended_with() const;

 private:
  void run();
  void send_size();
  void send_input();
  void take_signal();
  void end_session(int code);

  conversation& to_;
  escape_watch escapes_;
  std::optional<termios> cooked_;
  sigset_t blocked_before_{};
  drivers::descriptor signals_;
  drivers::descriptor sent_;  // Both are eventfds.
  drivers::descriptor done_;
  bool wants_input_ = true;
  std::atomic<int> ending_ = 0;
  std::thread thread_;
};

}  // namespace troupe::cli
