// Real journals and stores, driven by hand, with a network between them that a test can spoil.
#pragma once

#include <sys/resource.h>
#include <csignal>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <stdexcept>

#include "state/base/entropy.hpp"
#include "state/journal/journal.hpp"
#include "state/journal/raft_log.hpp"
#include "state/store/layout.hpp"
#include "state/store/staging.hpp"

namespace troupe::state::testing {

// Makes writes past a file size fail, as on a full disk.
class file_size_limit {
 public:
  explicit file_size_limit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limited{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limited);
  }
  file_size_limit(const file_size_limit&) = delete;
  file_size_limit& operator=(const file_size_limit&) = delete;
  ~file_size_limit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    static_cast<void>(std::signal(SIGXFSZ, handler_));
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

class replicas {
 public:
  struct server : peer_link {
    replicas* network = nullptr;
    std::size_t number = 0;
    std::uint64_t id = 0;
    std::unique_ptr<store> records;
    std::unique_ptr<journal> log;  // Null while it is down.
    bool alone = false;
    bool frozen = false;  // As by SIGSTOP.
    bool full = false;

    std::string address() const { return std::to_string(number); }
    peer voter() const { return {id, address(), true}; }
    bool leads() const { return log && log->last().term != 0; }
    void send(const std::string& to, std::string message) override {
      network->carry(number, std::stoul(to), std::move(message));
    }
  };

  struct weather {
    unsigned lost_percent = 0;
    unsigned repeated_percent = 0;
    unsigned late_percent = 0;  // By up to three seconds.
  };

