#include "drivers/shim/rotating_log.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <algorithm>
#include <cerrno>
#include <cstdio>

namespace troupe::shim {
namespace {

// A file ends at the first chance to do so with a whole line, once it is this near its limit.
constexpr std::uint64_t line_allowance = 16384;

}  // namespace

rotating_log::rotating_log(const char* task, const char* stream, const launch_header& limits,
                           std::uint32_t index, int folder)
    : task_(task),
      stream_(stream),
      max_bytes_(limits.max_log_bytes),
      max_files_(limits.max_log_files),
      index_(index),
      folder_(folder) {}

rotating_log::~rotating_log() {
  if (file_ >= 0) close(file_);
}

std::array<char, 300> rotating_log::name_of(std::uint32_t index) const {
  std::array<char, 300> name{};
  (void)std::snprintf(name.data(), name.size(), "%s.%s.%u", task_, stream_, index);
  return name;
}

bool rotating_log::open() {
  // Tasks can write to the folder, so a name may have been made to lead to some other file.
  const int file =
      openat(folder_, name_of(index_).data(),
             O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0644);
  if (file < 0) return false;
  struct stat status{};
  if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink > 1) {
    close(file);
    errno = EPERM;
    return false;
  }
  file_ = file;
  size_ = static_cast<std::uint64_t>(status.st_size);
  sealed_ = size_ >= max_bytes_;
  return true;
}

void rotating_log::rotate() {
  close(file_);
  file_ = -1;
  sealed_ = false;
  ++index_;
  if (index_ >= max_files_) unlinkat(folder_, name_of(index_ - max_files_).data(), 0);
}

void rotating_log::write_all(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto written = write(file_, bytes.data(), bytes.size());
    if (written <= 0) return;
    size_ += static_cast<std::uint64_t>(written);
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void rotating_log::append(std::string_view output) {
  while (!output.empty()) {
    if (sealed_) rotate();
    if (file_ < 0 && !open()) return;
    if (sealed_) continue;
    auto part = output;
    part.remove_suffix(part.size() - std::min<std::uint64_t>(part.size(), max_bytes_ - size_));
    const auto line_end = part.rfind('\n');
    if (line_end != std::string_view::npos && size_ + line_end + line_allowance >= max_bytes_) {
      part.remove_suffix(part.size() - line_end - 1);
      sealed_ = true;
    }
    write_all(part);
    sealed_ = sealed_ || size_ >= max_bytes_;
    output.remove_prefix(part.size());
  }
}

}  // namespace troupe::shim
