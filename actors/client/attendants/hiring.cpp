#include "actors/client/services/hiring.hpp"
#include "actors/client/artifacts/artifacts.hpp"
#include "actors/client/credentials/credentials.hpp"
#include "actors/client/network/network.hpp"
#include "actors/client/node.hpp"
#include "actors/client/premises.hpp"
#include "actors/client/templates/templates.hpp"

namespace troupe::client {

void hire_staff(const std::shared_ptr<premises>& home) {
  auto& all = home->attendants;

  const auto networks = std::make_shared<const drivers::cni>(home->configured.agent.client());
  all.hire(home, duty::network, network_attendants(networks));

  hire_for_services(home);

  const auto vault = std::make_shared<const result<drivers::vault::connection>>(
      drivers::vault::connect(home->web, home->configured.agent.vault()));
  all.hire(home, duty::identity, make_identity_attendant);
  all.hire(home, duty::vault_token, [vault] { return make_vault_token_attendant(vault); });
  if (*vault && fingerprints(home->configured, "vault")) {
    all.hire(home, duty::vault, [vault] { return make_vault_attendant(vault); });
  }

  all.hire(home, duty::artifacts, artifact_attendants());

  all.hire(home, duty::templates, templates::factory(*home));

  // Only now may any actor start: a nudge for a duty that is not hired yet would be lost.
  home->revise_node([networks](pb::Node& node) { networks->offer(node); });
  for (const auto kind : {duty::consul, duty::vault}) all.nudge_node(kind);
}

}  // namespace troupe::client
