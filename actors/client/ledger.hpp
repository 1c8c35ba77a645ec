#pragma once

#include <atomic>
#include <condition_variable>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

#include "actors/client/entry.hpp"

namespace troupe::state::lmdb {
class database;
}

namespace troupe::client {

// A client's state. Its actors share facts only through this, and their messages just say "look
// again", so one that restarts has missed nothing. A change is visible at once, and reaches the
// disk with all earlier ones: when someone waits for that, or else within a tenth of a second.
// Safe from any thread.
class ledger {
 public:
  // Gives a new node its ID, and counts this start.
  static result<std::unique_ptr<ledger>> open(const std::filesystem::path& folder);
  ledger(const ledger&) = delete;
  ledger& operator=(const ledger&) = delete;
  ~ledger();

  // Stores what is left, and lets go of the folder. Later changes are not stored.
  void close();

  shared<pb::LocalNode> node() const;
  void set_node(pb::LocalNode changed);
  // Greater than any that it gave before, across restarts too.
  std::uint64_t next_sequence() { return ++sequence_; }

  // Null if it is not here.
  shared<entry> find(const std::string& id) const;
  std::vector<std::string> ids() const;
  void add(const std::string& id, entry added);
  // Does nothing if it is not here. `change` must not call the ledger.
  void update(const std::string& id, const std::function<void(entry&)>& change);
  void erase(const std::string& id);

  // Erases it, but remembers that it has run until `erase` is called.
  void bury(const std::string& id);
  bool is_buried(const std::string& id) const;
  std::vector<std::string> buried() const;

  // Call `then`, on the ledger's thread, once all changes so far are durable. A failing disk
  // delays that for as long as it fails.
  void sync(std::function<void()> then);
  void when_stored(std::function<void()> then);

 private:
  struct write {
    std::string id;
    shared<entry> value;  // Null to erase or bury.
    bool buried = false;
    bool with_job = false;
  };
  struct batch {
    std::map<std::string, bool> changed;  // By ID, whether its job is among the changes.
    bool node_changed = false;
    bool urgent = false;
    std::vector<std::function<void()>> waiters;

    bool empty() const { return changed.empty() && !node_changed && waiters.empty(); }
  };

  explicit ledger(std::unique_ptr<state::lmdb::database> file);
  void load();
  batch& next_batch();
  void serve();
  void flush(std::unique_lock<std::mutex>& lock);
  void store(const std::vector<write>& writes, const pb::LocalNode* node);

  std::unique_ptr<state::lmdb::database> file_;
  std::atomic<std::uint64_t> sequence_ = 0;
  mutable std::mutex mutex_;
  std::condition_variable wanted_;
  shared<pb::LocalNode> node_;
  std::map<std::string, shared<entry>> entries_;
  std::set<std::string> buried_;
  batch next_;
  bool closed_ = false;
  std::thread writer_;
};

}  // namespace troupe::client
