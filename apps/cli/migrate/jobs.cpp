// Copies jobs. One that is copied as it is would run in both clusters, so most arrive stopped.
#include <fmt/ranges.h>
#include <re2/re2.h>

#include "actors/access/rules.hpp"
#include "apps/cli/migrate/migration.hpp"
#include "net/api.pb.h"
#include "spec/job/impact.hpp"
#include "spec/job/job_type.hpp"
#include "spec/text/words.hpp"

namespace troupe::cli::migrate {
namespace {

bool is_one_off(const pb::Job& job) {
  return spec::is_batch_work(job) && !job.has_periodic() && !job.has_parameterized();
}

// `present` is Troupe's job of that name, if it has one.
bool arrives_stopped(const choices& asked, const pb::Job& theirs, const pb::Job* present) {
  if (asked.start && !asked.jobs.empty()) return false;
  // Two copies of a service share its load, but two of a batch job do its work twice.
  const bool may_run_twice = !spec::is_batch_work(theirs) || theirs.has_parameterized();
  if (asked.start && may_run_twice && !theirs.stop()) return false;
  if (present == nullptr) return theirs.stop() || !theirs.has_parameterized();
  return present->stop();
}

// Scaling and stopping each make a version that has no source of its own.
std::optional<pb::JobSubmission> find_submission(source& from, const std::string& path,
                                                 const pb::Job& job) {
  const auto of_version = [&](std::uint64_t version) -> std::optional<pb::JobSubmission> {
    const auto text = from.find(path + "/submission", {{"namespace", job.namespace_()},
                                                       {"version", std::to_string(version)}});
    if (!text) return std::nullopt;
    pb::JobSubmission kept;
    decode_settings(*text, kept);
    return kept;
  };
  if (auto kept = of_version(job.version()); kept || job.version() == 0) return kept;
  pb::JobVersions history;
  decode_settings(from.read(path + "/versions", {{"namespace", job.namespace_()}}), history);
  for (pb::Job& earlier : *history.mutable_versions()) {
    if (earlier.version() >= job.version()) continue;
    if (earlier.task_groups_size() != job.task_groups_size()) break;
    earlier.set_stop(job.stop());
    for (int i = 0; i < job.task_groups_size(); ++i) {
      earlier.mutable_task_groups(i)->set_count(job.task_groups(i).count());
    }
    if (!spec::same_specification(earlier, job)) break;
    if (auto kept = of_version(earlier.version())) return kept;
  }
  return std::nullopt;
}

// Troupe keeps no source that holds a job's token, and here cannot be told what the token is.
bool may_hold_token(const pb::JobSubmission& kept) {
  static const RE2 setting(
      R"(\b(vault|consul)_token"?\s*[=:]|(?i:"(vault|consul)token")\s*:\s*"[^"])");
  return RE2::PartialMatch(kept.source(), setting);
}

// Nomad fills this in and Troupe does not, so running the job's own file would replace the task.
void drop_unused_signal(pb::Task& task) {
  if (task.vault().change_mode() != "signal" && task.vault().change_signal() == "SIGHUP") {
    task.mutable_vault()->clear_change_signal();
  }
}

// Troupe gives it its own region and indexes.
pb::JobRequest request_for(pb::Job job) {
  job.clear_region();
  job.clear_version_tag();
  for (auto& group : *job.mutable_task_groups()) {
    for (auto& task : *group.mutable_tasks()) drop_unused_signal(task);
    if (!group.has_scaling()) continue;
    group.mutable_scaling()->clear_create_index();
    group.mutable_scaling()->clear_modify_index();
  }
  pb::JobRequest request;
  *request.mutable_job() = std::move(job);
  return request;
}

// Throws all that Troupe has against the job, and otherwise returns its warnings.
std::string validate(const migration& run, destination& to, pb::JobRequest request,
                     const std::optional<std::string>& unknown_setting) {
  std::vector<std::string> faults;
  auto& job = *request.mutable_job();
  if (run.is_imagined(kind::space, job.namespace_())) {
    const auto allowed = access::check_capabilities(run.spaces.at(job.namespace_()), job);
    if (!allowed) faults.push_back(allowed.error().message);
    job.set_namespace_("default");
  }
  if (run.is_imagined(kind::pool, job.node_pool())) job.set_node_pool("default");
  const auto reply = decode<pb::ValidateReply>(to.put("/validate/job", request));
  if (!reply.error().empty()) faults.push_back(reply.error());
  if (unknown_setting) faults.push_back(*unknown_setting);
  if (!faults.empty()) throw refusal("{}", fmt::join(faults, "\n"));
  return reply.warnings();
}

// Names and never values, which may be secrets.
template <class Diff>
void name_changes(const Diff& diff, const std::string& within, std::set<std::string>& names) {
  const auto add = [&](const auto& parts) {
    for (const auto& part : parts) {
      if (part.type() != "None") names.insert(within + part.name());
    }
  };
  add(diff.fields());
  add(diff.objects());
}

// Troupe compares them, as it adds to a job what its own config says.
std::set<std::string> differences(destination& to, const std::string& path, pb::JobRequest request,
                                  const pb::Job& present) {
  request.mutable_job()->set_stop(present.stop());
  request.set_diff(true);
  const auto diff = decode<pb::PlanReply>(to.put(path + "/plan", request)).diff();
  std::set<std::string> names;
  name_changes(diff, "", names);
  for (const auto& group : diff.task_groups()) {
    if (group.type() == "Added" || group.type() == "Deleted") {
      names.insert(group.name());
      continue;
    }
    name_changes(group, group.name() + ".", names);
    for (const auto& task : group.tasks()) {
      const auto name = fmt::format("{}.{}", group.name(), task.name());
      if (task.type() == "Edited") name_changes(task, name + ".", names);
      if (task.type() == "Added" || task.type() == "Deleted") names.insert(name);
    }
  }
  return names;
}

// Says what becomes of a job that Troupe has already.
void compare(const choices& asked, const std::set<std::string>& differing, const pb::Job& present,
             object& each) {
  if (differing.empty()) {
    return each.set_outcome(present.stop() == each.stopped() ? report::SAME : report::STARTED);
  }
  each.add_details(fmt::format("Troupe's differs in {}", fmt::join(differing, ", ")));
  each.set_outcome(asked.overwrite ? report::REPLACED : report::DIFFERS);
  const bool would_rerun = is_one_off(present) && !(asked.start && !asked.jobs.empty());
  if (!asked.overwrite) {
    each.set_stopped(present.stop());
  } else if (would_rerun && present.status() == "dead") {
    each.set_stopped(true);
  }
}

void copy_job(const migration& run, ends& at, object& each) {
  const auto path = "/job/" + escape(each.name());
  const query in_space{{"namespace", each.namespace_()}};
  pb::Job theirs;
  const auto unknown_setting = decode_settings(at.from.read(path, in_space), theirs);
  if (theirs.id() != each.name()) throw unreadable("the source takes its ID for another route");
  if (!theirs.parent_id().empty()) throw refusal("it is a child of {:?}", theirs.parent_id());
  auto request = request_for(theirs);
  const auto warnings = validate(run, at.to, request, unknown_setting);

  pb::Job present;
  const auto found = at.to.find(path, in_space);
  if (found) must(json::decode(*found, present));
  each.set_stopped(arrives_stopped(run.asked, theirs, found ? &present : nullptr));
  each.set_outcome(report::COPIED);
  if (found) compare(run.asked, differences(at.to, path, request, present), present, each);
  if (each.outcome() == report::SAME || each.outcome() == report::DIFFERS) return;

  for (const auto line : spec::split(warnings, "\n")) {
    if (line.starts_with("* ")) each.add_details(fmt::format("warning: {}", line.substr(2)));
  }
  if (auto kept = find_submission(at.from, path, theirs); kept && may_hold_token(*kept)) {
    each.add_details(
        "warning: its source text may hold a Vault or Consul token, so it is not kept");
  } else if (kept) {
    *request.mutable_submission() = std::move(*kept);
  }
  if (run.asked.dry_run) return;
  request.mutable_job()->set_stop(each.stopped());
  request.mutable_job()->set_vault_token(run.asked.vault_token);
  request.set_enforce_index(true);
  request.set_job_modify_index(present.job_modify_index());
  at.to.put("/jobs", request);
}

}  // namespace

void copy_jobs(migration& run) {
  std::vector<place> names;
  const auto& space = run.asked.only_space;
  for (const auto& id : std::set(run.asked.jobs.begin(), run.asked.jobs.end())) {
    names.push_back({space.empty() ? "default" : space, id});
  }
  std::int64_t live_children = 0;
  std::int64_t dead_children = 0;
  run.each_in_spaces<pb::JobStub>(kind::job, "/jobs", [&](pb::JobStub& each) {
    if (each.parent_id().empty()) return names.push_back({each.namespace_(), each.id()});
    ++(each.status() == pb::JOB_DEAD ? dead_children : live_children);
  });
  run.copy_all(kind::job, names, copy_job);
  run.leave("unfinished child job", live_children, "let each finish in the source");
  run.leave("finished child job", dead_children, "history stays in the source");
}

}  // namespace troupe::cli::migrate
