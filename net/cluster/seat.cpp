#include "net/cluster/seat.hpp"

#include <charconv>

#include "drivers/files/durable.hpp"
#include "drivers/files/folder.hpp"
#include "spec/config/endpoint.hpp"
#include "spec/text/file.hpp"
#include "spec/text/utf8.hpp"
#include "state/json/codec.hpp"

namespace troupe::cluster {
namespace {

constexpr mode_t readable = S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH;
constexpr const char* seat_file = "cluster.json";

}  // namespace

std::string id_text(std::uint64_t id) {
  return fmt::format("{:08x}-{:04x}-{:04x}-0000-000000000000", id >> 32U, (id >> 16U) & 0xffffU,
                     id & 0xffffU);
}

std::optional<std::uint64_t> parse_id(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '-');
  digits.resize(2 * sizeof(std::uint64_t));
  std::uint64_t id = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), id, 16);
  return id != 0 && id_text(id) == spec::to_lower(text) ? std::optional(id) : std::nullopt;
}

result<pb::Seat> open_seat(const std::filesystem::path& folder, std::uint64_t id) {
  pb::Seat stored;
  if (const auto file = folder / "raft" / seat_file; std::filesystem::exists(file)) {
    const auto read = spec::read_file(file).and_then(
        [&](const auto& text) { return json::decode(text, stored); });
    if (!read) return fail(fault::invalid, "{}: {}", file.string(), read.error().message);
  }
  if (stored.server_id() != id_text(id)) stored.Clear();
  stored.set_server_id(id_text(id));

  const auto own = drivers::folder::open(folder);
  if (!own) return fail(own);
  if (const auto made = own->make("raft", S_IRWXU); !made) return fail(made);
  // Only operators read it, so a full disk need not stop the start.
  if (spec::read_file(folder / "node-id").value_or("") != stored.server_id()) {
    std::ignore = own->replace("node-id", stored.server_id(), readable);
  }
  return stored;
}

result<> store_seat(const std::filesystem::path& folder, const pb::Seat& taken) {
  return drivers::store_durably(folder / "raft" / seat_file, json::encode(taken), readable);
}

result<std::vector<state::peer>> parse_peers(std::string_view text) {
  std::vector<pb::RecoveredPeer> written;
  const auto read = json::decode_list(
      spec::without_bom(text), [&] { return &written.emplace_back(); }, json::unknown_keys::refuse);
  if (!read) {
    return fail(fault::invalid, R"({}; it should hold [{{"id": "...", "address": "HOST:4647"}}])",
                read.error().message);
  }
  std::vector<state::peer> peers;
  for (const auto& each : written) {
    const auto id = parse_id(each.id());
    if (!id) return fail(fault::invalid, "{:?} is not what a server's node-id holds", each.id());
    const auto address = spec::parse_endpoint(each.address());
    if (!address || address->port == 0) {
      return fail(fault::invalid, "{:?} is not a host and an RPC port", each.address());
    }
    peers.push_back({.id = *id, .address = address->text(), .voter = !each.non_voter()});
  }
  return peers;
}

}  // namespace troupe::cluster
