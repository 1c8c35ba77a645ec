// The order in which an allocation's tasks start and stop.
//
//   start:  prestart --> main --> poststart
//   stop:   leader --> the others --> sidecars --> then poststop runs
#pragma once

#include <map>
#include <optional>
#include <string>

#include "actors/client/entry.hpp"

namespace troupe::client::allocation_runner {

using orders = std::map<std::string, order>;

// Why the allocation's tasks are being stopped, as an order to stop. Unset if they are not.
std::optional<order> ending_of(const entry& own);

// With `held`, nothing starts, for that reason.
orders direct_tasks(const entry& own, const std::optional<std::string>& held);

// A task counts as neither dead nor started while an operator's restart of it is outstanding.
bool is_dead(const entry& own, const pb::Task& task);

}  // namespace troupe::client::allocation_runner
