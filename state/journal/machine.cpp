#include "state/journal/machine.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>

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

// The layouts of libraft's messages that have every field that is used here.
constexpr unsigned char message_version = 2;

void check(int code, std::string_view doing) {
  if (code != 0) {
    throw std::runtime_error(fmt::format("Raft cannot {}: {}", doing, raft_strerror(code)));
  }
}

unsigned millis(duration time) {
  return static_cast<unsigned>(std::chrono::ceil<std::chrono::milliseconds>(time).count());
}

// libraft only reads through the pointer.
raft_buffer buffer_of(const std::string& bytes) {
  return {std::bit_cast<void*>(bytes.data()), bytes.size()};
}

// The step that is given this takes it over.
raft_configuration configuration_of(const std::string& encoded) {
  raft_configuration members{};
  const raft_buffer bytes = buffer_of(encoded);
  check(raft_configuration_decode(&bytes, &members), "read its members");
  return members;
}

raft_snapshot_metadata snapshot_of(const pb::RaftBase& base) {
  return {base.applied(), base.applied_term(), configuration_of(base.configuration()),
          base.configuration_entry()};
}

// libraft needs no payload but that of a change of members.
raft_entry entry_of(std::uint64_t term, entry_kind kind, const std::string* payload) {
  if (kind != entry_kind::members || payload == nullptr) return {term, RAFT_COMMAND};
  return {term, RAFT_CHANGE, buffer_of(*payload)};
}

// libraft frees the batch of entries that it turns down, and step() that of those it takes.
void give_batch(std::span<raft_entry> entries) {
  void* batch = entries.empty() ? nullptr : raft_malloc(1);
  for (raft_entry& each : entries) each.batch = batch;
}

raft_event receipt_of(raft_message& message) {
  raft_event event{.type = RAFT_RECEIVE};
  event.receive.message = &message;
  return event;
}

raft_message heading(raft_message_type type, const pb::RaftMessage& message) {
  return {
      .type = type, .server_id = message.from(), .server_address = message.from_address().c_str()};
}

machine::request request_for(const raft_message& sent, std::uint64_t current_term) {
  machine::request made{sent.server_address};
  auto& message = made.message;
  message.set_to(sent.server_id);
  message.set_term(current_term);
  if (sent.type == RAFT_APPEND_ENTRIES) {
    auto& append = *message.mutable_append();
    append.set_previous(sent.append_entries.prev_log_index);
    append.set_previous_term(sent.append_entries.prev_log_term);
    append.set_committed(sent.append_entries.leader_commit);
    made.entries = sent.append_entries.n_entries;
  } else if (sent.type == RAFT_APPEND_ENTRIES_RESULT) {
    message.mutable_appended()->set_rejected(sent.append_entries_result.rejected);
    message.mutable_appended()->set_last(sent.append_entries_result.last_log_index);
  } else if (sent.type == RAFT_REQUEST_VOTE) {
    auto& canvass = *message.mutable_canvass();
    message.set_term(sent.request_vote.term);
    canvass.set_last(sent.request_vote.last_log_index);
    canvass.set_last_term(sent.request_vote.last_log_term);
    canvass.set_pre_vote(sent.request_vote.pre_vote);
    canvass.set_invited(sent.request_vote.disrupt_leader);
  } else if (sent.type == RAFT_REQUEST_VOTE_RESULT) {
    const auto& vote = sent.request_vote_result;
    // libraft answers a pre-vote in the candidate's term, which then never learns of a later one.
    message.set_term(vote.vote_granted ? vote.term : std::max<raft_term>(vote.term, current_term));
    message.mutable_vote()->set_granted(vote.vote_granted);
    message.mutable_vote()->set_pre_vote(vote.pre_vote);
  }
  return made;
}

// An applied entry is committed, so every leader to come has it too. libraft would take one that
// has been compacted for a new one.
void skip_applied(pb::RaftMessage::Append& append, const pb::RaftBase& base) {
  if (append.previous() >= base.applied()) return;
  const auto known =
      std::min<std::uint64_t>(base.applied() - append.previous(), append.entries_size());
  append.mutable_entries()->DeleteSubrange(0, static_cast<int>(known));
  append.set_previous(base.applied());
  append.set_previous_term(base.applied_term());
}

}  // namespace

