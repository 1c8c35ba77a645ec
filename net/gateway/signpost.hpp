#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "net/gateway/context.hpp"
#include "net/rpc/courier.hpp"

namespace troupe::gateway {

// Which way an agent sends what it cannot answer, and whether it should answer at all just now.
// Safe from any thread.
class signpost {
 public:
  // Counts as unfinished work for as long as a copy lives.
  using token = std::shared_ptr<const void>;

  signpost(context& agent, rpc::transport& wire) : agent_(agent), wire_(wire) {}

  // For when the journal has regrouped.
  void find_leader();
  // Null if this server leads, or knows of none that does.
  [[nodiscard]] std::shared_ptr<rpc::courier> leader() const;
  // Null for a region that is not known. It stays with a server until that is passed over.
  std::shared_ptr<rpc::courier> region(const std::string& name);
  void pass_over(const std::string& region, const rpc::courier& failed);
  [[nodiscard]] std::shared_ptr<rpc::courier> server(const std::string& address) const;

  // For a write that this server's actors take. Null while leadership is being handed over.
  token begin_write();
  void hold_writes() { ++holds_; }
  void release_writes() { --holds_; }
  [[nodiscard]] bool writing() const { return writes_.use_count() > 1; }

  // For a write that another agent forwarded. Null once this one is leaving.
  token begin_forwarded();
  [[nodiscard]] bool serving_forwarded() const { return forwarded_.use_count() > 1; }
  // Sends other agents elsewhere, and ends the waits of blocking queries.
  void leave();
  [[nodiscard]] bool leaving() const { return leaving_; }

 private:
  context& agent_;
  rpc::transport& wire_;

  mutable std::mutex mutex_;
  std::shared_ptr<rpc::courier> leader_;
  std::map<std::string, std::shared_ptr<rpc::courier>> regions_;
  std::map<std::string, std::size_t> turns_;

  const token writes_ = std::make_shared<char>();
  const token forwarded_ = std::make_shared<char>();
  std::atomic<int> holds_ = 0;
  std::atomic<bool> leaving_ = false;
};

}  // namespace troupe::gateway
