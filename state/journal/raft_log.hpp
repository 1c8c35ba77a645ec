#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "state/store/lmdb.hpp"

namespace troupe::state {

struct log_entry {
  std::uint64_t number = 0;  // Raft's index, which is not the API's.
  std::uint64_t term = 0;
  int type = 0;  // A raft_entry_type.
  std::string payload;
};

// What Raft must not forget. It shares the store's file, so one transaction can cover both, and
// the store itself is the snapshot that stands in for the entries already applied.
struct raft_log {
  std::uint64_t server_id = 0;  // 0 in a new file.
  std::uint64_t term = 0;
  std::uint64_t voted_for = 0;
  std::uint64_t applied = 0;
  std::uint64_t applied_term = 0;
  std::uint64_t configuration_entry = 0;
  std::string configuration;      // The last one applied, as libraft encodes it.
  std::deque<log_entry> entries;  // Those after `applied`.

  static raft_log load(const lmdb::transaction& txn);

  // Makes the file agree. An entry that is applied before it is first saved is never written.
  void save(lmdb::transaction& txn) const;
};

}  // namespace troupe::state
