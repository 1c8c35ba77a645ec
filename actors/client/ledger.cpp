#include "actors/client/ledger.hpp"

#include <spdlog/spdlog.h>
#include <algorithm>

#include "state/base/entropy.hpp"
#include "state/store/database.hpp"

namespace troupe::client {
namespace {

using namespace std::chrono_literals;
namespace lmdb = state::lmdb;

// Version 1 has the same tables, and no write log.
constexpr std::uint64_t format_version = 2;
constexpr lmdb::table node_table = 0;
constexpr lmdb::table allocations_table = 1;
constexpr lmdb::table jobs_table = 2;
constexpr std::string_view node_key = "node";

template <class Record>
Record parse(std::string_view bytes) {
  Record record;
  if (!record.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw lmdb::failure(fmt::format("a stored {} is damaged", record.GetTypeName()));
  }
  return record;
}

template <class Record>
shared<Record> share(Record& record) {
  return std::make_shared<const Record>(std::move(record));
}

entry entry_from(pb::LocalAllocation stored) {
  entry loaded{.assignment = share(*stored.mutable_assignment()),
               .stored_progress = share(*stored.mutable_progress()),
               .receipted = stored.receipted()};
  for (auto& [name, task] : *stored.mutable_tasks()) loaded.tasks[name].stored = share(task);
  for (auto& [name, all] : *stored.mutable_demands())
    loaded.tasks[name].stored_demands = share(all);
  for (const auto& [key, bytes] : stored.notes()) loaded.set_note(key, bytes);
  return loaded;
}

pb::LocalAllocation record_of(const entry& known) {
  pb::LocalAllocation stored;
  *stored.mutable_assignment() = *known.assignment;
  *stored.mutable_progress() = known.progress();
  stored.set_receipted(known.receipted);
  for (const auto& [name, task] : known.tasks) {
    (*stored.mutable_tasks())[name] = task.record();
    if (task.stored_demands) (*stored.mutable_demands())[name] = task.demands();
  }
  if (known.notes) stored.mutable_notes()->insert(known.notes->begin(), known.notes->end());
  return stored;
}

bool stores_the_same(const entry& before, const entry& after) {
  return before.assignment == after.assignment && before.job == after.job &&
         before.stored_progress == after.stored_progress && before.receipted == after.receipted &&
         before.notes == after.notes && std::ranges::all_of(after.tasks, [&](const auto& task) {
           const auto& earlier = before.task(task.first);
           return earlier.stored == task.second.stored &&
                  earlier.stored_demands == task.second.stored_demands;
         });
}

}  // namespace

result<std::unique_ptr<ledger>> ledger::open(const std::filesystem::path& folder) {
  auto file = lmdb::database::open(
      {.folder = folder, .tables = {"node", "allocations", "jobs"}, .format = format_version});
  if (!file) return fail(file);
  std::unique_ptr<ledger> opened(new ledger(std::move(*file)));
  try {
    opened->load();
  } catch (const lmdb::failure& failure) {
    return fail(fault::internal, "the client's state in {}: {}", folder.native(), failure.what());
  }
  opened->writer_ = std::thread([self = opened.get()] { self->serve(); });
  return opened;
}

ledger::ledger(std::unique_ptr<lmdb::database> file) : file_(std::move(file)) {}

ledger::~ledger() { close(); }

void ledger::load() {
  auto stored = file_->write();
  auto node = parse<pb::LocalNode>(stored.get(node_table, node_key).value_or(""));
  stored.scan(allocations_table, {}, [&](std::string_view id, std::string_view bytes) {
    auto record = parse<pb::LocalAllocation>(bytes);
    if (!record.has_assignment()) return buried_.emplace(id).second;
    auto loaded = entry_from(std::move(record));
    if (const auto job = stored.get(jobs_table, id)) {
      loaded.job = std::make_shared<const pb::Job>(parse<pb::Job>(*job));
    }
    return entries_.emplace(id, share(loaded)).second;
  });

  if (node.id().empty()) {
    node.set_id(system_entropy().uuid());
    node.set_secret_id(system_entropy().uuid());
  }
  node.set_starts(node.starts() + 1);
  stored.put(node_table, node_key, node.SerializeAsString());
  stored.commit();
  sequence_ = node.starts() << 40U;
  node_ = share(node);
}

void ledger::close() {
  {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
  }
  wanted_.notify_one();
  if (writer_.joinable()) writer_.join();
  file_.reset();
}

ledger::batch& ledger::next_batch() {
  if (next_.empty()) wanted_.notify_one();
  return next_;
}

shared<pb::LocalNode> ledger::node() const {
  const std::scoped_lock lock(mutex_);
  return node_;
}

void ledger::set_node(pb::LocalNode changed) {
  const std::scoped_lock lock(mutex_);
  node_ = share(changed);
  next_batch().node_changed = true;
}

shared<entry> ledger::find(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(id);
  return found != entries_.end() ? found->second : nullptr;
}

std::vector<std::string> ledger::ids() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> all;
  all.reserve(entries_.size());
  for (const auto& [id, known] : entries_) all.push_back(id);
  return all;
}

