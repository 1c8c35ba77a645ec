#pragma once

#include <sys/types.h>
#include <array>
#include <cstddef>

#include "drivers/shim/protocol.hpp"

namespace troupe::shim {

// The contents of launch_fd, mapped into memory until it is destroyed.
class launch {
 public:
  // Exits if the shim was not started by an agent.
  launch();
  launch(const launch&) = delete;
  launch& operator=(const launch&) = delete;
  ~launch();

  const launch_header& header() const { return *static_cast<const launch_header*>(bytes_); }
  const char* log_name() const { return strings_[2]; }

  // Starts the main process, writing to `output`. Gives -1, and says why in `record`, if it fails.
  pid_t start(std::array<int, 2> output, run_record& record) const;

 private:
  const gid_t* groups() const;
  start_step become_task(std::array<int, 2> output, std::uint64_t mark, pid_t shim) const;

  void* bytes_ = nullptr;
  std::size_t size_ = 0;
  char** strings_ = nullptr;  // With a null after the arguments, and another after the environment.
  std::size_t strings_size_ = 0;
};

// Kills and reaps every descendant. The shim is a subreaper, so they all come to it in the end.
void end_descendants();

}  // namespace troupe::shim
