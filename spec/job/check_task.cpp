#include <algorithm>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <set>

#include "spec/drivers/containers.hpp"
#include "spec/drivers/programs.hpp"
#include "spec/job/artifact.hpp"
#include "spec/job/checks.hpp"
#include "spec/job/templates.hpp"
#include "spec/text/duration.hpp"
#include "spec/text/words.hpp"

namespace troupe::spec {
namespace {

constexpr std::size_t max_name_bytes = 200;  // Log files add to it, and a file name has 255.
constexpr std::int64_t max_resource = 1'000'000'000;

bool has_nul(std::string_view text) { return text.find('\0') != std::string_view::npos; }

void check_resources(const pb::Resources& resources, findings& found) {
  const findings::within block(found, "resources");
  found.require(resources.cores() == 0 || resources.cpu() == 0, "set cpu or cores, not both");
  found.require_between("cores", resources.cores(), 0, std::numeric_limits<std::uint16_t>::max());
  if (resources.cores() == 0) found.require_between("cpu", resources.cpu(), 1, max_resource);
  found.require_between("memory", resources.memory(), 10, max_resource);
  if (resources.memory_max() != 0) {
    found.require_between("memory_max", resources.memory_max(), resources.memory(), max_resource);
  }
  found.require_between("secrets", resources.secrets(), 0, max_resource);
  found.require(resources.disk() == 0,
                "a task has no disk of its own: set the group's ephemeral_disk");
  if (resources.iops() != 0) found.warn("iops has no effect");
}

void check_logs(const pb::TaskGroup& group, const pb::LogConfig& logs, findings& found) {
  const findings::within block(found, "logs");
  found.require_at_least("max_files", logs.max_files(), 1);
  found.require_at_least("max_file_size", logs.max_file_size(), 1);
  const std::int64_t size = std::int64_t{logs.max_files()} * logs.max_file_size();
  found.require(
      logs.disabled() || size < group.ephemeral_disk().size(),
      "they may take {} MB, which must be less than the group's ephemeral_disk size of {} MB", size,
      group.ephemeral_disk().size());
}

void check_payload_file(const std::filesystem::path& file, findings& found) {
  const std::filesystem::path reached = ("task/local" / file).lexically_normal();
  found.require(file.is_relative() && *reached.begin() != ".." && !has_nul(file.native()),
                "dispatch_payload.file {:?} must be a relative path within the allocation's folder",
                file.native());
}

void check_actions(const pb::Task& task, findings& found) {
  constexpr std::size_t longest_name = 128;
  std::set<std::string_view> names;
  for (const pb::TaskAction& action : task.actions()) {
    const std::string& name = action.name();
    const findings::within block(found, "action", &name);
    found.require(is_name_with("-", name) && name.size() <= longest_name,
                  "the name must be 1 to {} letters, digits and dashes", longest_name);
    found.require(names.insert(name).second, "another action has this name");
    found.require(!action.command().empty(), "command is required");
  }
}

}  // namespace

bool is_signal(std::string_view name) {
  for (int number = 1; number < NSIG; ++number) {
    const char* known = sigabbrev_np(number);
    if (known != nullptr && name.starts_with("SIG") && name.substr(3) == known) return true;
  }
  return is_one_of(name, "SIGIO SIGIOT");
}

void check_folder_name(const std::string& name, findings& found) {
  const auto is_unsafe = [](char each) { return each == '/' || each == '\\' || is_control(each); };
  found.require(
      !name.empty() && name != "." && name != ".." && std::ranges::none_of(name, is_unsafe),
      "the name must suit a folder: not empty, \".\" or \"..\", and with no slash or control "
      "character");
  found.require(name.size() <= max_name_bytes, "the name is longer than {} bytes", max_name_bytes);
}

void check_environment(std::string_view block,
                       const google::protobuf::Map<std::string, std::string>& entries,
                       findings& found) {
  std::vector<std::string_view> faulty;
  for (const auto& [key, text] : entries) {
    const bool bad_name = block == "env" && (key.empty() || key.find('=') != std::string::npos);
    if (bad_name || has_nul(key) || has_nul(text)) faulty.emplace_back(key);
  }
  std::ranges::sort(faulty);
  for (const std::string_view key : faulty) {
    found.error(R"({}: {:?} cannot be in an environment, which takes no NUL, nor "=" in a name)",
                block, key);
  }
}

void check_task(const pb::TaskGroup& group, const pb::Task& task, findings& found) {
  check_folder_name(task.name(), found);
  found.require(task.name() != "alloc", "the name is that of the folder that the tasks share");
  if (is_one_of(task.driver(), "raw_exec exec java")) {
    check_program_config(task.driver(), task.config(), found);
  } else if (is_one_of(task.driver(), "docker podman")) {
    check_container_config(task.driver(), task.config(), found);
  } else if (task.driver().empty()) {
    found.error("it has no driver");
  } else {
    found.error("driver {:?} is not supported: Troupe has docker, podman, exec, java and raw_exec",
                task.driver());
  }
  found.require(std::ranges::none_of(task.user(), is_control), "user holds a control character");
  check_environment("env", task.env(), found);
  check_environment("meta", task.meta(), found);
  check_resources(task.resources(), found);
  check_templates(group, task, found);
  check_logs(group, task.logs(), found);
  check_artifacts(task, found);
  check_actions(task, found);
  if (task.restart().SerializeAsString() != group.restart().SerializeAsString()) {
    check_restart(task.restart(), found);
  }
  if (task.has_lifecycle()) {
    found.require_one_of("lifecycle.hook", task.lifecycle().hook(), "prestart poststart poststop");
  }
  if (task.has_dispatch_payload()) check_payload_file(task.dispatch_payload().file(), found);

  found.require(task.kill_signal().empty() || is_signal(task.kill_signal()),
                R"(kill_signal {:?} is not a signal such as "SIGTERM")", task.kill_signal());
  found.require_duration("shutdown_delay", task.shutdown_delay());
  found.require_duration("kill_timeout", task.kill_timeout());
  const duration deadline(group.update().progress_deadline());
  if (deadline > duration::zero() && duration(task.kill_timeout()) > deadline) {
    found.error("kill_timeout must not be longer than the update's progress_deadline ({})",
                format_duration(deadline));
  }
}

}  // namespace troupe::spec
