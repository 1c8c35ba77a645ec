#include "state/services.hpp"

#include <google/protobuf/util/message_differencer.h>
#include <map>
#include <string_view>
#include <utility>

namespace troupe::state {
namespace {

using instances = std::map<std::pair<std::string_view, std::size_t>, const pb::ServiceInstance*>;

instances registered_by(const pb::Observation* seen) {
  instances found;
  if (seen == nullptr || finished(seen->client_status())) return found;
  if (seen->client_status() == pb::CLIENT_UNKNOWN) return found;
  std::map<std::string_view, std::size_t> counts;
  for (const auto& each : seen->services()) {
    const std::string_view name = each.service_name();
    if (name.empty() || name.size() > longest_service_name) continue;
    if (name.find('\0') != std::string_view::npos) continue;
    found[{name, counts[name]++}] = &each;
  }
  return found;
}

}  // namespace

std::vector<service_change> service_changes(const fact& made) {
  const auto* seen = std::get_if<shared<pb::Observation>>(&made.value);
  if (seen == nullptr) return {};
  const auto* holder = seen->get();
  auto before = registered_by(made.erased ? holder : made.before<pb::Observation>().get());
  std::vector<service_change> changes;
  for (const auto& [key, instance] : registered_by(made.erased ? nullptr : holder)) {
    const auto was = before.extract(key);
    if (was && google::protobuf::util::MessageDifferencer::Equals(*was.mapped(), *instance)) {
      continue;
    }
    changes.push_back({holder, instance, key.second, false});
  }
  for (const auto& [key, instance] : before) {
    changes.push_back({holder, instance, key.second, true});
  }
  return changes;
}

}  // namespace troupe::state
