// The stages of load_agent_config.
#pragma once

#include "spec/config/load.hpp"
#include "spec/schema/findings.hpp"

namespace troupe::spec {

// Single values are replaced, lists are appended to, and maps are merged. A plugin, host volume,
// audit sink or audit filter replaces that of the same name.
void merge(pb::AgentConfig later, pb::AgentConfig& into);

void resolve_address_templates(pb::AgentConfig& written, const agent_sources& sources,
                               findings& found);

// Both take the config as written, which tells a default from a choice.
// Refuses what would be unreachable, or open to the network without saying so.
void check_exposure(const pb::AgentConfig& written, findings& found);
pb::AgentConfig with_defaults(const pb::AgentConfig& written, const agent_sources& sources,
                              findings& found);

// Takes the config with its defaults.
void check_config(const pb::AgentConfig& config, findings& found);
void check_consul(const pb::AgentConfig& config, findings& found);
// Tokens' lifetimes, replication, and the `audit` block.
void check_access(const pb::AgentConfig& config, findings& found);
void check_tls(const pb::AgentConfig& config, findings& found);
// The keyring's settings, and the `vault` block.
void check_secrets(const pb::AgentConfig& config, findings& found);

}  // namespace troupe::spec
