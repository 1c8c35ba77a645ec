#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string_view>

#include "drivers/base/descriptor.hpp"
#include "spec/config/agent.pb.h"
#include "state/base/result.hpp"
#include "state/base/time.hpp"

namespace troupe::agent {

// The agent's log_file. Rotation renames troupe.log to troupe-NANOSECONDS.log, as Nomad's does.
class log_file {
 public:
  static result<log_file> open(const pb::AgentConfig& config);

  // A line that cannot be written is lost from the file, and the agent goes on.
  void write(std::string_view line);

 private:
  result<> reopen();
  void rotate();
  void remove_oldest() const;

  std::filesystem::path path_;
  std::int64_t max_bytes_ = 0;  // 0 is no limit, for these three.
  duration max_age_{};
  std::size_t max_rotated_ = 0;

  drivers::descriptor file_;
  std::int64_t bytes_ = 0;
  std::chrono::steady_clock::time_point opened_;
};

}  // namespace troupe::agent
