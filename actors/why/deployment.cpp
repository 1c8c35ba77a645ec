// What a deployment waits for, or what ended it.
#include <algorithm>

#include "actors/deployment/logic.hpp"
#include "actors/why/inquiry.hpp"

namespace troupe::why {
namespace {

pb::Reason about(const pb::Deployment& record, saying said) {
  said.text = fmt::format("deployment {} {}", short_id(record.id()), said.text);
  return say("deployment", record.id(), std::move(said));
}

// Those that were judged unhealthy come first. One that has been replaced no longer matters.
members unproven(const dossier& file, const pb::Deployment& record) {
  members found;
  for (const auto& one : file.allocations) {
    if (one.placement->deployment_id() != record.id() || is_healthy(one)) continue;
    // A canary that was merely stopped is an effect of the failure, and not its cause.
    const bool went_wrong = one.verdict() != nullptr || one.status() == pb::CLIENT_FAILED ||
                            one.status() == pb::CLIENT_LOST;
    if (one.wanted() || (state::finished(record.status()) && went_wrong)) found.push_back(&one);
  }
  std::ranges::stable_partition(found, [](const auto* one) { return one->verdict() != nullptr; });
  return found;
}

pb::Reason explain_result(inquiry& asking, const dossier& file, const pb::Deployment& record) {
  saying said{.text = "succeeded", .since = record.modify_time()};
  if (record.status() == pb::DEPLOYMENT_SUCCESSFUL) return about(record, std::move(said));
  const bool failed = record.status() == pb::DEPLOYMENT_FAILED;
  said.text =
      fmt::format("{} ({})", failed ? "failed" : "was cancelled", record.status_description());
  if (failed && file.head && record.job_revision() == file.head->revision()) {
    said.remedy = fmt::format("Run a mended job, or go back with `troupe job revert{} {} VERSION`.",
                              namespace_flag(record.namespace_()), for_shell(record.job_id()));
  }
  auto reason = about(record, std::move(said));
  if (!failed) return reason;
  add_causes(reason, unproven(file, record), [&](const state::allocation& one) {
    auto cause = explain_alone(asking, one);
    // One that was stopped for its verdict has a better story than being stopped.
    if (one.status() == pb::CLIENT_COMPLETE && one.verdict() != nullptr) {
      cause.set_text(fmt::format("allocation {} was not healthy in time", short_id(one.id())));
    }
    return cause;
  });
  if (reason.causes().empty() && file.head && record.job_revision() == file.head->revision()) {
    for (auto& cause : explain_unplaced(asking, file)) add_cause(reason, std::move(cause));
  }
  return reason;
}

struct shortfall {
  int canaries = 0;
  int allocations = 0;
  bool needs_operator = false;
};

shortfall count_missing(const pb::Deployment& record) {
  shortfall missing;
  for (const auto& [name, group] : record.task_groups()) {
    if (deployment::awaits_promotion(group)) {
      missing.canaries += std::max(group.desired_canaries() - group.healthy_allocs(), 0);
      missing.needs_operator |= !group.auto_promote();
    } else {
      missing.allocations += std::max(group.desired_total() - group.healthy_allocs(), 0);
    }
  }
  return missing;
}

}  // namespace

pb::Reason explain_deployment(inquiry& asking, const pb::Deployment& record) {
  const auto& file = asking.file_on(state::job_of(record));
  if (state::finished(record.status())) return explain_result(asking, file, record);
  const auto named = namespace_flag(record.namespace_()) + ' ' + short_id(record.id());
  if (record.status() == pb::DEPLOYMENT_PAUSED) {
    return about(record, {.wait = "paused",
                          .text = "is paused",
                          .since = record.modify_time(),
                          .ends = "an operator resumes it",
                          .remedy = fmt::format("Run `troupe deployment resume{}`.", named)});
  }
  const auto missing = count_missing(record);
  if (missing.needs_operator && missing.canaries + missing.allocations == 0) {
    return about(record, {.wait = "promotion",
                          .text = "waits for an operator to promote its healthy canaries",
                          .since = record.modify_time(),
                          .ends = "it is promoted or failed",
                          .remedy = fmt::format("Run `troupe deployment promote{0}`, or `troupe "
                                                "deployment fail{0}`.",
                                                named)});
  }

  const auto deadline = deployment::next_deadline(record);
  const auto wanted =
      missing.canaries > 0
          ? counted(missing.canaries, "healthy canary", "healthy canaries")
          : counted(missing.allocations, "more healthy allocation", "more healthy allocations");
  auto reason =
      about(record, {.wait = "rollout",
                     .text = "waits for " + wanted,
                     .since = record.create_time(),
                     .deadline = deadline ? to_nanos(*deadline) : 0,
                     .ends = deadline ? "enough are healthy, or it fails at its progress deadline"
                                      : "enough are healthy"});
  asking.blame_actor(reason, "deployment", record.id());
  for (auto& cause : explain_unplaced(asking, file)) add_cause(reason, std::move(cause));
  add_causes(reason, unproven(file, record),
             [&](const state::allocation& one) { return explain_alone(asking, one); });
  return reason;
}

}  // namespace troupe::why
