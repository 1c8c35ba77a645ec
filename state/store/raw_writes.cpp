#include "state/store/raw_writes.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <boost/endian/buffers.hpp>
#include <cstring>

namespace troupe::state {
namespace {

// Each of these is followed by its key and its value.
struct header {
  std::uint8_t table;
  std::uint8_t erased;
  boost::endian::big_uint16_buf_t key_size;
  boost::endian::big_uint32_buf_t value_size;
};

void encode(std::string& out, const raw_write& each) {
  std::array<char, write_header_size> front{};
  encode_write_header(front.data(), each.table, each.erased, each.key.size(), each.value.size());
  out.append(front.data(), front.size()).append(each.key).append(each.value);
}

std::string_view take(std::string_view& encoded, std::size_t size) {
  if (encoded.size() < size) throw lmdb::failure("a log entry is cut short");
  const auto taken = encoded.substr(0, size);
  encoded.remove_prefix(size);
  return taken;
}

}  // namespace

char* encode_write_header(char* at, std::uint8_t table, bool erased, std::size_t key_size,
                          std::size_t value_size) {
  header front{table, static_cast<std::uint8_t>(erased), {}, {}};
  front.key_size = key_size;
  front.value_size = value_size;
  return std::ranges::copy(std::bit_cast<std::array<char, write_header_size>>(front), at).out;
}

void encode_put(std::string& out, std::uint8_t table, std::string_view key,
                std::string_view value) {
  encode(out, {table, false, key, value});
}

void encode_erase(std::string& out, std::uint8_t table, std::string_view key) {
  encode(out, {table, true, key, {}});
}

void visit_writes(std::string_view encoded, const std::function<void(const raw_write&)>& visit) {
  while (!encoded.empty()) {
    header front{};
    std::memcpy(&front, take(encoded, sizeof front).data(), sizeof front);
    const auto key = take(encoded, front.key_size.value());
    const auto value = take(encoded, front.value_size.value());
    visit({front.table, front.erased != 0, key, value});
  }
}

void apply_write(lmdb::transaction& txn, const raw_write& each) {
  each.erased ? txn.erase(each.table, each.key) : txn.put(each.table, each.key, each.value);
}

void apply_writes(lmdb::transaction& txn, std::string_view encoded) {
  visit_writes(encoded, [&](const raw_write& each) { apply_write(txn, each); });
}

}  // namespace troupe::state
