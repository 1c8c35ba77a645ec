#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <variant>

#include "actors/client/link.hpp"
#include "actors/runtime/directory.hpp"
#include "actors/runtime/reply.hpp"
#include "drivers/views.pb.h"

namespace troupe::client {
struct premises;
}

namespace troupe::client::coordinator {

inline const std::string key = "node";

struct connected {
  link::sender send;
};
struct disconnected {};
struct entry_changed {
  std::string id;
};
struct node_revised {
  std::function<void(pb::Node&)> change;
};
using news = std::variant<connected, pb::ServerMessage, disconnected, entry_changed, node_revised>;

// News waits here and not in the mailbox, which a failure empties: the servers say things once.
// It also lets the actor take all that has queued before it sends anything.
class inbox {
 public:
  // True if it was empty, so that the actor has to be told.
  bool add(news added) {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(std::move(added));
    return waiting_.size() == 1;
  }
  // Null if it is empty. It stays first until `drop_first`.
  const news* first() {
    const std::scoped_lock lock(mutex_);
    return waiting_.empty() ? nullptr : &waiting_.front();
  }
  void drop_first() {
    const std::scoped_lock lock(mutex_);
    waiting_.pop_front();
  }

 private:
  std::mutex mutex_;
  std::deque<news> waiting_;
};

struct look {};
struct collect {
  std::string id;  // Empty for all that are finished.
  runtime::reply<void> done;
};
struct removed {
  std::string id;
  result<> outcome;
};
struct disk_measured {
  bool is_short = false;
};
struct apply_meta {
  std::map<std::string, std::optional<std::string>> changes;
  runtime::reply<pb::NodeMeta> done;
};
struct leave {
  runtime::reply<void> done;
};
using message = std::variant<look, collect, removed, disk_measured, apply_meta, leave>;

std::shared_ptr<runtime::directory<message>> supervise(const std::shared_ptr<premises>& home);

}  // namespace troupe::client::coordinator
