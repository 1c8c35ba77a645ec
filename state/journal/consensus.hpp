#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "state/base/time.hpp"
#include "state/journal/raft_log.hpp"
#include "state/store/lmdb.hpp"

struct raft;
struct raft_event;

namespace troupe::state {

// This server's part in Raft: libraft decides, and this stores and applies what it decided.
// For one thread. Any method may throw, and the object is then of no further use.
class consensus {
 public:
  // A new file becomes a cluster of one.
  consensus(lmdb::environment& file, const std::string& address, std::uint64_t seed);
  ~consensus();

  void start(instant now);

  // Adds encoded writes to the log, and returns their entry's number. Only while leading.
  std::uint64_t submit(std::string writes, instant now);

  // In one transaction, saves the log and applies whatever is committed.
  void flush(instant now);

  std::uint64_t applied() const { return log_.applied; }
  // The term in which this server leads and has applied an entry, or else 0.
  std::uint64_t leading_term() const;

 private:
  struct machine;

  void step(raft_event& event, instant now);
  void report_saved(instant now);
  void apply_committed(lmdb::transaction& txn);
  void report_compacted(instant now);
  bool sole_voter() const;

  lmdb::environment* file_;
  raft_log log_;
  std::unique_ptr<machine> machine_;
};

}  // namespace troupe::state
