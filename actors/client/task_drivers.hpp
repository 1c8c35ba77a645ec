// The drivers that a client has, and how its node shows them.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "actors/client/settings.hpp"
#include "drivers/task/driver.hpp"

namespace troupe::client {

class ledger;
struct premises;

using driver_set = std::map<std::string, std::shared_ptr<drivers::driver>>;

double core_mhz(const pb::Node& node);

// Also those that are turned off, so that what they started earlier can be stopped.
result<driver_set> make_drivers(const settings& configured, const pb::Node& node,
                                const ledger& book);
// Writes the fingerprints of those that are turned on into the node.
void offer_drivers(pb::Node& node, const settings& configured, const driver_set& all, instant now);
// Does so again whenever one changes.
void follow_drivers(premises& home);

}  // namespace troupe::client
