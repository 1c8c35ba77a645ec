#include "spec/job/identities.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "spec/job/checks.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"
#include "state/records.hpp"

namespace troupe::spec {
namespace {

bool is_exposed(const pb::WorkloadIdentity& identity) { return identity.env() || identity.file(); }

void canonicalize(pb::WorkloadIdentity& identity) {
  identity.set_change_signal(to_upper(identity.change_signal()));
}

void check_change(const std::string& mode, const std::string& signal, findings& found) {
  if (!mode.empty()) found.require_one_of("change_mode", mode, "noop restart signal");
  if (mode == "signal") {
    found.require(is_signal(to_upper(signal)),
                  R"(change_signal {:?} is not a signal such as "SIGHUP")", signal);
  }
}

bool names_file_within(const std::string& text) {
  const auto path = std::filesystem::path(text).lexically_normal();
  return path.is_relative() && path.has_filename() && path != "." && *path.begin() != ".." &&
         std::ranges::none_of(text, is_control);
}

void check_vault(const pb::Vault& vault, findings& found) {
  const findings::within block(found, "vault");
  check_change(vault.change_mode(), vault.change_signal(), found);
  found.require(vault.cluster().empty() || vault.cluster() == "default",
                R"(cluster {:?} is not supported: Troupe knows one Vault, "default")",
                vault.cluster());
  found.require(std::ranges::none_of(vault.namespace_(), is_control),
                "namespace {:?} holds a control character", vault.namespace_());
  for (const auto& policy : vault.policies()) {
    // Vault itself reads a name so.
    const auto name = to_lower(trim(policy));
    found.require(name != "root", R"(policies must not hold "root")");
    found.require(!name.empty(), "policies holds an empty name");
  }
}

}  // namespace

const pb::Task* find_task(const pb::Job& job, std::string_view group, std::string_view name) {
  const auto* holder = state::find_group(job, group);
  if (holder == nullptr) return nullptr;
  const auto found = std::ranges::find(holder->tasks(), name, &pb::Task::name);
  return found != holder->tasks().end() ? &*found : nullptr;
}

const pb::WorkloadIdentity* find_identity(const pb::Task& task, std::string_view name) {
  if (name == default_identity) return &task.identity();
  const auto found = std::ranges::find(task.identities(), name, &pb::WorkloadIdentity::name);
  return found != task.identities().end() ? &*found : nullptr;
}

std::vector<std::string> exposed_identities(const pb::Task& task) {
  std::vector<std::string> names;
  if (is_exposed(task.identity())) names.emplace_back(default_identity);
  for (const auto& each : task.identities()) {
    if (is_exposed(each)) names.push_back(each.name());
  }
  return names;
}

void canonicalize_credentials(pb::Task& task) {
  // Nomad's servers add an identity that the task never sees to the jobs that they print.
  if (is_exposed(task.identity())) {
    canonicalize(*task.mutable_identity());
  } else {
    task.clear_identity();
  }
  for (auto& each : *task.mutable_identities()) canonicalize(each);
  if (!task.has_vault()) return;
  auto& vault = *task.mutable_vault();
  if (!vault.has_env()) vault.set_env(true);
  vault.set_disable_file(vault.disable_file());
  if (vault.change_mode().empty()) vault.set_change_mode("restart");
  if (vault.has_change_signal()) vault.set_change_signal(to_upper(vault.change_signal()));
  if (vault.change_mode() == "signal" && vault.change_signal().empty()) {
    vault.set_change_signal("SIGHUP");
  }
}

void check_workload_identity(const pb::WorkloadIdentity& identity, findings& found) {
  check_change(identity.change_mode(), identity.change_signal(), found);
  found.require(identity.change_signal().empty() || identity.change_mode() == "signal",
                R"(change_signal needs change_mode = "signal")");
  if (identity.ttl() != 0) found.require_duration("ttl", identity.ttl(), std::chrono::seconds(2));
  found.require(std::ranges::none_of(identity.aud(), &std::string::empty),
                "aud holds an empty name");
  found.require(identity.service_name().empty(), "service_name is not supported");
  if (identity.filepath().empty()) return;
  found.require(identity.file(), "filepath needs file = true");
  found.require(names_file_within(identity.filepath()),
                "filepath {:?} must name a file within the task's folder", identity.filepath());
}

void check_credentials(const pb::Task& task, findings& found) {
  if (task.has_vault()) check_vault(task.vault(), found);
  if (task.has_identity()) {
    const findings::within block(found, "identity");
    check_workload_identity(task.identity(), found);
  }
  std::set<std::string_view> names{default_identity};
  for (const auto& each : task.identities()) {
    const findings::within block(found, "identity", &each.name());
    found.require(is_pool_name(each.name()),
                  "name must be 1 to 128 letters, digits, dashes and underscores");
    found.require(names.insert(each.name()).second, "another identity of the task has this name");
    check_workload_identity(each, found);
    if (each.aud().empty()) found.warn("with no aud, anyone who trusts the cluster may accept it");
    if (each.env() && each.ttl() != 0 && each.change_mode() != "restart") {
      found.warn(R"(its variable goes stale after its ttl, unless change_mode is "restart")");
    }
  }
}

}  // namespace troupe::spec
