#include "state/store/database.hpp"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include "state/base/entropy.hpp"

namespace troupe::state::lmdb {
namespace {

// A checkpoint begins at this size or age, which bound the overlay and the work of a restart.
constexpr std::size_t checkpoint_bytes = std::size_t{4} << 20U;
constexpr auto checkpoint_age = std::chrono::seconds(2);
// With this much logged behind a checkpoint, the writer waits for it.
constexpr std::size_t max_generation_bytes = std::size_t{16} << 20U;

// In the file: the first generation of the log that it lacks.
constexpr std::string_view generation_key = "generation";

}  // namespace

result<std::unique_ptr<database>> database::open(const environment::options& chosen) {
  auto file = environment::open(chosen);
  if (!file) return fail(file);
  try {
    return std::unique_ptr<database>(new database(std::move(*file), chosen));
  } catch (const std::runtime_error& failed) {
    return fail(fault::internal, "{}: {}", chosen.folder.string(), failed.what());
  }
}

database::database(std::unique_ptr<environment> file, const environment::options& chosen)
    : file_(std::move(file)), log_(chosen.folder, chosen.sync) {
  if (chosen.sync) file_->sync_folder();
  overlay logged;
  const auto txn = file_->read();
  if (const auto generation = txn.get(file_->about(), generation_key)) {
    log_.replay(unpack(*generation), [&](std::string writes) {
      logged = logged.with(std::make_shared<const std::string>(std::move(writes)), file_->about());
    });
  }
  publish(std::move(logged));
  mover_ = std::thread([this] { make_checkpoints(); });
}

database::~database() {
  guard held(mutex_);
  try {
    if (!view_->empty()) flush(held);
  } catch (const failure& failed) {
    spdlog::warn("the latest writes stay in the write log: {}", failed.what());
  }
  closing_ = true;
  held.unlock();
  changed_.notify_all();
  mover_.join();
}

// The file holds only what the overlay holds too, or has held, so under one lock the two agree.
transaction database::read() const {
  const std::lock_guard held(view_mutex_);
  return file_->read(view_->empty() ? nullptr : view_);
}

void database::append(std::string writes, durable when) {
  if (writes.empty()) return;
  guard held(mutex_);
  changed_.wait(held, [this] { return !checkpoint_ || log_.bytes() < max_generation_bytes; });
  if (unsettled_) flush(held);
  const auto text = std::make_shared<const std::string>(std::move(writes));
  overlay next = view_->with(text, file_->about());
  const bool first = log_.bytes() == 0;

  unsettled_ = true;
  log_.append(*text);
  if (when == durable::now) log_.sync();
  unsettled_ = false;
  publish(std::move(next));

  if (first) checkpoint_due_ = std::chrono::steady_clock::now() + checkpoint_age;
  if (!checkpoint_ && log_.bytes() >= checkpoint_bytes) begin_checkpoint();
  if (first) changed_.notify_all();
}

transaction database::write() {
  guard held(mutex_);
  if (unsettled_ || !view_->empty()) flush(held);
  return file_->write();
}

void database::publish(overlay next) {
  auto shown = std::make_shared<const overlay>(std::move(next));
  const std::lock_guard held(view_mutex_);
  view_.swap(shown);
}

void database::store(const overlay& writes, std::uint64_t next_generation) {
  auto txn = file_->write();
  writes.apply(txn);
  txn.put(file_->about(), generation_key, pack(next_generation));
  txn.commit();
}

// Moves everything into the file. The new generation's number is random, so that neither what the
// log holds past its end nor a user's text inside that can pass for a record.
void database::flush(guard& held) {
  changed_.wait(held, [this] { return !checkpoint_; });
  const std::uint64_t generation = system_entropy().next();
  unsettled_ = true;
  store(*view_, generation);
  log_.restart(generation);
  unsettled_ = false;
  publish({});
}

// A failure here or in finish_checkpoint() comes back to the next writer, which flushes.
void database::begin_checkpoint() {
  try {
    log_.turn();
  } catch (const failure&) {
    unsettled_ = true;
    return;
  }
  publish(view_->sealed());
  checkpoint_ = view_;
  changed_.notify_all();
}

void database::finish_checkpoint(guard& held) {
  auto moved = checkpoint_;
  const std::uint64_t generation = log_.generation();
  held.unlock();
  bool stored = true;
  try {
    store(*moved, generation);
  } catch (const failure&) {
    stored = false;
  }
  held.lock();
  if (stored) publish(view_->without_sealed());
  unsettled_ = unsettled_ || !stored;
  checkpoint_ = nullptr;
  changed_.notify_all();
  // Freeing it takes a while, which the writer need not wait for.
  held.unlock();
  moved = nullptr;
  held.lock();
}

void database::make_checkpoints() {
  pthread_setname_np(pthread_self(), "checkpoint");
  guard held(mutex_);
  while (!closing_) {
    if (checkpoint_) {
      finish_checkpoint(held);
    } else if (unsettled_ || log_.bytes() == 0) {
      changed_.wait(held);
    } else if (log_.bytes() < checkpoint_bytes &&
               std::chrono::steady_clock::now() < checkpoint_due_) {
      changed_.wait_until(held, checkpoint_due_);
    } else {
      begin_checkpoint();
    }
  }
}

}  // namespace troupe::state::lmdb