result<std::string> encode_members(std::span<const peer> members) {
  raft_configuration listed{};
  const std::unique_ptr<raft_configuration, void (*)(raft_configuration*)> closer(
      &listed, raft_configuration_close);
  if (std::ranges::none_of(members, &peer::voter)) {
    return fail(fault::invalid, "a cluster needs at least one voter");
  }
  for (const peer& each : members) {
    int code = RAFT_BADID;
    if (each.id != 0) {
      code = raft_configuration_add(&listed, each.id, each.address.c_str(),
                                    each.voter ? RAFT_VOTER : RAFT_STANDBY);
    }
    if (code != 0) {
      return fail(fault::invalid, "the server at {} cannot be a member: {}", each.address,
                  raft_strerror(code));
    }
  }
  raft_buffer encoded{};
  check(raft_configuration_encode(&listed, &encoded), "write its members");
  const std::unique_ptr<void, void (*)(void*)> owner(encoded.base, raft_free);
  return std::string(static_cast<const char*>(encoded.base), encoded.len);
}

std::vector<peer> decode_members(const std::string& encoded) {
  std::vector<peer> members;
  if (encoded.empty()) return members;
  raft_configuration listed = configuration_of(encoded);
  for (const raft_server& each : std::span(listed.servers, listed.n)) {
    members.push_back({each.id, each.address, each.role == RAFT_VOTER});
  }
  raft_configuration_close(&listed);
  return members;
}

std::uint64_t digest(const std::string& text, std::uint64_t salt) {
  return std::max(raft_digest(text.c_str(), salt), 1ULL);
}

struct machine::instance : raft {
  instance(std::uint64_t self, const std::string& at) : raft{} {
    check(raft_init(this, nullptr, nullptr, self, at.c_str()), "start");
  }
  instance(const instance&) = delete;
  instance& operator=(const instance&) = delete;
  ~instance() { raft_close(this, nullptr); }
};

machine::machine(raft_log& log, const duration& clock, std::string address, duration tick,
                 duration election_timeout)
    : log_(&log),
      clock_(&clock),
      address_(std::move(address)),
      tick_(tick),
      election_timeout_(election_timeout) {}

machine::~machine() = default;

void machine::restart() {
  note_members();
  // libraft lets a sole voter lead on in its old term, whose entries a peer may already have been
  // sent. A new one tells each run from the last.
  if (sole_voter()) {
    ++log_->term;
    log_->voted_for = log_->server_id;
  }
  raft_ = std::make_unique<instance>(log_->server_id, address_);
  raft_set_capacity_threshold(raft_.get(), 0);
  raft_set_pre_vote(raft_.get(), true);
  raft_set_election_timeout(raft_.get(), millis(election_timeout_));
  // Under a tick, so that each tick finds a heartbeat due. Images go outside libraft, so it only
  // has to look again soon.
  raft_set_heartbeat_timeout(raft_.get(), millis(tick_ / 2));
  raft_set_install_snapshot_timeout(raft_.get(), millis(tick_ / 2));

  std::vector<raft_entry> entries;
  entries.reserve(log_->entries.size());
  for (const log_entry& each : log_->entries) {
    entries.push_back(entry_of(each.term, each.kind, each.payload.get()));
  }
  raft_snapshot_metadata snapshot{};
  if (log_->applied() != 0) snapshot = snapshot_of(log_->base);
  raft_event event{.type = RAFT_START};
  event.start = {.term = log_->term,
                 .voted_for = log_->voted_for,
                 .metadata = log_->applied() != 0 ? &snapshot : nullptr,
                 .start_index = log_->first(),
                 .entries = entries.data(),
                 .n_entries = static_cast<unsigned>(entries.size())};
  committed_ = log_->applied();
  step(event);
  raft_->last_stored = log_->saved;
}

