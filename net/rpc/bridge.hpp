#pragma once

#include <functional>
#include <memory>

#include "net/rpc/transport.hpp"

namespace troupe::rpc {

// Listens to both streams, and passes each one's messages to the other at that one's pace. When
// either closes, so does the other. `ended` is called once `accepted` has closed.
void bridge(const std::shared_ptr<stream>& accepted, const std::shared_ptr<stream>& dialled,
            std::function<void()> ended);

}  // namespace troupe::rpc
