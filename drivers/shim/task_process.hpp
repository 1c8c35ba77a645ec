#pragma once

#include <sys/types.h>
#include <array>
#include <cstddef>

#include "drivers/shim/protocol.hpp"
#include "drivers/shim/surroundings.hpp"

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

  // Takes the steps and starts the process, which writes to `output` and carries `mark` unless that
  // is 0. Gives -1, and says why in `failure`, if it cannot.
  pid_t start(surroundings& around, std::array<int, 2> output, std::uint64_t mark,
              start_failure& failure) const;

 private:
  const gid_t* groups() const;
  char** environment() const;
  step step_at(std::uint32_t index) const;
  bool become_user() const;
  start_step become_task(const surroundings& around, pid_t shim, int& report) const;

  void* bytes_ = nullptr;
  std::size_t size_ = 0;
  char** strings_ = nullptr;  // With a null after the arguments, and another after the environment.
  std::size_t strings_size_ = 0;
};

// Reaps the children that have ended. True, with its status, if `main` is among them.
bool reap(pid_t main, int& status);

// Kills and reaps every descendant. The shim is a subreaper, so they all come to it in the end.
void end_descendants();

}  // namespace troupe::shim
