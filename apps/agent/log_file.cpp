#include "apps/agent/log_file.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <set>
#include <tuple>

#include "drivers/base/system_error.hpp"

namespace troupe::agent {

namespace fs = std::filesystem;

result<log_file> log_file::open(settings chosen) {
  std::error_code ignored;
  auto& path = chosen.path;
  path = fs::absolute(path, ignored);
  if (!path.has_filename() || fs::is_directory(path, ignored)) path /= chosen.name_in_folder;
  fs::create_directories(path.parent_path(), ignored);
  log_file made;
  made.chosen_ = std::move(chosen);
  if (const auto opened = made.reopen(); !opened) return fail(opened);
  return made;
}

result<> log_file::reopen() {
  drivers::descriptor fresh(
      ::open(chosen_.path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, chosen_.mode));
  if (fresh.get() < 0) return drivers::cannot("open", chosen_.path.native());
  file_ = std::move(fresh);
  bytes_ = ::lseek(file_.get(), 0, SEEK_END);
  opened_ = std::chrono::steady_clock::now();
  return {};
}

result<> log_file::write(std::string_view line) {
  const bool full = chosen_.max_bytes > 0 && bytes_ + std::ssize(line) > chosen_.max_bytes;
  const bool old =
      chosen_.max_age > duration() && std::chrono::steady_clock::now() - opened_ >= chosen_.max_age;
  if (bytes_ > 0 && (full || old)) rotate();
  const auto written = ::write(file_.get(), line.data(), line.size());
  if (written < 0) return drivers::cannot("write to", chosen_.path.native());
  if (written < std::ssize(line)) {
    std::ignore = ::ftruncate(file_.get(), ::lseek(file_.get(), 0, SEEK_CUR) - written);
    return fail(fault::internal, "there is no room for more in {}", chosen_.path.native());
  }
  bytes_ += written;
  return {};
}

void log_file::rotate() {
  std::error_code ignored;
  // A device or a link, such as /dev/stderr, is not the agent's to rename.
  if (fs::is_regular_file(fs::symlink_status(chosen_.path, ignored))) {
    const auto name =
        fmt::format("{}-{}{}", chosen_.path.stem().native(),
                    to_nanos(std::chrono::system_clock::now()), chosen_.path.extension().native());
    fs::rename(chosen_.path, chosen_.path.parent_path() / name, ignored);
  }
  if (reopen() && chosen_.max_rotated > 0) remove_oldest();
}

void log_file::remove_oldest() const {
  constexpr std::size_t stamp_digits = 19;
  const auto prefix = chosen_.path.stem().native() + "-";
  std::set<fs::path> rotated;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(chosen_.path.parent_path(), ignored)) {
    const std::string name = entry.path().filename();
    const auto stamp_end = prefix.size() + stamp_digits;
    if (name.starts_with(prefix) && name.size() >= stamp_end &&
        name.find_first_not_of("0123456789", prefix.size()) >= stamp_end &&
        name.substr(stamp_end) == chosen_.path.extension().native()) {
      rotated.insert(entry.path());
    }
  }
  while (std::ssize(rotated) > chosen_.max_rotated)
    fs::remove(rotated.extract(rotated.begin()).value(), ignored);
}

}  // namespace troupe::agent
