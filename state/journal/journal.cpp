#include "state/journal/journal.hpp"

#include <pthread.h>
#include <spdlog/spdlog.h>
#include <algorithm>
#include <atomic>
#include <deque>
#include <thread>

#include "state/journal/backlog.hpp"
#include "state/journal/station.hpp"
#include "state/store/writes.hpp"

namespace troupe::state {
namespace {

// With more entries than this on their way, changes gather for a larger one.
constexpr std::uint64_t entries_in_flight = 2;
// How long followers may go without hearing of a commit, in the hope of an entry to carry it.
constexpr duration commit_linger = std::chrono::milliseconds(5);

const error stopped{fault::unavailable, "this server is stopping"};

}  // namespace

// The journal's own thread: it turns changes into entries, does all the writing, and tells the
// listeners. One transaction both saves new entries and applies those that are committed.
struct journal::core {
  core(store& records, const options& chosen)
      : target(&records), post(records.internals(), chosen, [this] { pending.stir(); }) {}

  // Returns whether there was anything to do.
  bool round() {
    if (ended) return false;
    bool worked = false;
    try {
      if (!planned) worked = plan();
      // Driven by hand, other things can then happen first, as they do while a disk works.
      if (planned && (!worked || !by_hand || post.read(alone))) {
        write(*std::exchange(planned, std::nullopt));
        worked = true;
      }
      if (const auto why = post.breakage(); !why.empty()) throw std::runtime_error(why);
      return take_stock() || worked;
    } catch (const std::exception& failed) {
      give_up(failed.what());
      return true;
    }
  }

  static bool alone(const consensus& raft) { return raft.members().size() == 1; }

  bool plan() {
    std::shared_ptr<image_source> image;
    std::uint64_t through = 0;
    bool look_for_room = false;
    const std::uint64_t applied_index = pending.applied_index();
    post.visit([&](consensus& raft, steward& tasks) {
      tasks.tend(applied_index);
      image = tasks.wants_chunk();
      if (raft.uncommitted() < entries_in_flight) through = tasks.submit_through();
      look_for_room = raft.stalled() && raft.now() >= retry_at;
      if (look_for_room) retry_at = raft.now() + raft.election_timeout() / 2;
    });
    if (look_for_room && has_room(target->internals().folder)) {
      post.visit([](consensus& raft, steward&) { raft.resume(); });
    }
    submit(pending.take(through));
    if (image) {
      auto chunk = (*image)();
      post.visit([&](consensus&, steward& tasks) { tasks.take_chunk(std::move(chunk)); });
    }
    post.visit([&](consensus& raft, steward&) {
      if (raft.has_work()) planned = raft.plan_work();
    });
    return planned.has_value();
  }

  void submit(batch next) {
    if (next.changes.empty()) return;
    std::string writes = encode_writes(next.changes);
    post.visit([&](consensus& raft, steward&) {
      if (raft.leading_term() != serving_term) return;
      next.entry = raft.submit(entry_kind::writes, std::move(writes));
    });
    if (next.entry != 0) submitted.push_back(std::move(next));
  }

  void write(const disk_work& work) {
    try {
      work.perform(*target->internals().file);
    } catch (const lmdb::disk_full& full) {
      return stall(full.what());
    }
    post.visit([&](consensus& raft, steward& tasks) {
      raft.performed(work);
      if (!work.applied.empty()) tasks.applied(work.applied.back());
    });
    if (std::exchange(troubled, false)) {
      spdlog::info("the server's disk has room again");
      post.set_trouble({});
    }
    if (work.installs_image) follow({});
    for (const log_entry& entry : work.applied) publish(entry);
  }

  void publish(const log_entry& entry) {
    if (entry.kind == entry_kind::restore) return follow({});
    if (entry.kind != entry_kind::writes || entry.payload->empty()) return;
    if (submitted.empty() || submitted.front().entry != entry.number ||
        entry.term != serving_term) {
      return follow(*entry.payload);
    }
    const batch durable = std::move(submitted.front());
    submitted.pop_front();
    tell(&listener::applied, std::span<const change>(durable.changes));
    pending.release(durable);
  }

