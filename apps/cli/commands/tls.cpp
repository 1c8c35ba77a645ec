#include "apps/cli/commands/tables.hpp"

namespace troupe::cli {

commands tls_commands() { return {}; }

}  // namespace troupe::cli
