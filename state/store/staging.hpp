// Replaces a whole store in one transaction, from an image whose chunks were set aside in many.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "state/base/result.hpp"
#include "state/store/lmdb.hpp"

namespace troupe::state {

// Whether every server holds the same in this layout::table, and so an image holds it.
bool replicated(std::size_t table);

enum class staged : char {
  incoming = 'i',  // From the leader, for this server alone.
  restored = 'r',  // From a backup, through the log, and so the same on every server.
};

// What export_image gives, and the chunks of a restore that is under way.
void export_replica(const lmdb::transaction& txn,
                    const std::function<void(std::string_view chunk)>& take);

// Refuses a chunk that could not be installed.
result<> check_chunk(std::string_view chunk);

void stage(lmdb::transaction& txn, staged image, std::string_view chunk);
void discard(lmdb::transaction& txn, staged image);

void install_incoming(lmdb::transaction& txn);
// Keeps the servers' records, and raises every index above the store's and the image's.
void install_restored(lmdb::transaction& txn);

}  // namespace troupe::state
