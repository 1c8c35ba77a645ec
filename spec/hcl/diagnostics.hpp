// Places in a file, and the problems found at them.
#pragma once

#include <deque>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "state/base/result.hpp"

namespace troupe::hcl {

struct source {
  std::string name;
  std::string text;
};

struct span {
  const source* file = nullptr;  // Null where the thrower knows no place: a caller supplies it.
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] std::string_view text() const {
    return std::string_view(file->text).substr(begin, end - begin);
  }
  [[nodiscard]] std::size_t line() const;
};

// The place, the message, and the line with a marker beneath it.
std::string annotate(span where, std::string_view severity, std::string_view message);

// Thrown within the reader, and never past it. One with no message follows from another.
struct problem : std::runtime_error {
  problem(span place, const std::string& message, bool ends_reading = false)
      : runtime_error(message), where(place), fatal(ends_reading) {}
  span where;
  bool fatal;
};

template <class... Args>
[[noreturn]] void reject(span where, fmt::format_string<Args...> format, Args&&... args) {
  throw problem(where, fmt::format(format, std::forward<Args>(args)...));
}

// The files of one reading and all that is wrong with them.
class diagnostics {
 public:
  // Keeps a file's text without its BOM and with LF line ends. Throws unless it is UTF-8.
  const source& add_file(std::string_view name, std::string_view text);

  void report(span where, std::string message);

  // Reports a problem that `step` throws, at `where` if it has no place, and lets reading go on.
  template <class Step>
  bool attempt(span where, const Step& step) {
    try {
      step();
      return true;
    } catch (problem& found) {
      if (found.where.file == nullptr) found.where = where;
      if (found.fatal) throw;
      report(found.where, found.what());
      return false;
    }
  }

  // Ends the reading if anything is wrong, because the next stage would only repeat it.
  void stop_if_failed() const;

  // Runs a whole reading. The error shows each problem as a compiler does.
  result<> run(const std::function<void()>& reading);

 private:
  struct entry {
    span where;
    std::string message;
  };

  std::deque<source> files_;
  std::vector<entry> entries_;
  std::size_t reports_ = 0;
};

}  // namespace troupe::hcl
