// One try of a check.
#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "actors/client/services/offer.hpp"
#include "actors/client/services/standing.hpp"

namespace troupe::client {
struct premises;
}

namespace troupe::client::services {

// Answers once, on any thread, by the check's timeout. Start one try at a time.
using probe = std::function<void(const shared<entry>& own, std::function<void(reading)> done)>;

probe make_probe(premises& home, planned_check check, std::stop_token cancel);

}  // namespace troupe::client::services
