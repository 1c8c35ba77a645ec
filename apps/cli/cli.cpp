#include "apps/cli/cli.hpp"

#include <algorithm>
#include <array>
#include <exception>

#include "apps/cli/commands/tables.hpp"
#include "apps/cli/help.hpp"
#include "apps/cli/shell/shell.hpp"
#include "spec/text/words.hpp"

namespace troupe::cli {
namespace {

constexpr int no_such_command = 127;

struct alias {
  std::string_view name;
  std::string_view target;
};

constexpr std::array aliases{
    alias{"run", "job run"},           alias{"stop", "job stop"},       alias{"plan", "job plan"},
    alias{"validate", "job validate"}, alias{"inspect", "job inspect"}, alias{"init", "job init"},
    alias{"logs", "alloc logs"},       alias{"fs", "alloc fs"},         alias{"exec", "alloc exec"},
    alias{"action", "job action"},
};

// Nomad's commands for what Troupe lacks.
constexpr std::string_view no_single_sign_on = "Single sign-on is not supported: use ACL tokens.";
constexpr std::string_view no_volumes =
    "CSI and dynamic host volumes are not supported: use a host_volume block in the client's "
    "config.";
constexpr std::string_view no_nomad_files =
    "Reading Nomad's data files is not supported: see `troupe console` and `troupe operator "
    "verify`.";
constexpr auto refused_commands = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"acl auth-method", no_single_sign_on},
    {"acl binding-rule", no_single_sign_on},
    {"deployment unblock", "Multi-region deployments are not supported."},
    {"eval delete", "Deleting evaluations is not supported: a job merges those that wait."},
    {"job tag", "Tags on job versions are not supported."},
    {"license", "Licences are not supported: Troupe needs none."},
    {"login", no_single_sign_on},
    {"operator autopilot set-config",
     "Changing the autopilot by command is not supported: edit the servers' autopilot blocks."},
    {"operator client-state", no_nomad_files},
    {"operator debug", "Debug bundles are not supported: see `troupe why` and `troupe console`."},
    {"operator raft info", no_nomad_files},
    {"operator raft logs", no_nomad_files},
    {"operator raft state", no_nomad_files},
    {"operator snapshot state", no_nomad_files},
    {"plugin", no_volumes},
    {"quota", "Quotas are not supported."},
    {"recommendation", "Recommendations are not supported."},
    {"sentinel", "Sentinel policies are not supported."},
    {"volume", no_volumes},
});

}  // namespace

commands all_commands(const daemons& start) {
  commands all = agent_commands(start);
  std::ranges::move(simulation_commands(start), std::back_inserter(all));
  std::ranges::move(shell_commands(start), std::back_inserter(all));
  for (const auto group :
       {actor_commands,       job_file_commands,   fmt_commands,        job_status_commands,
        job_change_commands,  deployment_commands, eval_commands,       alloc_commands,
        alloc_exec_commands,  alloc_file_commands, monitoring_commands, node_status_commands,
        node_change_commands, node_pool_commands,  service_commands,    cluster_commands,
        variable_commands,    why_commands,        acl_commands,        backup_commands,
        namespace_commands,   server_commands,     tls_commands,        job_restart_commands,
        scaling_commands,     raw_api_commands,    migrate_commands,    subject_commands,
        keyring_commands}) {
    std::ranges::move(group(), std::back_inserter(all));
  }
  for (const auto& [name, target] : aliases) {
    command twin = *std::ranges::find(all, target, &command::name);
    twin.name = name;
    all.push_back(std::move(twin));
  }
  return all;
}

std::string_view alias_of(std::string_view name) {
  const auto* const known = std::ranges::find(aliases, name, &alias::target);
  return known == aliases.end() ? "" : known->name;
}

std::vector<flag> flags_of(const command& chosen) {
  std::vector<flag> flags = chosen.flags;
  if (chosen.general_flags) std::ranges::copy(general_flags(), std::back_inserter(flags));
  return flags;
}

namespace {

bool asks_for_help(std::string_view word) {
  return word == "-h" || word == "-help" || word == "--help";
}

// The flags of a command that is passed on, as in `alloc exec ID df -h`, are not Troupe's.
auto end_of_own_words(const command& chosen, const std::vector<std::string>& words) {
  const bool passes_on = chosen.operands.find("<command>") != std::string_view::npos;
  return std::ranges::find_if(words, [&](const std::string& word) {
    return word == "--" || (passes_on && !word.starts_with('-'));
  });
}

void check_operands(const command& chosen, const std::vector<std::string>& given) {
  const std::size_t least = std::ranges::count(chosen.operands, '<');
  const std::size_t most = least + std::ranges::count(chosen.operands, '[');
  const bool open_ended = chosen.operands.find("...") != std::string_view::npos;
  if (given.size() >= least && (open_ended || given.size() <= most)) return;
  const auto late = std::ranges::find_if(
      given, [](const auto& word) { return word.size() > 1 && word.starts_with('-'); });
  if (late == given.end() && std::ranges::count(chosen.flags, "config", &flag::name) > 0) {
    throw misuse("This command takes no arguments. Give a file as -config={}",
                 spec::for_shell(given[0]));
  }
  throw misuse("This command takes {}{}", most == 0 ? "no arguments" : chosen.operands,
               late == given.end() ? "" : fmt::format(". Flags such as {} go first.", *late));
}

int execute(const command& chosen, const std::vector<std::string>& words, terminal& user) {
  try {
    if (std::any_of(words.begin(), end_of_own_words(chosen, words), asks_for_help)) {
      user.write(help_of(chosen, alias_of(chosen.name)));
      return 0;
    }
    const arguments args(flags_of(chosen), words);
    check_operands(chosen, args.operands());
    if (args.on("no-color") || args.on("force-color")) user.use_colour(!args.on("no-color"));
    context call(args, user);
    const int code = chosen.run(call);
    user.finish();
    return code;
  } catch (const misuse& mistake) {
    user.complain(fmt::format("{}\nFor help, run `troupe {} -help`.", mistake.what(), chosen.name));
  } catch (const std::exception& problem) {
    user.complain(problem.what());
  }
  return chosen.failure_code;
}

}  // namespace

int run(std::vector<std::string> words, terminal& user, const daemons& start) {
  const commands all = all_commands(start);
  if (!words.empty() && (words[0] == "-v" || words[0] == "-version" || words[0] == "--version")) {
    words = {"version"};
  }
  for (const std::string_view action : {"install", "uninstall"}) {
    if (words.size() == 1 && (words[0] == fmt::format("-autocomplete-{}", action) ||
                              words[0] == fmt::format("--autocomplete-{}", action))) {
      words = {"completion", fmt::format("-{}", action)};
    }
  }
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("-help");
  }

  std::string group;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (asks_for_help(*word)) {
      user.write(help_of_group(all, group));
      return 0;
    }
    const auto name = group.empty() ? *word : fmt::format("{} {}", group, *word);
    for (const auto& [refused, why] : refused_commands) {
      if (name != refused) continue;
      user.complain(why);
      return 1;
    }
    const auto members = members_of(all, group);
    if (std::ranges::find(members, *word) == members.end()) {
      user.complain(fmt::format("Unknown command \"{}\".{}\n\n{}", name, suggestion(*word, members),
                                help_of_group(all, group)));
      return group.empty() ? no_such_command : 1;
    }
    const auto found = std::ranges::find(all, name, &command::name);
    if (found != all.end()) return execute(*found, {word + 1, words.end()}, user);
    group = name;
  }
  user.complain(help_of_group(all, group));
  return group.empty() ? no_such_command : 1;
}

}  // namespace troupe::cli
