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
#include "drivers/base/descriptor.hpp"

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

void write_new_file(const std::string& path, std::string_view text, mode_t mode) {
  const drivers::descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (file && write(file.get(), text.data(), text.size()) == std::ssize(text) &&
      fsync(file.get()) == 0) {
    return;
  }
  const int trouble = errno;
  if (file) unlink(path.c_str());
  if (trouble == EEXIST) throw failure("{} already exists, and nothing was written", path);
  throw failure("Cannot write {}: {}", path, std::strerror(trouble));
}

}  // namespace troupe::cli
