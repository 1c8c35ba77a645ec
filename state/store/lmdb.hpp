// A thin owner of LMDB's handles, for the server's store and the client's alike.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "state/base/result.hpp"

struct MDB_env;
struct MDB_txn;

namespace troupe::state::lmdb {

// Thrown when the disk fails or is full, or the file is damaged.
class failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class disk_full : public failure {
 public:
  using failure::failure;
};

// Each throws the failure that it is given, if any: an errno or LMDB's code, or a call's outcome.
void check(int code, std::string_view doing);
void check_call(std::int64_t outcome, std::string_view doing);

constexpr std::size_t max_key_size = 511;

// Any other key cannot be put and is never found.
inline bool storable(std::string_view key) { return !key.empty() && key.size() <= max_key_size; }

// Eight bytes that sort as the numbers do.
std::string pack(std::uint64_t number);
std::uint64_t unpack(std::string_view bytes);

// A position in environment::options::tables.
using table = std::size_t;

// The keys that begin with `prefix`, starting at `from` unless it is empty.
struct walk {
  std::string_view prefix;
  std::string_view from;
  bool reverse = false;
};

class overlay;

// Rolls back unless committed. The views that it gives last until it writes or ends.
class transaction {
 public:
  // Returns false to stop.
  using visitor = std::function<bool(std::string_view key, std::string_view value)>;

  std::optional<std::string_view> get(table from, std::string_view key) const;
  void scan(table from, const walk& wanted, const visitor& visit) const;

  // Putting what is already there, or erasing what is not, changes no page.
  void put(table into, std::string_view key, std::string_view value);
  void erase(table from, std::string_view key);
  void clear(table all);
  void commit();  // Durable on return.

 private:
  friend class environment;
  transaction(MDB_env* env, unsigned flags, const std::vector<unsigned>& tables,
              std::shared_ptr<const overlay> newer);

  std::unique_ptr<MDB_txn, void (*)(MDB_txn*)> handle_;
  const std::vector<unsigned>* tables_;
  std::shared_ptr<const overlay> newer_;
};

// An LMDB file in a folder of its own, which is private to the user and locked while it is open.
class environment {
 public:
  struct options {
    std::filesystem::path folder;
    std::vector<std::string> tables;
    std::uint64_t format = 1;  // A file of a newer format is refused.
    bool sync = true;
  };

  static result<std::unique_ptr<environment>> open(const options& chosen);
  environment(const environment&) = delete;
  environment& operator=(const environment&) = delete;
  ~environment();

  // From any thread. Never hold one across a wait: it pins old pages. It shows the file as it
  // would be after the `newer` writes.
  transaction read(std::shared_ptr<const overlay> newer = nullptr) const;
  // Waits for any other writer, and must end on the thread that began it.
  transaction write();

  // The file's own table, which follows the chosen ones.
  table about() const { return tables_.size() - 1; }
  // A new file is lost in a power cut unless the folder that names it is on the disk too.
  void sync_folder() const;

 private:
  environment() = default;
  void lock(const std::filesystem::path& folder);
  void map(const options& chosen);
  void open_tables(const options& chosen);

  int folder_ = -1;
  MDB_env* env_ = nullptr;
  std::vector<unsigned> tables_;
};

}  // namespace troupe::state::lmdb
