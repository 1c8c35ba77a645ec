// The writes that are in the write log and not yet in the LMDB file. An overlay never changes, so
// readers share one with no lock.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "state/store/lmdb.hpp"
#include "state/store/raw_writes.hpp"

namespace troupe::state::lmdb {

class overlay {
 public:
  // Throws failure for writes that a file with this many tables would refuse.
  [[nodiscard]] overlay with(std::shared_ptr<const std::string> encoded, std::size_t tables) const;
  // All that it holds now can later be dropped, apart from what is added.
  [[nodiscard]] overlay sealed() const;
  [[nodiscard]] overlay without_sealed() const;

  [[nodiscard]] bool empty() const { return runs_.empty(); }
  // The last write to the key, or null.
  [[nodiscard]] const raw_write* find(table from, std::string_view key) const;
  // Visits the rows that `scan_older` gives, as they are after these writes.
  void scan(table from, const walk& wanted, const transaction::visitor& visit,
            const std::function<void(const transaction::visitor&)>& scan_older) const;
  void apply(transaction& txn) const;

  struct run;

 private:
  void push(std::shared_ptr<const run> added);

  // Oldest first. Each is in key order, and over twice the size of the next, so there are few.
  std::vector<std::shared_ptr<const run>> runs_;
  std::size_t sealed_ = 0;  // So many of them are never merged with the rest.
};

}  // namespace troupe::state::lmdb
