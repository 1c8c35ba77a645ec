#include "apps/cli/commands/tables.hpp"

namespace troupe::cli {

commands namespace_commands() { return {}; }

}  // namespace troupe::cli
