// What Raft must not forget. It shares the store's file, so one transaction can cover both, and
// the store itself is the snapshot that stands in for the entries already applied.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "state/journal/raft.pb.h"
#include "state/store/database.hpp"

namespace troupe::state {

// Stored, so new ones go last.
enum class entry_kind : std::uint8_t {
  writes = 1,
  barrier,        // Begins a term, or abandons a restore: whatever was staged is dropped.
  members,        // As libraft encodes them.
  restore_chunk,  // Staged.
  restore,        // Installs what was staged.
};

struct log_entry {
  std::uint64_t number = 0;  // Raft's index, which is not the API's.
  std::uint64_t term = 0;
  entry_kind kind = entry_kind::writes;
  std::shared_ptr<const std::string> payload;  // Null once applied: it is then only in the file.
  std::uint64_t bytes_through = 0;             // A running total of the payloads' sizes.
};

struct raft_marks {
  std::uint64_t server_id = 0;  // 0 in a new file.
  std::uint64_t term = 0;
  std::uint64_t voted_for = 0;
  pb::RaftLineage lineage;
  pb::RaftBase base;

  static raft_marks load(const lmdb::transaction& txn);
  void encode(std::string& writes) const;
};

// The log as this server knows it, which is ahead of the file.
struct raft_log : raft_marks {
  std::deque<log_entry> entries;  // Some that are applied, and all that are not.
  std::uint64_t saved = 0;        // The file agrees through this entry,
  std::uint64_t saving = 0;       // and will through this one once the present write ends.

  static raft_log load(const lmdb::transaction& txn);
  // Of an applied entry. Empty if compaction has just taken it.
  static std::optional<std::string_view> stored_payload(const lmdb::transaction& txn,
                                                        std::uint64_t number);

  const raft_marks& marks() const { return *this; }
  std::uint64_t applied() const { return base.applied(); }
  std::uint64_t first() const { return entries.empty() ? applied() + 1 : entries.front().number; }
  std::uint64_t last() const { return entries.empty() ? applied() : entries.back().number; }
  const log_entry& at(std::uint64_t number) const { return entries.at(number - first()); }
  std::uint64_t term_of(std::uint64_t number) const;  // 0 if it is not known.

  void append(std::uint64_t entry_term, entry_kind kind, std::string payload);
  void truncate(std::uint64_t from);

  // The earliest entry from which those through `through` stay within both limits.
  std::uint64_t trailing_from(std::uint64_t through, std::uint64_t count,
                              std::uint64_t bytes) const;
};

// One transaction. It owns all that it writes, so Raft goes on while the disk works.
struct disk_work {
  raft_marks marks;                // As they will be.
  std::uint64_t stored_from = 0;   // The file has no entry before this.
  std::uint64_t keep_from = 0;     // Its entries before this go,
  std::uint64_t keep_through = 0;  // and so do those after this.
  std::vector<log_entry> added;    // One that is applied and compacted at once is never written.
  std::vector<log_entry> applied;  // In order.
  bool discards_image = false;     // The leader's image: these three, in this order.
  std::vector<std::string> chunks;
  bool installs_image = false;
  // It only applies what a majority has saved, so after a power cut it can be done again.
  bool repeatable = false;

  void perform(lmdb::database& file) const;
};

}  // namespace troupe::state
