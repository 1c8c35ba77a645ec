// Where each allocation's `services` attendant leaves what Consul should hold, and the node's
// `consul` attendant leaves how that went. It outlives both. Safe from any thread.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "actors/client/services/offer.hpp"
#include "actors/client/services/standing.hpp"
#include "drivers/consul/agent_api.pb.h"

namespace troupe::client::consul {

// How soon a change in one of its checks matters.
enum class interest : std::uint8_t { none, restarts, health };

struct request {
  std::vector<shared<pb::ConsulService>> services;
  interest watching = interest::none;
  std::uint64_t number = 0;  // The desk gives a new one whenever the services change.
};

struct answer {
  std::uint64_t number = 0;                         // Of the request.
  std::string trouble;                              // Why Consul could not be asked.
  std::map<std::string, std::string> refusals;      // By service.
  std::map<std::string, services::reading> checks;  // By the ID that Consul knows.
  bool operator==(const answer&) const = default;
};

class desk {
 public:
  struct receipt {
    bool is_news = false;  // The `consul` attendant has to be told.
    std::uint64_t number = 0;
    answer latest;
  };
  receipt ask(const std::string& allocation, request asked);
  void forget(const std::string& allocation);

  std::map<std::string, request> requests() const;
  // Grows with each request that is news.
  std::uint64_t revision() const;
  // True if it differs from the last, so that the allocation's attendant has to be told.
  bool reply(const std::string& allocation, answer given);

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::pair<request, answer>> allocations_;
  std::uint64_t revision_ = 0;
};

// A script check becomes a TTL check, which the `services` attendant keeps up.
shared<pb::ConsulService> definition_of(const services::offer& offered);

}  // namespace troupe::client::consul
