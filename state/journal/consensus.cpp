#include "state/journal/consensus.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <span>
#include <stdexcept>
#include <vector>

#include "state/store/writes.hpp"

// raft.h is not valid C++: its assertions define types inside sizeof.
#pragma push_macro("__cpp_static_assert")
#undef __cpp_static_assert
#define _Static_assert(...)
extern "C" {
#include <raft.h>
}
#undef _Static_assert
#pragma pop_macro("__cpp_static_assert")

namespace troupe::state {
namespace {

void check(int code, std::string_view doing) {
  if (code != 0) {
    throw std::runtime_error(fmt::format("Raft cannot {}: {}", doing, raft_strerror(code)));
  }
}

raft_buffer buffer_of(std::string& bytes) { return {bytes.data(), bytes.size()}; }

std::string configuration_of_one(std::uint64_t id, const std::string& address) {
  raft_configuration members{};
  raft_buffer encoded{};
  int code = raft_configuration_add(&members, id, address.c_str(), RAFT_VOTER);
  if (code == 0) code = raft_configuration_encode(&members, &encoded);
  raft_configuration_close(&members);
  check(code, "form a cluster");
  const std::unique_ptr<void, void (*)(void*)> owner(encoded.base, raft_free);
  return {static_cast<const char*>(encoded.base), encoded.len};
}

// The step that is given this takes over its configuration.
raft_snapshot_metadata snapshot_of(raft_log& log) {
  raft_snapshot_metadata metadata{.index = log.applied,
                                  .term = log.applied_term,
                                  .configuration_index = log.configuration_entry};
  const raft_buffer encoded = buffer_of(log.configuration);
  check(raft_configuration_decode(&encoded, &metadata.configuration), "read its members");
  return metadata;
}

}  // namespace

struct consensus::machine : raft {
  machine(std::uint64_t self, const std::string& at) : raft{} {
    check(raft_init(this, nullptr, nullptr, self, at.c_str()), "start");
  }
  machine(const machine&) = delete;
  machine& operator=(const machine&) = delete;
  ~machine() { raft_close(this, nullptr); }
};

consensus::consensus(lmdb::environment& file, const std::string& address, std::uint64_t seed)
    : file_(&file), log_(raft_log::load(file.read())) {
  if (log_.server_id == 0) {
    log_.server_id = std::max(raft_digest(address.c_str(), seed), 1ULL);
    log_.term = 1;
    log_.entries.push_back({1, 1, RAFT_CHANGE, configuration_of_one(log_.server_id, address)});
  }
  // libraft lets a sole voter lead on in its old term. A new one tells each run from the last, and
  // to a server with peers it is no more than an election that it lost.
  ++log_.term;
  log_.voted_for = log_.server_id;

  machine_ = std::make_unique<machine>(log_.server_id, address);
  raft_seed(machine_.get(), static_cast<unsigned>(seed));
  raft_set_capacity_threshold(machine_.get(), 0);
}

consensus::~consensus() = default;

void consensus::start(instant now) {
  std::vector<raft_entry> entries;
  entries.reserve(log_.entries.size());
  for (log_entry& each : log_.entries) {
    entries.push_back(
        {each.term, static_cast<raft_entry_type>(each.type), buffer_of(each.payload)});
  }
  raft_snapshot_metadata snapshot{};
  if (log_.applied != 0) snapshot = snapshot_of(log_);
  raft_event event{.type = RAFT_START};
  event.start = {.term = log_.term,
                 .voted_for = log_.voted_for,
                 .metadata = log_.applied != 0 ? &snapshot : nullptr,
                 .start_index = log_.applied + 1,
                 .entries = entries.data(),
                 .n_entries = static_cast<unsigned>(entries.size())};
  step(event, now);
  // A leader knows what is committed only once an entry of its own term is.
  if (raft_state(machine_.get()) == RAFT_LEADER) submit({}, now);
}

std::uint64_t consensus::submit(std::string writes, instant now) {
  raft_entry entry{log_.term, RAFT_COMMAND, buffer_of(writes), writes.data()};
  raft_event event{.type = RAFT_SUBMIT};
  event.submit = {&entry, 1};
  step(event, now);
  return log_.entries.back().number;
}

void consensus::flush(instant now) {
  // A sole voter's commit is its own write, so the entry can be applied in the same transaction:
  // nobody hears of it before that is durable, and a failure ends this object.
  const bool alone = sole_voter();
  const std::uint64_t applied_before = log_.applied;
  auto txn = file_->write();
  if (alone) report_saved(now);
  apply_committed(txn);
  log_.save(txn);
  txn.commit();
  if (!alone) report_saved(now);
  if (log_.applied != applied_before) report_compacted(now);
}

std::uint64_t consensus::leading_term() const {
  const bool leads = raft_state(machine_.get()) == RAFT_LEADER && log_.applied_term == log_.term;
  return leads ? log_.term : 0;
}

void consensus::step(raft_event& event, instant now) {
  event.time = std::chrono::floor<std::chrono::milliseconds>(now).time_since_epoch().count();
  raft_update update{};
  check(raft_step(machine_.get(), &event, &update), "go on");
  log_.term = raft_current_term(machine_.get());
  log_.voted_for = raft_voted_for(machine_.get());
  if ((update.flags & (RAFT_UPDATE_ENTRIES)) == 0) return;
  std::uint64_t number = update.entries.index;
  log_.entries.resize(number - log_.applied - 1);
  for (const raft_entry& each : std::span(update.entries.batch, update.entries.n)) {
    log_.entries.push_back(
        {number++, each.term, each.type, {static_cast<const char*>(each.buf.base), each.buf.len}});
  }
}

void consensus::report_saved(instant now) {
  if (log_.entries.empty()) return;
  raft_event event{.type = RAFT_PERSISTED_ENTRIES};
  event.persisted_entries = {log_.entries.back().number};
  step(event, now);
}

void consensus::apply_committed(lmdb::transaction& txn) {
  while (!log_.entries.empty() && log_.applied < raft_commit_index(machine_.get())) {
    log_entry& next = log_.entries.front();
    if (next.type == RAFT_COMMAND) apply_writes(txn, next.payload);
    if (next.type == RAFT_CHANGE) {
      log_.configuration = std::move(next.payload);
      log_.configuration_entry = next.number;
    }
    log_.applied = next.number;
    log_.applied_term = next.term;
    log_.entries.pop_front();
  }
}

void consensus::report_compacted(instant now) {
  raft_event event{.type = RAFT_SNAPSHOT};
  event.snapshot = {.metadata = snapshot_of(log_), .trailing = 0};
  step(event, now);
}

bool consensus::sole_voter() const {
  const std::span members(machine_->configuration.servers, machine_->configuration.n);
  return raft_state(machine_.get()) == RAFT_LEADER &&
         std::ranges::count(members, int{RAFT_VOTER}, &raft_server::role) == 1;
}

}  // namespace troupe::state
