// Puts and deletes as bytes: the form of a Raft entry, an image's chunk and a record of the write
// log. Encoded writes can be joined, and the last one to a key counts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "state/store/lmdb.hpp"

namespace troupe::state {

struct raw_write {
  std::uint8_t table = 0;  // An lmdb::table, unless the bytes are damaged.
  bool erased = false;
  std::string_view key;
  std::string_view value;
};

constexpr std::size_t write_header_size = 8;

// For a caller that follows it with the key and the value by itself.
char* encode_write_header(char* at, std::uint8_t table, bool erased, std::size_t key_size,
                          std::size_t value_size);
void encode_put(std::string& out, std::uint8_t table, std::string_view key, std::string_view value);
void encode_erase(std::string& out, std::uint8_t table, std::string_view key);

// Throws lmdb::failure if the bytes are cut short.
void visit_writes(std::string_view encoded, const std::function<void(const raw_write&)>& visit);

void apply_write(lmdb::transaction& txn, const raw_write& each);
void apply_writes(lmdb::transaction& txn, std::string_view encoded);

}  // namespace troupe::state