void ledger::add(const std::string& id, entry added) {
  const std::scoped_lock lock(mutex_);
  entries_[id] = share(added);
  next_batch().changed[id] = true;
}

void ledger::update(const std::string& id, const std::function<void(entry&)>& change) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end()) return;
  const auto& before = *found->second;
  auto after = before;
  change(after);
  if (!stores_the_same(before, after)) next_batch().changed[id] |= before.job != after.job;
  found->second = share(after);
}

void ledger::erase(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  if (entries_.erase(id) + buried_.erase(id) > 0) next_batch().changed[id] = true;
}

void ledger::bury(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  entries_.erase(id);
  buried_.insert(id);
  next_batch().changed[id] = true;
}

bool ledger::is_buried(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  return buried_.contains(id);
}

std::vector<std::string> ledger::buried() const {
  const std::scoped_lock lock(mutex_);
  return {buried_.begin(), buried_.end()};
}

void ledger::sync(std::function<void()> then) {
  const std::scoped_lock lock(mutex_);
  next_.waiters.push_back(std::move(then));
  if (!std::exchange(next_.urgent, true)) wanted_.notify_one();
}

void ledger::when_stored(std::function<void()> then) {
  const std::scoped_lock lock(mutex_);
  next_batch().waiters.push_back(std::move(then));
}

void ledger::serve() {
  std::unique_lock lock(mutex_);
  for (bool last = false; !last;) {
    wanted_.wait(lock, [this] { return closed_ || !next_.empty(); });
    wanted_.wait_for(lock, 100ms, [this] { return closed_ || next_.urgent; });
    last = closed_;
    flush(lock);
  }
}

void ledger::flush(std::unique_lock<std::mutex>& lock) {
  auto taken = std::exchange(next_, {});
  std::vector<write> writes;
  for (const auto& [id, with_job] : taken.changed) {
    const auto found = entries_.find(id);
    writes.push_back({.id = id,
                      .value = found != entries_.end() ? found->second : nullptr,
                      .buried = buried_.contains(id),
                      .with_job = with_job});
  }
  const auto node = taken.node_changed ? node_ : nullptr;
  lock.unlock();
  try {
    if (!writes.empty() || node) store(writes, node.get());
  } catch (const lmdb::failure& failure) {
    spdlog::error("cannot store the client's state, so no task can start: {}", failure.what());
    lock.lock();
    for (const auto& [id, with_job] : taken.changed) next_.changed[id] |= with_job;
    next_.node_changed |= taken.node_changed;
    next_.waiters.insert(next_.waiters.begin(), taken.waiters.begin(), taken.waiters.end());
    wanted_.wait_for(lock, 1s, [this] { return closed_; });
    return;
  }
  for (const auto& waiter : std::exchange(taken.waiters, {})) waiter();
  lock.lock();
}

void ledger::store(const std::vector<write>& writes, const pb::LocalNode* node) {
  std::string encoded;
  if (node != nullptr) state::encode_put(encoded, node_table, node_key, node->SerializeAsString());
  for (const auto& [id, value, buried, with_job] : writes) {
    if (value) {
      state::encode_put(encoded, allocations_table, id, record_of(*value).SerializeAsString());
      if (with_job && value->job)
        state::encode_put(encoded, jobs_table, id, value->job->SerializeAsString());
      continue;
    }
    state::encode_erase(encoded, jobs_table, id);
    if (buried) {
      state::encode_put(encoded, allocations_table, id, "");
    } else {
      state::encode_erase(encoded, allocations_table, id);
    }
  }
  file_->append(std::move(encoded));
}

}  // namespace troupe::client
