#pragma once

#include <boost/test/unit_test.hpp>
#include <filesystem>
#include <memory>
#include <string>

#include "state/base/entropy.hpp"
#include "state/journal/journal.hpp"
#include "state/json/codec.hpp"
#include "state/store/store.hpp"

namespace troupe::state::testing {

template <class Record>
Record from_json(std::string_view text) {
  Record parsed;
  const auto outcome = json::decode(text, parsed, json::unknown_keys::refuse);
  BOOST_REQUIRE_MESSAGE(outcome, (outcome ? "" : outcome.error().message));
  return parsed;
}

struct scratch_folder {
  scratch_folder() = default;
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;
  ~scratch_folder() {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  std::filesystem::path folder =
      std::filesystem::temp_directory_path() / ("troupe-" + system_entropy().uuid());
};

// A store with a journal that the test drives.
struct stored : scratch_folder {
  stored() { reopen(); }

  // As after a crash. The journal has not advanced yet.
  void reopen() {
    log.reset();
    records.reset();
    records = store::open({.folder = folder, .sync = false}).value();
    log = journal::open(*records, {.address = "127.0.0.1:4647"}).value();
  }

  void settle() const {
    while (log->advance({})) {
    }
  }

  ticket append(change& made) const {
    const auto given = log->append(made, log->last().term);
    BOOST_REQUIRE(given);
    return given.value_or(ticket{});
  }

  void commit(change made) const {
    settle();
    append(made);
    settle();
  }

  template <class Record>
  shared<Record> put(Record value) const {
    change made;
    auto kept = made.put(std::move(value));
    commit(std::move(made));
    return kept;
  }

  template <class Record>
  shared<Record> put(std::string_view text) const {
    return put(from_json<Record>(text));
  }

  template <class Record>
  void erase(shared<Record> value) const {
    change made;
    made.erase(std::move(value));
    commit(std::move(made));
  }

  std::unique_ptr<store> records;
  std::unique_ptr<journal> log;
};

}  // namespace troupe::state::testing
