// How a group is updated, moved, restarted and replaced.
#include <chrono>

#include "spec/job/admit.hpp"
#include "spec/job/checks.hpp"
#include "spec/job/job_type.hpp"
#include "spec/text/duration.hpp"

namespace troupe::spec {
namespace {

using namespace std::chrono_literals;

void require_shorter(std::string_view first, std::int64_t shorter, std::string_view second,
                     std::int64_t longer, findings& found) {
  if (shorter < longer) return;
  found.error("{} ({}) must be shorter than {} ({})", first, format_duration(duration(shorter)),
              second, format_duration(duration(longer)));
}

// What update and migrate share.
template <class Strategy>
void check_health(const Strategy& strategy, std::string_view choices, findings& found) {
  found.require_at_least("max_parallel", strategy.max_parallel(), 0);
  found.require_one_of("health_check", strategy.health_check(), choices);
  found.require_duration("min_healthy_time", strategy.min_healthy_time(), 0s);
  found.require_duration("healthy_deadline", strategy.healthy_deadline(), 1ns);
  require_shorter("min_healthy_time", strategy.min_healthy_time(), "healthy_deadline",
                  strategy.healthy_deadline(), found);
}

void check_update(const pb::Job& job, const pb::UpdateStrategy& update, findings& found) {
  const findings::within block(found, "update");
  found.require(!is_batch_work(job), "a {} job cannot have it", job.type());
  check_health(update, "checks task_states manual", found);
  found.require_duration("stagger", update.stagger(), 1ns);
  found.require_duration("progress_deadline", update.progress_deadline(), 0s);
  if (update.progress_deadline() > 0) {
    require_shorter("healthy_deadline", update.healthy_deadline(), "progress_deadline",
                    update.progress_deadline(), found);
  }
  found.require_between("canary", update.canary(), 0, max_job_count);
  found.require(!update.auto_promote() || update.canary() > 0,
                "auto_promote needs a canary count above 0");
  if (update.canary() > 0 && job.type() == "system")
    found.warn("canary has no effect in a system job");
}

void check_reschedule(const pb::Job& job, const pb::ReschedulePolicy& policy, findings& found) {
  const findings::within block(found, "reschedule");
  if (runs_on_every_node(job)) {
    found.error("a {} job cannot have it", job.type());
    return;
  }
  found.require_at_least("attempts", policy.attempts(), 0);
  if (policy.attempts() <= 0 && !policy.unlimited()) return;
  found.require(policy.attempts() <= 0 || !policy.unlimited(),
                "attempts is {} and unlimited is true: set attempts = 0 or unlimited = false",
                policy.attempts());
  found.require_duration("delay", policy.delay(), 5s);
  found.require_one_of("delay_function", policy.delay_function(), "constant exponential fibonacci");
  if (policy.delay_function() != "constant") {
    found.require_duration("max_delay", policy.max_delay(), duration(policy.delay()));
  }
  found.require_duration("interval", policy.interval(), policy.unlimited() ? 0s : 15s);
}

void check_disconnect(const pb::Job& job, const pb::TaskGroup& group, findings& found) {
  const pb::DisconnectStrategy& disconnect = group.disconnect();
  found.require_duration("max_client_disconnect", group.max_client_disconnect(), 0s);
  found.require_duration("stop_after_client_disconnect", group.stop_after_client_disconnect(), 0s);
  found.require_duration("disconnect.lost_after", disconnect.lost_after(), 0s);
  found.require_duration("disconnect.stop_on_client_after", disconnect.stop_on_client_after(), 0s);
  const auto agree = [](std::int64_t older, std::int64_t newer) {
    return older == 0 || newer == 0 || older == newer;
  };
  found.require(agree(group.max_client_disconnect(), disconnect.lost_after()),
                "set max_client_disconnect or disconnect.lost_after, not both");
  found.require(agree(group.stop_after_client_disconnect(), disconnect.stop_on_client_after()),
                "set stop_after_client_disconnect or disconnect.stop_on_client_after, not both");
  found.require(!group.prevent_reschedule_on_lost() || !disconnect.replace(),
                "prevent_reschedule_on_lost and disconnect.replace contradict each other");
  const bool outlives = group.max_client_disconnect() > 0 || disconnect.lost_after() > 0;
  const bool stops =
      group.stop_after_client_disconnect() > 0 || disconnect.stop_on_client_after() > 0;
  found.require(!outlives || !stops,
                "a disconnected group either keeps running (lost_after, max_client_disconnect) or "
                "stops (stop_on_client_after, stop_after_client_disconnect), not both");
  found.require(!stops || !runs_on_every_node(job), "a {} job cannot stop on disconnecting",
                job.type());
  if (group.has_disconnect()) {
    found.require_one_of("disconnect.reconcile", disconnect.reconcile(),
                         "best_score keep_original keep_replacement longest_running");
  }
}

void check_scaling(const pb::TaskGroup& group, findings& found) {
  const findings::within block(found, "scaling");
  const pb::ScalingPolicy& scaling = group.scaling();
  found.require_one_of("type", scaling.type(), "horizontal");
  found.require_at_least("min", scaling.min(), 0);
  if (scaling.has_max()) {
    found.require_between("the group's count", group.count(), scaling.min(), scaling.max());
  } else {
    found.error("it needs max");
  }
}

}  // namespace

void check_restart(const pb::RestartPolicy& restart, findings& found) {
  const findings::within block(found, "restart");
  found.require_one_of("mode", restart.mode(), "delay fail");
  found.require_at_least("attempts", restart.attempts(), 0);
  found.require_duration("interval", restart.interval(), 5s);
  found.require_duration("delay", restart.delay(), 0s);
  found.require(restart.attempts() != 0 || restart.mode() != "delay",
                R"(with 0 attempts the mode must be "fail")");
  if (restart.attempts() > 0 && restart.delay() > restart.interval() / restart.attempts()) {
    found.error("{} attempts with a delay of {} do not fit in an interval of {}",
                restart.attempts(), format_duration(duration(restart.delay())),
                format_duration(duration(restart.interval())));
  }
}

void check_policies(const pb::Job& job, const pb::TaskGroup& group, findings& found) {
  if (group.has_update()) check_update(job, group.update(), found);
  if (group.has_migrate()) {
    const findings::within block(found, "migrate");
    found.require(!is_batch_work(job) && !runs_on_every_node(job), "a {} job cannot have it",
                  job.type());
    check_health(group.migrate(), "checks task_states", found);
  }
  check_restart(group.restart(), found);
  if (group.has_reschedule()) check_reschedule(job, group.reschedule(), found);
  check_disconnect(job, group, found);
  if (group.has_scaling()) check_scaling(group, found);
}

}  // namespace troupe::spec
