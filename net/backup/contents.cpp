#include "net/backup/contents.hpp"

#include <fmt/ranges.h>
#include <set>

#include "actors/keyring/safe.hpp"
#include "state/store/layout.hpp"
#include "state/store/staging.hpp"
#include "state/store/writes.hpp"

namespace troupe::backup {
namespace {

namespace layout = state::layout;

template <class Record>
std::int64_t count(const state::snapshot& records) {
  std::int64_t rows = 0;
  records.scan<Record>({}, [&](const auto&) {
    ++rows;
    return true;
  });
  return rows;
}

// For each table of records, one to parse its rows into.
using blanks = std::map<std::size_t, std::unique_ptr<google::protobuf::Message>>;

template <class... Record>
blanks blanks_for(const std::variant<std::shared_ptr<const Record>...>& /*kinds*/) {
  blanks all;
  (all.emplace(layout::home_of<Record>.records, std::make_unique<Record>()), ...);
  all.emplace(layout::services, std::make_unique<pb::Observation>());
  return all;
}

class examiner {
 public:
  void take(std::string_view chunk) {
    if (verdict && !state::check_chunk(chunk)) {
      verdict = damaged("it holds a row that is not one of those that servers share");
    }
    if (verdict) state::visit_writes(chunk, [&](const state::raw_write& row) { take(row); });
  }

  result<> verdict;
  sealed_contents found;

 private:
  void take(const state::raw_write& row) {
    if (!is_readable(row)) {
      verdict = damaged(fmt::format("a row of {} cannot be read", layout::table_names[row.table]));
    } else if (row.table == layout::root_keys) {
      found.root_keys.push_back(parsed<pb::RootKey>());
    } else if (row.table == layout::variables) {
      ++found.variables[parsed<pb::Variable>().key_id()];
    }
  }

  bool is_readable(const state::raw_write& row) {
    if (row.erased) return false;
    if (row.table == layout::due_jobs) return row.value.size() == sizeof(std::uint64_t);
    const auto blank = blanks_.find(row.table);
    return blank == blanks_.end() ||
           blank->second->ParseFromArray(row.value.data(), static_cast<int>(row.value.size()));
  }

  template <class Record>
  const Record& parsed() const {
    return static_cast<const Record&>(*blanks_.at(layout::home_of<Record>.records));
  }

  blanks blanks_ = blanks_for(state::record());
};

bool opens(const wrappers& at_hand, const pb::RootKey& key) {
  const auto found = at_hand.find(key.wrapper_id());
  return found != at_hand.end() && found->second.size() == keyring::cipher_key_bytes &&
         keyring::unseal(found->second, key.id(), key.wrapped_secrets());
}

// It stays, as its public half still vouches for the identities of what was placed up to `index`.
std::string retirement(pb::RootKey key, std::uint64_t index, instant now) {
  key.set_state(keyring::inactive);
  key.set_retired_at(to_nanos(now));
  key.set_modify_index(index);
  state::change made;
  made.put(std::move(key));
  return state::encode_writes({&made, 1});
}

}  // namespace

pb::SnapshotMeta describe(const state::snapshot& records, const std::string& region,
                          std::uint64_t term, instant now) {
  pb::SnapshotMeta meta;
  meta.set_version(layout::image_version);
  meta.set_id(fmt::format("{}-{}-{}", term, records.index(), to_nanos(now) / std::micro::den));
  meta.set_index(records.index());
  meta.set_term(term);
  auto& held = *meta.mutable_troupe();
  held.set_region(region);
  held.set_taken_at(to_nanos(now));
  records.scan<pb::JobHead>({}, [&](const auto& row) {
    if (!row.parse()->purged()) held.set_jobs(held.jobs() + 1);
    return true;
  });
  held.set_allocations(count<pb::Placement>(records));
  held.set_nodes(count<pb::Node>(records));
  held.set_variables(count<pb::Variable>(records));
  held.set_tokens(count<pb::AclToken>(records));
  std::set<std::string> ids;
  records.scan<pb::RootKey>({}, [&](const auto& row) {
    ids.insert(row.parse()->wrapper_id());
    return true;
  });
  held.mutable_key_ids()->Add(ids.begin(), ids.end());
  return meta;
}

result<sealed_contents> examine(archive_reader& file, const std::function<bool()>& gives_up) {
  examiner rows;
  while (!gives_up()) {
    const auto chunk = file.next_chunk();
    if (!chunk) return fail(chunk);
    if (chunk->empty()) return rows.verdict.map([&] { return std::move(rows.found); });
    // It reads on after a bad row, as a wrong checksum would be the better explanation.
    rows.take(*chunk);
  }
  return fail(fault::unavailable, "the server is stopping");
}

result<key_plan> plan_keys(const sealed_contents& held, std::uint64_t index,
                           const wrappers& at_hand, bool without_key, instant now) {
  key_plan plan;
  std::set<std::string> missing;
  std::int64_t locked = 0;
  for (const auto& key : held.root_keys) {
    if (opens(at_hand, key)) {
      plan.needed.insert(*at_hand.find(key.wrapper_id()));
      continue;
    }
    if (const auto sealed = held.variables.find(key.id()); sealed != held.variables.end()) {
      locked += sealed->second;
      missing.insert(key.wrapper_id());
    }
    if (key.state() == keyring::active) plan.last_chunk = retirement(key, index, now);
  }
  if (locked > 0) {
    const auto lack = fmt::format(
        "these servers lack key {}, which opens {} of the snapshot's "
        "variables",
        fmt::join(missing, " and "), locked);
    if (!without_key) {
      return fail(fault::invalid,
                  "{}. Nothing was restored. Give `troupe operator snapshot restore` -key=FILE, "
                  "with the file that `troupe operator snapshot key` wrote, or copy the old "
                  "servers' server/keystore folder into the leader's data_dir. If the key is lost, "
                  "-without-key restores all else",
                  lack);
    }
    plan.warnings.push_back(lack + ". They cannot be read until you restore with it.");
  }
  if (!plan.last_chunk.empty()) {
    plan.warnings.emplace_back(
        "the servers will make a new key for variables and identities. Keep a copy of it: `troupe "
        "operator snapshot key FILE`.");
  }
  return plan;
}

}  // namespace troupe::backup