  replicas(std::uint64_t seed, instant start) : now(start), random_(seed) {}
  replicas(const replicas&) = delete;
  replicas& operator=(const replicas&) = delete;
  ~replicas() {
    for (server& each : servers) each.log.reset();
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  std::size_t below(std::size_t limit) { return random_() % limit; }

  server& add(bool alone = false) {
    server& added = servers.emplace_back();
    added.network = this;
    added.number = servers.size() - 1;
    added.alone = alone;
    added.records = store::open({.folder = folder / added.address(), .sync = false}).value();
    revive(added);
    return added;
  }

  // One server is a cluster by itself, and more are bootstrapped together.
  void found(std::size_t count) {
    std::vector<peer> voters;
    while (voters.size() < count) voters.push_back(add(count == 1).voter());
    if (count == 1) return;
    for (server& each : servers) each.log->bootstrap(voters, [](const result<>&) {});
  }

  void revive(server& which) {
    if (which.log) return;
    which.log = journal::open(*which.records, {.address = which.address(),
                                               .seed = random_(),
                                               .peers = &which,
                                               .alone = which.alone,
                                               .trailing_entries = trailing_entries})
                    .value();
    which.id = which.log->server_id();
    which.log->listen({.failed = [](const error& why) { throw std::runtime_error(why.message); }});
    if (on_open) on_open(which);
  }

  // Whatever it had not written is lost, though it may have been sent. Its peers notice a process
  // that is killed, and not a machine that loses power.
  void crash(server& which, bool noticed) {
    if (on_crash) on_crash(which);
    which.log.reset();
    which.frozen = false;
    for (server& other : servers) {
      if (noticed && other.log && !other.frozen) other.log->peer_hung_up(which.id);
    }
  }

  void isolate(const server& which) {
    for (const server& other : servers) {
      cuts.insert({{which.number, other.number}, {other.number, which.number}});
    }
  }

  void heal() {
    cuts.clear();
    conditions = {};
    for (server& each : servers) {
      each.frozen = each.full = false;
      revive(each);
    }
  }

  server& anyone() { return servers[below(servers.size())]; }

  // One fault, or the end of some.
  void disturb() {
    server& which = below(2) == 0 && leader() != nullptr ? *leader() : anyone();
    const auto choice = below(20);
    if (choice < 4) crash(which, below(2) == 0);
    if (choice >= 2 && choice < 7) revive(which);
    if (choice == 7) isolate(which);
    if (choice == 8 || choice == 9) cuts.insert({which.number, anyone().number});
    if (choice == 9 || choice == 10) cuts.insert({anyone().number, which.number});
    if (choice == 11) which.frozen = which.log != nullptr;
    if (choice == 12) which.full = true;
    if (choice == 13 && which.log) which.log->peer_hung_up(anyone().id);
    if (choice == 14 || choice == 15) {
      const auto percent = [&] { return static_cast<unsigned>(below(30)); };
      conditions = {percent(), percent(), percent()};
    }
    if (choice == 16) cuts.clear();
    if (choice > 16) heal();
  }

  // Adds a server, or removes one, or gives or takes its vote.
  void regroup(server& chief, const journal::outcome& done) {
    const server& which = servers.size() < 5 && below(3) == 0 ? add() : anyone();
    if (below(4) == 0) return chief.log->remove_member(which.id, done);
    chief.log->put_member({which.id, which.address(), below(5) != 0}, done);
  }

  // Delivers one message, or has one journal do one round. False if nothing can happen now.
  bool step() {
    if (below(2) == 0 && deliver()) return true;
    const std::size_t first = below(servers.size());
    for (std::size_t i = 0; i < servers.size(); ++i) {
      if (advance(servers[(first + i) % servers.size()])) return true;
    }
    return deliver();
  }

  // Of the latest term, if several think that they lead.
  server* leader() {
    server* latest = nullptr;
    for (server& each : servers) {
      if (!each.leads()) continue;
      if (latest == nullptr || each.log->standing().term > latest->log->standing().term) {
        latest = &each;
      }
    }
    return latest;
  }

  // Throws unless every member holds what the leader does, and nothing that is staged.
  void check_alike() {
    const server* chief = leader();
    if (chief == nullptr) throw std::runtime_error("no leader is elected");
    for (const peer& member : chief->log->standing().members) {
      const server& each = servers.at(std::stoul(member.address));
      if (contents(each) != contents(*chief)) {
        throw std::runtime_error("the store of server " + member.address + " has not converged");
      }
      each.records->read().internals().scan(layout::staged_image, {}, [&](auto, auto) -> bool {
        throw std::runtime_error("server " + member.address + " has kept part of an image");
      });
    }
  }

  // For the report of a failure.
  std::string describe() const {
    std::string text;
    for (const server& each : servers) {
      if (!each.log) continue;
      const standing stands = each.log->standing();
      text += fmt::format("\n  {}: role {}, term {}, entries {} to {}, applied {}, members",
                          each.number, static_cast<int>(stands.state), stands.term,
                          stands.first_entry, stands.last_entry, stands.applied_entry);
      for (const peer& member : stands.members) {
        text +=
            fmt::format(" {}{}@{}", member.address, member.voter ? "*" : "", member.matched_entry);
      }
    }
    return text;
  }

  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / ("troupe-" + system_entropy().uuid());
  instant now;
  std::uint64_t trailing_entries = 8;
  std::function<void(server&)> on_open;
  std::function<void(server&)> on_crash;  // While its journal is still there.
  std::function<void(server&)> on_round;
  std::function<void(std::size_t to, const std::string& message)> on_send;
  std::set<std::pair<std::size_t, std::size_t>> cuts;  // From, to.
  weather conditions;
  std::size_t bytes_carried = 0;
  std::deque<server> servers;

 private:
  static std::string contents(const server& which) {
    std::string all;
    export_replica(which.records->read().internals(), [&](auto chunk) { all += chunk; });
    return all;
  }

  bool chance(unsigned percent) { return percent != 0 && below(100) < percent; }

  // A crash now must not make a liar of the sender.
  static void check_promise(const server& from, const std::string& encoded) {
    pb::RaftMessage message;
    message.ParseFromString(encoded);
    const bool votes = message.vote().granted() && !message.vote().pre_vote();
    const bool stands = message.has_canvass() && !message.canvass().pre_vote();
    const bool holds = message.has_appended() && message.appended().rejected() == 0;
    if (!votes && !stands && !holds) return;
    const auto txn = from.records->internals().file->read();
    const auto saved = raft_marks::load(txn);
    if (saved.term > message.term()) return;
    const std::uint64_t last = message.appended().last();
    const bool kept = holds ? last <= saved.base.applied() || raft_log::stored_payload(txn, last)
                            : saved.voted_for == (votes ? message.to() : message.from());
    if (saved.term < message.term() || !kept) {
      throw std::runtime_error("server " + from.address() + " has promised what it has not saved");
    }
  }

  void carry(std::size_t from, std::size_t to, std::string message) {
    check_promise(servers[from], message);
    if (on_send) on_send(to, message);
    if (cuts.contains({from, to}) || chance(conditions.lost_percent)) return;
    bytes_carried += message.size();
    const auto late = [&] { return now + std::chrono::milliseconds(below(1 + below(3000))); };
    if (chance(conditions.repeated_percent)) in_flight_.insert({late(), {to, message}});
    in_flight_.insert({chance(conditions.late_percent) ? late() : now, {to, std::move(message)}});
  }

  bool deliver() {
    for (auto next = in_flight_.begin(); next != in_flight_.end() && next->first <= now; ++next) {
      const server& to = servers.at(next->second.first);
      if (to.frozen) continue;
      auto arrived = in_flight_.extract(next);
      if (to.log) to.log->receive(std::move(arrived.mapped().second));
      return true;
    }
    return false;
  }

  bool advance(server& which) {
    if (!which.log || which.frozen) return false;
    std::optional<file_size_limit> no_room;
    if (which.full) no_room.emplace(0);
    if (!which.log->advance(now)) return false;
    no_room.reset();
    const standing stands = which.log->standing();
    const std::size_t cluster = which.alone ? which.number : 0;
    if (which.leads() && stands.state == standing::role::leader &&
        leaders_.emplace(std::pair(cluster, stands.term), which.id).first->second != which.id) {
      throw std::runtime_error(fmt::format("term {} has two leaders", stands.term));
    }
    if (on_round) on_round(which);
    return true;
  }

  std::mt19937_64 random_;
  std::multimap<instant, std::pair<std::size_t, std::string>> in_flight_;
  std::map<std::pair<std::size_t, std::uint64_t>, std::uint64_t> leaders_;  // By cluster and term.
};

}  // namespace troupe::state::testing
