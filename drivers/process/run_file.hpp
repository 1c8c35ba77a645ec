// The file in which a task's latest run is recorded, first by the agent and then by its shim.
#pragma once

#include <optional>
#include <string>

#include "drivers/files/folder.hpp"
#include "drivers/shim/protocol.hpp"
#include "drivers/task/driver.hpp"

namespace troupe::drivers {

class run_file {
 public:
  static std::string name_for(const run_id& run);
  // Replaces the file of an earlier run. The result holds the lock that the shim inherits.
  static result<descriptor> create(const folder& runs, const run_id& run, std::string_view cgroup);
  // Unset if this run has no file.
  static result<std::optional<run_file>> open(const folder& runs, const run_id& run);

  const shim::run_record& record() const { return record_; }
  // Empty if it has none.
  std::string cgroup() const;
  // Reads the record again. True if a shim was alive just before.
  bool refresh();
  // Notes that the shim died, and that what it ran has been killed.
  void record_lost();

  // For a run that is past starting.
  run_state state() const;

 private:
  explicit run_file(descriptor file) : file_(std::move(file)) {}

  descriptor file_;
  shim::run_record record_;
};

}  // namespace troupe::drivers
