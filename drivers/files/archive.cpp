#include "drivers/files/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <array>

#include "drivers/base/system_error.hpp"

namespace troupe::drivers {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kept_mode = 01777;
// An entry takes room even if it is empty.
constexpr std::uint64_t entry_bytes = 512;

fs::path tidy(const char* given) {
  const auto path = fs::path(given != nullptr ? given : "").relative_path().lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

class unpacker {
 public:
  unpacker(archive* stream, const folder& into, const unpack_rules& rules)
      : stream_(stream), into_(into), rules_(rules) {}

  result<> take(archive_entry* entry) {
    if (archive_entry_pathname(entry) == nullptr) {
      return fail(fault::invalid, "the name of one of its entries cannot be read");
    }
    const auto path = tidy(archive_entry_pathname(entry));
    if (path.empty() || path == ".") return {};
    if (++entries_ > rules_.max_entries) {
      return fail(fault::invalid, "it has more than {} entries", rules_.max_entries);
    }
    if (auto room = use(entry_bytes); !room) return room;
    const mode_t mode = archive_entry_perm(entry) & kept_mode;
    std::optional<owner> given;
    if (rules_.keep_owners) {
      given = owner{.user = static_cast<uid_t>(archive_entry_uid(entry)),
                    .group = static_cast<gid_t>(archive_entry_gid(entry))};
    }

    const auto type = archive_entry_filetype(entry);
    const char* twin = archive_entry_hardlink(entry);
    if (type == AE_IFREG && twin == nullptr)
      return take_file(entry, into_.create(path, mode, given));
    const auto parent = into_.make_parents(path);
    if (!parent) return fail(parent);
    if (twin != nullptr) return link(tidy(twin), *parent, path);
    if (type == AE_IFDIR)
      return parent->make(path.filename(), mode | S_IRWXU, given).map([](auto) {});
    if (const char* target = archive_entry_symlink(entry); target != nullptr) {
      unlinkat(parent->number(), path.filename().c_str(), 0);
      if (symlinkat(target, parent->number(), path.filename().c_str()) != 0) {
        return cannot("make", path.native());
      }
    }
    return {};
  }

 private:
  result<> use(std::uint64_t bytes) {
    used_ += bytes;
    if (used_ <= rules_.max_bytes) return {};
    return fail(fault::overloaded, "it holds more than the {} MB that there is room for",
                rules_.max_bytes >> 20U);
  }

  result<> link(const fs::path& twin, const folder& parent, const fs::path& path) {
    const auto source = into_.make_parents(twin);
    if (!source) return fail(source);
    if (twin == path) return {};
    unlinkat(parent.number(), path.filename().c_str(), 0);
    if (linkat(source->number(), twin.filename().c_str(), parent.number(), path.filename().c_str(),
               0) != 0) {
      return cannot("link", path.native());
    }
    return {};
  }

  // What counts is the bytes that come, as a header may understate them.
  result<> take_file(archive_entry* entry, const result<descriptor>& file) {
    if (!file) return fail(file);
    for (;;) {
      const auto size = archive_read_data(stream_, chunk_.data(), chunk_.size());
      if (size < 0) return archive_failure(stream_);
      if (size == 0) break;
      const std::string_view piece(chunk_.data(), static_cast<std::size_t>(size));
      if (auto done = use(piece.size()).and_then([&] { return write_all(*file, piece); }); !done) {
        return done;
      }
    }
    if (archive_entry_mtime_is_set(entry) != 0) {
      const timespec changed{.tv_sec = archive_entry_mtime(entry)};
      futimens(file->get(), std::array{changed, changed}.data());
    }
    return {};
  }

  archive* stream_;
  const folder& into_;
  const unpack_rules& rules_;
  std::uint64_t used_ = 0;
  std::uint64_t entries_ = 0;
  std::vector<char> chunk_ = std::vector<char>(65536);
};

}  // namespace

tl::unexpected<error> archive_failure(archive* stream) {
  const char* cause = archive_error_string(stream);
  return fail(fault::unavailable, "the archive is broken: {}",
              cause != nullptr ? cause : "it was closed");
}

result<> unpack(archive* opened, const folder& into, const unpack_rules& rules) {
  unpacker files(opened, into, rules);
  for (;;) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(opened, &entry);
    if (status == ARCHIVE_EOF) return {};
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) return archive_failure(opened);
    if (auto taken = files.take(entry); !taken) return taken;
  }
}

}  // namespace troupe::drivers
