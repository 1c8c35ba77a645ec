#include "apps/cli/commands/tables.hpp"

namespace troupe::cli {

commands backup_commands() { return {}; }

}  // namespace troupe::cli
