#include "state/store/image.hpp"

#include <algorithm>
#include <optional>

#include "state/store/layout.hpp"
#include "state/store/raw_writes.hpp"
#include "state/store/staging.hpp"

namespace troupe::state {
namespace {

constexpr std::size_t chunk_bytes = std::size_t{1} << 20U;

std::string prefix_of(staged image) { return {static_cast<char>(image)}; }

void export_tables(const lmdb::transaction& txn, bool with_restore,
                   const std::function<void(std::string_view)>& take) {
  std::string chunk;
  const auto add = [&](std::size_t table, std::string_view prefix) {
    txn.scan(table, {.prefix = prefix}, [&](std::string_view key, std::string_view value) {
      encode_put(chunk, table, key, value);
      if (chunk.size() < chunk_bytes) return true;
      take(chunk);
      chunk.clear();
      return true;
    });
  };
  for (std::size_t table = 0; table < layout::table_names.size(); ++table) {
    if (replicated(table)) add(table, {});
  }
  if (with_restore) add(layout::staged_image, prefix_of(staged::restored));
  if (!chunk.empty()) take(chunk);
}

std::optional<std::string> outermost_key(const lmdb::transaction& txn, staged image, bool last) {
  std::optional<std::string> found;
  txn.scan(layout::staged_image, {.prefix = prefix_of(image), .reverse = last},
           [&](std::string_view key, std::string_view /*chunk*/) {
             found = key;
             return false;
           });
  return found;
}

// A copy, because a view would not outlast the writes that it holds.
std::optional<std::string> unstage(lmdb::transaction& txn, staged image) {
  const auto key = outermost_key(txn, image, false);
  if (!key) return std::nullopt;
  std::string chunk(txn.get(layout::staged_image, *key).value_or(""));
  txn.erase(layout::staged_image, *key);
  return chunk;
}

std::uint64_t highest_index(const lmdb::transaction& txn) {
  std::uint64_t highest = 1;
  txn.scan(layout::indexes, {}, [&](std::string_view /*table*/, std::string_view index) {
    highest = std::max(highest, lmdb::unpack(index));
    return true;
  });
  return highest;
}

}  // namespace

bool replicated(std::size_t table) {
  return table < layout::table_names.size() && table != layout::raft_log &&
         table != layout::raft_state && table != layout::staged_image;
}

void export_image(const snapshot& records, const std::function<void(std::string_view)>& take) {
  export_tables(records.internals(), false, take);
}

void export_replica(const lmdb::transaction& txn,
                    const std::function<void(std::string_view)>& take) {
  export_tables(txn, true, take);
}

result<> check_chunk(std::string_view chunk) {
  bool storable = true;
  try {
    visit_writes(chunk, [&](const raw_write& each) {
      storable = storable && replicated(each.table) && lmdb::storable(each.key) &&
                 (each.table != layout::indexes || each.value.size() == sizeof(std::uint64_t));
    });
  } catch (const lmdb::failure&) {
    return fail(fault::invalid, "the image is damaged: a chunk is cut short");
  }
  if (!storable)
    return fail(fault::invalid, "the image holds a row that this release cannot store");
  return {};
}

void stage(lmdb::transaction& txn, staged image, std::string_view chunk) {
  const auto last = outermost_key(txn, image, true);
  const std::uint64_t number = last ? lmdb::unpack(std::string_view(*last).substr(1)) + 1 : 0;
  txn.put(layout::staged_image, prefix_of(image) + lmdb::pack(number), chunk);
}

void discard(lmdb::transaction& txn, staged image) {
  while (const auto key = outermost_key(txn, image, false)) txn.erase(layout::staged_image, *key);
}

void install_incoming(lmdb::transaction& txn) {
  for (std::size_t table = 0; table < layout::table_names.size(); ++table) {
    if (replicated(table)) txn.clear(table);
  }
  discard(txn, staged::restored);
  while (const auto chunk = unstage(txn, staged::incoming)) apply_writes(txn, *chunk);
}

void install_restored(lmdb::transaction& txn) {
  const auto replaced = [](std::size_t table) {
    return replicated(table) && table != layout::servers;
  };
  const std::uint64_t before = highest_index(txn);
  for (std::size_t table = 0; table < layout::table_names.size(); ++table) {
    if (replaced(table)) txn.clear(table);
  }
  while (const auto chunk = unstage(txn, staged::restored)) {
    visit_writes(*chunk, [&](const raw_write& each) {
      if (replaced(each.table)) apply_write(txn, each);
    });
  }
  const std::string raised = lmdb::pack(std::max(before, highest_index(txn)) + 1);
  txn.clear(layout::indexes);
  txn.put(layout::indexes, layout::last_change, raised);
  for (std::size_t table = 0; table < layout::table_names.size(); ++table) {
    if (replicated(table)) txn.put(layout::indexes, layout::table_names.at(table), raised);
  }
}

}  // namespace troupe::state
