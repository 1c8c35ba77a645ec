#include "state/journal/steward.hpp"

#include <algorithm>
#include <limits>

#include "state/store/staging.hpp"

namespace troupe::state {
namespace {

constexpr std::uint64_t chunks_in_flight = 4;

bool same(const peer& left, const peer& right) {
  return left.id == right.id && left.address == right.address && left.voter == right.voter;
}

}  // namespace

result<> steward::bootstrap(std::vector<peer> voters, outcome& done) {
  auto formed = raft_->bootstrap(std::move(voters));
  if (formed) founding_ = {std::move(done)};
  return formed;
}

result<> steward::check_leading() const {
  if (raft_->leading_term() == 0) return fail(fault::unavailable, "this server is not the leader");
  if (hand_over_) return fail(fault::conflict, "the leader is handing over");
  return {};
}

result<> steward::change_member(peer wanted, bool removed, outcome& done) {
  if (auto leading = check_leading(); !leading) return leading;
  if (change_) return fail(fault::conflict, "another change of members is under way");
  if (removed && raft_->member(wanted.id) == nullptr) {
    return fail(fault::not_found, "no member has the ID {:x}", wanted.id);
  }
  const auto after = members_after(wanted, removed);
  if (!after) return fail(after);
  // Were the entry to reach nobody, the last voter would need a vote that it could not be given.
  if (wanted.id == raft_->log().server_id && (removed || !wanted.voter) &&
      std::ranges::count_if(*after, &peer::voter) < 2) {
    return fail(fault::conflict, "the leader must hand over before it leaves a single voter");
  }
  change_ = {std::move(done), raft_->leading_term(), std::move(wanted), removed, raft_->now()};
  return {};
}

result<std::vector<peer>> steward::members_after(const peer& wanted, bool removed) const {
  auto members = raft_->members();
  const auto found = std::ranges::find(members, wanted.id, &peer::id);
  if (found == members.end()) {
    if (!removed) members.push_back(wanted);
  } else if (removed) {
    members.erase(found);
  } else {
    *found = wanted;
  }
  if (const auto valid = encode_members(members); !valid) return fail(valid);
  return members;
}

result<> steward::hand_over(std::uint64_t successor, std::uint64_t last_index, outcome& done) {
  if (auto leading = check_leading(); !leading) return leading;
  if (restore_) return fail(fault::conflict, "a restore is under way");
  if (successor == raft_->log().server_id) {
    return fail(fault::invalid, "that server is already the leader");
  }
  if (raft_->sole_voter()) return fail(fault::invalid, "there is no other voter to hand over to");
  if (const peer* chosen = raft_->member(successor);
      successor != 0 && (chosen == nullptr || !chosen->voter)) {
    return fail(fault::invalid, "no voter has the ID {:x}", successor);
  }
  hand_over_ = {std::move(done), raft_->leading_term(), successor, last_index,
                raft_->now() + 3 * raft_->election_timeout()};
  return {};
}

result<> steward::restore(image_source image, outcome& done) {
  if (auto leading = check_leading(); !leading) return leading;
  if (restore_) return fail(fault::conflict, "another restore is under way");
  restore_ = {std::move(done), raft_->leading_term(),
              std::make_shared<image_source>(std::move(image))};
  return {};
}

void steward::tend(std::uint64_t applied_index) {
  if (founding_ && raft_->log().saved != 0) finish(founding_, {});
  if (change_) tend_change();
  if (hand_over_) tend_hand_over(applied_index);
  if (restore_ && restore_->term != raft_->leading_term()) {
    finish(restore_,
           fail(fault::unavailable, "leadership was lost, and {}",
                restore_->installed_by == 0 ? "nothing was restored"
                                            : "the next leader may or may not finish the restore"));
  }
}

void steward::tend_change() {
  peer next = change_->wanted;
  const peer* present = raft_->member(next.id);
  const bool reached =
      change_->removed ? present == nullptr : present != nullptr && same(*present, next);
  if (reached && raft_->members_settled()) return finish(change_, {});
  if (change_->term != raft_->leading_term()) {
    return finish(change_, fail(fault::unavailable, "leadership was lost: try again"));
  }
  if (!raft_->members_settled() || hand_over_) return;

  const bool promoted = !change_->removed && next.voter && (present == nullptr || !present->voter);
  if (promoted && (present == nullptr || present->address != next.address)) {
    next.voter = false;
  } else if (promoted && !caught_up()) {
    const duration silence = std::min(raft_->silence_of(next.id), raft_->now() - change_->asked_at);
    if (silence < 5 * raft_->election_timeout()) return;
    return finish(change_, fail(fault::unavailable,
                                "the server at {} does not answer, so it has not been given a vote",
                                next.address));
  }
  raft_->submit(entry_kind::members,
                encode_members(members_after(next, change_->removed).value()).value());
}

bool steward::caught_up() {
  const std::uint64_t matched = raft_->matched(change_->wanted.id);
  if (matched < change_->goal) return false;
  if (change_->goal != 0 && raft_->now() - change_->goal_set_at < raft_->election_timeout() &&
      raft_->silence_of(change_->wanted.id) < 2 * raft_->tick()) {
    return true;
  }
  change_->goal = raft_->log().last();
  change_->goal_set_at = raft_->now();
  return false;
}

void steward::tend_hand_over(std::uint64_t applied_index) {
  const raft_log& log = raft_->log();
  const std::uint64_t leader = raft_->leader().id;
  if (leader != 0 && leader != log.server_id) return finish(hand_over_, {});
  if (raft_->now() >= hand_over_->deadline || (leader != 0 && log.term != hand_over_->term)) {
    return finish(hand_over_, fail(fault::unavailable, "no other server took over in time"));
  }
  if (leader == 0 || applied_index < hand_over_->last_index || log.applied() < log.last() ||
      raft_->now() < hand_over_->invite_at) {
    return;
  }
  const peer* successor =
      hand_over_->successor != 0 ? raft_->member(hand_over_->successor) : furthest_voter();
  if (successor == nullptr || raft_->matched(successor->id) < log.last()) return;
  raft_->invite(*successor);
  hand_over_->invite_at = raft_->now() + 2 * raft_->tick();
}

const peer* steward::furthest_voter() const {
  const auto merit = [&](const peer& each) {
    return std::pair(raft_->matched(each.id), -raft_->silence_of(each.id));
  };
  const peer* best = nullptr;
  for (const peer& each : raft_->members()) {
    if (!each.voter || each.id == raft_->log().server_id) continue;
    if (best == nullptr || merit(each) > merit(*best)) best = &each;
  }
  return best;
}

std::uint64_t steward::submit_through() const {
  if (restore_ && restore_->installed_by != 0) return 0;
  return hand_over_ ? hand_over_->last_index : std::numeric_limits<std::uint64_t>::max();
}

std::shared_ptr<image_source> steward::wants_chunk() const {
  const raft_log& log = raft_->log();
  const bool wanted = restore_ && restore_->installed_by == 0 &&
                      restore_->term == raft_->leading_term() &&
                      log.last() - log.applied() < chunks_in_flight;
  return wanted ? restore_->image : nullptr;
}

void steward::take_chunk(result<std::string> chunk) {
  if (!restore_ || restore_->term != raft_->leading_term()) return;
  if (auto sound = chunk.and_then(check_chunk); !sound) {
    raft_->submit(entry_kind::barrier, {});
    finish(restore_, std::move(sound));
  } else if (chunk->empty()) {
    restore_->installed_by = raft_->submit(entry_kind::restore, {});
  } else {
    raft_->submit(entry_kind::restore_chunk, std::move(*chunk));
  }
}

void steward::applied(const log_entry& entry) {
  if (restore_ && restore_->installed_by == entry.number && restore_->term == entry.term) {
    finish(restore_, {});
  }
}

void steward::abandon(const error& why) {
  finish(founding_, tl::unexpected(why));
  finish(change_, tl::unexpected(why));
  finish(hand_over_, tl::unexpected(why));
  finish(restore_, tl::unexpected(why));
}

}  // namespace troupe::state
