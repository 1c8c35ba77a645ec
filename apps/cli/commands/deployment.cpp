#include "apps/cli/commands/commands.hpp"
#include "apps/cli/lookup.hpp"
#include "apps/cli/monitor.hpp"
#include "apps/cli/views.hpp"

namespace troupe::cli {
namespace {

std::string chosen_deployment(context& call) {
  return find_deployment(call, call.args.operand(0)).id();
}

pb::DeploymentReply steer(context& call, std::string_view action, const std::string& id,
                          pb::DeploymentRequest request = {}) {
  request.set_deployment_id(id);
  return decode<pb::DeploymentReply>(
      call.agent().put(fmt::format("/deployment/{}/{}", action, id), request));
}

int list(context& call) {
  return call.print_list<pb::Deployment>(
      "/deployments", {}, [&](const auto& found) { return deployment_table(call, found); });
}

int promote(context& call) { return promote_deployment(call, chosen_deployment(call)); }

int abandon(context& call) {
  const auto id = chosen_deployment(call);
  const auto reply = steer(call, "fail", id);
  if (reply.has_reverted_job_version()) {
    call.out.line(R"(Deployment "{}" failed. Auto-reverted to job version {}.)", id,
                  reply.reverted_job_version());
    return follow_unless_detached(call, reply.eval_id());
  }
  call.out.line(R"(Deployment "{}" failed)", id);
  // Following the deployment would report as an error the very failure that was asked for.
  if (call.args.on("detach") || reply.eval_id().empty()) {
    return follow_unless_detached(call, reply.eval_id());
  }
  return follow_evaluation(call, reply.eval_id());
}

int pause(context& call) {
  const auto id = chosen_deployment(call);
  pb::DeploymentRequest request;
  request.set_pause(true);
  steer(call, "pause", id, request);
  call.out.line(R"(Deployment "{}" paused)", id);
  return 0;
}

int resume(context& call) {
  const auto id = chosen_deployment(call);
  const auto reply = steer(call, "pause", id);
  call.out.line(R"(Deployment "{}" resumed)", id);
  return follow_unless_detached(call, reply.eval_id());
}

}  // namespace

int promote_deployment(context& call, const std::string& id) {
  pb::DeploymentRequest request;
  for (const auto& group : call.args.all("group")) request.add_groups(group);
  request.set_all(request.groups().empty());
  return follow_unless_detached(call, steer(call, "promote", id, request).eval_id());
}

int deployment_status(context& call) {
  if (call.args.on("monitor") && (call.args.on("json") || call.args.operands().empty())) {
    throw misuse("-monitor needs a deployment, and cannot be used with -json");
  }
  if (call.args.operands().empty()) return list(call);
  const auto deployment = find_deployment(call, call.args.operand(0));
  if (call.args.on("monitor")) return follow_deployment(call, deployment.id());
  if (call.args.on("json")) {
    call.print_json(json::encode(deployment));
  } else {
    call.out.write(deployment_details(call, deployment));
  }
  return 0;
}

commands deployment_commands() {
  return {
      {"deployment status",
       "[deployment]",
       "Show a deployment",
       "With none named, lists them all.",
       {{"monitor", "", "Follow it to its end, and exit 1 unless it succeeds."},
        {"wait", "duration", "Accepted for Nomad's sake: -monitor shows each change at once."},
        verbose_flag,
        json_flag,
        template_flag},
       deployment_status},
      {"deployment list",
       "",
       "List deployments",
       "",
       {filter_flag, per_page_flag, page_token_flag, verbose_flag, json_flag, template_flag},
       list},
      {"deployment promote",
       "<deployment>",
       "Promote a deployment's canaries",
       "They must be healthy. The other allocations are then replaced.",
       {group_flag, detach_flag, verbose_flag},
       promote},
      {"deployment fail",
       "<deployment>",
       "Give up on a deployment",
       "With auto_revert, the last stable version comes back.",
       {detach_flag, verbose_flag},
       abandon},
      {"deployment pause",
       "<deployment>",
       "Pause a deployment",
       "It places nothing more until it is resumed.",
       {verbose_flag},
       pause},
      {"deployment resume",
       "<deployment>",
       "Resume a paused deployment",
       "",
       {detach_flag, verbose_flag},
       resume},
  };
}

}  // namespace troupe::cli
