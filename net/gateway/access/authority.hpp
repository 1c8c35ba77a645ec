// Turns tokens into bearers, and remembers them. Safe from any thread.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "net/gateway/access/bearer.hpp"
#include "state/store/snapshot.hpp"

namespace troupe::pb {
class Standing;
}

namespace troupe::gateway {

struct context;

class authority {
 public:
  using verdict = result<std::shared_ptr<const bearer>>;

  explicit authority(context& agent) : agent_(agent) {}

  // If not, only a workload identity needs to be looked up.
  [[nodiscard]] bool may_enforce() const;

  // On a server. Any change to tokens, policies or roles counts at once.
  verdict look_up(std::string_view token, const state::snapshot& records);

  // Asks the leader. Without its answer, a server goes by its own records, and any other agent by
  // what it was last told, for token_ttl. `then` is called at once or on a worker. Unless
  // `is_needed`, it does not wait for a server to come within reach.
  void ask_leader(const std::string& token, bool is_needed, std::function<void(verdict)> then);

 private:
  // The indexes of the records that bearers are made from.
  using edition = std::array<std::uint64_t, 4>;

  struct known_bearer {
    std::shared_ptr<const bearer> who;
    edition from{};
  };
  struct answer {
    std::shared_ptr<const bearer> who;
    instant heard_at;
  };
  struct compiled_policy {
    std::string rules;
    acl::rights rights;
    std::uint64_t serial = 0;
  };
  template <class Value>
  using by_text = std::map<std::string, Value, std::less<>>;

  result<bearer> bearer_of(const pb::Standing& standing);
  result<std::shared_ptr<const compiled_policy>> compile(const pb::AclPolicy& policy);
  [[nodiscard]] verdict unless_expired(std::shared_ptr<const bearer> who) const;

  verdict hear(const std::string& token, const std::string& reply);
  std::shared_ptr<const bearer> last_answer(const std::string& token);
  duration patience_for(const std::string& token, bool is_needed);
  verdict without_leader(const std::string& token, std::string_view trouble);

  context& agent_;
  std::mutex mutex_;
  by_text<known_bearer> bearers_;
  by_text<answer> answers_;
  by_text<std::shared_ptr<const compiled_policy>> policies_;
  std::uint64_t compilations_ = 0;
};

}  // namespace troupe::gateway
