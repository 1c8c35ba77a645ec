#include "state/journal/consensus.hpp"

#include <spdlog/spdlog.h>
#include <algorithm>

namespace troupe::state {
namespace {

// An Append ends with the entry that takes it past this. The rest are as good as lost.
constexpr std::size_t max_append_bytes = std::size_t{4} << 20U;
constexpr std::size_t max_held_letters = 64;
// A peer that is further behind may not have been sent the entry yet.
constexpr std::uint64_t max_announced_lag = 8;
constexpr int most_patience = 16;

peer sender_of(const pb::RaftMessage& message) { return {message.from(), message.from_address()}; }

bool is_answer(const pb::RaftMessage& message) {
  return message.has_appended() || message.has_present() || message.has_image_wanted() ||
         message.has_receipt();
}

}  // namespace

consensus::consensus(const store::tables& file, const journal::options& chosen)
    : file_(&file),
      address_(chosen.address),
      timeout_(chosen.election_timeout),
      trailing_entries_(chosen.trailing_entries),
      random_(chosen.seed),
      raft_(log_, now_, address_, tick(), timeout_),
      outgoing_(timeout_) {
  if (raft_marks::load(file.file->read()).server_id == 0) {
    disk_work{.marks = {.server_id = digest(address_, chosen.seed)}}.perform(*file.file);
  }
  load();
  if (!chosen.alone || role() != standing::role::unjoined) return;
  form_cluster(encode_members(std::array{peer{log_.server_id, address_, true}}).value(),
               log_.server_id);
}

void consensus::pass_time(instant real) {
  if (real <= real_) return;
  if (real_ == instant{}) {
    leader_heard_real_ = real;
  } else {
    now_ += std::min(real - real_, 2 * tick());
  }
  real_ = real;
}

std::optional<duration> consensus::next_due() const {
  const bool alone = raft_.leading() ? members().size() == 1 : members().empty() && leader_.id == 0;
  if (alone && !stalled_) return std::nullopt;
  return std::clamp((raft_.leading() ? heartbeat_at_ : campaign_at_) - now_, duration{}, tick());
}

void consensus::keep_time() {
  if (raft_.leading()) {
    if (now_ >= heartbeat_at_) lead();
  } else if (now_ >= campaign_at_) {
    campaign();
  }
}

void consensus::receive(pb::RaftMessage& message) {
  if (!heeds(message)) return;
  if (stalled_) {
    if (message.has_append() && message.term() >= log_.term) follow(message);
  } else if (is_answer(message)) {
    on_follower(message);
  } else if (message.has_append()) {
    on_append(message);
  } else if (message.has_canvass()) {
    on_canvass(message);
  } else if (message.has_chunk()) {
    on_chunk(message);
  } else if (message.has_roll_call()) {
    if (message.term() == log_.term) follow(message);
    pb::RaftMessage answer;
    answer.set_present(message.roll_call());
    send(sender_of(message), std::move(answer));
  } else if (message.has_resignation()) {
    if (message.term() == leader_term_) hung_up(message.from());
  } else if ((message.has_vote() || message.has_invitation()) && !incoming_.installing()) {
    raft_.receive(message);
  }
  absorb();
}

bool consensus::heeds(const pb::RaftMessage& message) {
  if (message.to() != log_.server_id) return false;
  const auto& theirs = message.lineage();
  const bool same_cluster = theirs.cluster() == log_.lineage.cluster();
  // An answer shows that the question was heeded.
  if (is_answer(message) || message.has_vote()) return true;
  if (same_cluster) return theirs.recoveries() >= log_.lineage.recoveries();
  if (log_.last() == 0 && message.has_canvass()) return true;
  // No leader has reached this server, so it has nothing to lose by joining the first that does.
  const bool blank = log_.applied() == 0 && log_.last() <= 1 && !incoming_.installing();
  if (blank && message.has_append() && !stalled_) {
    log_.lineage = theirs;
    log_.truncate(1);
    restart();
    return true;
  }
  if (!blank && std::exchange(stranger_, message.from()) != message.from()) {
    spdlog::warn("the server at {} belongs to another cluster, and is ignored",
                 message.from_address());
  }
  return false;
}

void consensus::on_append(pb::RaftMessage& message) {
  auto& append = *message.mutable_append();
  const bool current = message.term() >= log_.term;
  const bool foreign = message.lineage().origin() != log_.lineage.origin();
  if (foreign || incoming_.installing()) {
    // The log is about to be replaced: this only says who leads.
    if (message.term() > log_.term) {
      log_.term = message.term();
      log_.voted_for = 0;
      restart();
    }
    pb::RaftMessage answer;
    if (incoming_.installing()) {
      answer.set_present(0);
    } else {
      answer.set_image_wanted(true);
    }
    send(sender_of(message), std::move(answer));
  } else {
    if (current) held_by_all_ = append.held_by_all();
    raft_.receive(message);
    if (incoming_.under_way() && !needs_image(incoming_.base(), incoming_.lineage())) {
      incoming_.abandon();
    }
  }
  if (current) follow(message);
}

void consensus::on_canvass(pb::RaftMessage& message) {
  const auto& canvass = message.canvass();
  // A little under the timeout, so that the first to lose patience finds the others willing.
  const bool led = raft_.leading() || (leader_.id != 0 && now_ - leader_heard_ < timeout_ - tick());
  if (led && !canvass.invited()) return;
  raft_.receive(message);
  if (raft_.leading() || raft_.awaiting_real_votes()) return;
  const std::uint64_t last = log_.last();
  if (std::pair(canvass.last_term(), canvass.last()) < std::pair(log_.term_of(last), last)) {
    // It cannot win, and this server may.
    campaign_at_ = std::min(campaign_at_, now_ + random_wait({}, tick() / 4));
  } else if (canvass.pre_vote()) {
    campaign_at_ = std::max(campaign_at_, now_ + random_wait(2 * tick(), 4 * tick()));
  } else if (log_.voted_for == message.from()) {
    campaign_at_ = now_ + random_wait(timeout_ / 2, timeout_);
  }
}

void consensus::on_follower(pb::RaftMessage& message) {
  const peer* from = member(message.from());
  if (!raft_.leading() || from == nullptr || message.term() < log_.term) return;
  if (message.term() > log_.term) {
    message.mutable_appended();  // From this libraft learns of the term.
    return raft_.receive(message);
  }
  contact& known = contacts_[from->id];
  known.heard_at = now_;
  known.connected = true;
  if (message.has_appended()) {
    raft_.receive(message);
  } else if (message.has_present()) {
    known.roll = std::max(known.roll, message.present());
    if (roll_wanted_ && roll_answered() == roll_called_) start_roll_call();
  } else if (message.has_image_wanted()) {
    if (raft_.matched(from->id) == 0) ship_image(from->id);
  } else {
    outgoing_.acknowledge(from->id, message.receipt(), now_);
    if (message.lineage().origin() == log_.lineage.origin()) {
      raft_.acknowledge(*from, message.receipt().matched());
    }
  }
}

void consensus::on_chunk(pb::RaftMessage& message) {
  if (message.term() != log_.term || raft_.leading()) return;
  follow(message);
  const auto& chunk = message.chunk();
  pb::RaftMessage answer;
  *answer.mutable_receipt() = incoming_.receipt_for(chunk.image());
  if (!incoming_.installing() && !needs_image(chunk.base(), message.lineage())) {
    answer.mutable_receipt()->set_matched(std::min(chunk.base().applied(), log_.saved));
  } else if (incoming_.add(message)) {
    return;
  }
  send(leader_, std::move(answer));
}

void consensus::follow(const pb::RaftMessage& message) {
  if (raft_.leading()) return;
  leader_.id = message.from();
  leader_.address = message.from_address();
  leader_term_ = message.term();
  leader_heard_ = now_;
  leader_heard_real_ = real_;
  elections_lost_ = 0;
  campaign_at_ = now_ + random_wait(timeout_, timeout_ + timeout_ / 2);
}

void consensus::hung_up(std::uint64_t id) {
  if (raft_.leading()) {
    // If only the connection broke, a word from the leader stops the peer from standing.
    const auto known = contacts_.find(id);
    if (known != contacts_.end() && std::exchange(known->second.connected, false))
      start_roll_call();
  } else if (id == leader_.id && id != 0) {
    lose_leader();
  }
}

// The voters stand one after another, so that they do not split the vote. That is safe even if
// the leader is well: a pre-vote fails unless a majority has lost it too.
void consensus::lose_leader() {
  const auto rank = std::ranges::count_if(members(), [&](const peer& each) {
    return each.voter && each.id != leader_.id && each.id < log_.server_id;
  });
  leader_ = {};
  campaign_at_ = now_ + tick() / 4 + rank * tick() / 2;
}

void consensus::campaign() {
  leader_ = {};
  incoming_.abandon();
  campaign_at_ = now_ + random_wait(2 * tick(), 4 * tick());
  if (stalled_ || incoming_.installing() || !vote_saved()) return;
  raft_.campaign();
  absorb();
}

void consensus::lead() {
  heartbeat_at_ = now_ + tick();
  if (stalled_) return;
  std::ptrdiff_t present = 0;
  for (const peer& each : members()) {
    const duration silence = silence_of(each.id);
    if (each.voter && std::min(silence, now_ - led_since_) < timeout_) ++present;
    if (each.id == log_.server_id) continue;
    // Or libraft would stop streaming to a peer that is only waiting for its disk.
    if (silence < timeout_) raft_.acknowledge(each, 0);
    if (silence > 5 * timeout_ ||
        (outgoing_.delivered(each.id) && raft_.matched(each.id) >= log_.applied())) {
      outgoing_.end(each.id);
    }
  }
  if (2 * present <= std::ranges::count_if(members(), &peer::voter)) {
    spdlog::warn("this server has lost touch with most of its peers, and no longer leads");
    bid_farewell();
    return restart();
  }
  if (roll_answered() < roll_called_) start_roll_call();
  raft_.heartbeat();
  absorb();
}

std::uint64_t consensus::submit(entry_kind kind, std::string payload) {
  raft_.submit(kind, std::move(payload));
  if (kind == entry_kind::members) {
    std::erase_if(contacts_, [&](const auto& each) {
      if (member(each.first) != nullptr) return false;
      outgoing_.end(each.first);
      return true;
    });
    if (roll_wanted_) start_roll_call();  // The last one may have just got its majority.
  }
  commit_announced_ = raft_.committed();
  absorb();
  return log_.last();
}

void consensus::invite(const peer& successor) {
  pb::RaftMessage message;
  message.mutable_invitation()->set_last(log_.last());
  message.mutable_invitation()->set_last_term(log_.term_of(log_.last()));
  send(successor, std::move(message));
}

void consensus::bid_farewell() {
  if (led_term_ != log_.term) return;
  pb::RaftMessage message;
  message.set_resignation(true);
  for (const peer& each : members()) send(each, message);
}

void consensus::leave() {
  bid_farewell();
  leader_ = {};
}

bool consensus::commit_is_news() const {
  return raft_.leading() && members().size() > 1 && commit_announced_ < log_.applied();
}

void consensus::announce_commit() {
  commit_announced_ = log_.applied();
  pb::RaftMessage message;
  auto& append = *message.mutable_append();
  append.set_previous(log_.applied());
  append.set_previous_term(log_.base.applied_term());
  append.set_committed(log_.applied());
  fill(append, 0);
  for (const peer& each : members()) {
    if (raft_.matched(each.id) + max_announced_lag >= log_.applied()) send(each, message);
  }
}

std::uint64_t consensus::call_roll() {
  const std::uint64_t wanted = roll_called_ + 1;
  roll_wanted_ = true;
  if (roll_answered() == roll_called_) start_roll_call();
  return wanted;
}

void consensus::start_roll_call() {
  roll_wanted_ = false;
  pb::RaftMessage message;
  message.set_roll_call(++roll_called_);
  for (const peer& each : members()) {
    if (each.voter) send(each, message);
  }
}

std::uint64_t consensus::roll_answered() const {
  std::vector<std::uint64_t> answered;
  for (const peer& each : members()) {
    if (!each.voter) continue;
    const auto known = contacts_.find(each.id);
    const std::uint64_t theirs = known == contacts_.end() ? 0 : known->second.roll;
    answered.push_back(each.id == log_.server_id ? roll_called_ : theirs);
  }
  std::ranges::sort(answered, std::greater());
  return answered.empty() ? 0 : answered[answered.size() / 2];
}

duration consensus::random_wait(duration least, duration most) {
  return least + duration(random_() % static_cast<std::uint64_t>((most - least).count() + 1));
}

void consensus::restart() {
  raft_.restart();
  lose_leader();
  absorb();
}

void consensus::absorb() {
  if (led_term_ != 0 && (!raft_.leading() || led_term_ != log_.term)) {
    led_term_ = 0;
    outgoing_.clear();
    if (leader_.id == log_.server_id) leader_ = {};
    campaign_at_ = now_ + random_wait(timeout_ / 2, timeout_);
  }
  if (raft_.leading() && led_term_ == 0) {
    leader_ = {log_.server_id, address_};
    led_term_ = leader_term_ = log_.term;
    led_since_ = now_;
    heartbeat_at_ = now_ + tick();
    contacts_.clear();
    roll_called_ = 0;
    roll_wanted_ = false;
    incoming_.abandon();
    // A leader knows what is committed only once an entry of its own term is.
    if (log_.term_of(log_.last()) != log_.term) raft_.submit(entry_kind::barrier, {});
  }
  if (raft_.awaiting_real_votes() && std::exchange(campaigned_in_, log_.term) != log_.term) {
    // Longer each time, in case the votes are waiting for slow disks.
    elections_lost_ = std::min(elections_lost_ + 1, most_patience);
    campaign_at_ = now_ + elections_lost_ * random_wait(2 * tick(), 5 * tick());
  }
  if (leader_term_ < log_.term) leader_ = {};

  for (auto& [address, message, entries] : raft_.take_requests()) {
    const peer to{message.to(), std::move(address)};
    if (message.body_case() == pb::RaftMessage::BODY_NOT_SET) {
      if (log_.term_of(raft_.matched(to.id)) == 0) ship_image(to.id);
      continue;
    }
    if (message.has_append()) {
      const bool gone = std::min(silence_of(to.id), now_ - led_since_) > timeout_ / 2;
      fill(*message.mutable_append(), gone ? 0 : entries);
    }
    send(to, std::move(message));
  }
}

void consensus::fill(pb::RaftMessage::Append& append, std::uint64_t count) const {
  append.set_held_by_all(held_by_all());
  std::optional<lmdb::transaction> txn;
  std::size_t bytes = 0;
  for (std::uint64_t number = append.previous() + 1;
       number <= append.previous() + count && bytes <= max_append_bytes; ++number) {
    if (number < log_.first()) return;
    const log_entry& entry = log_.at(number);
    if (!entry.payload && !txn) txn.emplace(file_->file->read());
    const auto payload = entry.payload ? std::optional<std::string_view>(*entry.payload)
                                       : raft_log::stored_payload(*txn, number);
    if (!payload) return;
    auto& added = *append.add_entries();
    added.set_term(entry.term);
    added.set_kind(static_cast<std::uint32_t>(entry.kind));
    added.set_payload(payload->data(), payload->size());
    bytes += payload->size();
  }
}

void consensus::ship_image(std::uint64_t to) {
  if (now_ >= ship_after_) outgoing_.begin(to, random_() | 1U, log_.applied());
}

void consensus::performed(shipments::errand& done) {
  const peer* to = member(done.to);
  if (!outgoing_.performed(done, now_) || to == nullptr) return;
  pb::RaftMessage message;
  *message.mutable_chunk() = std::move(done.chunk);
  send(*to, std::move(message));
}

void consensus::give_up(const shipments::errand& failed) {
  outgoing_.end(failed.to);
  ship_after_ = now_ + 5 * timeout_;
}

void consensus::send(const peer& to, pb::RaftMessage message) {
  if (to.id == log_.server_id || to.id == 0) return;
  message.set_from(log_.server_id);
  message.set_from_address(address_);
  message.set_to(to.id);
  if (message.term() == 0) message.set_term(log_.term);
  *message.mutable_lineage() = log_.lineage;
  post({to.address, std::move(message)});
}

// Entries go out before they are saved, but for a change of members. If only the voter that it
// removes were to keep it, that one would neither stand nor vote for a shorter log.
void consensus::post(letter made) {
  const bool early = made.message.append().entries_size() > 0 && raft_.members_entry() > log_.saved;
  if (vote_saved() && !early) {
    letters_.push_back(std::move(made));
  } else if (held_.size() < max_held_letters) {
    held_.push_back(std::move(made));
  }
}

const peer* consensus::member(std::uint64_t id) const {
  const auto found = std::ranges::find(members(), id, &peer::id);
  return found == members().end() ? nullptr : &*found;
}

std::uint64_t consensus::matched(std::uint64_t id) const {
  return id == log_.server_id && raft_.leading() ? log_.saved : raft_.matched(id);
}

duration consensus::silence_of(std::uint64_t id) const {
  if (!raft_.leading()) return duration::max();
  if (id == log_.server_id) return {};
  const auto known = contacts_.find(id);
  return known == contacts_.end() ? duration::max() : now_ - known->second.heard_at;
}

standing::role consensus::role() const {
  if (raft_.leading()) return standing::role::leader;
  if (members().empty()) return standing::role::unjoined;
  return raft_.campaigning() ? standing::role::candidate : standing::role::follower;
}

std::uint64_t consensus::leading_term() const {
  return raft_.leading() && log_.base.applied_term() == log_.term ? log_.term : 0;
}

}  // namespace troupe::state
