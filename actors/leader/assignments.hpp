// Tells each connected client what it should run, from changes that have been applied.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <variant>

#include "actors/leader/server.hpp"
#include "actors/leader/turnstile.hpp"

namespace troupe::leader {

// A client's link, which actors may outlive.
class outlet {
 public:
  explicit outlet(client_link link) : link_(std::move(link)) {}
  void send(pb::ServerMessage message);
  void close(error why);
  void detach();

 private:
  std::mutex mutex_;
  std::optional<client_link> link_;
};

// An actor of its own does the telling, so that the journal never waits for it. Every method is
// safe from any thread.
class assignments {
 public:
  assignments(runtime::system& actors, const state::store& records, const settings& config);

  // For a client's first hello. A whole cluster may come at once, and each must be read from disk.
  void admit(std::function<void(turnstile::pass)> greet) { arrivals_->enter(std::move(greet)); }

  // Sends the welcome and the node's complete assignments, then each change to them. It takes the
  // place of any earlier stream of the node's.
  void subscribe(const std::string& node_id, const std::shared_ptr<outlet>& client,
                 turnstile::pass admitted);
  void unsubscribe(const std::string& node_id, const outlet& client);
  void publish(std::span<const state::change> applied);
  void close_all(const error& why);
  void stop();  // Before the actor system ends.

  struct desk;

 private:
  std::shared_ptr<turnstile> arrivals_;
  std::shared_ptr<desk> desk_;
  std::shared_ptr<runtime::directory<std::monostate>> herald_;
};

}  // namespace troupe::leader
