// Limits on tasks' CPU and memory, under cgroups v1 or v2:
//
//   PARENT/shared/NAME     on the cores that nobody has reserved
//   PARENT/reserved/NAME   on its own cores
#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "drivers/process/flavour.hpp"
#include "drivers/process/processes.hpp"

namespace troupe::drivers {

// It keeps nothing that a later agent would need. Safe from any thread.
class cgroups {
 public:
  // Makes nothing until a task needs it. The error says what the node lacks.
  static result<std::shared_ptr<cgroups>> find(const std::string& parent);

  std::string name_for(const std::string& task, const pb::GrantedTask& granted) const;
  result<> make(const std::string& name, const pb::GrantedTask& granted);
  // Those that put a shim's process in it.
  void add_steps(std::vector<step>& steps, const std::string& name) const;
  tree_usage measure(const std::string& name) const;
  // It may be missing. If any process is left in it, this kills them and gives false.
  bool remove(const std::string& name);

 private:
  using path = std::filesystem::path;

  result<> prepare_parent();
  result<> make_own(const path& name, const pb::GrantedTask& granted);
  result<> reserve_cores(const path& name, const pb::GrantedTask& granted);
  result<> share_other_cores(const path& parent);
  // The mounts in which the task has a folder of its own.
  std::vector<path> mounts_for(const path& name) const;

  path parent_;
  bool unified_ = false;
  // Where each controller is mounted. Under v2 they are all the same.
  path memory_;
  path cpu_;
  path cpu_account_;
  path cpu_set_;  // Empty if the node lacks it.
  std::mutex mutex_;
  bool prepared_ = false;
};

}  // namespace troupe::drivers
