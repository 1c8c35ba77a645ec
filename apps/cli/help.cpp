#include "apps/cli/help.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace troupe::cli {
namespace {

constexpr std::size_t width = 76;

std::string_view summary_of_group(std::string_view group) {
  static const std::map<std::string_view, std::string_view> summaries{
      {"acl", "Manage who may do what"},
      {"acl policy", "Manage ACL policies"},
      {"acl role", "Manage ACL roles"},
      {"acl token", "Manage ACL tokens"},
      {"actor", "Look into the actors that run the cluster"},
      {"alloc", "Look into and control allocations"},
      {"config", "Check agent config files"},
      {"deployment", "Follow and steer deployments"},
      {"eval", "Look into the scheduler's evaluations"},
      {"job", "Run, change and look into jobs"},
      {"job periodic", "Control periodic jobs"},
      {"namespace", "Manage namespaces"},
      {"node", "Look into and control nodes"},
      {"node meta", "Read and change a node's metadata"},
      {"node pool", "Manage node pools"},
      {"operator", "Check and tune the cluster"},
      {"operator autopilot", "Look into the servers' health"},
      {"operator gossip", "Manage the secret that servers share"},
      {"operator gossip keyring", "Make a secret for servers to share"},
      {"operator raft", "List and change the region's Raft members"},
      {"operator root", "Manage the keys behind variables and identities"},
      {"operator root keyring", "List, rotate and remove root keys"},
      {"operator scheduler", "Read and change the scheduler's settings"},
      {"operator snapshot", "Back up and restore the servers' state"},
      {"scaling", "Look into scaling policies"},
      {"scaling policy", "List and show scaling policies"},
      {"server", "List servers, and join them to each other"},
      {"service", "Look into the built-in service registry"},
      {"system", "Do the cluster's housekeeping now"},
      {"system reconcile", "Recount what is derived"},
      {"tls", "Make and look into certificates"},
      {"tls ca", "Make and look into a certificate authority"},
      {"tls cert", "Make and look into the certificates of agents and the CLI"},
      {"var", "Store and read encrypted variables"},
  };
  return summaries.at(group);
}

std::string flag_help(std::string_view heading, std::span<const flag> flags) {
  std::string text;
  std::vector<std::string> refused;
  for (const flag& each : flags) {
    if (each.refused) {
      refused.push_back(fmt::format("-{}", each.name));
      continue;
    }
    text += fmt::format("  {}\n", usage_of(each));
    text += indent(wrap(meaning_of(each), width - 4), "      ");
  }
  if (!refused.empty()) {
    text += indent(wrap("Not supported: " + joined(refused, ", "), width), "  ");
  }
  return text.empty() ? "" : fmt::format("\n{}:\n{}", heading, text);
}

}  // namespace

std::string usage_of(const flag& each) {
  return fmt::format("-{}{}", each.name,
                     each.value.empty() ? "" : fmt::format("=<{}>", each.value));
}

std::string meaning_of(const flag& each) {
  const auto source = each.variable == nullptr ? "" : fmt::format(" Also ${}.", each.variable);
  return std::string(each.help) + source;
}

std::string help_of(const command& chosen, std::string_view alias) {
  std::string text = fmt::format("Usage: troupe {} [options]{}{}\n", chosen.name,
                                 chosen.operands.empty() ? "" : " ", chosen.operands);
  if (!alias.empty()) text += fmt::format("Alias: troupe {}\n", alias);
  text += "\n" + indent(wrap(fmt::format("{}. {}", chosen.summary, chosen.details), width), "  ");
  text += flag_help("Options", chosen.flags);
  return chosen.general_flags ? text + flag_help("General options", general_flags()) : text;
}

std::vector<std::string> members_of(const commands& all, std::string_view group) {
  const auto prefix = group.empty() ? "" : fmt::format("{} ", group);
  std::set<std::string> members;
  for (const command& each : all) {
    if (!each.name.starts_with(prefix)) continue;
    const auto rest = each.name.substr(prefix.size());
    members.emplace(rest.substr(0, rest.find(' ')));
  }
  return {members.begin(), members.end()};
}

std::string_view summary_of(const commands& all, std::string_view command_or_group) {
  const auto found = std::ranges::find(all, command_or_group, &command::name);
  return found == all.end() ? summary_of_group(command_or_group) : found->summary;
}

std::string help_of_group(const commands& all, std::string_view group) {
  const auto prefix = group.empty() ? "" : fmt::format("{} ", group);
  rows lines;
  for (const auto& member : members_of(all, group)) {
    lines.push_back({member, summary_of(all, prefix + member)});
  }
  return fmt::format(
      "Usage: troupe {0}<command> [options] [arguments]\n\nCommands:\n{1}\n"
      "For more, run `troupe {0}<command> -help`.\n",
      prefix, indent(table(lines), "  "));
}

}  // namespace troupe::cli
