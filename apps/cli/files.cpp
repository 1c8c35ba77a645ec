#include "apps/cli/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <memory>

#include "apps/cli/failure.hpp"

namespace troupe::cli {

void replace_file(const std::string& path, std::string_view text) {
  const auto target = std::filesystem::canonical(path);
  struct stat old{};
  if (access(target.c_str(), W_OK) != 0 || stat(target.c_str(), &old) != 0) {
    throw failure("Cannot write {}: {}", path, std::strerror(errno));
  }
  std::string draft = target.parent_path() / ".troupe-XXXXXX";
  const int made = mkostemp(draft.data(), O_CLOEXEC);
  if (made < 0) throw failure("Cannot write beside {}: {}", path, std::strerror(errno));
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(fdopen(made, "w"), std::fclose);
  if (!file || std::fwrite(text.data(), 1, text.size(), file.get()) != text.size() ||
      std::fflush(file.get()) != 0 || fchown(made, old.st_uid, old.st_gid) != 0 ||
      fchmod(made, old.st_mode) != 0 || fsync(made) != 0 ||
      std::rename(draft.c_str(), target.c_str()) != 0) {
    const std::string cause = std::strerror(errno);
    unlink(draft.c_str());
    throw failure("Cannot write {}: {}", path, cause);
  }
}

void write_new_file(const std::string& path, std::string_view text) {
  // "x" refuses a file that exists.
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "wx"),
                                                             std::fclose);
  if (!file || std::fwrite(text.data(), 1, text.size(), file.get()) != text.size() ||
      std::fflush(file.get()) != 0) {
    throw failure("Cannot write {}: {}", path, std::strerror(errno));
  }
}

}  // namespace troupe::cli
