#include "net/backup/spool.hpp"

#include <fcntl.h>
#include <atomic>
#include <cstdlib>

#include "drivers/base/system_error.hpp"
#include "drivers/files/folder.hpp"

namespace troupe::backup {
namespace {

constexpr std::size_t piece_bytes = std::size_t{256} << 10U;

std::atomic<int> open_spools = 0;

}  // namespace

spool::spool(std::filesystem::path folder) : folder_(std::move(folder)), number_(++open_spools) {}

spool::~spool() { --open_spools; }

result<std::shared_ptr<spool>> spool::open(const std::filesystem::path& folder) {
  std::shared_ptr<spool> made(new spool(folder));
  if (made->number_ > most_at_once) {
    return fail(fault::overloaded,
                "this server is already saving or restoring {} snapshots: try again shortly",
                most_at_once);
  }
  std::string name = folder / "snapshot-XXXXXX";
  made->file_ = drivers::descriptor(mkostemp(name.data(), O_CLOEXEC));
  if (!made->file_ || unlink(name.c_str()) != 0) return drivers::cannot("make", name);
  made->free_at_first_ = std::filesystem::space(folder).available;
  return made;
}

result<> spool::append(std::string_view bytes) {
  size_ += bytes.size();
  return check_room(size_).and_then([&] { return drivers::write_all(file_, bytes); });
}

result<> spool::check_room(std::uint64_t bytes) const {
  if (size_ <= free_at_first_ && bytes <= free_at_first_ - size_) return {};
  return fail(fault::internal,
              "the server's disk has too little room for the snapshot: {} MiB are free in {}",
              free_at_first_ >> 20U, folder_.native());
}

int spool::rewind() {
  lseek(file_.get(), 0, SEEK_SET);
  return file_.get();
}

result<std::string> spool::next_piece() {
  std::string piece(piece_bytes, '\0');
  const auto size = read(file_.get(), piece.data(), piece.size());
  if (size < 0) return drivers::cannot("read a snapshot in", folder_.native());
  piece.resize(size);
  return piece;
}

}  // namespace troupe::backup
