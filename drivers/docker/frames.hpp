// How an engine sends two streams down one connection. No I/O.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "drivers/task/command.hpp"

namespace troupe::drivers::docker {

enum class framing : std::uint8_t {
  headers,  // Eight bytes before each frame say which stream it is of, and how long.
  none,     // A terminal's output.
  lines,    // A terminal's log: each message is a time, a space and up to 16 KiB of one line.
};

class frame_reader {
 public:
  using visitor = std::function<void(output_stream, std::string_view)>;

  explicit frame_reader(framing form) : form_(form) {}

  // Visits each frame that is now whole.
  void read(std::string_view piece, const visitor& visit);
  // Visits a last line that has no end.
  void finish(const visitor& visit);

 private:
  std::size_t take_frame(std::string_view bytes, const visitor& visit) const;

  framing form_;
  std::string unread_;
};

}  // namespace troupe::drivers::docker
