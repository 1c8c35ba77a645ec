#include "state/store/snapshot.hpp"

#include <algorithm>

#include "state/encoded.hpp"
#include "state/store/layout.hpp"
#include "state/store/peek.hpp"

namespace troupe::state {
namespace {

using layout::home_of;
using layout::join;
using layout::key_of;
using layout::keyed;

// Blocking queries take 0 for "do not wait", so even an empty store has an index.
constexpr std::uint64_t first_index = 1;

template <class Record>
shared<Record> parse_record(std::string_view bytes) {
  auto parsed = std::make_shared<Record>();
  parse(bytes, *parsed);
  return parsed;
}

template <class Record>
shared<Record> get(const lmdb::transaction& txn, std::string_view key) {
  const auto bytes = txn.get(home_of<Record>.records, key);
  return bytes ? parse_record<Record>(*bytes) : nullptr;
}

std::uint64_t index_named(const lmdb::transaction& txn, std::string_view name) {
  const auto stored = txn.get(layout::indexes, name);
  return stored ? lmdb::unpack(*stored) : first_index;
}

job_key parse_job(std::string_view key) {
  return {std::string(key.substr(0, key.find('\0'))), std::string(layout::second_part(key))};
}

// Finds the rows through the index of IDs, and then visits them in the table's order.
void scan_by_id(const lmdb::transaction& txn, const layout::home& home, const range& wanted,
                const lmdb::transaction::visitor& visit) {
  const std::string space = wanted.space ? join(*wanted.space, "") : "";
  std::vector<std::string> keys;
  txn.scan(home.jobs, {.prefix = wanted.prefix}, [&](std::string_view id, std::string_view job) {
    auto key = join(job, id);
    const bool reached =
        wanted.from.empty() || (wanted.reverse ? key <= wanted.from : key >= wanted.from);
    if (reached && job.starts_with(space)) keys.push_back(std::move(key));
    return true;
  });
  std::ranges::sort(keys);
  if (wanted.reverse) std::ranges::reverse(keys);
  for (const auto& key : keys) {
    if (const auto bytes = txn.get(home.records, key); bytes && !visit(key, *bytes)) return;
  }
}

void scan_table(const lmdb::transaction& txn, const layout::home& home, const range& wanted,
                const lmdb::transaction::visitor& visit) {
  if (home.key == keyed::by_name) {
    txn.scan(home.records, {wanted.prefix, wanted.from, wanted.reverse}, visit);
  } else if (!layout::nameable({wanted.space.value_or(""), wanted.prefix})) {
    return;
  } else if (home.key == keyed::by_job_and_id && !wanted.prefix.empty()) {
    scan_by_id(txn, home, wanted, visit);
  } else if (wanted.space) {
    txn.scan(home.records, {join(*wanted.space, wanted.prefix), wanted.from, wanted.reverse},
             visit);
  } else {
    txn.scan(home.records, {"", wanted.from, wanted.reverse},
             [&](std::string_view key, std::string_view bytes) {
               return !layout::second_part(key).starts_with(wanted.prefix) || visit(key, bytes);
             });
  }
}

}  // namespace

template <class Record>
shared<Record> row<Record>::parse() const {
  return parse_record<Record>(bytes);
}

snapshot::snapshot(std::unique_ptr<transaction> open) : transaction_(std::move(open)) {}
snapshot::snapshot(snapshot&&) noexcept = default;
snapshot::~snapshot() = default;

std::uint64_t snapshot::index() const { return index_named(*transaction_, layout::last_change); }

template <class Record>
std::uint64_t snapshot::index_of() const {
  return index_named(*transaction_, layout::table_names.at(home_of<Record>.records));
}

template <class Record>
shared<Record> snapshot::find(const job_key& job) const {
  return layout::nameable(job) ? get<Record>(*transaction_, key_of(job)) : nullptr;
}

template <class Record>
shared<Record> snapshot::find(const job_key& job, std::uint64_t revision) const {
  return find<Record>(job, std::string_view(lmdb::pack(revision)));
}

template <class Record>
shared<Record> snapshot::find(const job_key& job, std::string_view id) const {
  return layout::nameable(job) ? get<Record>(*transaction_, join(key_of(job), id)) : nullptr;
}

template <class Record>
shared<Record> snapshot::find_by_id(std::string_view id) const {
  if (home_of<Record>.key == keyed::by_name) return get<Record>(*transaction_, id);
  const auto job = transaction_->get(home_of<Record>.jobs, id);
  return job ? get<Record>(*transaction_, join(*job, id)) : nullptr;
}

shared<pb::SchedulerConfig> snapshot::scheduler_config() const {
  return get<pb::SchedulerConfig>(*transaction_, layout::scheduler_key);
}

shared<pb::AclToken> snapshot::token_with_secret(std::string_view secret) const {
  const auto id = transaction_->get(layout::token_secrets, secret);
  return id ? get<pb::AclToken>(*transaction_, *id) : nullptr;
}

template <class Record>
std::vector<shared<Record>> snapshot::all_of(const job_key& job) const {
  std::vector<shared<Record>> found;
  if (!layout::nameable(job)) return found;
  transaction_->scan(home_of<Record>.records, {.prefix = join(key_of(job), "")},
                     [&](std::string_view /*key*/, std::string_view bytes) {
                       found.push_back(parse_record<Record>(bytes));
                       return true;
                     });
  return found;
}

template <class Record>
void snapshot::scan(const range& wanted,
                    const std::function<bool(const row<Record>&)>& visit) const {
  scan_table(*transaction_, home_of<Record>, wanted,
             [&](std::string_view key, std::string_view bytes) { return visit({key, bytes}); });
}

allocation snapshot::with_observation(shared<pb::Placement> placement) const {
  auto observation = find<pb::Observation>(job_of(*placement), placement->id());
  return {std::move(placement), std::move(observation)};
}

std::vector<allocation> snapshot::allocations_of(const job_key& job) const {
  std::vector<allocation> found;
  for (auto& each : all_of<pb::Placement>(job)) found.push_back(with_observation(std::move(each)));
  return found;
}

std::vector<allocation> snapshot::allocations_on(std::string_view node_id) const {
  std::vector<allocation> found;
  transaction_->scan(layout::allocations_by_node, {.prefix = join(node_id, "")},
                     [&](std::string_view entry, std::string_view job) {
                       const auto key = join(job, layout::second_part(entry));
                       if (auto placement = get<pb::Placement>(*transaction_, key)) {
                         found.push_back(with_observation(std::move(placement)));
                       }
                       return true;
                     });
  return found;
}

std::vector<job_key> snapshot::active_jobs() const {
  std::vector<job_key> found;
  transaction_->scan(layout::active_jobs, {}, [&](std::string_view key, std::string_view) {
    found.push_back(parse_job(key));
    return true;
  });
  return found;
}

std::vector<job_key> snapshot::jobs_due(instant now) const {
  std::vector<job_key> found;
  transaction_->scan(layout::due_jobs, {}, [&](std::string_view key, std::string_view due) {
    if (static_cast<std::int64_t>(lmdb::unpack(due)) <= to_nanos(now)) {
      found.push_back(parse_job(key));
    }
    return true;
  });
  return found;
}

std::vector<shared<pb::Variable>> snapshot::locked_variables() const {
  std::vector<shared<pb::Variable>> found;
  transaction_->scan(layout::locked_variables, {}, [&](std::string_view key, std::string_view) {
    if (auto locked = get<pb::Variable>(*transaction_, key)) found.push_back(std::move(locked));
    return true;
  });
  return found;
}

shared<pb::Observation> service_row::parse() const { return parse_record<pb::Observation>(bytes); }

void snapshot::scan_services(const range& wanted, bool whole_name,
                             const std::function<bool(const service_row&)>& visit) const {
  if (!layout::nameable({wanted.space.value_or(""), wanted.prefix})) return;
  const auto start = whole_name ? join(wanted.prefix, "") : wanted.prefix;
  const auto prefix = wanted.space ? join(*wanted.space, start) : std::string();
  transaction_->scan(
      layout::services, {prefix, wanted.from, wanted.reverse},
      [&](std::string_view key, std::string_view bytes) {
        const auto rest = layout::second_part(key);
        return !rest.starts_with(start) ||
               visit({key, key.substr(0, key.find('\0')), rest.substr(0, rest.find('\0')), bytes});
      });
}

std::uint64_t snapshot::services_index() const {
  return index_named(*transaction_, layout::table_names.at(layout::services));
}

std::optional<std::string_view> peek_version(const snapshot& records, const job_key& job,
                                             std::uint64_t revision) {
  return records.internals().get(layout::versions, join(key_of(job), lmdb::pack(revision)));
}

#define TROUPE_ANY_RECORD(Record)                            \
  template struct row<Record>;                               \
  template std::uint64_t snapshot::index_of<Record>() const; \
  template void snapshot::scan(const range&, const std::function<bool(const row<Record>&)>&) const;
#define TROUPE_ONE_PER_JOB(Record) \
  TROUPE_ANY_RECORD(Record)        \
  template shared<Record> snapshot::find(const job_key&) const;
#define TROUPE_MANY_PER_JOB(Record, Key)                             \
  template shared<Record> snapshot::find(const job_key&, Key) const; \
  template std::vector<shared<Record>> snapshot::all_of(const job_key&) const;
#define TROUPE_WITH_ID(Record) \
  TROUPE_ANY_RECORD(Record)    \
  template shared<Record> snapshot::find_by_id(std::string_view) const;

TROUPE_ANY_RECORD(pb::SchedulerConfig)
TROUPE_ANY_RECORD(pb::JobVersion)
TROUPE_ANY_RECORD(pb::JobSource)
TROUPE_ONE_PER_JOB(pb::JobHead)
TROUPE_ONE_PER_JOB(pb::ScalingHistory)
TROUPE_ONE_PER_JOB(pb::Variable)
TROUPE_MANY_PER_JOB(pb::JobVersion, std::uint64_t)
TROUPE_MANY_PER_JOB(pb::JobSource, std::uint64_t)
TROUPE_MANY_PER_JOB(pb::Evaluation, std::string_view)
TROUPE_MANY_PER_JOB(pb::Deployment, std::string_view)
TROUPE_MANY_PER_JOB(pb::Placement, std::string_view)
TROUPE_MANY_PER_JOB(pb::Observation, std::string_view)
TROUPE_WITH_ID(pb::Evaluation)
TROUPE_WITH_ID(pb::Deployment)
TROUPE_WITH_ID(pb::Placement)
TROUPE_WITH_ID(pb::Observation)
TROUPE_WITH_ID(pb::Node)
TROUPE_WITH_ID(pb::NodePool)
TROUPE_WITH_ID(pb::RootKey)
TROUPE_WITH_ID(pb::VaultAccessor)
TROUPE_WITH_ID(pb::Namespace)
TROUPE_WITH_ID(pb::AclPolicy)
TROUPE_WITH_ID(pb::AclRole)
TROUPE_WITH_ID(pb::AclToken)
TROUPE_WITH_ID(pb::AclBootstrap)
TROUPE_WITH_ID(pb::ServerRecord)

}  // namespace troupe::state
