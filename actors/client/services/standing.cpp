#include "actors/client/services/standing.hpp"

#include <google/protobuf/util/message_differencer.h>
#include <algorithm>

#include "actors/client/entry.hpp"

namespace troupe::client::services {

bool are_same(const instances& one, const instances& other) {
  return std::ranges::equal(one, other, [](const auto& left, const auto& right) {
    return google::protobuf::util::MessageDifferencer::Equals(left, right);
  });
}

bool standing::operator==(const standing& other) const {
  return job_revision == other.job_revision && checks == other.checks &&
         healthy_since == other.healthy_since && is_in_consul == other.is_in_consul &&
         are_same(listed, other.listed);
}

bool has_services(const entry& own) {
  return std::ranges::count(duties_for(own.group()), duty::services) > 0;
}

bool watch_needs_checks(const entry& own) {
  const auto& watch = own.placement().health_watch();
  // A system job's watch has no deadline, and only paces its update.
  if (watch.id().empty() || watch.deadline() == 0 || !has_services(own)) return false;
  const bool deploys = watch.id() == own.placement().deployment_id();
  return (deploys ? own.group().update().health_check() : own.group().migrate().health_check()) ==
         "checks";
}

}  // namespace troupe::client::services
