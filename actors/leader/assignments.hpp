// Tells each connected client what it should run, from changes that have been applied.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>

#include "actors/leader/server.hpp"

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

class assignments {
 public:
  explicit assignments(const state::store& records) : records_(records) {}

  // Sends the welcome and the node's complete assignments, then each change to them. It takes the
  // place of any earlier stream of the node's.
  void subscribe(const std::string& node_id, const std::shared_ptr<outlet>& client,
                 const settings& config);
  void unsubscribe(const std::string& node_id, const outlet& client);
  void publish(std::span<const state::change> applied);
  void close_all(const error& why);

 private:
  struct subscriber {
    std::shared_ptr<outlet> client;
    std::uint64_t index = 0;  // Of the complete assignments that it was sent.
  };

  const state::store& records_;
  std::mutex mutex_;
  std::unordered_map<std::string, subscriber> subscribers_;
};

}  // namespace troupe::leader
