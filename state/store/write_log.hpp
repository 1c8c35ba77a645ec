// Two files, written in turn and each from its start, so that a sync seldom has to grow one. What
// is written from one start is a generation. Each record bears its generation's number, which is
// how the remains of earlier ones are told from it.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace troupe::state::lmdb {

// For one thread at a time. Its methods throw failure, and after that only restart() may follow.
class write_log {
 public:
  write_log(const std::filesystem::path& folder, bool syncs);
  write_log(const write_log&) = delete;
  write_log& operator=(const write_log&) = delete;
  ~write_log();

  // The records of this generation and the next, up to the first that a crash cut short.
  void replay(std::uint64_t generation, const std::function<void(std::string)>& visit) const;

  // With nothing of value in either file, and a number that neither has had.
  void restart(std::uint64_t generation);
  // Syncs, and begins the next generation in the other file.
  void turn();

  void append(std::string_view record);
  void sync();

  [[nodiscard]] std::uint64_t generation() const { return generation_; }
  [[nodiscard]] std::size_t bytes() const { return end_; }  // Of this generation.

 private:
  struct file {
    int handle = -1;
    std::size_t size = 0;
  };

  std::array<file, 2> files_;
  bool syncs_;
  bool unsynced_ = false;
  std::uint64_t generation_ = 0;
  std::uint64_t records_ = 0;  // Since the restart.
  std::size_t end_ = 0;
};

}  // namespace troupe::state::lmdb
