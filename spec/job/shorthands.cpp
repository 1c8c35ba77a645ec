#include "spec/job/shorthands.hpp"

#include <algorithm>
#include <chrono>

#include "spec/text/words.hpp"
#include "state/base/time.hpp"

namespace troupe::spec {
namespace {

using google::protobuf::DynamicCastToGenerated;

constexpr std::int64_t five_seconds = duration(std::chrono::seconds(5)).count();

std::vector<std::string_view> shorthand_names(const Descriptor& type,
                                              const FieldDescriptor* /*holder*/) {
  if (&type == pb::Job::descriptor()) return {"id"};
  const bool is_constraint = &type == pb::Constraint::descriptor();
  if (!is_constraint && &type != pb::Affinity::descriptor()) return {};
  auto names = words("regexp semver set_contains set_contains_all set_contains_any version");
  if (is_constraint) {
    names.insert(names.end(), {"distinct_hosts", "distinct_property", "is_set", "is_not_set"});
  }
  return names;
}

template <class Rule>
void set_operator(Rule& rule, std::string_view name, const hcl::value& content,
                  hcl::dialect style) {
  const std::string text = content.to_text();
  if (text.empty()) return;
  rule.set_operand(std::string(name));
  if (name == "distinct_hosts") {
    const bool is_implied = style == hcl::dialect::hcl1 && content.to_bool();
    if (!is_implied) rule.set_value(fmt::to_string(content.to_bool()));
  } else if (is_one_of(name, "is_set is_not_set") && !rule.attribute().empty()) {
    rule.set_operand((name == "is_set") == content.to_bool() ? "is_set" : "is_not_set");
  } else if (is_one_of(name, "distinct_property is_set is_not_set")) {
    rule.set_attribute(text);
  } else {
    rule.set_value(text);
  }
}

void accept_shorthand(const hcl::extra_keys::setting& given, hcl::dialect style) {
  if (auto* job = DynamicCastToGenerated<pb::Job>(given.block)) {
    if (!job->has_name()) job->set_name(job->id());
    job->set_id(given.content.to_text());
  } else if (auto* constraint = DynamicCastToGenerated<pb::Constraint>(given.block)) {
    set_operator(*constraint, given.name, given.content, style);
  } else if (auto* affinity = DynamicCastToGenerated<pb::Affinity>(given.block)) {
    set_operator(*affinity, given.name, given.content, style);
  }
}

template <class Block>
void default_operators(Block& block) {
  const auto fill = [](auto& rules) {
    for (auto& rule : rules) {
      if (rule.operand().empty()) rule.set_operand("=");
    }
  };
  fill(*block.mutable_constraints());
  fill(*block.mutable_affinities());
}

template <class Block>
void separate_static_ports(Block& block) {
  for (pb::Network& network : *block.mutable_networks()) {
    auto ports = std::move(*network.mutable_dynamic_ports());
    network.clear_dynamic_ports();
    for (pb::Port& port : ports) {
      *(port.value() == 0 ? network.add_dynamic_ports() : network.add_reserved_ports()) =
          std::move(port);
    }
  }
}

void expand(pb::Vault& vault) {
  if (!vault.has_env()) vault.set_env(true);
  vault.set_disable_file(vault.disable_file());
  if (!vault.has_change_mode()) vault.set_change_mode("restart");
}

void expand(pb::Template& file) {
  if (!file.has_change_mode()) file.set_change_mode("restart");
  if (!file.has_perms()) file.set_perms("0644");
  if (!file.has_splay()) file.set_splay(five_seconds);
  file.set_error_on_missing_key(file.error_on_missing_key());
  if (!file.has_change_script()) return;
  auto& script = *file.mutable_change_script();
  if (!script.has_timeout()) script.set_timeout(five_seconds);
  script.set_fail_on_error(script.fail_on_error());
}

void separate_default_identity(pb::Task& task) {
  auto& all = *task.mutable_identities();
  const auto unnamed = std::ranges::find_if(all, [](const pb::WorkloadIdentity& each) {
    return each.name().empty() || each.name() == "default";
  });
  if (unnamed == all.end()) return;
  *task.mutable_identity() = *unnamed;
  all.erase(unnamed);
}

// Job and group hand their vault and secret blocks down.
template <class Outer, class Inner>
void inherit(const Outer& outer, Inner& inner, hcl::evaluator& values) {
  if (outer.has_vault() && !inner.has_vault()) {
    values.charge(outer.vault().SpaceUsedLong());
    *inner.mutable_vault() = outer.vault();
  }
  values.charge(outer.secrets().SpaceUsedExcludingSelfLong());
  inner.mutable_secrets()->MergeFrom(outer.secrets());
}

void expand(pb::Task& task) {
  default_operators(task);
  separate_default_identity(task);
  if (task.has_vault()) expand(*task.mutable_vault());
  for (pb::Template& file : *task.mutable_templates()) expand(file);
  for (auto& policy : *task.mutable_scaling_policies())
    policy.set_type("vertical_" + policy.type());
  if (!task.has_resources()) return;
  separate_static_ports(*task.mutable_resources());
  for (auto& device : *task.mutable_resources()->mutable_devices()) default_operators(device);
}

void expand(pb::TaskGroup& group, hcl::evaluator& values) {
  default_operators(group);
  separate_static_ports(group);
  if (group.has_scaling() && group.scaling().type().empty()) {
    group.mutable_scaling()->set_type("horizontal");
  }
  for (pb::Task& task : *group.mutable_tasks()) {
    inherit(group, task, values);
    expand(task);
  }
  group.clear_vault();
  group.clear_secrets();
}

// A task that stands in the job gets a group of its name, ahead of the written groups.
void wrap_lone_tasks(pb::Job& job) {
  auto& groups = *job.mutable_task_groups();
  const int written = groups.size();
  for (pb::Task& task : *job.mutable_tasks()) {
    pb::TaskGroup& group = *groups.Add();
    group.set_name(task.name());
    *group.add_tasks() = std::move(task);
  }
  std::rotate(groups.pointer_begin(), groups.pointer_begin() + written, groups.pointer_end());
  job.clear_tasks();
}

}  // namespace

hcl::extra_keys job_shorthands(hcl::dialect style) {
  return {shorthand_names, [style](const auto& given) { accept_shorthand(given, style); }};
}

void expand_shorthands(pb::Job& job, hcl::evaluator& values) {
  if (!job.has_name()) job.set_name(job.id());
  default_operators(job);
  if (job.periodic().has_cron() || job.periodic().crons_size() > 0) {
    job.mutable_periodic()->set_spec_type("cron");
  }
  wrap_lone_tasks(job);
  for (pb::TaskGroup& group : *job.mutable_task_groups()) {
    inherit(job, group, values);
    expand(group, values);
  }
  job.clear_vault();
  job.clear_secrets();
}

void adjust_for_hcl1(pb::Job& job) {
  const auto drop_idle_rules = [](auto& block) {
    auto& rules = *block.mutable_constraints();
    const auto is_idle = [](const pb::Constraint& rule) {
      return rule.operand() == "distinct_hosts" && rule.value() == "false";
    };
    rules.erase(std::remove_if(rules.begin(), rules.end(), is_idle), rules.end());
  };
  drop_idle_rules(job);
  for (pb::TaskGroup& group : *job.mutable_task_groups()) {
    drop_idle_rules(group);
    for (pb::Task& task : *group.mutable_tasks()) {
      for (pb::Template& file : *task.mutable_templates()) {
        if (!file.has_uid()) file.set_uid(-1);
        if (!file.has_gid()) file.set_gid(-1);
      }
    }
  }
}

}  // namespace troupe::spec