  // The store has changed behind the back of any spell that this server had.
  void follow(std::string_view writes) {
    step_down();
    tell(&listener::followed, writes);
  }

  bool take_stock() {
    const std::uint64_t term = post.read([](const consensus& raft) { return raft.leading_term(); });
    if (term != serving_term) {
      step_down();
      if (term != 0) step_up(term);
    }
    const bool regrouped = post.take_regrouping();
    if (regrouped) tell(&listener::regrouped);
    const auto outcomes = post.take_outcomes();
    for (const auto& done : outcomes) done();
    return regrouped || !outcomes.empty();
  }

  void step_up(std::uint64_t term) {
    spell = std::max(spell + 1, term);
    pending.begin_spell({spell, target->read().index()});
    post.serve_in(serving_term = term);
    tell(&listener::leadership, true);
  }

  void step_down() {
    if (std::exchange(serving_term, 0) == 0) return;
    post.serve_in(0);
    submitted.clear();
    pending.end_spell();
    tell(&listener::leadership, false);
  }

  void stall(std::string_view cause) {
    const error why{fault::unavailable,
                    fmt::format("the server's disk is full, so it takes no writes until there is "
                                "room in {}: {}",
                                target->internals().folder.string(), cause)};
    if (!std::exchange(troubled, true)) spdlog::error("{}", why.message);
    post.set_trouble(why.message);
    post.visit([&](consensus& raft, steward& tasks) {
      raft.stall();
      tasks.abandon(why);
      retry_at = raft.now() + raft.election_timeout() / 2;
    });
  }

  void give_up(std::string_view cause) {
    const error why{fault::internal,
                    fmt::format("the server's store failed, so it takes no more writes; all that "
                                "it acknowledged is kept: {}",
                                cause)};
    spdlog::critical("{}", why.message);
    post.set_trouble(why.message);
    end(why);
    tell(&listener::failed, why);
  }

  void end(const error& why) {
    ended = true;
    post.visit([](consensus& raft, steward&) { raft.leave(); });
    post.halt();
    step_down();
    for (const auto& done : post.take_outcomes(&why)) done();
  }

  template <class Member, class... Arguments>
  void tell(Member member, const Arguments&... arguments) const {
    for (const listener& each : listeners) {
      if (each.*member) (each.*member)(arguments...);
    }
  }

  bool has_news() const {
    return !ended && post.read([](const consensus& raft) { return raft.commit_is_news(); });
  }

  bool announce_commit() {
    return has_news() && post.visit([](consensus& raft, steward&) { raft.announce_commit(); });
  }

  void run() {
    pthread_setname_np(pthread_self(), "journal");
    while (!leaving) {
      if (round()) continue;
      if (!pending.wait(has_news() ? std::optional(commit_linger) : std::nullopt)) {
        announce_commit();
      }
    }
  }

  // Refuses further changes, and takes the driving over from the thread.
  void halt() {
    pending.close();
    leaving = true;
    pending.stir();
    if (thread.joinable()) thread.join();
  }

  // Peers may never answer, so it waits for them no longer than an election would.
  void drain() {
    const auto patience = post.read([](const consensus& raft) { return raft.election_timeout(); });
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (!ended && !pending.empty()) {
      if (round()) continue;
      const duration left = deadline - std::chrono::steady_clock::now();
      if (by_hand || left <= duration{} || !pending.wait(left)) break;
    }
    announce_commit();
  }

  void ask(outcome done, const std::function<result<>(steward&, outcome&)>& request) {
    result<> taken = tl::unexpected(stopped);
    post.interrupt([&](consensus&, steward& tasks) { taken = request(tasks, done); });
    if (!taken) done(std::move(taken));
  }

  // For every thread.
  store* target;
  backlog pending;
  station post;
  std::atomic<bool> leaving = false;

