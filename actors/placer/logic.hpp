// The sole authority on free capacity and ports. It writes nothing, and is rebuilt from the store.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "actors/placer/protocol.hpp"
#include "state/base/entropy.hpp"

namespace troupe::placer {

struct step {
  std::vector<std::pair<std::string, std::variant<answer, findings>>> to_evaluations;
  // Jobs whose standing demand may now be met. Each responds with a request or a withdrawal.
  std::vector<state::job_key> woken;
};

class placer {
 public:
  explicit placer(std::uint64_t epoch);
  ~placer();

  step decide(const message& event, entropy& random);

 private:
  struct books;
  std::unique_ptr<books> books_;
};

}  // namespace troupe::placer
