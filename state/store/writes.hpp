// Changes as raw puts and deletes, which is all that a log entry holds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "state/change.hpp"
#include "state/store/lmdb.hpp"

namespace troupe::state {

// About how many bytes the change takes. Throws std::invalid_argument if a record's name is one
// that the store cannot hold.
std::size_t measure(const change& made);

// The records and their indexes. Of several writes to one key, only the last is kept.
std::string encode_writes(std::span<const change> stamped);

struct raw_write {
  std::uint8_t table = 0;  // A layout::table, unless the bytes are damaged.
  std::string_view key;
  std::string_view value;
  bool erased = false;
};

void encode_write(std::string& out, const raw_write& each);
// Throws lmdb::failure if the bytes are cut short.
void visit_writes(std::string_view encoded, const std::function<void(const raw_write&)>& visit);
void apply_writes(lmdb::transaction& txn, std::string_view encoded);

}  // namespace troupe::state
