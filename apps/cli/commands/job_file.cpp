// The commands that read or write a job file.
#include <unistd.h>

#include "apps/cli/agent_error.hpp"
#include "apps/cli/commands/commands.hpp"
#include "apps/cli/diff.hpp"
#include "apps/cli/files.hpp"
#include "apps/cli/lookup.hpp"
#include "apps/cli/monitor.hpp"
#include "apps/cli/views.hpp"
#include "spec/job/admit.hpp"
#include "spec/job/locate.hpp"
#include "spec/job/parse.hpp"
#include "spec/text/words.hpp"

namespace troupe::cli {
namespace {

constexpr int plan_failed = 255;

constexpr std::string_view example_job =
    R"(# Run this with `troupe job run`, against `troupe agent -dev`.
job "example" {
  # A service is kept running. A "batch" job runs to its end, and a "system" job on every node.
  type = "service"

  # The tasks of a group share a node. Each copy of a group is an allocation.
  group "greeter" {
    count = 1

    # A change replaces one allocation at a time, and is undone if the new ones fail.
    update {
      max_parallel     = 1
      min_healthy_time = "2s"
      auto_revert      = true
    }

    # Troupe picks a free port, and tells the task in NOMAD_PORT_http.
    network {
      port "http" {}
    }

    task "greet" {
      # raw_exec runs a program with no isolation, so a client must turn it on. -dev does.
      driver = "raw_exec"

      config {
        command = "/bin/sh"
        args    = ["-c", "while echo \"$GREETING from $NOMAD_ADDR_http\"; do sleep 5; done"]
      }

      env {
        GREETING = "Hello"
      }

      # In MHz and MiB. The task is placed only on a node with this much to spare.
      resources {
        cpu    = 100
        memory = 64
      }
    }
  }
}
)";

std::map<std::string, std::string> variables_from_environment() {
  constexpr std::string_view prefix = "NOMAD_VAR_";
  std::map<std::string, std::string> variables;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with(prefix)) variables.insert(key_and_value(text.substr(prefix.size()), text));
  }
  return variables;
}

spec::job_file read_job_file(context& call) {
  const auto& args = call.args;
  if (args.on("json") && args.on("hcl1")) throw misuse("Give -json or -hcl1, but not both");
  const auto path = args.operand(0);
  spec::job_file input{.file = {path == "-" ? "<stdin>" : path, call.out.read(path)},
                       .environment = variables_from_environment(),
                       .variables = args.pairs("var"),
                       .strict = args.on("hcl2-strict", true)};
  if (args.on("json")) input.format = spec::job_format::json;
  if (args.on("hcl1")) input.format = spec::job_format::hcl1;
  for (const auto& file : args.all("var-file")) {
    input.variable_files.push_back({file, call.out.read(file)});
  }
  return input;
}

// A job's own region and namespace outrank the flags.
api& agent_for(context& call, const pb::Job& job) {
  if (!job.region().empty()) call.agent().use_region(job.region());
  if (!job.namespace_().empty()) call.agent().use_namespace(job.namespace_());
  return call.agent();
}

// A job that the agent refuses is shown with the place of each fault.
http_reply send_job(context& call, const std::string& path, const pb::JobRequest& request,
                    const spec::job_file& source) {
  try {
    return agent_for(call, request.job()).put(path, request);
  } catch (const bad_request& refusal) {
    throw failure("The agent refused the job:\n{}", spec::locate(source, refusal.cause, "error"));
  }
}

void warn(context& call, const std::string& warnings) {
  if (!warnings.empty()) call.out.write(ink::yellow, "Job Warnings:\n" + warnings + "\n\n");
}

int run(context& call) {
  const spec::job_file source = read_job_file(call);
  auto parsed = must(spec::parse_job(source));
  pb::JobRequest request;
  *request.mutable_job() = std::move(parsed.job);
  if (call.args.on("output")) {
    call.print_json(json::encode(request));
    return 0;
  }
  *request.mutable_submission() = std::move(parsed.submission);
  request.set_enforce_index(call.args.given("check-index"));
  request.set_job_modify_index(call.args.number("check-index").value_or(0));
  request.set_eval_priority(call.args.count("eval-priority"));
  if (call.args.given("vault-token")) {
    request.mutable_job()->set_vault_token(call.args.text("vault-token"));
  }
  request.set_preserve_counts(call.args.on("preserve-counts"));
  request.set_policy_override(call.args.on("policy-override"));
  const pb::Job& job = request.job();
  const auto reply = decode<pb::JobReply>(send_job(call, "/jobs", request, source));

  warn(call, reply.warnings());
  if (call.args.on("detach") || reply.eval_id().empty()) {
    call.out.line("Job registration successful");
  }
  if (job.has_periodic() && !job.has_parameterized()) {
    const auto launch = next_launch(job.periodic());
    if (!launch.empty()) call.out.line("Approximate next launch time: {}", launch);
  }
  return follow_unless_detached(call, reply.eval_id());
}

int validate(context& call) {
  const spec::job_file source = read_job_file(call);
  auto job = must(spec::parse_job(source)).job;
  const auto warnings = spec::admit(job);
  if (!warnings) {
    throw failure("Job validation errors:\n{}",
                  spec::locate(source, warnings.error().message, "error"));
  }
  if (!warnings->empty()) warn(call, spec::locate(source, joined(*warnings, "\n"), "warning"));
  call.out.line("Job validation successful");
  return 0;
}

