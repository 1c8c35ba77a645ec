#include "state/journal/raft_log.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "state/store/layout.hpp"
#include "state/store/raw_writes.hpp"
#include "state/store/staging.hpp"

namespace troupe::state {
namespace {

// A stored entry is its term, its kind in one byte, and its payload.
constexpr std::size_t kind_offset = sizeof(std::uint64_t);
constexpr std::size_t payload_offset = kind_offset + 1;

void apply(lmdb::transaction& txn, const log_entry& entry) {
  switch (entry.kind) {
    case entry_kind::writes:
      return apply_writes(txn, *entry.payload);
    case entry_kind::barrier:
      return discard(txn, staged::restored);
    case entry_kind::members:
      return;
    case entry_kind::restore_chunk:
      return stage(txn, staged::restored, *entry.payload);
    case entry_kind::restore:
      return install_restored(txn);
  }
  throw lmdb::failure(
      fmt::format("log entry {} is of a kind that only a newer release knows", entry.number));
}

void encode_log(std::string& writes, const lmdb::transaction& stored, const disk_work& work) {
  const auto erase_unkept = [&](std::string_view key, std::string_view /*entry*/) {
    const auto number = lmdb::unpack(key);
    if (number >= work.keep_from && number <= work.keep_through) return false;
    encode_erase(writes, layout::raft_log, key);
    return true;
  };
  stored.scan(layout::raft_log, {.from = lmdb::pack(work.stored_from)}, erase_unkept);
  stored.scan(layout::raft_log, {.reverse = true}, erase_unkept);
  for (const log_entry& entry : work.added) {
    if (entry.number < work.keep_from) continue;
    encode_put(writes, layout::raft_log, lmdb::pack(entry.number),
               lmdb::pack(entry.term) + static_cast<char>(entry.kind) + *entry.payload);
  }
}

bool only_writes(const disk_work& work) {
  return !work.discards_image && work.chunks.empty() && !work.installs_image &&
         std::ranges::all_of(
             work.applied, [](const log_entry& entry) { return entry.kind == entry_kind::writes; });
}

}  // namespace

raft_marks raft_marks::load(const lmdb::transaction& txn) {
  const auto number = [&](std::string_view name, std::uint64_t otherwise = 0) {
    const auto stored = txn.get(layout::raft_state, name);
    return stored ? lmdb::unpack(*stored) : otherwise;
  };
  raft_marks marks{number("server_id"), number("term"), number("voted_for")};
  // Formats 1 and 2 name no lineage: such a file is a cluster by itself.
  marks.lineage.set_cluster(number("cluster", marks.server_id));
  marks.lineage.set_recoveries(number("recoveries"));
  marks.lineage.set_origin(number("origin"));
  marks.base.set_applied(number("applied"));
  marks.base.set_applied_term(number("applied_term"));
  marks.base.set_configuration_entry(number("configuration_entry"));
  marks.base.set_configuration(
      std::string(txn.get(layout::raft_state, "configuration").value_or("")));
  return marks;
}

// In key order, which the overlay takes fastest.
void raft_marks::encode(std::string& writes) const {
  const auto put = [&](std::string_view name, std::uint64_t number) {
    encode_put(writes, layout::raft_state, name, lmdb::pack(number));
  };
  put("applied", base.applied());
  put("applied_term", base.applied_term());
  put("cluster", lineage.cluster());
  encode_put(writes, layout::raft_state, "configuration", base.configuration());
  put("configuration_entry", base.configuration_entry());
  put("origin", lineage.origin());
  put("recoveries", lineage.recoveries());
  put("server_id", server_id);
  put("term", term);
  put("voted_for", voted_for);
}

raft_log raft_log::load(const lmdb::transaction& txn) {
  raft_log log{raft_marks::load(txn)};
  std::uint64_t bytes = 0;
  txn.scan(layout::raft_log, {}, [&](std::string_view key, std::string_view value) {
    bytes += value.size();
    auto& entry = log.entries.emplace_back(log_entry{lmdb::unpack(key), lmdb::unpack(value),
                                                     static_cast<entry_kind>(value.at(kind_offset)),
                                                     nullptr, bytes});
    if (entry.number > log.applied()) {
      entry.payload = std::make_shared<const std::string>(value.substr(payload_offset));
    }
    return true;
  });
  log.saved = log.saving = log.last();
  return log;
}

std::optional<std::string_view> raft_log::stored_payload(const lmdb::transaction& txn,
                                                         std::uint64_t number) {
  const auto stored = txn.get(layout::raft_log, lmdb::pack(number));
  if (!stored) return std::nullopt;
  return stored->substr(payload_offset);
}

std::uint64_t raft_log::term_of(std::uint64_t number) const {
  if (number == applied()) return base.applied_term();
  return number >= first() && number <= last() ? at(number).term : 0;
}

void raft_log::append(std::uint64_t entry_term, entry_kind kind, std::string payload) {
  const std::uint64_t bytes = (entries.empty() ? 0 : entries.back().bytes_through) + payload.size();
  entries.push_back({last() + 1, entry_term, kind,
                     std::make_shared<const std::string>(std::move(payload)), bytes});
}

void raft_log::truncate(std::uint64_t from) {
  while (!entries.empty() && entries.back().number >= from) entries.pop_back();
  saved = std::min(saved, last());
  saving = std::min(saving, last());
}

std::uint64_t raft_log::trailing_from(std::uint64_t through, std::uint64_t count,
                                      std::uint64_t bytes) const {
  const std::uint64_t total = at(through).bytes_through;
  const auto too_old = [&](const log_entry& entry) {
    return entry.number < through &&
           (through - entry.number >= count || total - entry.bytes_through > bytes);
  };
  return std::ranges::partition_point(entries, too_old)->number;
}

void disk_work::perform(lmdb::database& file) const {
  std::string writes;
  encode_log(writes, file.read(), *this);
  marks.encode(writes);
  if (only_writes(*this)) {
    for (const log_entry& entry : applied) writes += *entry.payload;
    return file.append(std::move(writes), repeatable ? lmdb::durable::later : lmdb::durable::now);
  }
  auto txn = file.write();
  apply_writes(txn, writes);
  for (const log_entry& entry : applied) apply(txn, entry);
  if (discards_image) discard(txn, staged::incoming);
  for (const std::string& chunk : chunks) stage(txn, staged::incoming, chunk);
  if (installs_image) install_incoming(txn);
  txn.commit();
}

}  // namespace troupe::state
