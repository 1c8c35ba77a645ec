// What the code for one duty sees of the actor that it runs in. No CAF.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "actors/client/entry.hpp"

namespace troupe::client {

struct premises;

enum class stage : std::uint8_t {
  hold,     // Begin nothing, and keep what is there.
  serve,    // Its folders exist and earlier duties are ready. Each new run needs its files again.
  release,  // The work is over for good: undo what outlives it, then call `released`.
};

// All that one look changes reaches the ledger together, and so the disk.
class post {
 public:
  virtual premises& home() const = 0;
  virtual instant now() const = 0;
  // Has the attendant look again by then. Each look starts with no timer.
  virtual void wake_by(instant due) = 0;
  // Stopped when this attendant ends.
  virtual std::stop_token ending() const = 0;

  // Makes a callback for any thread. It runs `then` in this attendant's actor, followed by a look,
  // unless the attendant has ended. So `then` may use the attendant and the post.
  template <class... Args, class Then>
  std::function<void(Args...)> later(Then then) {
    return [send = courier(), then = std::move(then)](Args... given) {
      send([then, ... given = std::move(given)]() mutable { then(std::move(given)...); });
    };
  }

  // Why it is not ready, or not released. Each look starts with none, and one that waits is
  // followed by another within five seconds.
  virtual void wait_for(wait reason) = 0;

  // The rest is only for an allocation's or a task's attendant.
  virtual const shared<entry>& own() const = 0;
  virtual const pb::Task* task() const = 0;  // Null for an allocation's.
  virtual std::uint64_t run() const = 0;
  virtual stage wanted() const = 0;
  // Only for a task's.
  pb::TaskStep task_step() const { return own()->task(task()->name()).record().step(); }

  // Say so at each look that serves, for as long as it is true.
  virtual void ready(drivers::variables environment, drivers::variables tokens) = 0;
  // This run cannot be served. The attendant is held until the next, if there is one.
  virtual void fail(setback why) = 0;
  // Forgets the note, and ends the attendant.
  virtual void released() = 0;

  // What the next attendant needs to know after a crash. While there is one, the allocation is not
  // collected. Note an intent, and wait for `once_durable`, before doing what must be undone.
  virtual const std::string& note() const = 0;
  virtual void set_note(std::string bytes) = 0;
  virtual void once_durable(std::function<void()> then) = 0;

  // Stored until the task's runner has met it. Its number and run are filled in.
  virtual void demand(const std::string& task, pb::LocalDemand asked) = 0;
  // Changes the part of the entry that this duty writes, and has the allocation's runner look.
  virtual void publish(std::function<void(entry&)> change) = 0;

 protected:
  ~post() = default;

 private:
  virtual std::function<void(std::function<void()>)> courier() const = 0;
};

class attendant {
 public:
  virtual ~attendant() = default;
  // Asks what should be true now. It is called at the start, after each change to its allocation or
  // task, after each callback and on its timer. It must not block. The post outlives the attendant.
  virtual void look(post& self) = 0;
};

// It may hold what a node's attendants of one duty share.
using attendant_factory = std::function<std::unique_ptr<attendant>()>;

}  // namespace troupe::client
