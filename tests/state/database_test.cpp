#include "state/store/database.hpp"

#include <atomic>
#include <boost/test/unit_test.hpp>
#include <fstream>
#include <map>
#include <random>
#include <thread>

#include "tests/state/fixture.hpp"

namespace troupe::state::testing {
namespace {

namespace fs = std::filesystem;
using rows = std::vector<std::pair<std::string, std::string>>;

std::unique_ptr<lmdb::database> open_in(const fs::path& folder) {
  return lmdb::database::open({.folder = folder, .tables = {"a", "b"}, .sync = false}).value();
}

std::string put(std::string_view key, std::string_view value, std::uint8_t table = 0) {
  std::string encoded;
  encode_put(encoded, table, key, value);
  return encoded;
}

rows scan(const lmdb::transaction& txn, lmdb::table table = 0, const lmdb::walk& wanted = {},
          std::size_t most = 1000) {
  rows found;
  txn.scan(table, wanted, [&](std::string_view key, std::string_view value) {
    found.emplace_back(key, value);
    return found.size() < most;
  });
  return found;
}

struct logged : scratch_folder {
  // What a crash would leave now. It is copied again if a checkpoint ended meanwhile.
  fs::path crash_copy() {
    const auto copy = folder / system_entropy().uuid();
    const auto generation = [&] {
      return std::string(file->read().get(2, "generation").value_or(""));
    };
    std::string before;
    do {
      before = generation();
      fs::remove_all(copy);
      fs::copy(folder / "live", copy);
    } while (before != generation());
    return copy;
  }

  std::unique_ptr<lmdb::database> file = open_in(folder / "live");
};

// Writes straight to a folder's log, as a server that then crashed would have.
struct by_hand : scratch_folder {
  by_hand() {
    auto file = open_in(folder);
    file->write().commit();
    log.emplace(folder, false);
    log->restart(lmdb::unpack(file->read().get(2, "generation").value_or("")));
  }

  void damage(std::uint64_t generation, std::string_view text) const {
    std::fstream stream(folder / fmt::format("writes.{}", generation % 2));
    const std::string bytes(std::istreambuf_iterator<char>(stream), {});
    stream.seekp(static_cast<std::streamoff>(bytes.find(text))).put('?');
  }

