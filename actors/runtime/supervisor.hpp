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
#include <string_view>
#include <unordered_map>
#include <vector>

#include "actors/runtime/directory.hpp"
#include "actors/runtime/system.hpp"
#include "actors/runtime/vitals.hpp"

namespace troupe::runtime {

// An actor's timer, or with generation 0 a nudge that only starts it.
struct tick {
  std::uint64_t generation = 0;
};

// When a message was sent, and by which step of a trace.
struct postmark {
  instant sent;
  std::uint64_t cause = 0;
};

struct child;

// One actor's run, from its start until it fails or retires.
struct life {
  life(std::string name, instant now) : key(std::move(name)), signs(now) {}
  life(const life& before, instant now) : key(before.key), signs(now, before.signs) {}
  const std::string key;
  std::atomic<std::uint64_t> routed = 0;  // Changed only under the supervisor's mutex.
  std::atomic<std::uint64_t> consumed = 0;
  vitals signs;
  std::atomic<bool> killed = false;
  child* place = nullptr;  // While it is its key's present one. The supervisor's mutex guards it.
};

struct failures {
  std::uint64_t total = 0;
  int in_a_row = 0;
  instant latest;
  std::string reason;
  bool quarantined = false;
  std::vector<caf::message> parked;
  std::shared_ptr<life> ended;  // While it is down.
  instant restart_at;
  bool backing_off = false;
};

// What a supervisor keeps for each key.
struct child {
  std::shared_ptr<life> current;  // Null while it is down.
  std::shared_ptr<void> body;
  caf::strong_actor_ptr handle;  // Null while it hibernates, too.
  std::unique_ptr<failures> history;
};

// A CAF actor is a third of an allocation's memory, and most of them hear nothing for days. One
// that hibernates gives its CAF actor up whenever its mailbox is empty, and keeps all else. A few
// of those are kept for the next to wake, as making one costs more than handling a message.
enum class when_idle { wait, hibernate };

class supervisor : public std::enable_shared_from_this<supervisor> {
 public:
  // Puts the child's body into its CAF actor, and makes either if it is null.
  using spawner = std::function<void(supervisor&, child&)>;

  supervisor(system& actors, supervision policy, spawner spawn, when_idle habit);

  system& actors() const { return actors_; }
  const std::string& kind() const { return kind_; }
  bool stopped() const { return stopped_; }

  void send(const std::string& key, caf::message message);
  void wake(const std::string& key);
  bool kill(const std::string& key);
  bool revive(const std::string& key);
  std::vector<actor_status> list() const;
  void visit(const std::function<void(const actor_status&)>& see) const;
  std::optional<actor_status> status_of(const std::string& key) const;
  kind_totals totals() const;
  postmark stamp() const;
  void stop();

  // For the actors themselves.
  timer_id schedule(const std::shared_ptr<life>& whose, duration delay, tick due);
  void retire(const std::shared_ptr<life>& whose);
  // The last thing that a handler does. True if it hibernates: the next may then begin in another
  // CAF actor.
  bool rest(const life& whose);
  void failed(const life& whose, std::string reason);
  void count(duration took);

 private:
  struct hooks {
    supervision policy;
    spawner spawn;
  };

  void launch(std::shared_ptr<life> fresh, child& entry);
  void embody(child& entry);
  void route(std::unique_lock<std::mutex>& lock, child& entry, caf::message message);
  // Fills in what the supervisor knows, and returns the life that has the rest.
  std::shared_ptr<const life> describe(const child& entry, actor_status& into) const;
  void send_to(const life& whose, caf::message message);
  void after_gate(std::function<void(supervisor&)> then);
  bool begin_restart(const std::string& key, std::optional<std::uint64_t> after_failure);
  void finish_restart(const std::string& key);
  child* find(const life& whose) const { return stopped_ ? nullptr : whose.place; }
  std::shared_ptr<const hooks> current_hooks() const;

  system& actors_;
  const std::string kind_;
  const when_idle habit_;
  std::atomic<bool> stopped_ = false;
  mutable std::mutex mutex_;
  std::shared_ptr<const hooks> hooks_;  // Dropped by stop(), as they may refer back to this.
  std::unordered_map<std::string_view, child> children_;  // Each key is in the child's own life.
  std::vector<caf::strong_actor_ptr> spares_;
  // By key, when its mailbox last grew to a crowd. Few ever do.
  std::unordered_map<std::string, instant> crowded_;
  std::uint64_t accepted_ = 0;  // Messages, less those that failures lost.
  std::uint64_t restarts_ = 0;
  std::uint64_t quarantined_ = 0;
  std::atomic<std::uint64_t> handled_ = 0;
  std::atomic<duration::rep> busy_ = 0;
};

}  // namespace troupe::runtime

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::runtime::tick)
