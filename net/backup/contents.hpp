// What a snapshot holds, and whether these servers can take it.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "net/backup/archive.hpp"
#include "state/base/time.hpp"
#include "state/store/snapshot.hpp"

namespace troupe::backup {

pb::SnapshotMeta describe(const state::snapshot& records, const std::string& region,
                          std::uint64_t term, instant now);

struct sealed_contents {
  std::vector<pb::RootKey> root_keys;
  std::map<std::string, std::int64_t> variables;  // How many, by the ID of their root key.
};

// Reads the snapshot to its end, and refuses one that holds what no store would have exported.
result<sealed_contents> examine(archive_reader& file, const std::function<bool()>& gives_up);

using wrappers = std::map<std::string, std::string>;

struct key_plan {
  wrappers needed;  // Every server must have these.
  std::string
      last_chunk;  // Retires the active root key if it is locked, so that a new one is made.
  std::vector<std::string> warnings;
};

// Unless `without_key`, it refuses a snapshot with variables that none of `at_hand` opens.
result<key_plan> plan_keys(const sealed_contents& held, std::uint64_t index,
                           const wrappers& at_hand, bool without_key, instant now);

}  // namespace troupe::backup
