#include "apps/agent/reload.hpp"

#include <fmt/ranges.h>
#include <google/protobuf/util/message_differencer.h>
#include <spdlog/spdlog.h>

#include "apps/agent/instance.hpp"
#include "apps/agent/logging.hpp"
#include "drivers/base/kernel_text.hpp"
#include "spec/schema/fields.hpp"

namespace troupe::agent {
namespace {

void add_changes(const spec::Message& before, const spec::Message& after, const std::string& prefix,
                 std::vector<std::string>& names) {
  const auto& reflection = *before.GetReflection();
  for (const auto& each : spec::schema_of(*before.GetDescriptor()).fields) {
    const auto* field = each.descriptor;
    if (google::protobuf::util::MessageDifferencer().CompareWithFields(before, after, {field},
                                                                       {field})) {
      continue;
    }
    const auto name = prefix + std::string(each.name);
    const auto known = names.size();
    if (each.shape == spec::field_shape::block && !field->is_repeated()) {
      add_changes(reflection.GetMessage(before, field), reflection.GetMessage(after, field),
                  name + ".", names);
    }
    if (names.size() == known && each.settable) names.push_back(name);
  }
}

void take_log_settings(const pb::AgentConfig& from, pb::AgentConfig& into) {
  pb::AgentConfig given = from;
  std::vector<const spec::FieldDescriptor*> fields;
  for (const auto& each : spec::schema_of(*pb::AgentConfig::descriptor()).fields) {
    if (each.name.starts_with("log_")) fields.push_back(each.descriptor);
  }
  pb::AgentConfig::GetReflection()->SwapFields(&given, &into, fields);
}

// The files are read again even if their names are the same.
void reload_tls(const pb::AgentConfig::Tls& wanted, pb::AgentConfig& running, instance& agent) {
  const auto& used = running.tls();
  if (!used.http() && !used.rpc()) return;
  if (wanted.http() != used.http() || wanted.rpc() != used.rpc()) {
    return spdlog::error(
        "TLS was not reloaded: only a restart turns tls.http or tls.rpc on or off");
  }
  auto next = running;
  *next.mutable_tls() = wanted;
  if (const auto taken = agent.reload_tls(next); !taken) {
    return spdlog::error("TLS was not reloaded, and the old certificates stay in use: {}",
                         taken.error().message);
  }
  running = std::move(next);
  spdlog::info("reloaded the TLS certificates, for new connections");
}

}  // namespace

std::vector<std::string> changed_settings(const pb::AgentConfig& before,
                                          const pb::AgentConfig& after) {
  std::vector<std::string> names;
  add_changes(before, after, "", names);
  return names;
}

void reload(const spec::agent_sources& sources, pb::AgentConfig& running, instance& agent) {
  const auto loaded = spec::load_agent_config(sources);
  const auto logging =
      loaded.and_then([](const auto& read) { return configure_logging(read.config); });
  if (!logging) {
    spdlog::error("the config was not reloaded, and nothing has changed:");
    for (const auto line : drivers::split(logging.error().message, "\n")) spdlog::error("{}", line);
    return;
  }
  for (const auto& notice : loaded->notices) spdlog::info("{}", notice);
  const auto before = running;
  take_log_settings(loaded->config, running);
  if (const auto& vault = loaded->config.vault(); vault.token() != running.vault().token()) {
    *running.mutable_vault()->mutable_token() = vault.token();
    if (!vault.has_token()) running.mutable_vault()->clear_token();
    agent.reload_vault_token(running);
  }
  reload_tls(loaded->config.tls(), running, agent);
  const auto applied = changed_settings(before, running);
  // Only names, as a value may be a secret.
  for (const auto& name : changed_settings(running, loaded->config)) {
    spdlog::warn("{} has changed in the config, and needs a restart to take effect", name);
  }
  spdlog::info("reloaded the config{}{}", applied.empty() ? "" : ", and applied ",
               fmt::join(applied, ", "));
}

}  // namespace troupe::agent
