#include "spec/drivers/programs.hpp"

#include <algorithm>
#include <filesystem>

#include "spec/config/agent.pb.h"
#include "spec/drivers/decode.hpp"
#include "spec/drivers/programs.pb.h"
#include "spec/text/words.hpp"

namespace troupe::spec {
namespace {

using google::protobuf::Struct;

std::vector<std::string> first_words(const pb::JavaTask& task, const std::string& /*driver*/,
                                     findings& found) {
  found.require(!task.main_class().empty() || !task.jar_path().empty(),
                "java needs a jar_path or a class");
  std::vector<std::string> words{"java"};
  words.insert(words.end(), task.jvm_options().begin(), task.jvm_options().end());
  if (!task.class_path().empty()) words.insert(words.end(), {"-cp", task.class_path()});
  if (!task.jar_path().empty()) words.insert(words.end(), {"-jar", task.jar_path()});
  if (!task.main_class().empty()) words.push_back(task.main_class());
  return words;
}

std::vector<std::string> first_words(const auto& task, const std::string& driver, findings& found) {
  found.require(!task.command().empty(), "{} needs a command, as a string", driver);
  return {task.command()};
}

template <class Task>
program_config read_as(const std::string& driver, const Struct& config, findings& found) {
  Task task;
  decode_config(config, task, driver, found);
  program_config read{.words = first_words(task, driver, found), .work_dir = task.work_dir()};
  read.words.insert(read.words.end(), task.args().begin(), task.args().end());
  if constexpr (requires { task.pid_mode(); }) {
    read.pid_mode = task.pid_mode();
    read.ipc_mode = task.ipc_mode();
    read.cap_add = task.cap_add();
    read.cap_drop = task.cap_drop();
  }
  return read;
}

program_config read_any(const std::string& driver, const Struct& config, findings& found) {
  if (driver == "java") return read_as<pb::JavaTask>(driver, config, found);
  if (driver == "exec") return read_as<pb::ExecTask>(driver, config, found);
  return read_as<pb::RawExecTask>(driver, config, found);
}

void check_mode(std::string_view name, const std::string& mode, findings& found) {
  if (!mode.empty()) found.require_one_of(name, mode, "private host");
}

bool has_dots(const std::filesystem::path& path) {
  return std::ranges::any_of(path, [](const auto& part) { return part == "." || part == ".."; });
}

}  // namespace

void check_program_config(const std::string& driver, const Struct& config, findings& found) {
  const findings::within block(found, "config");
  const auto read = read_any(driver, config, found);
  found.require(
      read.work_dir.empty() || read.work_dir.starts_with('/') || read.work_dir.starts_with("${"),
      "work_dir must be an absolute path");
  if (!awaits_node(read.pid_mode)) check_mode("pid_mode", read.pid_mode, found);
  if (!awaits_node(read.ipc_mode)) check_mode("ipc_mode", read.ipc_mode, found);
  capabilities_in("cap_add", read.cap_add, found);
  capabilities_in("cap_drop", read.cap_drop, found);
}

result<program_config> read_program_config(const std::string& driver, const Struct& config) {
  findings found;
  auto read = read_any(driver, config, found);
  check_mode("pid_mode", read.pid_mode, found);
  check_mode("ipc_mode", read.ipc_mode, found);
  return found.outcome().map([&](const auto&) { return std::move(read); });
}

isolation_rules isolation_rules_of(const std::string& driver, const pb::AgentConfig& agent,
                                   findings& found) {
  isolation_rules rules;
  for (const auto& plugin : agent.plugins()) {
    if (plugin.name() != driver) continue;
    const findings::within block(found, "plugin", &plugin.name());
    pb::ExecPlugin given;
    decode_config(plugin.config(), given, "config", found);
    check_mode("default_pid_mode", given.default_pid_mode(), found);
    check_mode("default_ipc_mode", given.default_ipc_mode(), found);
    if (!given.default_pid_mode().empty()) rules.pid_mode = given.default_pid_mode();
    if (!given.default_ipc_mode().empty()) rules.ipc_mode = given.default_ipc_mode();
    if (plugin.config().fields().contains("allow_caps")) {
      rules.allowed = capabilities_in("allow_caps", given.allow_caps(), found);
    }
  }
  if (const auto& chosen = agent.client().chroot_env(); !chosen.empty()) {
    rules.system_folders = {chosen.begin(), chosen.end()};
  }
  return rules;
}

void check_isolation(const pb::AgentConfig& agent, findings& found) {
  isolation_rules_of("java", agent, found);
  const auto rules = isolation_rules_of("exec", agent, found);
  const findings::within block(found, "client");
  for (const auto& [source, destination] : rules.system_folders) {
    found.require(source.starts_with('/'), "chroot_env: {:?} must be an absolute path", source);
    found.require(destination.find_first_not_of('/') != std::string::npos && !has_dots(destination),
                  "chroot_env: {:?} must go to a path beneath the task's root", source);
  }
  const auto& parent = agent.client().cgroup_parent();
  found.require(!has_dots(parent) && std::ranges::none_of(parent, is_control),
                R"(cgroup_parent must be a path such as "troupe.slice")");
  for (const auto& volume : agent.client().host_volumes()) {
    const findings::within inner(found, "host_volume", &volume.name());
    found.require(volume.path().starts_with('/'), "path must be an absolute path");
  }
}

}  // namespace troupe::spec
