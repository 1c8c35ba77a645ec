#pragma once

#include <functional>

#include "net/gateway/view.hpp"

namespace troupe::gateway {

// The list of nodes, or of those that are `wanted`.
page node_page(const call& asked, const state::snapshot& records,
               const std::function<bool(const pb::Node&)>& wanted = {});

}  // namespace troupe::gateway
