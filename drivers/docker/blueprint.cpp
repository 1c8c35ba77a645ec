#include "drivers/docker/blueprint.hpp"

#include <fnmatch.h>
#include <algorithm>
#include <cmath>

#include "drivers/docker/reference.hpp"
#include "drivers/task/log_limits.hpp"
#include "spec/drivers/capabilities.hpp"
#include "spec/text/file.hpp"
#include "spec/text/words.hpp"
#include "state/json/codec.hpp"

namespace troupe::drivers::docker {
namespace {

constexpr std::int64_t megabyte = 1 << 20;

void mark(const site& home, const run_id& run, const api::Notes& notes, api::Blueprint& made) {
  auto& labels = *made.mutable_labels();
  labels[allocation_label] = run.allocation;
  labels[node_label] = home.node.node_id;
  labels[task_label] = run.task;
  labels[notes_label] = json::encode(notes);
}

void add_extra_labels(const site& home, const launch& given, api::Blueprint& made) {
  const std::map<std::string, std::string> facts{
      {"job_name", given.job->name()},           {"job_id", given.placement->job_id()},
      {"parent_job_id", given.job->parent_id()}, {"task_group_name", given.placement->task_group()},
      {"task_name", given.task->name()},         {"namespace", given.placement->namespace_()},
      {"node_name", given.node->name()},         {"node_id", given.node->id()}};
  for (const auto& pattern : home.allowed.extra_labels()) {
    for (const auto& [name, value] : facts) {
      if (value.empty() || ::fnmatch(pattern.c_str(), name.c_str(), 0) != 0) continue;
      (*made.mutable_labels())["com.hashicorp.nomad." + name] = value;
    }
  }
}

void add_process(const task_plan& plan, api::Blueprint& made) {
  const auto& config = plan.config;
  made.set_image(read_reference(config.image()).text);
  *made.mutable_entrypoint() = config.entrypoint();
  if (!config.command().empty()) made.add_cmd(config.command());
  made.mutable_cmd()->MergeFrom(config.args());
  auto environment = plan.given.environment;
  for (const auto& [label, port] : config.port_map()) {
    auto name = "NOMAD_PORT_" + label;
    std::ranges::replace(name, '-', '_');
    environment[name] = std::to_string(port);
  }
  for (const auto& [name, value] : environment) made.add_env(fmt::format("{}={}", name, value));
  made.set_user(plan.given.task->user());
  made.set_stop_signal(plan.given.task->kill_signal());
  made.set_working_dir(config.work_dir());
  made.set_tty(config.tty());
  made.set_open_stdin(config.interactive());
  *made.mutable_labels() = config.labels();
  if (config.healthchecks().disable()) made.mutable_healthcheck()->add_test("NONE");
  if (config.init()) made.mutable_host_config()->set_init(true);
}

void add_logging(const site& home, const task_plan& plan, api::HostConfig::Log& log,
                 api::Notes& notes) {
  const auto limits = log_limits_of(plan.given.logs);
  if (!home.allowed.disable_log_collection()) notes.set_max_log_files(limits.files);
  notes.set_max_log_bytes(limits.bytes);
  const auto& own = plan.config.logging();
  const auto& asked = own.ByteSizeLong() > 0 ? own : home.allowed.logging();
  log.set_type(asked.type().empty() ? asked.driver() : asked.type());
  if (log.type().empty()) log.set_type("json-file");
  *log.mutable_config() = asked.config();
  if (log.type() != "json-file" || !asked.config().empty()) return;
  // The engine's own copy need only last while the client is away.
  (*log.mutable_config())["max-size"] = std::string("10m");
  if (!home.is_podman()) (*log.mutable_config())["max-file"] = std::string("2");
}

void add_memory(const task_plan& plan, api::HostConfig& host) {
  const auto& config = plan.config;
  const auto soft = plan.given.granted.memory_mb();
  const auto hard =
      std::max({soft, plan.given.granted.memory_max_mb(), config.memory_hard_limit()});
  host.set_memory(hard * megabyte);
  if (hard > soft) host.set_memory_reservation(soft * megabyte);
  if (config.memory_reservation() > 0) host.set_memory_reservation(config.memory_reservation());
  // It counts memory too, so this is no swap.
  host.set_memory_swap(config.memory_swap() != 0 ? config.memory_swap() : host.memory());
  if (config.has_memory_swappiness()) host.set_memory_swappiness(config.memory_swappiness());
  host.set_shm_size(config.shm_size());
}

void add_cpu(const site& home, const task_plan& plan, api::HostConfig& host) {
  const auto& config = plan.config;
  const auto& granted = plan.given.granted;
  // The bounds are the kernel's.
  host.set_cpu_shares(std::clamp<std::int64_t>(granted.cpu(), 2, 262'144));
  host.set_cpuset_cpus(config.cpuset_cpus().empty()
                           ? fmt::to_string(fmt::join(granted.cores(), ","))
                           : config.cpuset_cpus());
  if (!config.cpu_hard_limit()) return;
  host.set_cpu_period(config.cpu_cfs_period() > 0 ? config.cpu_cfs_period() : 100'000);
  const double cores = static_cast<double>(granted.cpu()) / std::max(home.node.core_mhz, 1.0);
  host.set_cpu_quota(
      std::max<std::int64_t>(std::llround(cores * static_cast<double>(host.cpu_period())), 1000));
}

result<> add_limits(const site& home, const task_plan& plan, api::HostConfig& host) {
  const auto& config = plan.config;
  add_memory(plan, host);
  add_cpu(home, plan, host);
  host.set_oom_score_adj(std::max(config.oom_score_adj(), home.allowed.oom_score_adj()));
  *host.mutable_storage_opt() = config.storage_opt();
  for (const auto& [name, text] : std::map(config.ulimit().begin(), config.ulimit().end())) {
    const auto parts = spec::split(text, ":");
    const auto soft = spec::parse_integer<std::int64_t>(parts.front());
    const auto hard = spec::parse_integer<std::int64_t>(parts.back());
    if (!soft || !hard) return fail(fault::invalid, "ulimit: {} is {:?}, not a number", name, text);
    auto& limit = *host.add_ulimits();
    limit.set_name(name);
    limit.set_soft(*soft);
    limit.set_hard(*hard);
  }
  const auto most = home.allowed.pids_limit();
  if (most > 0 && config.pids_limit() > most) {
    return fail(fault::forbidden, "pids_limit is above this node's own, which is {}", most);
  }
  const auto pids = config.pids_limit() > 0 ? config.pids_limit() : most;
  if (pids > 0) host.set_pids_limit(pids);
  return {};
}

// The API takes a seccomp profile itself, where a job names its file.
result<std::string> security_option(const site& home, const std::string& option) {
  if (home.is_podman() || !(option.starts_with("seccomp=") || option.starts_with("seccomp:"))) {
    return option;
  }
  const auto profile = option.substr(8);
  if (spec::is_one_of(profile, "unconfined builtin") || profile.starts_with('{')) return option;
  std::error_code ignored;
  const auto text = std::filesystem::is_regular_file(profile, ignored)
                        ? spec::read_file(profile).value_or("")
                        : "";
  api::Nothing unread;
  if (!json::decode(text, unread)) {
    return fail(fault::invalid, "security_opt: {:?} is not a file of JSON on this node", profile);
  }
  return "seccomp=" + text;
}

result<> check_privileges(const site& home, const pb::DockerTask& config) {
  const auto shares = [](const std::string& mode) {
    return !mode.empty() && !spec::is_one_of(mode, "none private shareable");
  };
  for (const auto& [name, asked] : {std::pair("privileged", config.privileged()),
                                    std::pair("pid_mode", shares(config.pid_mode())),
                                    std::pair("ipc_mode", shares(config.ipc_mode())),
                                    std::pair("uts_mode", shares(config.uts_mode()))}) {
    if (!asked || home.allowed.allow_privileged()) continue;
    return fail(fault::forbidden, "{} needs allow_privileged in this node's {} plugin", name,
                home.node.driver);
  }
  const auto& runtimes = home.allowed.allow_runtimes();
  if (!config.runtime().empty() && std::ranges::count(runtimes, config.runtime()) == 0) {
    return fail(fault::forbidden, "runtime: this node's allow_runtimes lacks {:?}",
                config.runtime());
  }
  return {};
}

result<> add_privileges(const site& home, const pb::DockerTask& config, api::HostConfig& host) {
  if (auto checked = check_privileges(home, config); !checked) return checked;
  spec::findings checked_already;
  const auto held = spec::grant_capabilities(
      spec::capabilities_in("allow_caps", home.allowed.allow_caps(), checked_already),
      config.cap_add(), config.cap_drop());
  if (!held) return fail(held);
  // An engine refuses names that its kernel lacks, so the shorter list is the one spelt out.
  const auto kept = spec::names_of(*held);
  const auto lost = spec::names_of(spec::all_capabilities & ~*held);
  if (lost.size() < kept.size()) {
    host.add_cap_add("ALL");
    host.mutable_cap_drop()->Add(lost.begin(), lost.end());
  } else if (!config.privileged()) {
    host.add_cap_drop("ALL");
    host.mutable_cap_add()->Add(kept.begin(), kept.end());
  }
  for (const auto& option : config.security_opt()) {
    auto read = security_option(home, option);
    if (!read) return fail(read);
    host.add_security_opt(std::move(*read));
  }
  host.set_privileged(config.privileged());
  host.set_pid_mode(config.pid_mode());
  host.set_ipc_mode(config.ipc_mode());
  host.set_uts_mode(config.uts_mode());
  host.set_userns_mode(config.userns_mode());
  host.set_cgroupns_mode(config.cgroupns());
  host.set_runtime(config.runtime());
  *host.mutable_group_add() = config.group_add();
  *host.mutable_sysctls() = config.sysctl();
  return {};
}

}  // namespace

std::string container_name(const std::string& allocation, const std::string& task) {
  if (task.empty()) return "nomad_init_" + allocation;
  std::string name;
  for (const char each : task) {
    const bool fits = spec::is_letter(each) || spec::is_digit(each) ||
                      (!name.empty() && (each == '_' || each == '-' || each == '.'));
    name += fits ? std::string(1, each) : fmt::format("x{:02x}", static_cast<unsigned char>(each));
  }
  // It also names a file.
  if (name.size() > 200) name = fmt::format("{:.180}{:x}", name, std::hash<std::string>()(task));
  return fmt::format("{}-{}", name, allocation);
}

result<api::Blueprint> task_blueprint(const site& home, const task_plan& plan) {
  api::Blueprint made;
  auto& host = *made.mutable_host_config();
  api::Notes notes;
  notes.set_run(plan.run.number);
  notes.set_allocation_folder(plan.given.allocation_folder);
  add_process(plan, made);
  add_extra_labels(home, plan.given, made);
  add_logging(home, plan, *host.mutable_log_config(), notes);
  return add_privileges(home, plan.config, host)
      .and_then([&] { return add_limits(home, plan, host); })
      .and_then([&] { return add_mounts(home, plan, host); })
      .and_then([&] { return add_network(home, plan, made, notes); })
      .map([&] {
        mark(home, plan.run, notes, made);
        return std::move(made);
      });
}

api::Blueprint network_blueprint(const site& home, const std::string& allocation,
                                 const std::string& hostname) {
  api::Blueprint made;
  made.set_image(read_reference(home.allowed.infra_image()).text);
  made.set_hostname(hostname);
  made.mutable_host_config()->set_network_mode("none");
  made.mutable_host_config()->add_cap_drop("ALL");
  mark(home, {.allocation = allocation}, {}, made);
  return made;
}

}  // namespace troupe::drivers::docker
