// Keeps the actors of one kind: starts them on demand, restarts them and retires them.
//
//   (none) -message-> running -retire, gate, nothing unread-> (none)
//                      |   ^
//               failure|   |gate
//                      v   |
//        backing off, or quarantined
#pragma once

#include <atomic>
#include <caf/actor_control_block.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/message.hpp>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "actors/runtime/directory.hpp"
#include "actors/runtime/system.hpp"

namespace troupe::runtime {

// An actor's timer, or with generation 0 a nudge that only starts it.
struct tick {
  std::uint64_t generation = 0;
};

// One actor's run, from its start until it fails or retires.
struct life {
  explicit life(std::string name) : key(std::move(name)) {}
  const std::string key;
  std::atomic<std::uint64_t> consumed = 0;
  std::atomic<bool> killed = false;
};

class supervisor : public std::enable_shared_from_this<supervisor> {
 public:
  using spawner =
      std::function<caf::strong_actor_ptr(std::shared_ptr<supervisor>, std::shared_ptr<life>)>;

  supervisor(system& actors, supervision policy, spawner spawn);

  system& actors() const { return actors_; }
  const std::string& kind() const { return kind_; }
  bool stopped() const { return stopped_; }

  void send(const std::string& key, caf::message message);
  void wake(const std::string& key);
  bool kill(const std::string& key);
  std::vector<actor_status> list() const;
  void stop();

  // For the actors themselves.
  timer_id schedule(const std::shared_ptr<life>& whose, duration delay, tick due);
  void retire(const std::shared_ptr<life>& whose);
  void failed(const life& whose, std::string reason);

 private:
  struct failures {
    std::uint64_t total = 0;
    int in_a_row = 0;
    instant latest;
    std::string reason;
    bool quarantined = false;
    std::vector<caf::message> parked;
  };
  struct child {
    std::shared_ptr<life> current;  // Null while it is down.
    caf::strong_actor_ptr handle;
    std::uint64_t routed = 0;
    std::unique_ptr<failures> history;
  };
  struct hooks {
    supervision policy;
    spawner spawn;
  };

  void launch(const std::string& key, child& entry);
  void send_to(const life& whose, caf::message message);
  void after_gate(std::function<void(supervisor&)> then);
  void begin_restart(const std::string& key);
  void finish_restart(const std::string& key);
  child* find(const life& whose);
  std::shared_ptr<const hooks> current_hooks() const;

  system& actors_;
  const std::string kind_;
  std::atomic<bool> stopped_ = false;
  mutable std::mutex mutex_;
  std::shared_ptr<const hooks> hooks_;  // Dropped by stop(), as they may refer back to this.
  std::unordered_map<std::string, child> children_;
};

}  // namespace troupe::runtime

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::runtime::tick)
