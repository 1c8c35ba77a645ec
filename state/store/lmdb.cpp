#include "state/store/lmdb.hpp"

#include <fcntl.h>
#include <lmdb.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <bit>
#include <boost/endian/conversion.hpp>
#include <cerrno>

#include "state/store/overlay.hpp"

namespace troupe::state::lmdb {
namespace {

// Address space only: the file grows with what it holds.
constexpr std::size_t map_size = std::size_t{256} << 30U;
constexpr unsigned max_readers = 1024;
// What a filesystem may still show as free when it has refused a write.
constexpr std::size_t nearly_full = std::size_t{16} << 20U;
constexpr std::string_view format_key = "format";

// LMDB reports a write that a full disk cut short as EIO.
void check_write(MDB_env* env, int code, std::string_view doing) {
  int file = -1;
  struct statvfs disk{};
  const bool full = code == EIO && mdb_env_get_fd(env, &file) == 0 && fstatvfs(file, &disk) == 0 &&
                    disk.f_bavail * disk.f_frsize < nearly_full;
  check(full ? ENOSPC : code, doing);
}

// LMDB maps this file, so on a full disk a first write to a hole in it would be fatal. It must not
// be open yet: closing it here would drop LMDB's locks.
void allocate_readers(int folder) {
  constexpr off_t bytes_each = 64;
  const int file = openat(folder, "lock.mdb", O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  check_call(file, "open the database");
  const int code = posix_fallocate(file, 0, bytes_each * (max_readers + 8));
  close(file);
  check(code, "open the database");
}

// LMDB only reads through the pointer.
MDB_val to_val(std::string_view bytes) {
  return {bytes.size(), std::bit_cast<void*>(bytes.data())};
}

std::string_view to_view(const MDB_val& val) {
  return {static_cast<const char*>(val.mv_data), val.mv_size};
}

class cursor {
 public:
  cursor(MDB_txn* txn, MDB_dbi from) { check(mdb_cursor_open(txn, from, &handle_), "read"); }
  cursor(const cursor&) = delete;
  cursor& operator=(const cursor&) = delete;
  ~cursor() { mdb_cursor_close(handle_); }

  bool move(MDB_cursor_op to) {
    const int code = mdb_cursor_get(handle_, &key_, &value_, to);
    if (code != MDB_NOTFOUND) check(code, "read");
    return code == 0;
  }

  bool first_from(std::string_view bound) {
    if (bound.empty()) return move(MDB_FIRST);
    key_ = to_val(bound.substr(0, max_key_size));
    return move(MDB_SET_RANGE) && (key() >= bound || move(MDB_NEXT));
  }

  bool last_through(std::string_view bound) {
    if (!first_from(bound)) return move(MDB_LAST);
    return key() == bound || move(MDB_PREV);
  }

  std::string_view key() const { return to_view(key_); }
  std::string_view value() const { return to_view(value_); }

 private:
  MDB_cursor* handle_ = nullptr;
  MDB_val key_{};
  MDB_val value_{};
};

bool start(cursor& at, const walk& wanted) {
  if (!wanted.reverse) return at.first_from(std::max(wanted.prefix, wanted.from));
  std::string greatest(wanted.prefix);
  greatest.resize(max_key_size, '\xff');
  return at.last_through(wanted.from.empty() ? greatest
                                             : std::min<std::string_view>(greatest, wanted.from));
}

}  // namespace

void check(int code, std::string_view doing) {
  if (code == 0) return;
  const auto message = fmt::format("cannot {}: {}", doing, mdb_strerror(code));
  if (code == ENOSPC || code == EDQUOT || code == EFBIG) throw disk_full(message);
  throw failure(message);
}

void check_call(std::int64_t outcome, std::string_view doing) {
  check(outcome < 0 ? errno : 0, doing);
}

std::string pack(std::uint64_t number) {
  const auto bytes = std::bit_cast<std::array<char, 8>>(boost::endian::native_to_big(number));
  return {bytes.begin(), bytes.end()};
}

std::uint64_t unpack(std::string_view bytes) {
  if (bytes.size() < sizeof(std::uint64_t)) throw failure("a stored number is cut short");
  return boost::endian::load_big_u64(std::bit_cast<const unsigned char*>(bytes.data()));
}

transaction::transaction(MDB_env* env, unsigned flags, const std::vector<unsigned>& tables,
                         std::shared_ptr<const overlay> newer)
    : handle_(nullptr, mdb_txn_abort), tables_(&tables), newer_(std::move(newer)) {
  MDB_txn* begun = nullptr;
  check(mdb_txn_begin(env, nullptr, flags, &begun), "begin a transaction");
  handle_.reset(begun);
}

std::optional<std::string_view> transaction::get(table from, std::string_view key) const {
  if (!storable(key)) return std::nullopt;
  if (const raw_write* last = newer_ ? newer_->find(from, key) : nullptr) {
    return last->erased ? std::nullopt : std::optional(last->value);
  }
  MDB_val name = to_val(key);
  MDB_val value{};
  const int code = mdb_get(handle_.get(), tables_->at(from), &name, &value);
  if (code == MDB_NOTFOUND) return std::nullopt;
  check(code, "read");
  return to_view(value);
}

void transaction::scan(table from, const walk& wanted, const visitor& visit) const {
  const auto scan_file = [&](const visitor& take) {
    cursor at(handle_.get(), tables_->at(from));
    bool found = start(at, wanted);
    while (found && at.key().starts_with(wanted.prefix) && take(at.key(), at.value())) {
      found = at.move(wanted.reverse ? MDB_PREV : MDB_NEXT);
    }
  };
  newer_ ? newer_->scan(from, wanted, visit, std::cref(scan_file)) : scan_file(visit);
}

void transaction::put(table into, std::string_view key, std::string_view value) {
  MDB_val name = to_val(key);
  MDB_val data = to_val(value);
  int code = mdb_put(handle_.get(), tables_->at(into), &name, &data, MDB_NOOVERWRITE);
  if (code == MDB_KEYEXIST) {
    if (to_view(data) == value) return;
    data = to_val(value);
    code = mdb_put(handle_.get(), tables_->at(into), &name, &data, 0);
  }
  check_write(mdb_txn_env(handle_.get()), code, "write");
}

void transaction::erase(table from, std::string_view key) {
  if (!storable(key)) return;
  MDB_val name = to_val(key);
  const int code = mdb_del(handle_.get(), tables_->at(from), &name, nullptr);
  if (code != MDB_NOTFOUND) check_write(mdb_txn_env(handle_.get()), code, "write");
}

void transaction::clear(table all) { check(mdb_drop(handle_.get(), tables_->at(all), 0), "write"); }

void transaction::commit() {
  MDB_env* env = mdb_txn_env(handle_.get());
  check_write(env, mdb_txn_commit(handle_.release()), "write to the disk");
}

result<std::unique_ptr<environment>> environment::open(const options& chosen) {
  std::unique_ptr<environment> opened(new environment);
  try {
    opened->lock(chosen.folder);
    opened->map(chosen);
    opened->open_tables(chosen);
  } catch (const failure& failed) {
    return fail(fault::internal, "{}: {}", chosen.folder.string(), failed.what());
  }
  return opened;
}

environment::~environment() {
  if (env_ != nullptr) mdb_env_close(env_);
  if (folder_ >= 0) close(folder_);
}

void environment::lock(const std::filesystem::path& folder) {
  std::error_code problem;
  std::filesystem::create_directories(folder, problem);
  check(problem.value(), "make the folder");
  folder_ = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  check_call(folder_, "open the folder");
  const int locked = flock(folder_, LOCK_EX | LOCK_NB);
  if (locked < 0 && errno == EWOULDBLOCK) throw failure("the folder is in use by another agent");
  check_call(locked, "lock the folder");
  check_call(fchmod(folder_, S_IRWXU), "make the folder private");
}

void environment::map(const options& chosen) {
  allocate_readers(folder_);
  check(mdb_env_create(&env_), "start LMDB");
  check(mdb_env_set_mapsize(env_, map_size), "start LMDB");
  check(mdb_env_set_maxreaders(env_, max_readers), "start LMDB");
  check(mdb_env_set_maxdbs(env_, chosen.tables.size() + 1), "start LMDB");
  const unsigned flags = MDB_NOTLS | (chosen.sync ? 0U : MDB_NOSYNC);
  check(mdb_env_open(env_, chosen.folder.c_str(), flags, S_IRUSR | S_IWUSR), "open the database");
  // LMDB would let tasks inherit the file.
  int file = -1;
  check(mdb_env_get_fd(env_, &file), "open the database");
  check_call(fcntl(file, F_SETFD, FD_CLOEXEC), "open the database");
}

void environment::sync_folder() const { check_call(fsync(folder_), "write to the disk"); }

void environment::open_tables(const options& chosen) {
  auto txn = write();
  const auto open_table = [&](const std::string& name) {
    MDB_dbi handle = 0;
    check(mdb_dbi_open(txn.handle_.get(), name.c_str(), MDB_CREATE, &handle), "open a table");
    tables_.push_back(handle);
  };
  for (const auto& name : chosen.tables) open_table(name);
  open_table("about");

  const auto stored = txn.get(about(), format_key);
  if (stored && unpack(*stored) > chosen.format) {
    throw failure(
        fmt::format("the data has format version {}, and this release of Troupe reads "
                    "up to version {}: run the newer release that wrote it",
                    unpack(*stored), chosen.format));
  }
  // With the new tables, so that an older release never opens a file that has them.
  txn.put(about(), format_key, pack(chosen.format));
  txn.commit();
}

transaction environment::read(std::shared_ptr<const overlay> newer) const {
  return {env_, MDB_RDONLY, tables_, std::move(newer)};
}

transaction environment::write() { return {env_, 0, tables_, nullptr}; }

}  // namespace troupe::state::lmdb
