// An allocation's folder, in Nomad's layout: alloc/{data,logs,tmp} and TASK/{local,secrets,tmp}.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "drivers/files/folder.hpp"
#include "drivers/views.pb.h"

namespace troupe::drivers {

// One of a task's rotated logs, such as alloc/logs/main.stdout.3.
struct log_file {
  std::string path;
  std::uint64_t index = 0;
  std::uint64_t size = 0;
};

struct secrets_plan {
  std::int64_t megabytes = 0;
  std::optional<owner> given;
  bool for_any_user = false;  // For a container, whose user only its image knows.
};

class allocation_folder {
 public:
  static result<allocation_folder> open(const folder& all, const std::string& id);
  // Makes whatever is missing of the shared part.
  static result<allocation_folder> make(const folder& all, const std::string& id);
  // With its mounts. It may be missing.
  static result<> remove(const folder& all, const std::string& id);

  const folder& top() const { return top_; }
  // Makes whatever is missing of a task's part, and gives its `local` folder.
  result<folder> make_task(const std::string& task, std::optional<owner> given) const;
  // Then mounts its `secrets` folder in memory, if the agent has the right to.
  result<> shelter_secrets(const std::string& task, const secrets_plan& plan) const;

  // For users. These follow links that stay inside, and refuse what is beneath a `secrets` folder.
  result<std::vector<pb::FileInfo>> list(std::string_view path) const;
  result<pb::FileInfo> describe(std::string_view path) const;
  result<descriptor> read(std::string_view path) const;
  // Oldest first.
  result<std::vector<log_file>> logs(const std::string& task, std::string_view stream) const;

 private:
  struct found_file {
    descriptor handle;
    struct stat status{};
  };

  explicit allocation_folder(folder top) : top_(std::move(top)) {}
  result<found_file> find_public(std::string_view path) const;

  folder top_;
};

}  // namespace troupe::drivers
