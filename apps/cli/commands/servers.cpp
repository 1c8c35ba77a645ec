#include "apps/cli/commands/tables.hpp"

namespace troupe::cli {

commands server_commands() { return {}; }

}  // namespace troupe::cli