void machine::receive(pb::RaftMessage& message) {
  if (message.has_append()) return receive_append(message);
  if (message.has_canvass()) return receive_canvass(message);
  if (message.has_vote()) return receive_vote(message);
  raft_message given = heading(RAFT_APPEND_ENTRIES_RESULT, message);
  if (message.has_appended()) {
    given.append_entries_result = {message_version, message.term(), message.appended().rejected(),
                                   message.appended().last()};
  } else {
    given.type = RAFT_TIMEOUT_NOW;
    given.timeout_now = {0, message.term(), message.invitation().last(),
                         message.invitation().last_term()};
  }
  auto event = receipt_of(given);
  step(event);
}

void machine::receive_append(pb::RaftMessage& message) {
  auto& append = *message.mutable_append();
  if (message.term() >= log_->term) {
    skip_applied(append, log_->base);
    drop_conflict(append);
  }
  if (leading() && message.term() == log_->term) {
    throw std::runtime_error(fmt::format("the server at {} also leads in term {}",
                                         message.from_address(), message.term()));
  }
  std::vector<raft_entry> entries;
  for (const auto& each : append.entries()) {
    entries.push_back(entry_of(each.term(), static_cast<entry_kind>(each.kind()), &each.payload()));
  }
  give_batch(entries);
  raft_message given = heading(RAFT_APPEND_ENTRIES, message);
  given.append_entries = {0,
                          message.term(),
                          append.previous(),
                          append.previous_term(),
                          append.committed(),
                          entries.data(),
                          static_cast<unsigned>(entries.size())};
  auto event = receipt_of(given);
  const std::uint64_t first = step(event);
  if (first == 0) return;

  bool regrouped = false;
  for (auto at = static_cast<int>(first - append.previous() - 1); at < append.entries_size();
       ++at) {
    auto& entry = *append.mutable_entries(at);
    const auto kind = static_cast<entry_kind>(entry.kind());
    log_->append(entry.term(), kind, std::move(*entry.mutable_payload()));
    regrouped = regrouped || kind == entry_kind::members;
  }
  if (!regrouped) return;
  note_members();
  // libraft takes a change of members to be the first entry of its message.
  raft_->configuration_uncommitted_index = members_entry_;
}

// Not left to libraft, which loses its place when it truncates a ring of terms that has wrapped,
// and goes back too far when two changes of members are not yet applied.
void machine::drop_conflict(const pb::RaftMessage::Append& append) {
  if (log_->term_of(append.previous()) != append.previous_term()) return;
  std::uint64_t number = append.previous();
  for (const auto& entry : append.entries()) {
    if (++number > log_->last()) return;
    if (log_->term_of(number) == entry.term()) continue;
    if (number <= committed_) {
      throw std::runtime_error(fmt::format("the leader contradicts committed entry {}", number));
    }
    log_->truncate(number);
    return restart();
  }
}

void machine::receive_canvass(const pb::RaftMessage& message) {
  const auto& canvass = message.canvass();
  raft_message given = heading(RAFT_REQUEST_VOTE, message);
  given.request_vote = {message_version,     message.term(), message.from(),    canvass.last(),
                        canvass.last_term(), true,           canvass.pre_vote()};
  auto event = receipt_of(given);
  if (raft_state(raft_.get()) != RAFT_FOLLOWER) {
    step(event);
    return;
  }
  // libraft gives no vote unless its own log says that it has one. But the entry that says so may
  // be only with the candidate, which could then never be elected to deliver it.
  raft_server self{raft_->id, raft_->address, RAFT_VOTER};
  const auto real = std::exchange(raft_->configuration, {&self, 1});
  try {
    step(event);
  } catch (...) {
    raft_->configuration = real;
    throw;
  }
  raft_->configuration = real;
}

void machine::receive_vote(const pb::RaftMessage& message) {
  // From a late answer to a pre-vote, libraft would adopt a term that nobody has begun.
  if (!campaigning() || message.vote().pre_vote() == awaiting_real_votes()) return;
  raft_message given = heading(RAFT_REQUEST_VOTE_RESULT, message);
  given.request_vote_result = {message_version, message.term(), message.vote().granted(),
                               message.vote().pre_vote()};
  auto event = receipt_of(given);
  step(event);
}

void machine::campaign() {
  if (sole_voter()) return restart();
  if (campaigning()) {
    // libraft would try again without a pre-vote, and so raise its term for ever when cut off.
    raft_->candidate_state.in_pre_vote = true;
    raft_->candidate_state.disrupt_leader = false;
  }
  raft_->election_timer_start = 0;
  raft_event event{.type = RAFT_TIMEOUT};
  step(event);
}

