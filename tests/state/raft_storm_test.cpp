// Journals alone under every fault at once, by seed. TROUPE_RAFT_SEEDS="FIRST COUNT" picks others.
#include <spdlog/spdlog.h>
#include <boost/container_hash/hash.hpp>
#include <boost/test/unit_test.hpp>
#include <sstream>

#include "state/store/restored.hpp"
#include "tests/state/quorum.hpp"

namespace troupe::state::testing {
namespace {

using namespace std::chrono_literals;

constexpr int parts_of_a_backup = 6;

class storm : quorum {
 public:
  explicit storm(std::uint64_t seed) : quorum(seed) {
    trailing_entries = std::array{1, 4, 1000}[below(3)];
    on_open = [this](server& which) {
      which.log->listen({.leadership = [this, &which](bool leads) {
        if (leads) elected_.insert(which.number);
      }});
    };
    on_round = [this](server& which) { check_round(which); };
  }
  storm(const storm&) = delete;
  storm& operator=(const storm&) = delete;
  ~storm() {
    for (server& each : servers) each.log.reset();
  }

  using quorum::describe;

  // Returns how many writes were acknowledged.
  std::size_t run() {
    found(std::array{1, 2, 3, 3, 3, 5}[below(6)]);
    for (int round = 0; round < 150; ++round) {
      below(3) == 0 ? disturb() : operate();
      for (auto steps = below(12); steps > 0; --steps) step();
      if (below(4) == 0) run_for(std::chrono::milliseconds(below(1 + below(2500))), 50ms);
    }
    heal();
    run_for(12s, 100ms);
    require(leader() != nullptr, "no leader is elected");
    const std::size_t before = acknowledged_.size();
    write(*leader());
    run_for(1s, 100ms);
    require(acknowledged_.size() > before, "a write is not taken");
    check_alike();
    check_holds(*leader(), highest_acknowledged_);
    require(unanswered_ == 0, "a caller was never answered");
    require(fault_.empty(), fault_);
    return acknowledged_.size();
  }

 private:
  static void require(bool held, const std::string& otherwise) {
    if (!held) throw std::runtime_error(otherwise);
  }

  journal::outcome caller() {
    ++unanswered_;
    return [this](const result<>&) { --unanswered_; };
  }

  // Asked of any server that thinks it leads, since those that are wrong matter most.
  void operate() {
    for (server& each : servers) {
      if (!each.leads()) continue;
      const auto choice = below(24);
      if (choice < 12) write(each);
      if (choice >= 10 && choice < 18) read(each);
      if (choice >= 18 && choice < 22) regroup(each, caller());
      if (choice == 22) each.log->transfer_leadership(below(2) * anyone().id, caller());
      if (choice == 23) restore(each);
    }
  }

  void write(server& to) {
    const auto name = fmt::format("written-{}", ++serial_);
    auto made = pool(name, std::string(below(150) == 0 ? 1'100'000 : 0, 'x'));
    const auto given = to.log->append(made, to.log->last().term).value();
    ++unanswered_;
    to.log->when_applied(given, [this, name, given](bool applied) {
      --unanswered_;
      if (!applied) return;
      if (!acknowledged_.emplace(given.index, name).second) fault_ = "an index was given twice";
      highest_acknowledged_ = std::max(highest_acknowledged_, given.index);
    });
  }

  void read(server& from) {
    ++unanswered_;
    from.log->when_confirmed([this, &from, known = highest_acknowledged_](bool confirmed) {
      --unanswered_;
      if (confirmed && from.records->read().index() < known) fault_ = "a confirmed read is stale";
    });
  }

  void restore(server& chief) {
    const bool sound = below(3) != 0;
    std::vector<std::string> chunks;
    ++serial_;
    for (int part = sound ? 0 : 1; part < parts_of_a_backup; ++part) {
      chunks.push_back(chunk_of(pool(fmt::format("restored-{}-{}", serial_, part))));
    }
    chief.log->restore(sound ? source_of(chunks) : source_of(chunks, fail(fault::invalid, "torn")),
                       caller());
  }

  void check_round(server& which) {
    require(fault_.empty(), fault_);
    const standing stands = which.log->standing();
    const bool elected = elected_.erase(which.number) != 0;
    if (std::exchange(applied_[which.number], stands.applied_entry) == stands.applied_entry) return;
    const snapshot records = which.records->read();
    std::size_t digest = records.index();
    int restored = 0;
    records.scan<pb::NodePool>({}, [&](const auto& row) {
      boost::hash_combine(digest, std::hash<std::string_view>()(row.position));
      if (row.position.starts_with("restored")) ++restored;
      return true;
    });
    require(digests_.emplace(stands.applied_entry, digest).first->second == digest,
            fmt::format("stores differ at entry {}", stands.applied_entry));
    require(restored % parts_of_a_backup == 0 && restored <= parts_of_a_backup,
            "a restore is not whole");
    if (elected) check_holds(which, 0);
  }

  // Everything acknowledged, as far as the store has come, since the last restore.
  void check_holds(const server& which, std::uint64_t least_index) const {
    const snapshot records = which.records->read();
    require(records.index() >= least_index, "acknowledged writes are lost");
    const std::uint64_t restored = restored_at(records);
    for (const auto& [index, name] : acknowledged_) {
      if (index > records.index()) break;
      require(has(which, name) == (index > restored), name + " is lost, or outlived a restore");
    }
  }

  int serial_ = 0;
  int unanswered_ = 0;
  std::string fault_;  // Found where it cannot be thrown.
  std::map<std::uint64_t, std::string> acknowledged_;
  std::uint64_t highest_acknowledged_ = 0;
  std::set<std::size_t> elected_;
  std::map<std::size_t, std::uint64_t> applied_;
  std::map<std::uint64_t, std::size_t> digests_;
};

}  // namespace

BOOST_AUTO_TEST_CASE(journals_agree_and_lose_nothing_under_faults) {
  std::uint64_t first = 1;
  std::uint64_t count = 200;
  if (const char* chosen = std::getenv("TROUPE_RAFT_SEEDS")) {
    std::istringstream(chosen) >> first >> count;
  }
  const auto level = spdlog::get_level();
  spdlog::set_level(spdlog::level::off);
  std::size_t acknowledged = 0;
  for (auto seed = first; seed < first + count; ++seed) {
    storm trial(seed);
    try {
      acknowledged += trial.run();
    } catch (const std::exception& failed) {
      BOOST_ERROR("seed " << seed << ": " << failed.what() << trial.describe());
    }
  }
  spdlog::set_level(level);
  BOOST_TEST_MESSAGE(acknowledged << " writes were acknowledged");
  BOOST_TEST(acknowledged >= count);
}

}  // namespace troupe::state::testing
