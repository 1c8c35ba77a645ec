#include <absl/strings/str_split.h>
#include <fmt/ranges.h>
#include <algorithm>

#include "actors/access/rules.hpp"
#include "net/gateway/access/rules.hpp"
#include "net/gateway/job_reply.hpp"
#include "net/gateway/routing.hpp"
#include "net/gateway/shapes.hpp"
#include "net/gateway/vault_jobs.hpp"
#include "spec/cron/schedule.hpp"
#include "spec/job/admit.hpp"
#include "spec/job/diff.hpp"
#include "spec/job/locate.hpp"
#include "spec/job/parse.hpp"
#include "spec/job/services.hpp"

namespace troupe::gateway {
namespace {

constexpr std::size_t max_source_bytes = std::size_t{1} << 20U;
constexpr int max_priority = 100;

int checked_priority(std::int64_t given) {
  if (given < 0 || given > max_priority) {
    refuse(fault::invalid, "a priority is from 1 to {}, not {}", max_priority, given);
  }
  return static_cast<int>(given);
}

// Decodes a request, and gives its job the namespace and region that the request is for.
// The bearer needs `wanted` in that namespace.
pb::JobRequest job_request(const call& asked, acl::capabilities wanted) {
  auto request = asked.body<pb::JobRequest>(json::unknown_keys::refuse);
  if (!request.has_job()) refuse(fault::invalid, "the request has no \"Job\"");
  auto& job = *request.mutable_job();
  if (!asked.id.empty()) {
    asked.check_id(job.id());
    job.set_id(asked.id);
  }
  for (const auto& space : {request.namespace_(), asked.text("namespace")}) {
    if (!space.empty()) job.set_namespace_(space);
  }
  if (job.namespace_().empty()) job.set_namespace_(std::string(default_namespace));
  asked.who->demand(acl::subject::space, wanted, job.namespace_());
  if (!request.region().empty()) job.set_region(request.region());
  // Parsing fills in "global" for a job that names no region.
  if (job.region().empty() || job.region() == "global") job.set_region(asked.agent.config.region());
  return request;
}

// A job goes to the region that it names, unless ?region names this one.
bool passed_on(call& asked, const pb::Job& job) {
  return asked.text("region").empty() && pass_to_region(asked, job.region());
}

bool asks_for_memory_max(const pb::Job& job) {
  return std::ranges::any_of(job.task_groups(), [](const auto& group) {
    return std::ranges::any_of(group.tasks(),
                               [](const auto& task) { return task.resources().memory_max() != 0; });
  });
}

bool oversubscribes(const pb::NodePool& pool, const state::snapshot& records) {
  const auto& own = pool.scheduler_configuration();
  if (own.has_memory_oversubscription_enabled()) return own.memory_oversubscription_enabled();
  const auto config = records.scheduler_config();
  return config && config->memory_oversubscription_enabled();
}

result<> check_namespace(const pb::Job& job, const state::snapshot& records) {
  const auto space = records.find_by_id<pb::Namespace>(job.namespace_());
  if (space) return access::check_capabilities(*space, job);
  return fail(fault::invalid, R"(job "{}" is in nonexistent namespace "{}")", job.id(),
              job.namespace_());
}

// Checks the job by itself and then against this cluster. The value lists warnings.
result<std::vector<std::string>> admit(const context& agent, pb::Job& job) {
  spec::choose_service_provider(job, agent.config.server().default_service_provider());
  auto warnings = spec::admit(job);
  if (!warnings) return warnings;
  if (job.region() != agent.config.region()) {
    return fail(fault::invalid, R"(the job is for region "{}", but this is "{}")", job.region(),
                agent.config.region());
  }
  const auto records = agent.store->read();
  if (const auto allowed = check_namespace(job, records); !allowed) return fail(allowed);
  const auto pool = records.find_by_id<pb::NodePool>(job.node_pool());
  if (!pool)
    return fail(fault::invalid, R"(job "{}" is in nonexistent node pool "{}")", job.id(),
                job.node_pool());
  if (asks_for_memory_max(job) && !oversubscribes(*pool, records)) {
    warnings->emplace_back(
        "memory_max has no effect until memory oversubscription is turned on in the scheduler's "
        "configuration");
  }
  if (const auto fitted = fit_to_vault(agent, job, *warnings); !fitted) return fail(fitted);
  return warnings;
}

std::string warning_text(const std::vector<std::string>& warnings) {
  if (warnings.empty()) return {};
  return fmt::format("{} warning{}:\n\n* {}", warnings.size(), warnings.size() == 1 ? "" : "s",
                     fmt::join(warnings, "\n* "));
}

// A job's own tokens are never stored, and whoever may read the job may read its source.
bool reveals_token(const pb::JobRequest& request) {
  const auto holds = [&](std::string_view attribute, const std::string& token) {
    return !token.empty() && request.submission().source().find(attribute) != std::string::npos &&
           request.submission().SerializeAsString().find(token) != std::string::npos;
  };
  const auto& job = request.job();
  return holds("vault_token", job.vault_token()) || holds("VaultToken", job.vault_token()) ||
         holds("consul_token", job.consul_token()) || holds("ConsulToken", job.consul_token());
}

void submit(call& asked) {
  auto request = job_request(asked, acl::can::submit_job);
  if (passed_on(asked, request.job())) return;
  const auto vault_token = request.job().vault_token();
  const bool is_source_secret = reveals_token(request);
  auto warnings = require(admit(asked.agent, *request.mutable_job()));
  demand_volumes(*asked.who, request.job());
  job::submit action{.job = std::move(*request.mutable_job()),
                     .preserve_counts = request.preserve_counts(),
                     .eval_priority = checked_priority(request.eval_priority())};
  if (request.enforce_index()) action.check_index = request.job_modify_index();
  if (request.submission().ByteSizeLong() > max_source_bytes) {
    warnings.emplace_back("the job's source is over 1 MiB, so it is not kept");
  } else if (is_source_secret) {
    warnings.emplace_back("the job's source holds its Vault or Consul token, so it is not kept");
  } else if (request.has_submission()) {
    action.source = std::move(*request.mutable_submission());
  }
  const auto held = std::make_shared<job::submit>(std::move(action));
  check_vault_policies(asked, held->job, vault_token, [held, warnings](call& same) {
    const state::job_key key{held->job.namespace_(), held->job.id()};
    same.agent.leader->send(key, {std::move(*held), job_reply(same, warning_text(warnings))});
  });
}

void validate(call& asked) {
  auto request = job_request(asked, acl::can::read_job);
  pb::ValidateReply reply;
  reply.set_driver_config_validated(true);
  if (const auto warnings = admit(asked.agent, *request.mutable_job())) {
    reply.set_warnings(warning_text(*warnings));
  } else {
    reply.set_error(warnings.error().message);
    for (const auto line : absl::StrSplit(reply.error(), '\n', absl::SkipEmpty())) {
      reply.add_validation_errors(std::string(line));
    }
  }
  asked.reply(reply);
}

void parse(call& asked) {
  const auto request = asked.body<pb::ParseRequest>();
  if (request.job_hcl().empty()) refuse(fault::invalid, "the request has no \"JobHCL\"");
  spec::job_file input{
      .file = {"input.hcl", request.job_hcl()},
      .format = request.hcl_v1() ? spec::job_format::hcl1 : spec::job_format::detect,
      .variables = {request.variable_flags().begin(), request.variable_flags().end()},
      .sandboxed = true};
  if (!request.variables().empty())
    input.variable_files.push_back({"variables.hcl", request.variables()});
  auto parsed = require(spec::parse_job(input));
  const auto& provider = asked.agent.config.server().default_service_provider();
  if (asked.flag("validate")) {
    auto copy = parsed.job;
    spec::choose_service_provider(copy, provider);
    if (const auto checked = spec::admit(copy); !checked) {
      refuse(fault::invalid, "{}", spec::locate(input, checked.error().message, "error"));
    }
  }
  if (request.canonicalize()) {
    spec::choose_service_provider(parsed.job, provider);
    require(spec::canonicalize(parsed.job));
  }
  asked.reply(parsed.job);
}

pb::DesiredUpdates updates_shape(const job::group_updates& counted) {
  pb::DesiredUpdates shown;
  shown.set_ignore(counted.ignore);
  shown.set_place(counted.place);
  shown.set_migrate(counted.migrate);
  shown.set_stop(counted.stop);
  shown.set_in_place_update(counted.in_place);
  shown.set_destructive_update(counted.destructive);
  shown.set_canary(counted.canary);
  shown.set_preemptions(counted.preemptions);
  return shown;
}

pb::JobDiff annotated_diff(const pb::Job& job, const job::preview& seen) {
  auto diff = spec::diff(seen.current ? &seen.current->job() : nullptr, job);
  for (auto& group : *diff.mutable_task_groups()) {
    const auto found = seen.updates.find(group.name());
    if (found == seen.updates.end()) continue;
    const auto& counted = found->second;
    for (const auto& [name, count] : {std::pair{"ignore", counted.ignore},
                                      {"create", counted.place},
                                      {"migrate", counted.migrate},
                                      {"destroy", counted.stop},
                                      {"in-place update", counted.in_place},
                                      {"create/destroy update", counted.destructive},
                                      {"canary", counted.canary}}) {
      if (count > 0) (*group.mutable_updates())[name] = count;
    }
  }
  return diff;
}

pb::PlanReply plan_shape(const call& asked, const pb::JobRequest& request,
                         const job::preview& seen) {
  const auto& agent = asked.agent;
  const auto& job = request.job();
  const auto records = agent.store->read();
  pb::PlanReply reply;
  reply.set_job_modify_index(seen.job_modify_index);
  reply.set_index(records.index());
  if (request.diff()) *reply.mutable_diff() = annotated_diff(job, seen);
  auto& annotations = *reply.mutable_annotations();
  for (const auto& [group, counted] : seen.updates) {
    (*annotations.mutable_desired_tg_updates())[group] = updates_shape(counted);
  }
  for (const auto& victim : seen.preempted) {
    auto placement = records.find_by_id<pb::Placement>(victim.allocation_id());
    if (placement && asked.who->may(acl::can::read_job, placement->namespace_())) {
      *annotations.add_preempted_allocs() =
          allocation_stub(records.with_observation(std::move(placement)));
    }
  }
  reply.mutable_failed_tg_allocs()->insert(seen.failures.begin(), seen.failures.end());
  if (job.periodic().enabled()) {
    const auto next = require(spec::next_launch(job.periodic(), agent.timers->now()));
    if (next) reply.set_next_periodic_launch(to_nanos(*next));
  }
  return reply;
}

void plan(call& asked) {
  auto request = std::make_shared<pb::JobRequest>(job_request(asked, acl::can::submit_job));
  if (passed_on(asked, request->job())) return;
  const auto warnings = warning_text(require(admit(asked.agent, *request->mutable_job())));
  const auto answer = [request, warnings](call& planned, const job::preview& seen) {
    planned.on_worker([request, warnings, seen](const call& same) {
      auto reply = plan_shape(same, *request, seen);
      reply.set_warnings(warnings);
      same.reply(reply, reply.index());
    });
  };
  const auto& job = request->job();
  asked.agent.leader->send({job.namespace_(), job.id()},
                           job::plan{job, asked.when_done<job::preview>(answer)});
}

void stop(call& asked) {
  const auto priority =
      std::min<std::uint64_t>(asked.number("eval_priority").value_or(0), INT64_MAX);
  const job::stop action{.purge = asked.flag("purge"),
                         .no_shutdown_delay = asked.flag("no_shutdown_delay"),
                         .eval_priority = checked_priority(static_cast<std::int64_t>(priority))};
  // As in Nomad, stopping what is not there succeeds.
  if (const auto records = asked.agent.store->read(); !live_head(records, asked.job())) {
    return job_reply(asked)(runtime::receipt{.index = records.index()});
  }
  asked.agent.leader->send(asked.job(), {action, job_reply(asked)});
}

// Only for a job that exists, so that a mistyped name starts no actor.
void send(call& asked, job::command command) {
  if (!live_head(asked.agent.store->read(), asked.job()))
    return command.reply(fail(fault::not_found, "job not found"));
  asked.agent.leader->send(asked.job(), std::move(command));
}

void evaluate(call& asked) {
  const auto request = asked.body<pb::EvaluateRequest>();
  asked.check_id(request.job_id());
  send(asked, {job::evaluate{.force_reschedule = request.eval_options().force_reschedule()},
               job_reply(asked)});
}

void revert(call& asked) {
  const auto request = asked.body<pb::RevertRequest>();
  asked.check_id(request.job_id());
  job::revert action{.version = request.job_version()};
  if (request.has_enforce_prior_version()) action.prior_version = request.enforce_prior_version();
  const auto go_on = [action](call& same) { send(same, {action, job_reply(same)}); };
  const auto records = asked.agent.store->read();
  const auto head = records.find<pb::JobHead>(asked.job());
  for (const auto& each : records.all_of<pb::JobVersion>(asked.job())) {
    if (head && each->revision() >= head->first_revision() &&
        each->job().version() == action.version) {
      require(check_namespace(each->job(), records));
      demand_volumes(*asked.who, each->job());
      return check_vault_policies(asked, each->job(), request.vault_token(), go_on);
    }
  }
  go_on(asked);
}

void set_stability(call& asked) {
  const auto request = asked.body<pb::StabilityRequest>();
  asked.check_id(request.job_id());
  send(asked, {job::set_stability{request.job_version(), request.stable()}, job_reply(asked)});
}

void force_launch(call& asked) { send(asked, {job::force_launch{}, job_reply(asked)}); }

void dispatched(const call& asked, const runtime::receipt& done) {
  pb::DispatchReply reply;
  reply.set_dispatched_job_id(done.child_id);
  reply.set_eval_id(done.eval_id);
  if (!done.eval_id.empty()) reply.set_eval_create_index(done.index);
  reply.set_job_create_index(done.index);
  reply.set_index(done.index);
  asked.reply(reply, done.index);
}

void dispatch(call& asked) {
  const auto request = asked.body<pb::DispatchRequest>();
  asked.check_id(request.job_id());
  job::dispatch action{.meta = {request.meta().begin(), request.meta().end()},
                       .payload = request.payload(),
                       .idempotency_token = asked.text("idempotency_token"),
                       .id_prefix = request.id_prefix_template(),
                       .priority = checked_priority(request.priority())};
  send(asked, {std::move(action), asked.when_done<runtime::receipt>(dispatched)});
}

}  // namespace

void add_job_write_routes(route_table& routes) {
  routes.write(method::put, "/v1/jobs", submit);
  routes.write(method::put, "/v1/job/*", submit);
  routes.write(method::erase, "/v1/job/*", stop);
  routes.write(method::put, "/v1/job/*/evaluate", evaluate);
  routes.write(method::put, "/v1/job/*/revert", revert);
  routes.write(method::put, "/v1/job/*/stable", set_stability);
  routes.write(method::put, "/v1/job/*/periodic/force", force_launch);
  routes.write(method::put, "/v1/job/*/dispatch", dispatch);
  routes.serve(method::put, "/v1/job/*/plan", home::server, plan).only_asks();
  routes.serve(method::put, "/v1/validate/job", home::server, validate).only_asks();
  routes.serve(method::put, "/v1/jobs/parse", home::agent, parse).slow().only_asks();
}

}  // namespace troupe::gateway
