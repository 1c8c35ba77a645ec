#include "drivers/task/setup.hpp"

#include <unistd.h>

#include "drivers/files/allocation_folder.hpp"

namespace troupe::drivers {
namespace {

result<std::optional<account>> account_for(const pb::Task& task, const task_policy& policy) {
  if (task.user().empty()) return std::nullopt;
  auto found = find_account(task.user());
  if (!found) return fail(found);
  if (policy.user_checked_drivers.contains(task.driver()) &&
      policy.denied_users.contains(found->name)) {
    return fail(fault::forbidden, "this node's user.denylist names \"{}\"", found->name);
  }
  if (geteuid() != 0 && found->user != geteuid()) {
    return fail(fault::forbidden, "only a client that runs as root can run a task as \"{}\"",
                found->name);
  }
  return std::move(*found);
}

result<> write_payload(const folder& local, const task_context& context,
                       std::optional<owner> given) {
  const auto& name = context.task.dispatch_payload().file();
  if (name.empty() || context.job.payload().empty()) return {};
  const auto file = local.create(name, 0644, given);
  if (!file) return fail(file);
  return write_all(*file, context.job.payload());
}

}  // namespace

variables inheritable_environment(const std::set<std::string>& denied) {
  static const std::set<std::string> tokens{"NOMAD_TOKEN",       "NOMAD_HTTP_AUTH",  "CONSUL_TOKEN",
                                            "CONSUL_HTTP_TOKEN", "CONSUL_HTTP_AUTH", "VAULT_TOKEN"};
  variables inherited;
  for (char** next = environ; *next != nullptr; ++next) {
    const std::string_view entry = *next;
    const auto equals = entry.find('=');
    const std::string name(entry.substr(0, equals));
    if (equals == std::string_view::npos || denied.contains(name) || tokens.contains(name))
      continue;
    inherited.emplace(name, entry.substr(equals + 1));
  }
  return inherited;
}

result<launch> set_up_task(const folder& all, const task_context& context,
                           const task_policy& policy) {
  auto user = account_for(context.task, policy);
  if (!user) return fail(user);
  auto inherited = policy.inherited;
  std::optional<owner> given;
  if (const auto& known = *user) {
    if (geteuid() == 0) given = owner{.user = known->user, .group = known->group};
    inherited["USER"] = inherited["LOGNAME"] = known->name;
    inherited["HOME"] = known->home;
  }

  const auto shared = allocation_folder::make(all, context.placement.id());
  if (!shared) return fail(shared);
  const auto local = shared->make_task(context.task.name(), given);
  if (!local) return fail(local);
  if (const auto written = write_payload(*local, context, given); !written) return fail(written);

  launch ready{.config = context.task.config(),
               .environment = task_environment(context, std::move(inherited)),
               .user = std::move(*user),
               .allocation_folder = context.allocation_folder,
               .logs = context.task.logs()};
  interpolate(ready.config, context, ready.environment);
  return ready;
}

}  // namespace troupe::drivers