  // For whoever drives the journal.
  std::vector<listener> listeners;
  std::optional<disk_work> planned;
  std::deque<batch> submitted;
  std::uint64_t spell = 0;         // The last ticket::term given out.
  std::uint64_t serving_term = 0;  // Raft's term during that spell, and 0 after it.
  duration retry_at{};
  bool troubled = false;
  bool by_hand = true;
  bool ended = false;
  std::thread thread;
};

result<std::unique_ptr<journal>> journal::open(store& target, const options& chosen) {
  try {
    return std::unique_ptr<journal>(new journal(std::make_unique<core>(target, chosen)));
  } catch (const std::exception& failed) {
    return fail(fault::internal, "cannot open the journal: {}", failed.what());
  }
}

journal::journal(std::unique_ptr<core> opened) : core_(std::move(opened)) {}

journal::~journal() {
  core_->halt();
  core_->post.halt();
  core_->pending.end_spell();
  for (const auto& done : core_->post.take_outcomes(&stopped)) done();
}

void journal::listen(listener added) { core_->listeners.push_back(std::move(added)); }

void journal::start() {
  core_->by_hand = false;
  core_->post.start();
  core_->thread = std::thread([driven = core_.get()] { driven->run(); });
}

void journal::stop() {
  core_->halt();
  core_->drain();
  core_->end(stopped);
}

bool journal::advance(instant now) {
  const bool carried = core_->post.advance(now);
  return core_->round() || carried || core_->announce_commit();
}

std::optional<ticket> journal::append(change& next, std::uint64_t term) {
  return core_->pending.append(next, term);
}

ticket journal::last() const { return core_->pending.last(); }

void journal::when_applied(ticket awaited, std::function<void(bool applied)> then) {
  core_->pending.when_applied(awaited, std::move(then));
}

bool journal::saturated() const { return core_->pending.saturated(); }

void journal::when_confirmed(std::function<void(bool leading)> then) {
  core_->post.when_confirmed(std::move(then));
}

std::uint64_t journal::server_id() const {
  return core_->post.read([](const consensus& raft) { return raft.log().server_id; });
}

standing journal::standing() const {
  return core_->post.read([](const consensus& raft) {
    const raft_log& log = raft.log();
    state::standing now{
        raft.role(), log.term,   raft.leader().id, raft.members(), raft.members_settled(),
        log.first(), log.last(), log.applied()};
    for (peer& each : now.members) {
      each.matched_entry = raft.matched(each.id);
      each.silence = raft.silence_of(each.id);
    }
    if (now.members_settled) return now;
    for (const peer& before : decode_members(log.base.configuration())) {
      const auto same = std::ranges::find(now.members, before.id, &peer::id);
      if (same != now.members.end()) same->being_promoted = same->voter && !before.voter;
    }
    return now;
  });
}

std::string journal::leader_address() const {
  return core_->post.read([](const consensus& raft) { return raft.leader().address; });
}

duration journal::since_leader_contact() const { return core_->post.since_leader_contact(); }

std::string journal::trouble() const { return core_->post.trouble(); }

void journal::receive(std::string message) { core_->post.receive(message); }

void journal::peer_hung_up(std::uint64_t id) {
  core_->post.interrupt([&](consensus& raft, steward&) { raft.hung_up(id); });
}

void journal::bootstrap(std::vector<peer> voters, outcome done) {
  core_->ask(std::move(done), [&](steward& tasks, outcome& then) {
    return tasks.bootstrap(std::move(voters), then);
  });
}

void journal::put_member(peer wanted, outcome done) {
  core_->ask(std::move(done), [&](steward& tasks, outcome& then) {
    return tasks.change_member(std::move(wanted), false, then);
  });
}

void journal::remove_member(std::uint64_t id, outcome done) {
  core_->ask(std::move(done),
             [&](steward& tasks, outcome& then) { return tasks.change_member({id}, true, then); });
}

void journal::transfer_leadership(std::uint64_t successor, outcome done) {
  core_->ask(std::move(done), [&](steward& tasks, outcome& then) {
    const ticket queued = last();
    return tasks.hand_over(successor, queued.term != 0 ? queued.index : 0, then);
  });
}

void journal::restore(image_source image, outcome done) {
  core_->ask(std::move(done),
             [&](steward& tasks, outcome& then) { return tasks.restore(std::move(image), then); });
}

result<> journal::recover(const std::vector<peer>& members) {
  result<> recovered;
  if (core_->post.visit([&](consensus& raft, steward&) { recovered = raft.recover(members); })) {
    return recovered;
  }
  return fail(fault::internal, "cannot recover: {}", core_->post.breakage());
}

}  // namespace troupe::state