void print_dry_run(context& call, const pb::Job& job, const pb::PlanReply& plan) {
  call.out.write(ink::bold, "Scheduler dry-run:\n");
  if (plan.failed_tg_allocs().empty()) {
    call.out.write(ink::green, "- All tasks successfully allocated.\n");
  } else {
    call.out.write(ink::yellow, "- WARNING: Failed to place all allocations.\n" +
                                    indent(unplaced_groups(plan.failed_tg_allocs()), "  "));
  }
  if (plan.next_periodic_launch() > 0 && !job.has_parameterized()) {
    call.out.line("- If submitted now, next periodic launch would be at {}.",
                  launch_time(job.periodic(), from_nanos(plan.next_periodic_launch())));
  }
  if (!plan.annotations().preempted_allocs().empty()) {
    rows lines{{"Alloc ID", "Job ID", "Task Group"}};
    for (const auto& victim : plan.annotations().preempted_allocs()) {
      lines.push_back({victim.id(), victim.job_id(), victim.task_group()});
    }
    call.out.section("Preemptions:", table(lines));
  }
  call.out.write("\n");
}

bool changes_allocations(const pb::PlanReply& plan) {
  const auto& groups = plan.annotations().desired_tg_updates();
  return std::any_of(groups.begin(), groups.end(), [](const auto& group) {
    const pb::DesiredUpdates& n = group.second;
    return n.place() + n.stop() + n.migrate() + n.destructive_update() + n.canary() > 0;
  });
}

std::string command_to_apply(const arguments& args, std::uint64_t index) {
  std::string line = fmt::format("troupe job run -check-index {}", index);
  for (const auto* name :
       {"namespace", "region", "json", "hcl1", "hcl2-strict", "var-file", "var"}) {
    for (const auto& value : args.all(name))
      line += fmt::format(" -{}={}", name, spec::for_shell(value));
  }
  return line + " " + spec::for_shell(args.operand(0));
}

int plan(context& call) {
  const spec::job_file source = read_job_file(call);
  pb::JobRequest request;
  *request.mutable_job() = must(spec::parse_job(source)).job;
  request.set_diff(call.args.on("diff", true));
  request.set_policy_override(call.args.on("policy-override"));
  const pb::Job& job = request.job();
  if (job.id().empty()) throw failure("The job has no ID");
  const auto reply =
      decode<pb::PlanReply>(send_job(call, job_path(job.id()) + "/plan", request, source));

  if (request.diff()) print_diff(call.out, reply.diff(), call.args.on("verbose"));
  print_dry_run(call, job, reply);
  warn(call, reply.warnings());
  call.out.line("Job Modify Index: {}", reply.job_modify_index());
  call.out.line("To run it only if nobody has changed the job since this plan:\n\n{}",
                command_to_apply(call.args, reply.job_modify_index()));
  return changes_allocations(reply) ? 1 : 0;
}

std::string without_comments(std::string_view text) {
  std::string kept;
  while (!text.empty()) {
    const auto line = text.substr(0, text.find('\n') + 1);
    if (line[line.find_first_not_of(' ')] != '#') kept += line;
    text.remove_prefix(line.size());
  }
  return kept;
}

int init(context& call) {
  const auto path = call.args.operands().empty() ? "example.nomad.hcl" : call.args.operand(0);
  const auto text =
      call.args.on("short") ? without_comments(example_job) : std::string(example_job);
  write_new_file(path, text);
  call.out.line("Example job file written to {}", path);
  return 0;
}

std::vector<flag> with_file_flags(std::vector<flag> flags) {
  flags.insert(
      flags.end(),
      {{"var", "key=value", "Set an HCL variable, as NOMAD_VAR_key does. May be given again."},
       {"var-file", "path", "Set HCL variables from a file. May be given again."},
       {"json", "", R"(The file is JSON, with or without the "Job" wrapper.)"},
       {"hcl1", "", "The file is in the older HCL1 style."},
       {"hcl2-strict", "", "Refuse a value for a variable that is not declared. On by default."},
       vault_token_flag,
       refuse("vault-namespace", "name", "Set `namespace` in the job's vault block.")});
  return flags;
}

constexpr flag policy_override_flag{"policy-override", "",
                                    "Override Sentinel policies, of which Troupe has none."};

}  // namespace

commands job_file_commands() {
  return {
      {"job run", "<path>", "Run a job, or update one",
       "Reads the job file, or standard input for -, and follows the evaluation and the "
       "deployment. Ctrl-C only stops the following. Exits 0 on success, 2 if some of the work "
       "could not be placed, and 1 on any other failure.",
       with_file_flags(
           {{"check-index", "n",
             "Go on only if the job's modify index is this one; for 0, only if the job is new."},
            detach_flag,
            eval_priority_flag,
            {"output", "", "Print the job as JSON instead of running it. Needs no agent."},
            {"preserve-counts", "", "Keep the counts that the job's groups have now."},
            policy_override_flag,
            verbose_flag,
            consul_token_flag,
            refuse("consul-namespace", "name", "Troupe uses no Consul namespaces.")}),
       run},
      {"job validate", "<path>", "Check a job file",
       "Applies the checks that a server would, and needs no agent.", with_file_flags({}),
       validate},
      {.name = "job plan",
       .operands = "<path>",
       .summary = "Show what running a job file would change",
       .details = "Changes nothing. Exits 0 if no allocation would start or stop, 1 if some would, "
                  "and 255 on an error.",
       .flags = with_file_flags({{"diff", "", "Show how the job differs. On by default."},
                                 policy_override_flag,
                                 {"verbose", "", "Show every field of what is added or deleted."}}),
       .run = plan,
       .failure_code = plan_failed},
      {"job init",
       "[path]",
       "Write an example job file",
       "The file is example.nomad.hcl unless named. An existing file is left alone.",
       {{"short", "", "Leave out the comments."},
        refuse("connect", "", "Troupe has no service mesh."),
        refuse("template", "name", "Troupe stores no job templates."),
        refuse("list-templates", "", "Troupe stores no job templates.")},
       init},
  };
}

}  // namespace troupe::cli
