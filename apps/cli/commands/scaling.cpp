// The commands that show the groups' scaling policies.
#include "apps/cli/commands/tables.hpp"
#include "state/schema/job.pb.h"

namespace troupe::cli {
namespace {

std::string target_of(const pb::ScalingPolicy& policy) {
  auto target = sorted(policy.target());
  return fmt::format("Namespace:{},Job:{},Group:{}", target["Namespace"], target["Job"],
                     target["Group"]);
}

std::string policy_table(const context& call, const std::vector<pb::ScalingPolicy>& policies) {
  rows lines{{"ID", "Enabled", "Type", "Target"}};
  for (const auto& each : policies) {
    lines.push_back({call.id(each.id()), each.enabled(), each.type(), target_of(each)});
  }
  return policies.empty() ? "No policies found\n" : table(lines);
}

int list(context& call) {
  return call.print_list<pb::ScalingPolicy>(
      "/scaling/policies", {{"job", call.args.text("job")}, {"type", call.args.text("type")}},
      [&](const auto& found) { return policy_table(call, found); });
}

int info(context& call) {
  const auto prefix = call.args.operand(0);
  const auto found =
      call.agent().list<pb::ScalingPolicy>("/scaling/policies", {{"prefix", prefix}});
  if (found.empty()) throw failure(R"(No scaling policies with prefix or ID "{}" found)", prefix);
  if (found.size() > 1) {
    throw failure("Prefix \"{}\" matched multiple policies\n\n{}", prefix,
                  policy_table(call, found));
  }
  const auto policy = call.agent().get<pb::ScalingPolicy>("/scaling/policy/" + found.front().id());
  if (call.args.on("json")) {
    call.print_json(json::encode(policy));
    return 0;
  }
  call.out.write(fields({{"ID", call.id(policy.id())},
                         {"Enabled", policy.enabled()},
                         {"Target", target_of(policy)},
                         {"Min", policy.min()},
                         {"Max", policy.max()}}));
  call.out.section("Policy:", must(json::pretty(json::encode(policy.policy()))) + '\n');
  return 0;
}

}  // namespace

commands scaling_commands() {
  return {
      {"scaling policy list",
       "",
       "List scaling policies",
       "",
       {{"job", "id", "List only this job's."},
        {"type", "type", "List only those of this type, such as horizontal."},
        verbose_flag,
        json_flag,
        template_flag},
       list},
      {"scaling policy info",
       "<id>",
       "Show a scaling policy",
       "",
       {verbose_flag, json_flag, template_flag},
       info},
  };
}

}  // namespace troupe::cli
