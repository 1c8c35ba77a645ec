// An allocation's checks. Consul runs those of its services, except for scripts, and the rest run
// from here.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/client/attendants/attendant.hpp"
#include "actors/client/consul/desk.hpp"

namespace troupe::client::services {

class check_set {
 public:
  // Keeps exactly the checks of these offers: starts the tries that are due, and demands restarts.
  // `said` is null until Consul has answered for these very offers.
  void tend(post& self, const std::vector<const offer*>& offers, const consul::answer* said);

  std::vector<check_state> states() const;
  bool all_pass(const offer& offered) const;
  // For the first check that keeps the allocation from being healthy.
  std::optional<wait> health_wait() const;

 private:
  struct check;
  std::map<std::string, std::shared_ptr<check>> checks_;
  bool is_new_ = true;
};

}  // namespace troupe::client::services
