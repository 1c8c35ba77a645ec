#include "state/store/write_log.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>
#include <zlib.h>
#include <bit>
#include <boost/endian/buffers.hpp>
#include <cerrno>
#include <optional>

#include "state/store/lmdb.hpp"

namespace troupe::state::lmdb {
namespace {

// A file grows by zeros this far past a record, because a sync that adds blocks takes longer.
constexpr std::size_t headroom = std::size_t{128} << 10U;

struct header {
  boost::endian::big_uint64_buf_t generation;
  boost::endian::big_uint64_buf_t number;
  boost::endian::big_uint64_buf_t size;
  boost::endian::big_uint32_buf_t checksum;  // Of the fields above and the record.
};

std::uint32_t checksum(const header& front, std::string_view record) {
  const auto sum = crc32_z(0, std::bit_cast<const Bytef*>(&front), offsetof(header, checksum));
  return crc32_z(sum, std::bit_cast<const Bytef*>(record.data()), record.size());
}

bool read_at(int file, void* into, std::size_t size, std::size_t offset) {
  const auto got = pread(file, into, size, static_cast<off_t>(offset));
  check_call(got, "read the write log");
  return static_cast<std::size_t>(got) == size;
}

}  // namespace

write_log::write_log(const std::filesystem::path& folder, bool syncs) : syncs_(syncs) {
  for (int number = 0; file & each : files_) {
    const auto path = folder / fmt::format("writes.{}", number++);
    each.handle = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    check_call(each.handle, "open the write log");
    each.size = std::filesystem::file_size(path);
    // What a crash left unsynced is about to be read, and then relied on.
    if (syncs_) check_call(fdatasync(each.handle), "write to the disk");
  }
}

write_log::~write_log() {
  for (const file& each : files_) close(each.handle);
}

void write_log::replay(std::uint64_t generation,
                       const std::function<void(std::string)>& visit) const {
  std::optional<std::uint64_t> due;
  for (const std::uint64_t wanted : {generation, generation + 1}) {
    const file& source = files_.at(wanted % 2);
    header front{};
    for (std::size_t at = 0; read_at(source.handle, &front, sizeof front, at);) {
      if (front.generation.value() != wanted || front.size.value() > source.size) break;
      std::string record(front.size.value(), '\0');
      if (!read_at(source.handle, record.data(), record.size(), at + sizeof front) ||
          front.checksum.value() != checksum(front, record)) {
        break;
      }
      // A generation is synced whole before the next begins, so no crash leaves a gap.
      if (due ? front.number.value() != *due : wanted != generation) {
        throw failure("the write log is damaged: some of its records are missing");
      }
      due = front.number.value() + 1;
      at += sizeof front + record.size();
      visit(std::move(record));
    }
  }
}

void write_log::restart(std::uint64_t generation) {
  generation_ = generation;
  records_ = end_ = 0;
  unsynced_ = false;
}

void write_log::turn() {
  sync();
  ++generation_;
  end_ = 0;
}

void write_log::append(std::string_view record) {
  file& target = files_.at(generation_ % 2);
  header front{};
  front.generation = generation_;
  front.number = records_;
  front.size = record.size();
  front.checksum = checksum(front, record);
  const std::size_t end = end_ + sizeof front + record.size();
  std::string zeros(end > target.size ? headroom : 0, '\0');
  const std::array<iovec, 3> parts{{{&front, sizeof front},
                                    {std::bit_cast<void*>(record.data()), record.size()},
                                    {zeros.data(), zeros.size()}}};
  const auto written = pwritev(target.handle, parts.data(), parts.size(), static_cast<off_t>(end_));
  check_call(written, "write to the disk");
  // Only a lack of room cuts a file's write short.
  if (end_ + written < end) check(ENOSPC, "write to the disk");
  target.size = std::max(target.size, end_ + written);
  end_ = end;
  ++records_;
  unsynced_ = true;
}

void write_log::sync() {
  if (!std::exchange(unsynced_, false) || !syncs_) return;
  check_call(fdatasync(files_.at(generation_ % 2).handle), "write to the disk");
}

}  // namespace troupe::state::lmdb
