#include "drivers/exec/exec.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>

#include "drivers/base/kernel_text.hpp"
#include "drivers/exec/root.hpp"
#include "drivers/process/cgroups.hpp"

namespace troupe::drivers {
namespace {

namespace fs = std::filesystem;

struct java_runtime {
  fs::path program;
  fs::path home;
  std::string version;
};

// Its version is read from a file, as asking the JVM would take longer than the agent's start.
result<java_runtime> find_java() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the agent never changes its environment.
  const char* search = std::getenv("PATH");
  for (const auto folder : split(search != nullptr ? search : "/usr/bin", ":")) {
    std::error_code missing;
    const auto program = fs::canonical(fs::path(folder) / "java", missing);
    if (missing || access(program.c_str(), X_OK) != 0) continue;
    auto home = program.parent_path().parent_path();
    if (home.filename() == "jre") home = home.parent_path();
    const auto release = read_text(home / "release");
    return java_runtime{.program = program,
                        .home = release.empty() ? program : home,
                        .version = std::string(labelled(release, "JAVA_VERSION="))};
  }
  return fail(fault::not_found, "there is no java on the agent's PATH");
}

result<> can_isolate() {
  if (geteuid() != 0) return fail(fault::forbidden, "it needs an agent that runs as root");
  // With nothing to change, this only finds out whether the call exists and is allowed.
  mount_attr nothing{};
  if (mount_setattr(AT_FDCWD, "/", 0, &nothing, sizeof nothing) == 0) return {};
  return fail(fault::forbidden, "it needs {}",
              errno == ENOSYS ? "Linux 5.12 or later" : "an agent that has CAP_SYS_ADMIN");
}

class exec final : public flavour {
 public:
  explicit exec(exec_settings settings)
      : settings_(std::move(settings)),
        limits_(can_isolate().and_then([&] { return cgroups::find(settings_.cgroup_parent); })) {
    if (settings_.driver == "java") java_ = find_java();
    if (java_ && *java_) settings_.rules.system_folders.emplace((*java_)->home, (*java_)->home);
  }

  pb::DriverInfo fingerprint() const override {
    pb::DriverInfo info;
    const auto able = usable();
    info.set_detected(able.has_value());
    if (!able) {
      info.set_health_description(able.error().message);
      return info;
    }
    auto& attributes = *info.mutable_attributes();
    attributes["driver." + settings_.driver] = "true";
    if (java_ && !(*java_)->version.empty()) attributes["driver.java.version"] = (*java_)->version;
    return info;
  }

  result<recipe> recipe_for(const launch& given) const override {
    if (const auto able = usable(); !able) return fail(able);
    auto config = spec::read_program_config(settings_.driver, given.config);
    if (!config) return fail(config);
    const auto held = capabilities_for(*config, given);
    if (!held) return fail(held);
    recipe wanted{.words = std::move(config->words),
                  .work_dir = std::move(config->work_dir),
                  .namespaces = CLONE_NEWNS,
                  .capabilities = *held};
    if (java_) wanted.words.front() = (*java_)->program;
    const auto is_private = [](const std::string& asked, const std::string& usual) {
      return (asked.empty() ? usual : asked) == "private";
    };
    if (is_private(config->pid_mode, settings_.rules.pid_mode)) wanted.namespaces |= CLONE_NEWPID;
    if (is_private(config->ipc_mode, settings_.rules.ipc_mode)) wanted.namespaces |= CLONE_NEWIPC;
    if (given.network && !given.network->hostname.empty()) wanted.namespaces |= CLONE_NEWUTS;
    return wanted;
  }

  isolation isolates() const override { return isolation::system_folders; }

  result<std::vector<step>> root_for(const std::string& task, const launch& given) const override {
    return plan_root(task, given, settings_.rules.system_folders, settings_.hidden);
  }

  cgroups* limits() const override { return limits_ ? limits_->get() : nullptr; }

 private:
  result<> usable() const {
    if (!limits_) return fail(limits_);
    if (java_ && !*java_) return fail(*java_);
    return {};
  }

  // Most of the usual ones would let any user become root. So other users have only the right to
  // low ports, and what the job adds from a list that the operator wrote.
  result<spec::capability_set> capabilities_for(const spec::program_config& config,
                                                const launch& given) const {
    constexpr auto harmless = spec::capability_set{1} << CAP_NET_BIND_SERVICE;
    const auto usual = runs_as_root(given) ? spec::usual_capabilities() : harmless;
    spec::findings ignored;
    const auto added = spec::capabilities_in("cap_add", config.cap_add, ignored);
    return spec::grant_capabilities(settings_.rules.allowed.value_or(usual), config.cap_add,
                                    config.cap_drop)
        .map([&](auto granted) { return granted & (usual | added); });
  }

  exec_settings settings_;
  const result<std::shared_ptr<cgroups>> limits_;
  std::optional<result<java_runtime>> java_;
};

}  // namespace

result<std::unique_ptr<driver>> make_exec(process_settings settings, exec_settings isolated) {
  return make_process_driver(std::move(settings), std::make_unique<exec>(std::move(isolated)));
}

}  // namespace troupe::drivers
