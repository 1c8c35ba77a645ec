#include "drivers/task/setup.hpp"

#include <unistd.h>

#include "drivers/files/allocation_folder.hpp"

namespace troupe::drivers {
namespace {

result<std::optional<account>> account_for(const task_context& context, const task_policy& policy) {
  const auto& task = *context.task;
  const auto is_denied = [&](const std::string& name) {
    return policy.user_checked_drivers.contains(task.driver()) &&
           policy.denied_users.contains(name);
  };
  const auto denial = [](const std::string& name) {
    return fail(fault::forbidden, "this node's user.denylist names \"{}\"", name);
  };
  if (context.isolated == isolation::image) {
    const auto name = task.user().substr(0, task.user().find(':'));
    if (is_denied(name)) return denial(name);
    return std::nullopt;
  }
  if (task.user().empty() && context.isolated == isolation::none) return std::nullopt;
  auto found = find_account(task.user().empty() ? "nobody" : task.user());
  if (!found) return fail(found);
  if (is_denied(found->name)) return denial(found->name);
  if (geteuid() != 0 && found->user != geteuid()) {
    return fail(fault::forbidden, "only a client that runs as root can run a task as \"{}\"",
                found->name);
  }
  return std::move(*found);
}

result<> write_payload(const folder& local, const task_context& context,
                       std::optional<owner> given) {
  const auto& name = context.task->dispatch_payload().file();
  if (name.empty() || context.job->payload().empty()) return {};
  const auto file = local.create(name, 0644, given);
  if (!file) return fail(file);
  return write_all(*file, context.job->payload());
}

std::optional<pb::DnsConfig> dns_of(const task_context& context, const variables& environment) {
  for (const auto& network : context.group->networks()) {
    if (!network.has_dns()) continue;
    auto dns = network.dns();
    for (auto* list : {dns.mutable_servers(), dns.mutable_searches(), dns.mutable_options()}) {
      for (auto& item : *list) item = interpolate(item, context, environment);
    }
    return dns;
  }
  return std::nullopt;
}

result<std::vector<host_mount>> volumes_of(const task_context& context,
                                           const variables& environment) {
  std::vector<host_mount> mounts;
  for (const auto& wanted : context.task->volume_mounts()) {
    const auto name = interpolate(wanted.volume(), context, environment);
    const auto request = context.group->volumes().find(name);
    if (request == context.group->volumes().end()) {
      return fail(fault::invalid, "its group has no volume \"{}\"", name);
    }
    const auto& source = request->second.source();
    const auto volume = context.node->host_volumes().find(source);
    if (volume == context.node->host_volumes().end()) {
      return fail(fault::invalid, "this node has no host volume \"{}\"", source);
    }
    mounts.push_back({.source = volume->second.path(),
                      .destination = interpolate(wanted.destination(), context, environment),
                      .read_only = wanted.read_only() || request->second.read_only() ||
                                   volume->second.read_only(),
                      .propagation = wanted.propagation_mode(),
                      .selinux_label = wanted.selinux_label()});
  }
  return mounts;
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

result<> make_task_folders(const folder& all, const task_context& context,
                           const task_policy& policy) {
  const auto given = owner_of(context, policy);
  if (!given) return fail(given);
  const auto shared = allocation_folder::make(all, context.placement->id());
  if (!shared) return fail(shared);
  const auto local = shared->make_task(context.task->name(), *given);
  if (!local) return fail(local);
  const auto& asked = context.task->resources();
  return shared
      ->shelter_secrets(context.task->name(),
                        {.megabytes = asked.secrets() > 0 ? asked.secrets() : asked.memory(),
                         .given = *given,
                         .for_any_user = context.isolated == isolation::image})
      .and_then([&] { return write_payload(*local, context, *given); });
}

result<std::optional<owner>> owner_of(const task_context& context, const task_policy& policy) {
  return account_for(context, policy).map([](const auto& user) -> std::optional<owner> {
    if (!user || geteuid() != 0) return std::nullopt;
    return owner{.user = user->user, .group = user->group};
  });
}

result<launch> describe_launch(const task_context& context, const task_policy& policy) {
  auto user = account_for(context, policy);
  if (!user) return fail(user);
  auto inherited = context.isolated == isolation::none ? policy.inherited : variables();
  if (context.isolated == isolation::system_folders) {
    inherited["PATH"] = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
  }
  if (const auto& known = *user) {
    inherited["USER"] = inherited["LOGNAME"] = known->name;
    inherited["HOME"] = known->home;
  }

  launch ready{.config = context.task->config(),
               .environment = task_environment(context, std::move(inherited)),
               .user = std::move(*user),
               .allocation_folder = context.allocation_folder,
               .logs = context.task->logs(),
               .network = context.network,
               .node = context.node,
               .placement = context.placement,
               .job = context.job,
               .task = context.task};
  interpolate(ready.config, context, ready.environment);
  ready.dns = dns_of(context, ready.environment);
  for (const auto& granted : context.placement->resources().tasks()) {
    if (granted.name() == context.task->name()) ready.granted = granted;
  }
  return volumes_of(context, ready.environment).map([&](auto volumes) {
    ready.volumes = std::move(volumes);
    return std::move(ready);
  });
}

}  // namespace troupe::drivers
