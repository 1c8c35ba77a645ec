#include <algorithm>

#include "state/journal/consensus.hpp"

namespace troupe::state {
namespace {

constexpr std::uint64_t trailing_bytes = std::uint64_t{64} << 20U;
// How many times more of the log is kept for a peer that is being sent an image.
constexpr std::uint64_t image_allowance = 16;
constexpr std::uint64_t max_applied_bytes = std::uint64_t{16} << 20U;
// Past any term that a server which was left out of a recovery may have reached.
constexpr std::uint64_t recovery_terms = 1000;

void advance(pb::RaftBase& base, const log_entry& entry) {
  base.set_applied(entry.number);
  base.set_applied_term(entry.term);
  if (entry.kind != entry_kind::members) return;
  base.set_configuration_entry(entry.number);
  base.set_configuration(*entry.payload);
}

}  // namespace

void consensus::load() {
  log_ = raft_log::load(file_->file->read());
  saved_term_ = log_.term;
  saved_vote_ = log_.voted_for;
  held_.clear();
  incoming_ = {};
  led_term_ = 0;
  outgoing_.clear();
  // No leader can tell a server that is alone of its new address.
  auto listed = decode_members(log_.base.configuration());
  if (listed.size() == 1 && listed.front().id == log_.server_id) {
    listed.front().address = address_;
    log_.base.set_configuration(encode_members(listed).value());
  }
  restart();
}

void consensus::form_cluster(std::string configuration, std::uint64_t cluster) {
  log_.lineage.Clear();
  log_.lineage.set_cluster(cluster);
  log_.term = std::max<std::uint64_t>(log_.term, 1);
  log_.append(1, entry_kind::members, std::move(configuration));
  restart();
}

result<> consensus::bootstrap(std::vector<peer> voters) {
  // A leader's word counts, even before any of its entries has come.
  if (log_.last() != 0 || leader_.id != 0 || incoming_.installing()) {
    return fail(fault::conflict, "this server is already part of a cluster");
  }
  std::ranges::sort(voters, {}, &peer::id);
  std::uint64_t cluster = 0;
  for (peer& each : voters) {
    each.voter = true;
    cluster = digest(each.address, cluster ^ each.id);
  }
  auto configuration = encode_members(voters);
  if (!configuration) return fail(configuration);
  if (std::ranges::count(voters, log_.server_id, &peer::id) == 0) {
    return fail(fault::invalid, "the first members do not include this server");
  }
  form_cluster(std::move(*configuration), cluster);
  return {};
}

result<> consensus::recover(const std::vector<peer>& members) {
  auto configuration = encode_members(members);
  if (!configuration) return fail(configuration);
  const raft_log stored = raft_log::load(file_->file->read());
  if (stored.last() == 0) return fail(fault::invalid, "this server holds nothing to recover");
  if (std::ranges::count(members, stored.server_id, &peer::id) == 0) {
    return fail(fault::invalid, "the members to recover with do not include this server");
  }
  // The log is emptied: the survivors' logs may differ, so the one that is elected sends an image.
  disk_work work{.marks = stored.marks(), .keep_from = stored.last() + 1};
  raft_marks& marks = work.marks;
  for (std::uint64_t number = stored.applied() + 1; number <= stored.last(); ++number) {
    work.applied.push_back(stored.at(number));
    advance(marks.base, stored.at(number));
  }
  marks.base.set_configuration(std::move(*configuration));
  marks.base.set_configuration_entry(marks.base.applied());
  marks.term += recovery_terms;
  marks.voted_for = 0;
  marks.lineage.set_recoveries(marks.lineage.recoveries() + 1);
  marks.lineage.set_origin(digest(address_, marks.server_id ^ marks.term));
  work.perform(*file_->file);
  load();
  return {};
}

// A sole voter's commit is its own write, so an entry can be applied in the transaction that would
// have saved it: nobody hears of it before that is durable.
std::uint64_t consensus::applicable() const {
  return raft_.leading() && sole_voter() ? log_.last() : raft_.committed();
}

bool consensus::has_work() const {
  return !stalled_ && (!vote_saved() || log_.saved < log_.last() || log_.applied() < applicable() ||
                       incoming_.has_work());
}

disk_work consensus::plan_work() {
  disk_work work{.marks = log_.marks(),
                 .stored_from = log_.first(),
                 .keep_from = log_.first(),
                 .keep_through = log_.saved};
  incoming_.plan(work);
  if (work.installs_image) {
    work.marks.base = incoming_.base();
    work.marks.lineage = incoming_.lineage();
    work.keep_through = 0;
    return work;
  }
  for (auto number = log_.saved + 1; number <= log_.last(); ++number) {
    work.added.push_back(log_.at(number));
  }
  log_.saving = log_.last();
  work.repeatable = work.added.empty() && vote_saved();

  // A restore ends the transaction, so that those who listen find the store as it left it.
  std::uint64_t bytes = 0;
  for (auto number = log_.applied() + 1; number <= applicable() && bytes < max_applied_bytes;
       ++number) {
    const log_entry& entry = work.applied.emplace_back(log_.at(number));
    advance(work.marks.base, entry);
    bytes += entry.payload->size();
    if (entry.kind == entry_kind::restore) break;
  }
  if (!work.applied.empty()) work.keep_from = compaction_point(work.marks.base.applied());
  return work;
}

void consensus::performed(const disk_work& work) {
  saved_term_ = work.marks.term;
  saved_vote_ = work.marks.voted_for;
  log_.saved = log_.saving;
  for (letter& each : std::exchange(held_, {})) post(std::move(each));
  const std::uint64_t image = incoming_.image();
  incoming_.performed(work);
  pb::RaftMessage answer;
  *answer.mutable_receipt() = incoming_.receipt_for(image);
  if (work.installs_image) {
    installed(work.marks);
    answer.mutable_receipt()->set_matched(log_.applied());
  } else {
    raft_.report_saved();
    absorb();
  }
  if (!work.chunks.empty() && image != 0) send(leader_, std::move(answer));
  if (work.applied.empty()) return;

  for (const log_entry& entry : work.applied) {
    log_.entries.at(entry.number - log_.first()).payload = nullptr;
  }
  log_.base = work.marks.base;
  while (!log_.entries.empty() && log_.first() < work.keep_from) log_.entries.pop_front();
  const bool led = raft_.leading();
  raft_.report_applied();
  if (led && !raft_.leading()) bid_farewell();
  absorb();
}

void consensus::installed(const raft_marks& marks) {
  log_.entries.clear();
  log_.base = marks.base;
  log_.lineage = marks.lineage;
  log_.saved = log_.saving = log_.applied();
  raft_.restart();
  absorb();
}

// As after a crash: what the file does not hold was promised to nobody.
void consensus::stall() {
  bid_farewell();
  const peer known = leader_;
  stalled_ = true;
  load();
  if (known.id == log_.server_id || raft_.leading()) return;
  leader_ = known;
  campaign_at_ = now_ + timeout_;
}

std::uint64_t consensus::held_by_all() const {
  if (!raft_.leading()) return held_by_all_;
  std::uint64_t least = log_.last() + 1;
  for (const peer& each : members()) {
    if (each.id != log_.server_id) least = std::min(least, raft_.matched(each.id));
  }
  return least;
}

// The first entry to keep, once those through `applied` are.
std::uint64_t consensus::compaction_point(std::uint64_t applied) const {
  std::uint64_t from = std::max(std::min(held_by_all(), applied + 1),
                                log_.trailing_from(applied, trailing_entries_, trailing_bytes));
  for (const peer& each : members()) {
    const auto needed = outgoing_.needs_from(each.id);
    if (!needed) continue;
    const std::uint64_t allowed = log_.trailing_from(applied, image_allowance * trailing_entries_,
                                                     image_allowance * trailing_bytes);
    from = std::min(from, std::max({*needed, raft_.matched(each.id), allowed}));
  }
  return from;
}

bool consensus::needs_image(const pb::RaftBase& base, const pb::RaftLineage& lineage) const {
  if (lineage.origin() != log_.lineage.origin()) return true;
  return base.applied() > log_.applied() && log_.term_of(base.applied()) != base.applied_term();
}

}  // namespace troupe::state
