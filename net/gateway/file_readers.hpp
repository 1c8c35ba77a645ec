// Reads an allocation's files and logs a piece at a time, while tasks may be writing them.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>

#include "actors/client/client.hpp"
#include "net/api.pb.h"

namespace troupe::gateway {

// Opening and reading throw `refusal`.
class file_reader {
 public:
  struct start {
    std::uint64_t offset = 0;
    bool from_end = false;
    bool follow = false;
    bool ends_with_task = false;  // Or else logs are followed until they are collected.
  };

  virtual ~file_reader() = default;
  // Unset if there is nothing now.
  virtual std::optional<pb::FileFrame> next() = 0;
  // Once next() has given nothing: whether it never will again.
  [[nodiscard]] virtual bool ended() const = 0;
};

std::unique_ptr<file_reader> read_file(
    const client::client& node, const std::string& allocation, const std::string& path,
    file_reader::start from, std::uint64_t limit = std::numeric_limits<std::uint64_t>::max());

// Reads a task's rotated logs as one file.
std::unique_ptr<file_reader> read_logs(const client::client& node, const std::string& allocation,
                                       const std::string& task, const std::string& stream,
                                       file_reader::start from);

}  // namespace troupe::gateway
