#include "net/cluster/membership.hpp"
#include "net/http/listener.hpp"
namespace troupe::cluster {
[[gnu::weak]] std::vector<std::string> membership::servers_of(std::string_view) const { return {}; }
[[gnu::weak]] void membership::leave(runtime::reply<void> done) { done({}); }
}  // namespace troupe::cluster
