#include "actors/client/attendants/duty.hpp"

#include <algorithm>
#include <array>

#include "spec/job/identities.hpp"

namespace troupe::client {

std::string_view name_of(duty kind) {
  constexpr std::array<std::string_view, 8> names{"consul",    "vault",    "network",
                                                  "services",  "identity", "vault-token",
                                                  "artifacts", "templates"};
  return names.at(static_cast<std::size_t>(kind));
}

std::vector<duty> duties_for(const pb::TaskGroup& group) {
  std::vector<duty> needed;
  if (std::ranges::any_of(group.networks(), [](const pb::Network& network) {
        return !network.mode().empty() && network.mode() != "host";
      })) {
    needed.push_back(duty::network);
  }
  if (!group.services().empty() || std::ranges::any_of(group.tasks(), [](const pb::Task& task) {
        return !task.services().empty();
      })) {
    needed.push_back(duty::services);
  }
  return needed;
}

std::vector<duty> duties_for(const pb::Task& task) {
  std::vector<duty> needed;
  if (!spec::exposed_identities(task).empty()) needed.push_back(duty::identity);
  if (task.has_vault()) needed.push_back(duty::vault_token);
  if (!task.artifacts().empty()) needed.push_back(duty::artifacts);
  if (!task.templates().empty()) needed.push_back(duty::templates);
  return needed;
}

const provision& provision_of(const provisions& all, duty kind) {
  static const provision untouched;
  const auto found = all.find(kind);
  return found != all.end() ? found->second : untouched;
}

}  // namespace troupe::client
