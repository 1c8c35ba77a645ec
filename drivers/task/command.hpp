// A command that runs inside a running task: for `alloc exec`, script checks and change scripts.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "state/base/result.hpp"

namespace troupe::drivers {

enum class output_stream : std::uint8_t { out, error };

struct command {
  std::vector<std::string> words;
  bool terminal = false;  // Then all of its output is `out`.
  // No more is read until `more` is called. Neither this nor `ended` may block.
  std::function<void(output_stream, std::string piece, std::function<void()> more)> output;
  // Once, after the last output: its exit code, which is 128 + N after signal N.
  std::function<void(result<int>)> ended;
};

// Destroying it ends the command, as far as the driver can. Safe from any thread.
class running_command {
 public:
  virtual ~running_command() = default;
  // Wait for `written` before writing more.
  virtual void write(std::string input, std::function<void()> written) = 0;
  virtual void close_input() = 0;
  virtual void resize(int rows, int columns) = 0;
};

}  // namespace troupe::drivers