  std::optional<lmdb::write_log> log;
};

BOOST_AUTO_TEST_SUITE(database)

BOOST_FIXTURE_TEST_CASE(it_reads_as_a_map_would_wherever_a_write_lies, logged) {
  std::mt19937 random(7);
  const auto some_key = [&](std::size_t least) {
    std::string key(least + random() % 3, '\0');
    for (char& each : key) each = std::string_view("\0a\xff", 3)[random() % 3];
    return key;
  };
  std::array<std::map<std::string, std::string>, 2> model;
  const auto check = [&](const lmdb::transaction& txn) {
    const auto table = random() % 2;
    const std::string key = some_key(1);
    const auto& all = model.at(table);
    BOOST_REQUIRE(txn.get(table, key).value_or("none") ==
                  (all.contains(key) ? all.at(key) : "none"));

    const std::string prefix = some_key(0);
    const std::string from = some_key(0);
    const bool reverse = random() % 2 == 0;
    rows expected(all.begin(), all.end());
    std::erase_if(expected, [&](const auto& row) {
      const bool passed = !from.empty() && (reverse ? row.first > from : row.first < from);
      return passed || !row.first.starts_with(prefix);
    });
    if (reverse) std::ranges::reverse(expected);
    const std::size_t most = 1 + random() % 30;
    expected.resize(std::min(most, expected.size()));
    BOOST_REQUIRE(scan(txn, table, {prefix, from, reverse}, most) == expected);
  };

  for (int round = 0; round < 2000; ++round) {
    std::string writes;
    for (auto count = random() % 6; count > 0; --count) {
      const auto table = random() % 2;
      const std::string key = some_key(1);
      if (random() % 3 == 0) {
        encode_erase(writes, table, key);
        model.at(table).erase(key);
      } else {
        // The large ones bring on checkpoints.
        const std::string padding(random() % 40 == 0 ? 300'000 : 0, '.');
        encode_put(writes, table, key, model.at(table)[key] = std::to_string(random()) + padding);
      }
    }
    file->append(std::move(writes));
    if (random() % 300 == 0) file->write().commit();
    for (int look = 0; look < 5; ++look) check(file->read());
    if (round % 200 != 0) continue;
    const auto revived = open_in(crash_copy());
    BOOST_REQUIRE(scan(revived->read()) == rows(model[0].begin(), model[0].end()));
  }
}

BOOST_FIXTURE_TEST_CASE(a_reader_sees_whole_writes_in_order_through_checkpoints, logged) {
  std::atomic<bool> done = false;
  std::thread writer([&] {
    for (std::uint64_t number = 1; number <= 4000; ++number) {
      file->append(put("last", lmdb::pack(number)) +
                   put(lmdb::pack(number), std::string(8000, '.'), 1));
    }
    done = true;
  });
  std::uint64_t last = 0;
  bool sound = true;
  while (!done && sound) {
    const auto txn = file->read();
    const auto stored = txn.get(0, "last");
    if (!stored) continue;
    const std::uint64_t now = lmdb::unpack(*stored);
    sound = now >= last && txn.get(1, lmdb::pack(now / 2 + 1)) &&
            scan(txn, 1, {.reverse = true}, 1).at(0).first == *stored;
    last = now;
  }
  writer.join();
  BOOST_TEST(sound, "at " << last);
}

BOOST_FIXTURE_TEST_CASE(a_reader_keeps_its_view, logged) {
  file->append(put("k", "old"));
  const auto held = file->read();
  file->append(put("k", "new") + put("l", "new"));
  file->write().commit();
  BOOST_TEST((scan(held) == rows{{"k", "old"}}));
}

BOOST_FIXTURE_TEST_CASE(writes_that_the_file_would_refuse_are_never_logged, logged) {
  for (const auto& bad : {put("", "v"), put(std::string(512, 'k'), "v"), put("k", "v", 2)}) {
    BOOST_CHECK_THROW(file->append(put("with", "it") + bad), lmdb::failure);
  }
  file->append(put("k", "v"));
  BOOST_TEST((scan(open_in(crash_copy())->read()) == rows{{"k", "v"}}));
}

BOOST_FIXTURE_TEST_CASE(closing_leaves_everything_in_the_file, logged) {
  file->append(put("k", "v"));
  file.reset();
  for (const auto* name : {"writes.0", "writes.1"}) BOOST_TEST(fs::remove(folder / "live" / name));
  BOOST_TEST((scan(open_in(folder / "live")->read()) == rows{{"k", "v"}}));
}

BOOST_FIXTURE_TEST_CASE(both_generations_are_replayed, by_hand) {
  log->append(put("k", "first") + put("l", "first"));
  log->turn();
  log->append(put("k", "second"));
  BOOST_TEST((scan(open_in(folder)->read()) == rows{{"k", "second"}, {"l", "first"}}));
}

BOOST_FIXTURE_TEST_CASE(what_follows_a_torn_record_never_comes_back, by_hand) {
  for (const auto* value : {"kept", "torn", "late"}) log->append(put(value, value));
  damage(log->generation(), "torn");
  const auto file = open_in(folder);
  BOOST_TEST((scan(file->read()) == rows{{"kept", "kept"}}));

  file->append(put("next", "next"));
  const scratch_folder crashed;
  fs::copy(folder, crashed.folder);
  BOOST_TEST((scan(open_in(crashed.folder)->read()) == rows{{"kept", "kept"}, {"next", "next"}}));
}

BOOST_FIXTURE_TEST_CASE(a_gap_is_refused, by_hand) {
  for (const auto* value : {"kept", "rotten"}) log->append(put(value, value));
  damage(log->generation(), "rotten");
  log->turn();
  log->append(put("k", "v"));
  const auto opened = lmdb::database::open({.folder = folder, .tables = {"a", "b"}});
  BOOST_REQUIRE(!opened);
  BOOST_TEST(opened.error().message.find("records are missing") != std::string::npos);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::state::testing
