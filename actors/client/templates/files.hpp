// The files that a task's templates read and write. All of this may block.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "drivers/files/folder.hpp"
#include "drivers/task/environment.hpp"

namespace troupe::client {
struct premises;
}

namespace troupe::client::templates {

class task_files {
 public:
  task_files(const premises& home, drivers::task_context context)
      : home_(home), context_(std::move(context)) {}

  // For `source` and the function `file`. Only the task's folder and the shared one are in reach,
  // unless the node has turned its sandbox off.
  result<std::string> read(std::string_view written) const;

  bool has_destination(const pb::Template& file) const;
  result<std::string> read_destination(const pb::Template& file) const;
  result<> write_destination(const pb::Template& file, std::string_view text) const;

  // Only for the agent's user.
  result<> write_private(std::string_view written, std::string_view bytes) const;

 private:
  result<std::filesystem::path> place_of(std::string_view written) const;
  result<drivers::descriptor> open(const std::filesystem::path& place, int flags,
                                   drivers::links rule) const;
  result<std::string> read_at(const std::filesystem::path& place) const;
  result<> replace(const std::filesystem::path& place, std::string_view bytes, mode_t mode,
                   std::optional<drivers::owner> given) const;
  bool is_mounted_alone(const std::filesystem::path& place) const;
  bool overwrite(const std::filesystem::path& place, std::string_view text) const;

  const premises& home_;
  const drivers::task_context context_;
};

}  // namespace troupe::client::templates
