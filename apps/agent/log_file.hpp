#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string_view>

#include "drivers/base/descriptor.hpp"
#include "state/base/result.hpp"
#include "state/base/time.hpp"

namespace troupe::agent {

// The agent's log or its audit log. Rotation renames troupe.log to troupe-NANOSECONDS.log, as
// Nomad's does.
class log_file {
 public:
  struct settings {
    std::filesystem::path path;
    const char* name_in_folder = nullptr;  // For a path that is a folder.
    unsigned mode = 0640;
    std::int64_t max_bytes = 0;  // 0 is no limit, for these three.
    duration max_age{};
    int max_rotated = 0;
  };

  static result<log_file> open(settings chosen);

  // A failure leaves no part of the line behind.
  result<> write(std::string_view line);

 private:
  result<> reopen();
  void rotate();
  void remove_oldest() const;

  settings chosen_;
  drivers::descriptor file_;
  std::int64_t bytes_ = 0;
  std::chrono::steady_clock::time_point opened_;
};

}  // namespace troupe::agent
