// The one way to reach files that tasks can touch. The kernel resolves each path beneath an open
// folder, so neither `..` nor a symbolic link leads out, however a task changes things meanwhile.
#pragma once

#include <sys/stat.h>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "drivers/base/descriptor.hpp"
#include "state/base/result.hpp"

namespace troupe::drivers {

struct owner {
  uid_t user = 0;
  gid_t group = 0;
};

enum class links : bool { refuse, follow };

// Whether the text names one entry of a folder, and not a path.
bool is_plain_name(std::string_view name);

class folder {
 public:
  // For a path that the operator chose.
  static result<folder> open(const std::filesystem::path& path);

  explicit folder(descriptor opened) : opened_(std::move(opened)) {}
  int number() const { return opened_.get(); }

  // With the flags of open(2). A leading slash means this folder.
  result<descriptor> open_file(std::string_view path, int flags, links rule = links::refuse) const;
  result<folder> enter(std::string_view path) const;
  // Makes one folder if it is missing, with exactly this mode.
  result<folder> make(const std::string& name, mode_t mode, std::optional<owner> given = {}) const;
  // Makes the missing folders above `path`, and gives the innermost.
  result<folder> make_parents(const std::filesystem::path& path,
                              std::optional<owner> given = {}) const;
  // Makes an empty file, with the folders above it, in place of any that is there.
  result<descriptor> create(const std::filesystem::path& path, mode_t mode,
                            std::optional<owner> given = {}) const;
  // Likewise for a whole file. Readers see the old one or the new one, and a failure leaves the
  // old.
  result<> replace(const std::filesystem::path& path, std::string_view bytes, mode_t mode,
                   std::optional<owner> given = {}) const;

  // Sorted.
  result<std::vector<std::string>> names() const;
  // Of an entry itself, even if it is a link.
  result<struct stat> status(const std::string& name) const;
  // Removes an entry and all beneath it, but nothing through a link or a mount. It may be missing.
  result<> remove(const std::string& name) const;

 private:
  descriptor opened_;
};

result<> write_all(const descriptor& file, std::string_view bytes);

// A path that opens the same file again.
std::string path_through_proc(int opened);

}  // namespace troupe::drivers