void machine::submit(entry_kind kind, std::string payload) {
  raft_entry entry = entry_of(log_->term, kind, &payload);
  give_batch({&entry, 1});
  raft_event event{.type = RAFT_SUBMIT};
  event.submit = {&entry, 1};
  step(event);
  log_->append(log_->term, kind, std::move(payload));
  if (kind == entry_kind::members) note_members();
}

void machine::heartbeat() {
  raft_event event{.type = RAFT_TIMEOUT};
  step(event);
}

void machine::acknowledge(const peer& member, std::uint64_t matched) {
  pb::RaftMessage message;
  message.set_from(member.id);
  message.set_from_address(member.address);
  message.set_term(log_->term);
  message.mutable_appended()->set_last(matched);
  receive(message);
}

std::uint64_t machine::matched(std::uint64_t id) const {
  raft_index index = 0;
  return raft_match_index(raft_.get(), id, &index) == 0 ? index : 0;
}

void machine::report_saved() {
  if (log_->saved <= raft_->last_stored) return;
  raft_event event{.type = RAFT_PERSISTED_ENTRIES};
  event.persisted_entries = {log_->saved};
  step(event);
}

void machine::report_applied() {
  const pb::RaftBase& base = log_->base;
  committed_ = std::max(committed_, base.applied());
  if (raft_->configuration_uncommitted_index == base.configuration_entry()) {
    raft_event event{.type = RAFT_CONFIGURATION};
    event.configuration = {base.configuration_entry(), configuration_of(base.configuration())};
    step(event);
  }
  raft_event event{.type = RAFT_SNAPSHOT};
  event.snapshot = {snapshot_of(base), static_cast<unsigned>(base.applied() + 1 - log_->first())};
  step(event);
}

bool machine::leading() const { return raft_state(raft_.get()) == RAFT_LEADER; }

bool machine::campaigning() const { return raft_state(raft_.get()) == RAFT_CANDIDATE; }

bool machine::awaiting_real_votes() const {
  return campaigning() && !raft_->candidate_state.in_pre_vote;
}

bool machine::sole_voter() const {
  const auto voter = std::ranges::find_if(members_, &peer::voter);
  return std::ranges::count_if(members_, &peer::voter) == 1 && voter->id == log_->server_id;
}

std::uint64_t machine::step(raft_event& event) {
  // Far enough from 0 that a timer which started there has run out.
  event.time = std::chrono::floor<std::chrono::milliseconds>(*clock_).count() +
               3ULL * millis(election_timeout_);
  raft_update update{};
  check(raft_step(raft_.get(), &event, &update), "go on");
  log_->term = raft_current_term(raft_.get());
  log_->voted_for = raft_voted_for(raft_.get());
  // libraft lets a follower's commit go back. It also takes entry 1 for committed from the start,
  // though a server that no leader has reached may yet give it up.
  if (raft_commit_index(raft_.get()) > 1) {
    committed_ = std::max<std::uint64_t>(committed_, raft_commit_index(raft_.get()));
  }
  if ((update.flags & (RAFT_UPDATE_MESSAGES)) != 0) {
    for (const raft_message& sent : std::span(update.messages.batch, update.messages.n)) {
      requests_.push_back(request_for(sent, log_->term));
    }
  }
  if ((update.flags & (RAFT_UPDATE_ENTRIES)) == 0) return 0;
  const raft_entry& first = *update.entries.batch;
  if (first.type == RAFT_BARRIER) log_->append(first.term, entry_kind::barrier, {});
  raft_free(first.batch);
  return update.entries.index;
}

void machine::note_members() {
  const std::string* encoded = &log_->base.configuration();
  members_entry_ = log_->base.configuration_entry();
  for (std::uint64_t number = log_->applied() + 1; number <= log_->last(); ++number) {
    if (log_->at(number).kind != entry_kind::members) continue;
    encoded = log_->at(number).payload.get();
    members_entry_ = number;
  }
  members_ = decode_members(*encoded);
  ++members_version_;
}

}  // namespace troupe::state
