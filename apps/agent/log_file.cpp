#include "apps/agent/log_file.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <set>

#include "drivers/base/system_error.hpp"

namespace troupe::agent {

namespace fs = std::filesystem;

result<log_file> log_file::open(const pb::AgentConfig& config) {
  log_file made;
  std::error_code ignored;
  made.path_ = fs::absolute(config.log_file(), ignored);
  if (!made.path_.has_filename() || fs::is_directory(made.path_, ignored)) {
    made.path_ /= "troupe.log";
  }
  made.max_bytes_ = config.log_rotate_bytes();
  made.max_age_ = duration(config.log_rotate_duration());
  made.max_rotated_ = config.log_rotate_max_files();
  fs::create_directories(made.path_.parent_path(), ignored);
  if (const auto opened = made.reopen(); !opened) {
    return fail(fault::invalid, "log_file: {}", opened.error().message);
  }
  return made;
}

result<> log_file::reopen() {
  drivers::descriptor fresh(::open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0640));
  if (fresh.get() < 0) return drivers::cannot("open", path_.native());
  file_ = std::move(fresh);
  bytes_ = ::lseek(file_.get(), 0, SEEK_END);
  opened_ = std::chrono::steady_clock::now();
  return {};
}

void log_file::write(std::string_view line) {
  const bool full = max_bytes_ > 0 && bytes_ + std::ssize(line) > max_bytes_;
  const bool old = max_age_ > duration() && std::chrono::steady_clock::now() - opened_ >= max_age_;
  if (bytes_ > 0 && (full || old)) rotate();
  bytes_ += std::max<std::int64_t>(0, ::write(file_.get(), line.data(), line.size()));
}

void log_file::rotate() {
  std::error_code ignored;
  // A device or a link, such as /dev/stderr, is not the agent's to rename.
  if (fs::is_regular_file(fs::symlink_status(path_, ignored))) {
    const auto name =
        fmt::format("{}-{}{}", path_.stem().native(), to_nanos(std::chrono::system_clock::now()),
                    path_.extension().native());
    fs::rename(path_, path_.parent_path() / name, ignored);
  }
  if (reopen() && max_rotated_ > 0) remove_oldest();
}

void log_file::remove_oldest() const {
  constexpr std::size_t stamp_digits = 19;
  const auto prefix = path_.stem().native() + "-";
  std::set<fs::path> rotated;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(path_.parent_path(), ignored)) {
    const std::string name = entry.path().filename();
    const auto stamp_end = prefix.size() + stamp_digits;
    if (name.starts_with(prefix) && name.size() >= stamp_end &&
        name.find_first_not_of("0123456789", prefix.size()) >= stamp_end &&
        name.substr(stamp_end) == path_.extension().native()) {
      rotated.insert(entry.path());
    }
  }
  while (rotated.size() > max_rotated_)
    fs::remove(rotated.extract(rotated.begin()).value(), ignored);
}

}  // namespace troupe::agent
