#include "state/journal/journal.hpp"
namespace troupe::state {
[[gnu::weak]] void journal::when_confirmed(std::function<void(bool)> then) { then(true); }
[[gnu::weak]] standing journal::standing() const { return {}; }
[[gnu::weak]] std::string journal::leader_address() const { return {}; }
[[gnu::weak]] duration journal::since_leader_contact() const { return {}; }
[[gnu::weak]] std::string journal::trouble() const { return {}; }
[[gnu::weak]] void journal::transfer_leadership(std::uint64_t, outcome done) { done({}); }
}  // namespace troupe::state
