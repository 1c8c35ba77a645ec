#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "drivers/base/descriptor.hpp"
#include "state/base/result.hpp"

namespace troupe::backup {

// A private file with no name, where a snapshot waits on its way in or out. It takes at most half
// of the disk's free room, so that the store beside it can go on writing.
class spool {
 public:
  static constexpr int most_at_once = 4;  // In one process.

  static result<std::shared_ptr<spool>> open(const std::filesystem::path& folder);
  spool(const spool&) = delete;
  spool& operator=(const spool&) = delete;
  ~spool();

  result<> append(std::string_view bytes);
  // Refuses if the disk would lack room for so many bytes besides.
  result<> check_room(std::uint64_t bytes) const;

  // Starts reading from the beginning, with next_piece() or through the returned descriptor.
  int rewind();
  // Empty at the end.
  result<std::string> next_piece();

 private:
  explicit spool(std::filesystem::path folder);

  std::filesystem::path folder_;
  const int number_;  // Among those that are open.
  drivers::descriptor file_;
  std::uint64_t free_at_first_ = 0;
  std::uint64_t size_ = 0;
};

}  // namespace troupe::backup
