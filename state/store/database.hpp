// An LMDB file behind a write log. A write costs one sequential append and one sync, where LMDB's
// own commit takes scattered pages and two. Readers see it at once, through an overlay in memory,
// and a thread moves what has gathered into the file: a checkpoint.
#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "state/store/lmdb.hpp"
#include "state/store/overlay.hpp"
#include "state/store/write_log.hpp"

namespace troupe::state::lmdb {

enum class durable : std::uint8_t {
  now,
  later,  // By the time that a later write is. A power cut before then may undo it.
};

class database {
 public:
  // Needs no room on the disk, if it has been opened before.
  static result<std::unique_ptr<database>> open(const environment::options& chosen);
  database(const database&) = delete;
  database& operator=(const database&) = delete;
  ~database();

  // From any thread. Never hold one across a wait: it pins old pages.
  transaction read() const;

  // These two are for one thread at a time, and throw failure. append() makes all of the encoded
  // writes or none. write() is for what is too large for memory, or must read what it has written.
  void append(std::string writes, durable when = durable::now);
  transaction write();

 private:
  using guard = std::unique_lock<std::mutex>;

  database(std::unique_ptr<environment> file, const environment::options& chosen);

  void publish(overlay next);
  void store(const overlay& writes, std::uint64_t next_generation);
  void flush(guard& held);
  void begin_checkpoint();
  void finish_checkpoint(guard& held);
  void make_checkpoints();

  std::unique_ptr<environment> file_;

  mutable std::mutex view_mutex_;
  std::shared_ptr<const overlay> view_;  // Changed under both locks.

  std::mutex mutex_;
  std::condition_variable changed_;
  write_log log_;
  std::chrono::steady_clock::time_point checkpoint_due_;
  std::shared_ptr<const overlay> checkpoint_;  // What is being moved: the last generation.
  // The log's end is in doubt, as after a crash or a failed write, so it must be flushed first.
  bool unsettled_ = true;
  bool closing_ = false;
  std::thread mover_;
};

}  // namespace troupe::state::lmdb
