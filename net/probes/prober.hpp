#pragma once

#include <memory>

#include "actors/client/services/prober.hpp"

namespace troupe::probes {

// Each kind has one thread, which starts with its first check. Destroying it ends those under way.
std::unique_ptr<client::services::prober> make_prober();

}  // namespace troupe::probes
