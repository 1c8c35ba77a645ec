#include "actors/leader/namespace_gate.hpp"

#include "state/store/snapshot.hpp"

namespace troupe::leader {

result<> check_vacant(const state::snapshot& records, const std::string& space) {
  result<> vacant;
  const auto holds = [&](std::string_view what, const std::string& name) {
    vacant = fail(fault::conflict, "namespace {:?} has {}, such as {:?}", space, what, name);
  };
  records.scan<pb::JobHead>({.space = space}, [&](const auto& row) {
    // Terraform tries again for as long as it reads "has non-terminal jobs".
    if (const auto head = row.parse(); head->status() != pb::JOB_DEAD) {
      holds("non-terminal jobs", head->id());
    } else if (head->active()) {
      holds("non-terminal jobs whose allocations are still stopping", head->id());
    }
    return vacant.has_value();
  });
  if (!vacant) return vacant;
  records.scan<pb::Variable>({.space = space}, [&](const auto& row) {
    holds("variables", row.parse()->path());
    return false;
  });
  return vacant;
}

void namespace_gate::open(const std::string& space) {
  const std::scoped_lock lock(mutex_);
  open_.try_emplace(space);
}

// The store is read without the lock, and the count then tells whether anything came meanwhile.
result<> namespace_gate::close(const std::string& space, const state::store& records) {
  std::unique_lock lock(mutex_);
  const auto& seen = open_.at(space);
  const bool was_quiet = seen.inside.expired();
  const auto entries = seen.entries;
  lock.unlock();
  if (auto vacant = check_vacant(records.read(), space); !vacant) return vacant;
  lock.lock();
  if (!was_quiet || seen.entries != entries) {
    return fail(fault::conflict, "namespace {:?} has a job or a variable on its way in", space);
  }
  open_.erase(space);
  return {};
}

std::shared_ptr<namespace_gate::visit> namespace_gate::enter(const std::string& space) {
  const std::scoped_lock lock(mutex_);
  const auto found = open_.find(space);
  if (found == open_.end()) return nullptr;
  auto& [inside, entries] = found->second;
  ++entries;
  auto shared = inside.lock();
  if (!shared) inside = shared = std::make_shared<visit>();
  return shared;
}

}  // namespace troupe::leader
