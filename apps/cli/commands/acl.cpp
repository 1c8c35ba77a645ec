#include "apps/cli/commands/tables.hpp"

namespace troupe::cli {

commands acl_commands() { return {}; }

}  // namespace troupe::cli
