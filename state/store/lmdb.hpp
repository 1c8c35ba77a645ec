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

// A longer key, or an empty one, cannot be put and is never found.
constexpr std::size_t max_key_size = 511;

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
  transaction(MDB_env* env, unsigned flags, const std::vector<unsigned>& tables);

  std::unique_ptr<MDB_txn, void (*)(MDB_txn*)> handle_;
  const std::vector<unsigned>* tables_;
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

  // From any thread. Never hold one across a wait: it pins old pages.
  transaction read() const;
  // Waits for any other writer, and must end on the thread that began it.
  transaction write();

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
