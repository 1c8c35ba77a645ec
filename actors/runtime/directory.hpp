// What code outside an actor's own actor.cpp sees of supervised actors. No CAF.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/runtime/status.hpp"
#include "state/base/entropy.hpp"
#include "state/base/time.hpp"

namespace troupe::runtime {

// What a shell may ask of the actor that it runs in.
class context {
 public:
  virtual const std::string& key() const = 0;
  virtual instant now() const = 0;
  virtual entropy& random() const = 0;
  // Replaces the actor's one timer; unset cancels it. It also takes back a retire().
  virtual void wake_at(std::optional<instant> due) = 0;
  // Ends the actor, unless another message reaches it first. A later message starts a new one.
  virtual void retire() = 0;

 protected:
  ~context() = default;
};

// Connects one actor's messages to its decisions. An exception fails the actor, whose supervisor
// starts it again with a new shell.
template <class Message>
class shell {
 public:
  virtual ~shell() = default;
  // Before any message, after a restart as much as at first: load, and ask what should be true.
  virtual void start(context& self) = 0;
  virtual void receive(context& self, Message& message) = 0;
  virtual void timer_fired(context& self) = 0;
  // After either of those, if no message waits. Until then a shell may gather what it is told, to
  // decide on all of it at once.
  virtual void caught_up(context& /*self*/) {}
  // Asked after each of those, and kept where the console can read it.
  virtual standing glance() const { return {}; }
};

struct supervision {
  std::string kind;  // Such as "job".
  // Called when an actor has failed, once no more messages can be lost with it.
  std::function<void(const std::string& key)> on_failure;
  // Restarting and retiring wait for this to call its argument, so that the next actor for the
  // key finds in the store what the last one wrote or was told. Unset for no wait.
  std::function<void(std::function<void()>)> gate;
};

// The actors of one kind, by key. Every method is safe from any thread, and none waits for an
// actor.
class roster {
 public:
  virtual ~roster() = default;
  virtual const std::string& kind() const = 0;
  // Starts the key's actor if it has none.
  virtual void wake(const std::string& key) = 0;
  // Makes an actor fail before its next message, losing its mailbox. False if there is none.
  virtual bool kill(const std::string& key) = 0;
  // Starts an actor that has failed, without waiting for its back-off. False if it is not down.
  virtual bool revive(const std::string& key) = 0;
  // Ordered by key.
  virtual std::vector<actor_status> list() const = 0;
  // In no order, and without holding up the actors or their senders.
  virtual void visit(const std::function<void(const actor_status&)>& see) const = 0;
  virtual std::optional<actor_status> find(const std::string& key) const = 0;
  // Takes the same time however many there are.
  virtual kind_totals totals() const = 0;
  // Ends every actor. Later messages are dropped.
  virtual void stop() = 0;
};

template <class Message>
class directory : public roster {
 public:
  // Starts the key's actor if it has none. Messages arrive in the order that they were sent in.
  // Those in a failed actor's mailbox are lost; those sent while it is down wait for it.
  virtual void send(const std::string& key, Message message) = 0;
};

// actors/runtime/supervise.hpp makes a directory from one of these.
template <class Message>
using shell_factory = std::function<std::unique_ptr<shell<Message>>()>;

}  // namespace troupe::runtime
