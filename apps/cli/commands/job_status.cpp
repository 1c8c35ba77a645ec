// The commands that show a job.
#include <algorithm>

#include "apps/cli/agent_error.hpp"
#include "apps/cli/commands/commands.hpp"
#include "apps/cli/diff.hpp"
#include "apps/cli/explanation.hpp"
#include "apps/cli/lookup.hpp"
#include "apps/cli/views.hpp"

namespace troupe::cli {
namespace {

using json::text_of;

std::string path_of_chosen_job(context& call) {
  return job_path(find_job(call, call.args.operand(0)).id());
}

bool is_template(const pb::Job& job) { return job.has_parameterized() && !job.dispatched(); }

rows overview(const pb::Job& job) {
  rows lines{{"ID", job.id()},
             {"Name", job.name()},
             {"Submit Date", date(job.submit_time())},
             {"Type", job.type()},
             {"Priority", job.priority()},
             {"Datacenters", joined(job.datacenters())},
             {"Namespace", job.namespace_()},
             {"Node Pool", job.node_pool()},
             {"Status", job.status() + (job.stop() ? " (stopped)" : "")},
             {"Periodic", job.has_periodic()},
             {"Parameterized", is_template(job)}};
  if (!job.dispatch_idempotency_token().empty()) {
    lines.push_back({"Idempotency Token", job.dispatch_idempotency_token()});
  }
  if (job.has_periodic() && !is_template(job)) {
    lines.push_back(
        {"Next Periodic Launch", job.stop() ? "none (job stopped)" : next_launch(job.periodic())});
  }
  return lines;
}

void print_children(context& call, const pb::Job& job, const pb::ChildrenSummary& counts) {
  const bool dispatches = is_template(job);
  if (dispatches) {
    const auto& rules = job.parameterized();
    call.out.section("Parameterized Job",
                     fields({{"Payload", rules.payload()},
                             {"Required Metadata", joined(rules.meta_required(), ", ")},
                             {"Optional Metadata", joined(rules.meta_optional(), ", ")}}));
  }
  call.out.section(
      dispatches ? "Parameterized Job Summary" : "Children Job Summary",
      table({{"Pending", "Running", "Dead"}, {counts.pending(), counts.running(), counts.dead()}}));
  rows lines{{"ID", "Status"}};
  for (const auto& child : call.agent().list<pb::JobStub>("/jobs", {{"prefix", job.id() + "/"}})) {
    if (child.parent_id() == job.id()) lines.push_back({child.id(), text_of(child.status())});
  }
  call.out.section(dispatches ? "Dispatched Jobs" : "Previously Launched Jobs",
                   lines.size() > 1 ? table(lines) : "No instances found\n");
}

void print_summary(context& call, const pb::JobSummary& summary) {
  rows lines{
      {"Task Group", "Queued", "Starting", "Running", "Failed", "Complete", "Lost", "Unknown"}};
  for (const auto& [name, n] : sorted(summary.summary())) {
    lines.push_back({name, n.queued(), n.starting(), n.running(), n.failed(), n.complete(),
                     n.lost(), n.unknown()});
  }
  call.out.section("Summary", table(lines));
}

void print_evaluations(context& call, const std::vector<pb::Evaluation>& evaluations) {
  rows lines{{"ID", "Priority", "Triggered By", "Status", "Placement Failures"}};
  for (const auto& each : evaluations) {
    lines.push_back({call.id(each.id()), each.priority(), each.triggered_by(),
                     text_of(each.status()), placement_failures(each)});
  }
  call.out.section("Evaluations", table(lines));
}

// `evaluations` are newest first.
void print_waits(context& call, const pb::JobSummary& summary,
                 const std::vector<pb::Evaluation>& evaluations) {
  const bool queued = std::any_of(summary.summary().begin(), summary.summary().end(),
                                  [](const auto& group) { return group.second.queued() > 0; });
  const auto failed = std::ranges::find_if(
      evaluations, [](const auto& each) { return !each.failed_tg_allocs().empty(); });
  if (queued && failed != evaluations.end()) {
    std::string reasons;
    for (const auto& [group, metrics] : sorted(failed->failed_tg_allocs())) {
      reasons += fmt::format("Task Group \"{}\":\n{}", printable(group),
                             indent(placement_reasons(metrics), "  "));
    }
    call.out.section("Placement Failure", reasons);
  }

  rows later{{"Eval ID", "Eval Time"}};
  for (const auto& each : evaluations) {
    if (each.status() == pb::EVAL_PENDING && from_nanos(each.wait_until()) > now()) {
      later.push_back({call.id(each.id()), call.moment(each.wait_until())});
    }
  }
  if (later.size() > 1) call.out.section("Future Rescheduling Attempts", table(later));
}

void print_work(context& call, const std::string& path, const pb::JobSummary& summary) {
  print_summary(call, summary);
  auto evaluations = call.agent().list<pb::Evaluation>(path + "/evaluations");
  sort_newest_first(evaluations);
  if (call.args.on("evals") || call.args.on("verbose")) print_evaluations(call, evaluations);
  print_waits(call, summary, evaluations);

  const auto deployment = call.agent().get<pb::Deployment>(path + "/deployment");
  if (!deployment.id().empty()) {
    call.out.section("Latest Deployment",
                     fields({{"ID", call.id(deployment.id())},
                             {"Status", text_of(deployment.status())},
                             {"Description", deployment.status_description()}}));
    call.out.section("Deployed", deployment_groups(deployment));
  }
  call.out.section("Allocations",
                   allocation_table(call, call.agent().list<pb::Allocation>(
                                              path + "/allocations",
                                              {{"all", if_on(call.args.on("all-allocs"))}})));
}

// In the shape that Nomad gives since 1.7.
void print_status_json(context& call, const std::string& path) {
  const auto part = [&](const char* name) { return call.agent().fetch(path + name).body; };
  call.print_json(fmt::format(
      R"([{{"Summary":{},"Allocations":{},"LatestDeployment":{},"Evaluations":{}}}])",
      part("/summary"), part("/allocations"), part("/deployment"), part("/evaluations")));
}

void warn_of_missing_namespace(context& call) {
  const auto& space = call.agent().chosen().space;
  if (space.empty() || space == "*") return;
  try {
    call.agent().fetch("/namespace/" + escape(space));
  } catch (const agent_error& answer) {
    if (answer.status != not_found) return;
    call.out.complain(fmt::format("Warning: there is no namespace {:?}", space));
  }
}

int list_jobs(context& call) {
  return call.print_list<pb::JobStub>("/jobs", {}, [&](const auto& jobs) {
    if (jobs.empty()) warn_of_missing_namespace(call);
    return job_table(call, jobs);
  });
}

// The position in `history` of the version that -version names.
int chosen_version(const context& call, const pb::JobVersions& history) {
  const std::uint64_t wanted = call.args.number("version").value_or(0);
  for (int at = 0; at < history.versions_size(); ++at) {
    if (history.versions(at).version() == wanted) return at;
  }
  throw failure("The job has no version {}", wanted);
}

int inspect(context& call) {
  if (call.args.operands().empty()) {
    if (!call.args.on("json")) throw misuse("This command takes <job>");
    return list_jobs(call);
  }
  const auto path = path_of_chosen_job(call);
  std::string job;
  if (call.args.given("version")) {
    const auto history = call.agent().get<pb::JobVersions>(path + "/versions");
    job = json::encode(history.versions(chosen_version(call, history)));
  } else {
    job = call.agent().fetch(path).body;
  }
  call.print_json(call.args.on("json") ? job : fmt::format(R"({{"Job":{}}})", job));
  return 0;
}

void print_version(context& call, const pb::JobVersions& history, int at) {
  const pb::Job& job = history.versions(at);
  call.out.write(fields({{"Version", job.version()},
                         {"Stable", job.stable()},
                         {"Submit Date", date(job.submit_time())}}));
  if (call.args.on("full")) {
    call.out.line("Full        = JSON Job:");
    call.print_json(json::encode(job));
  }
  if (at < history.diffs_size()) {
    call.out.line("Diff        =");
    print_diff(call.out, history.diffs(at), false);
  } else if (at + 1 < history.versions_size()) {
    call.out.write("\n");
  }
}

int history(context& call) {
  const auto found = call.agent().get<pb::JobVersions>(path_of_chosen_job(call) + "/versions",
                                                       {{"diffs", if_on(call.args.on("p"))}});
  const bool one = call.args.given("version");
  const int first = one ? chosen_version(call, found) : 0;
  std::vector<std::string> encoded;
  for (int at = first; at < (one ? first + 1 : found.versions_size()); ++at) {
    if (call.args.on("json")) {
      encoded.push_back(json::encode(found.versions(at)));
    } else {
      print_version(call, found, at);
    }
  }
  if (call.args.on("json")) call.print_json(one ? encoded[0] : "[" + joined(encoded) + "]");
  return 0;
}

int allocs(context& call) {
  return call.print_list<pb::Allocation>(
      path_of_chosen_job(call) + "/allocations", {{"all", if_on(call.args.on("all"))}},
      [&](const auto& found) { return allocation_table(call, found); });
}

int deployments(context& call) {
  const auto path = path_of_chosen_job(call);
  if (!call.args.on("latest")) {
    return call.print_list<pb::Deployment>(
        path + "/deployments", {{"all", if_on(call.args.on("all"))}},
        [&](const auto& found) { return deployment_table(call, found); });
  }
  const auto reply = call.agent().fetch(path + "/deployment");
  const auto latest = decode<pb::Deployment>(reply);
  if (call.args.on("json")) {
    call.print_json(reply.body);
  } else {
    call.out.write(latest.id().empty() ? "No deployment found\n"
                                       : deployment_details(call, latest));
  }
  return 0;
}

int scaling_events(context& call) {
  const auto status = call.agent().get<pb::ScaleStatus>(path_of_chosen_job(call) + "/scale");
  std::multimap<std::int64_t, row, std::greater<>> events;
  for (const auto& [group, scale] : sorted(status.task_groups())) {
    for (const auto& event : scale.events()) {
      events.emplace(event.time(), row{group, event.has_count() ? cell(event.count()) : cell(""),
                                       event.previous_count(), event.error(), event.message(),
                                       event.eval_id(), date(event.time())});
    }
  }
  rows lines{{"Task Group", "Count", "PrevCount", "Error", "Message", "Eval ID", "Date"}};
  for (const auto& [time, line] : events) lines.push_back(line);
  if (!call.args.on("verbose")) hide(lines, {"Error", "Message", "Eval ID"});
  call.out.write(events.empty() ? "No events found\n" : table(lines));
  return 0;
}

constexpr std::string_view earlier_jobs = "Include those of an earlier job of the same name.";

}  // namespace

int job_status(context& call) {
  if (call.args.operands().empty()) return list_jobs(call);
  const auto stub = find_job(call, call.args.operand(0));
  const auto path = job_path(stub.id());
  if (call.args.on("json")) {
    print_status_json(call, path);
    return 0;
  }
  const auto job = call.agent().get<pb::Job>(path);
  auto lines = overview(job);
  add_why(call, "job", job.id(), lines);
  call.out.write(fields(lines));
  if (call.args.on("short")) return 0;
  if (job.has_periodic() || is_template(job)) {
    print_children(call, job, stub.job_summary().children());
  } else {
    print_work(call, path, stub.job_summary());
  }
  return 0;
}

commands job_status_commands() {
  return {
      {"job status",
       "[job]",
       "List jobs, or show one",
       "Shows a job's counts, why any of it waits, its latest deployment and its allocations.",
       {{"short", "", "Show only the job's own fields."},
        {"evals", "", "Show its evaluations too."},
        {"all-allocs", "", earlier_jobs},
        verbose_flag,
        json_flag,
        template_flag},
       job_status},
      {"job inspect",
       "[job]",
       "Print a job as JSON",
       "`job run -json` reads what this prints. With -json and no job, it lists all jobs.",
       {{"version", "n", "Print this version instead of the current one."},
        {"json", "", R"(Leave out the "Job" wrapper.)"},
        template_flag},
       inspect},
      {"job history",
       "<job>",
       "List a job's versions",
       "The newest comes first.",
       {{"p", "", "Show how each differs from the one before."},
        {"full", "", "Show each in full."},
        {"version", "n", "Show only this version."},
        json_flag,
        template_flag},
       history},
      {"job allocs",
       "<job>",
       "List a job's allocations",
       "",
       {{"all", "", earlier_jobs}, verbose_flag, json_flag, template_flag},
       allocs},
      {"job deployments",
       "<job>",
       "List a job's deployments",
       "",
       {{"latest", "", "Show only the latest, in detail."},
        {"all", "", earlier_jobs},
        verbose_flag,
        json_flag,
        template_flag},
       deployments},
      {"job scaling-events",
       "<job>",
       "List the latest changes to a job's counts",
       "",
       {verbose_flag},
       scaling_events},
  };
}

}  // namespace troupe::cli
