#include "actors/client/services/hiring.hpp"
#include "actors/client/premises.hpp"

namespace troupe::client {

void hire_staff(const std::shared_ptr<premises>& home) {
  auto& all = home->attendants;

  // Network.

  hire_for_services(home);

  // Identities and Vault.

  // Artifacts.

  // Templates.

  for (const auto kind : {duty::consul, duty::vault}) all.nudge_node(kind);
}

}  // namespace troupe::client
