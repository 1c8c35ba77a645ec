#include "drivers/files/ephemeral_disk.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <array>
#include <climits>
#include <memory>

#include "drivers/base/system_error.hpp"
#include "drivers/files/archive.hpp"

namespace troupe::drivers {
namespace {

constexpr std::size_t chunk_bytes = 65536;
constexpr int max_depth = 256;

using sink = std::function<bool(std::string_view)>;

struct disk_part {
  std::string parent;
  std::string name;
};

std::vector<disk_part> parts_of(const std::vector<std::string>& tasks) {
  std::vector<disk_part> parts{{.parent = "alloc", .name = "data"}};
  for (const auto& task : tasks) parts.push_back({.parent = task, .name = "local"});
  return parts;
}

class packer {
 public:
  explicit packer(archive* stream) : stream_(stream) {}

  result<> add(const folder& parent, const std::string& name, const std::string& path, int depth) {
    const auto status = parent.status(name);
    if (!status) return fail(status);
    const auto mode = status->st_mode;
    if (!S_ISDIR(mode) && !S_ISREG(mode) && !S_ISLNK(mode)) return {};
    if (auto written = add_header(parent, name, path, *status); !written) return written;
    if (S_ISREG(mode)) return add_contents(parent, name);
    if (S_ISLNK(mode)) return {};

    if (depth == max_depth) return fail(fault::invalid, "\"{}\" is nested too deeply", path);
    const auto inner = parent.enter(name);
    if (!inner) return fail(inner);
    const auto names = inner->names();
    if (!names) return fail(names);
    for (const auto& child : *names) {
      auto added = add(*inner, child, fmt::format("{}/{}", path, child), depth + 1);
      if (!added) return added;
    }
    return {};
  }

 private:
  result<> add_header(const folder& parent, const std::string& name, const std::string& path,
                      const struct stat& status) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_copy_stat(entry.get(), &status);
    archive_entry_set_pathname(entry.get(), path.c_str());
    if (S_ISLNK(status.st_mode)) {
      std::array<char, PATH_MAX + 1> target{};
      if (readlinkat(parent.number(), name.c_str(), target.data(), PATH_MAX) < 0) {
        return cannot("read", path);
      }
      archive_entry_set_symlink(entry.get(), target.data());
    }
    if (archive_write_header(stream_, entry.get()) < ARCHIVE_WARN) return archive_failure(stream_);
    return {};
  }

  result<> add_contents(const folder& parent, const std::string& name) {
    const auto file = parent.open_file(name, O_RDONLY | O_NONBLOCK);
    if (!file) return fail(file);
    for (;;) {
      const auto size = read(file->get(), chunk_.data(), chunk_.size());
      if (size < 0) return cannot("read", name);
      if (size == 0) return {};
      if (archive_write_data(stream_, chunk_.data(), size) < 0) return archive_failure(stream_);
    }
  }

  archive* stream_;
  std::vector<char> chunk_ = std::vector<char>(chunk_bytes);
};

}  // namespace

result<> move_disk(const folder& from, const allocation_folder& to,
                   const std::vector<std::string>& tasks) {
  for (const auto& [parent, name] : parts_of(tasks)) {
    const auto source = from.enter(parent);
    if (!source || !source->enter(name)) continue;
    const auto target = to.top().make(parent, 0755);
    if (!target) return fail(target);
    // One that is full already got there before a crash.
    if (renameat(source->number(), name.c_str(), target->number(), name.c_str()) != 0 &&
        errno != ENOTEMPTY) {
      return cannot("move", fmt::format("{}/{}", parent, name));
    }
  }
  return {};
}

result<> pack_disk(const folder& from, const std::vector<std::string>& tasks, const sink& write) {
  struct output {
    const sink& write;
    bool open = true;
  } target{.write = write};
  const archive_handle stream(archive_write_new(), archive_write_free);
  // This format keeps names as the bytes that they are, whatever the locale.
  archive_write_set_format_gnutar(stream.get());
  archive_write_set_bytes_per_block(stream.get(), chunk_bytes);
  archive_write_set_bytes_in_last_block(stream.get(), 1);
  const auto pass_on = [](archive*, void* to, const void* bytes, std::size_t size) -> la_ssize_t {
    auto& out = *static_cast<output*>(to);
    out.open = out.open && out.write({static_cast<const char*>(bytes), size});
    return out.open ? static_cast<la_ssize_t>(size) : -1;
  };
  if (archive_write_open(stream.get(), &target, nullptr, pass_on, nullptr) != ARCHIVE_OK) {
    return archive_failure(stream.get());
  }

  packer files(stream.get());
  for (const auto& [parent, name] : parts_of(tasks)) {
    const auto source = from.enter(parent);
    if (!source || !source->enter(name)) continue;
    auto added = files.add(*source, name, fmt::format("{}/{}", parent, name), 0);
    // A stream that failed must not end as if it were whole.
    target.open = target.open && added.has_value();
    if (!added) return added;
  }
  if (archive_write_close(stream.get()) != ARCHIVE_OK) return archive_failure(stream.get());
  return {};
}

result<> unpack_disk(const descriptor& tar, const folder& into, std::uint64_t max_bytes) {
  const archive_handle stream(archive_read_new(), archive_read_free);
  archive_read_support_format_tar(stream.get());
  if (archive_read_open_fd(stream.get(), tar.get(), chunk_bytes) != ARCHIVE_OK) {
    return archive_failure(stream.get());
  }
  return unpack(stream.get(), into, {.max_bytes = max_bytes, .keep_owners = geteuid() == 0});
}

}  // namespace troupe::drivers
