#include "state/journal/raft_log.hpp"

#include <array>
#include <utility>
#include <vector>

#include "state/store/layout.hpp"

namespace troupe::state {
namespace {

constexpr std::array<std::pair<std::string_view, std::uint64_t raft_log::*>, 6> numbers = {{
    {"server_id", &raft_log::server_id},
    {"term", &raft_log::term},
    {"voted_for", &raft_log::voted_for},
    {"applied", &raft_log::applied},
    {"applied_term", &raft_log::applied_term},
    {"configuration_entry", &raft_log::configuration_entry},
}};
constexpr std::string_view configuration_key = "configuration";

// A stored entry is its term, its type in one byte, and its payload.
constexpr std::size_t type_offset = sizeof(std::uint64_t);

}  // namespace

raft_log raft_log::load(const lmdb::transaction& txn) {
  raft_log log;
  for (const auto& [name, member] : numbers) {
    if (const auto stored = txn.get(layout::raft_state, name)) log.*member = lmdb::unpack(*stored);
  }
  log.configuration = txn.get(layout::raft_state, configuration_key).value_or("");
  txn.scan(layout::raft_log, {}, [&](std::string_view key, std::string_view value) {
    log.entries.push_back({lmdb::unpack(key), lmdb::unpack(value), value.at(type_offset),
                           std::string(value.substr(type_offset + 1))});
    return true;
  });
  return log;
}

void raft_log::save(lmdb::transaction& txn) const {
  for (const auto& [name, member] : numbers) {
    txn.put(layout::raft_state, name, lmdb::pack(this->*member));
  }
  txn.put(layout::raft_state, configuration_key, configuration);

  std::vector<std::string> dropped;
  txn.scan(layout::raft_log, {}, [&](std::string_view key, std::string_view /*value*/) {
    const auto number = lmdb::unpack(key);
    if (number <= applied || number > applied + entries.size()) dropped.emplace_back(key);
    return true;
  });
  for (const auto& key : dropped) txn.erase(layout::raft_log, key);
  for (const log_entry& entry : entries) {
    txn.put(layout::raft_log, lmdb::pack(entry.number),
            lmdb::pack(entry.term) + static_cast<char>(entry.type) + entry.payload);
  }
}

}  // namespace troupe::state
