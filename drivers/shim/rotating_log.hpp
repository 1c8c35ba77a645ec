#pragma once

#include <cstdint>
#include <string_view>

#include "drivers/shim/protocol.hpp"

namespace troupe::shim {

// One output stream of a task, kept in files named TASK.STREAM.N in an open folder.
class rotating_log {
 public:
  rotating_log(const char* task, const char* stream, const launch_header& limits,
               std::uint32_t index, int folder = logs_fd);
  rotating_log(const rotating_log&) = delete;
  rotating_log& operator=(const rotating_log&) = delete;
  ~rotating_log();

  // Goes on with the current file. False, with errno set, if it cannot be opened.
  bool open();
  // What a full disk refuses is dropped, so that the task is never held up.
  void append(std::string_view output);

  // Of the current file.
  std::uint32_t index() const { return index_; }
  std::uint64_t size() const { return size_; }

 private:
  std::array<char, 300> name_of(std::uint32_t index) const;
  void rotate();
  void write_all(std::string_view bytes);

  const char* task_;
  const char* stream_;
  std::uint64_t max_bytes_;
  std::uint32_t max_files_;
  std::uint32_t index_;
  int folder_;
  int file_ = -1;
  std::uint64_t size_ = 0;
  bool sealed_ = false;  // The next byte belongs in the next file.
};

}  // namespace troupe::shim
