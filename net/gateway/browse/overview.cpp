// What needs attention, and how the cluster stands.
#include <array>
#include <map>
#include <tuple>

#include "net/gateway/access/bearer.hpp"
#include "net/gateway/browse/glance.hpp"
#include "net/gateway/browse/table.hpp"

namespace troupe::gateway::browse {
namespace {

using namespace std::chrono_literals;
using pb::Placement;
using state::outline;
using state::snapshot;

constexpr duration patience = 2min;        // With an allocation that is pending.
constexpr duration restart_memory = 5min;  // A task that has run for this long has recovered.
constexpr std::size_t most_of_a_problem = 10;

// Worst first.
enum class problem : std::uint8_t { down, blocked, failing, waiting, promotion, draining };
constexpr std::array<std::string_view, 6> problem_names{"down",    "blocked",   "failing",
                                                        "waiting", "promotion", "draining"};

struct finding {
  problem is = problem::down;
  std::string_view kind;
  std::string id;
  std::string_view space, job, name;
  std::string text;
  std::uint64_t count = 0;
  std::int64_t since = 0;
  std::string_view allocation;
};

std::string counted(std::uint64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

// The allocations of one job that share a trouble.
struct troubled {
  std::uint64_t count = 0;
  std::int64_t since = 0;  // Of the one that has had it longest, which is the example.
  std::string_view example;

  void add(std::string_view id, std::int64_t began) {
    if (count++ > 0 && began >= since) return;
    since = began;
    example = id;
  }
};

struct job_troubles {
  std::map<std::int64_t, troubled> failed;  // By revision: those of a replaced version are history.
  troubled restarting, waiting;
};

// When a task that is in a loop of restarts last did so, or else 0.
std::int64_t looping_since(const allocation_glance& member, instant now) {
  using pb::TaskState;
  std::int64_t found = 0;
  member.observed.each_value(pb::Observation::kTaskStatesFieldNumber, [&](const outline& task) {
    const auto restarts = task.number(TaskState::kRestartsFieldNumber);
    const auto phase = task.number(TaskState::kStateFieldNumber);
    const auto last = task.number(TaskState::kLastRestartFieldNumber);
    if ((phase == pb::TASK_PENDING && restarts > 0) ||
        (phase == pb::TASK_RUNNING && restarts > 1 && now - from_nanos(last) < restart_memory)) {
      found = std::max(found, last);
    }
  });
  return found;
}

class review {
 public:
  review(const call& asked, const snapshot& records)
      : records_(records),
        now_(asked.agent.timers->now()),
        sees_nodes_(asked.who->rights.allows(acl::subject::node, acl::can::read)),
        fleet_(records, sees_nodes_),
        kin_(records) {
    const auto within = territory_of(asked, acl::can::read_job);
    state::survey_allocations(records, within, [this](auto placement, auto observation) {
      look_at(allocation_glance(placement, observation));
    });
    state::survey<pb::JobHead>(records, within, [this](auto head) { look_at(job_glance(head)); });
    for (auto& [key, siblings] : among_children_) found_.push_back(rolled_up(siblings.second));
    for (const auto& node : fleet_.nodes) look_at(node);
  }

  pb::Overview report() {
    pb::Overview reply;
    copy(jobs_, *reply.mutable_jobs());
    copy(allocations_, *reply.mutable_allocations());
    copy(deployments_, *reply.mutable_deployments());
    copy(nodes_, *reply.mutable_nodes());
    if (sees_nodes_) show_shares(used_, total_, *reply.mutable_capacity());
    std::ranges::sort(found_, {}, [](const finding& each) {
      return std::tuple(each.is, ~each.count, each.name, each.space, std::string_view(each.id));
    });
    for (const auto& each : found_) {
      const std::string name(problem_names.at(static_cast<std::size_t>(each.is)));
      if (++(*reply.mutable_problems())[name] > most_of_a_problem) continue;
      auto& item = *reply.add_attention();
      item.set_problem(name);
      item.set_kind(std::string(each.kind));
      item.set_id(each.id);
      item.set_namespace_(std::string(each.space));
      item.set_job_id(std::string(each.job));
      item.set_name(std::string(each.name));
      item.set_text(each.text);
      item.set_count(each.count);
      item.set_since(each.is == problem::blocked ? blocked_since(each) : each.since);
      item.set_allocation_id(std::string(each.allocation));
    }
    return reply;
  }

 private:
  void look_at(const allocation_glance& member) {
    ++allocations_[text_of(member.status)];
    fleet_.count(member);
    if (!member.is_wanted() || member.is_replaced()) return;
    const auto troubles = [&]() -> job_troubles& { return troubles_[{member.space, member.job}]; };
    if (member.status == pb::CLIENT_FAILED || member.status == pb::CLIENT_LOST) {
      troubles().failed[member.placed.number(Placement::kJobRevisionFieldNumber)].add(
          member.id, member.observed.number(pb::Observation::kFinishedAtFieldNumber));
    }
    if (member.status != pb::CLIENT_PENDING && member.status != pb::CLIENT_RUNNING) return;
    const auto created = member.placed.number(Placement::kCreateTimeFieldNumber);
    if (const auto since = looping_since(member, now_); since != 0) {
      troubles().restarting.add(member.id, since);
    } else if (member.status == pb::CLIENT_PENDING && now_ - from_nanos(created) > patience) {
      troubles().waiting.add(member.id, created);
    }
  }

  void look_at(const job_glance& job) {
    if (job.purged) return;
    const bool is_child = kin_.has_parent(job);
    if (!is_child) ++jobs_[job.state(records_)];
    if (job.stopped) return;
    const auto add = [&](problem is, const troubled& these, std::string_view one,
                         std::string_view many) {
      if (these.count == 0) return;
      finding made{is,
                   "job",
                   std::string(job.id),
                   job.space,
                   job.id,
                   job.name,
                   counted(these.count, one, many),
                   these.count,
                   these.since,
                   these.example};
      is_child ? add_among_children(job, std::move(made)) : found_.push_back(std::move(made));
    };
    add(problem::blocked, {static_cast<std::uint64_t>(job.allocations().queued())},
        "allocation cannot be placed.", "allocations cannot be placed.");
    if (const auto found = troubles_.find({job.space, job.id}); found != troubles_.end()) {
      auto& [failed, restarting, waiting] = found->second;
      if (const auto& ended = failed[job.head.number(pb::JobHead::kRevisionFieldNumber)];
          ended.count > 0) {
        add(problem::failing, ended, "allocation has failed, and nothing has replaced it.",
            "allocations have failed, and nothing has replaced them.");
      } else {
        add(problem::failing, restarting, "allocation keeps restarting.",
            "allocations keep restarting.");
      }
      add(problem::waiting, waiting, "allocation has yet to start.",
          "allocations have yet to start.");
    }
    if (const auto latest = job.deployment(records_)) look_at(job, row_of(*latest));
  }

  void look_at(const job_glance& job, const pb::DeploymentRow& rollout) {
    const auto add = [&](problem is, std::string text) {
      found_.push_back({is, "deployment", rollout.id(), job.space, job.id, job.name,
                        std::move(text), 1, rollout.modify_time()});
    };
    const auto version = rollout.job_version();
    if (!state::finished(rollout.status())) ++deployments_[json::text_of(rollout.status())];
    if (rollout.status() == pb::DEPLOYMENT_FAILED) {
      add(problem::failing, fmt::format("The deployment of version {} has failed.", version));
    } else if (rollout.status() == pb::DEPLOYMENT_PAUSED) {
      add(problem::promotion, fmt::format("The deployment of version {} is paused.", version));
    } else if (rollout.needs_promotion()) {
      add(problem::promotion,
          fmt::format("The canaries of version {} are healthy, and wait to be promoted.", version));
    }
  }

  void look_at(const node_glance& node) {
    ++nodes_[node.state];
    if (node.is_up()) {
      used_ += node.used;
      total_ += node.total;
    }
    if (node.is_up() && node.state != "draining") return;
    const outline stored(node.bytes);
    finding made{.kind = "node",
                 .id = std::string(node.id),
                 .name = node.name,
                 .text = fmt::format("The node is {}.", node.state),
                 .count = node.unfinished};
    if (node.is_up()) {
      made.is = problem::draining;
      made.since = stored.part(pb::Node::kDrainStrategyFieldNumber)
                       .number(pb::DrainStrategy::kStartedAtFieldNumber);
    } else {
      const std::chrono::seconds changed(stored.number(pb::Node::kStatusUpdatedAtFieldNumber));
      made.since = duration(changed).count();
    }
    found_.push_back(std::move(made));
  }

  // A parent's children make one finding for each problem, which is about the newest of them.
  void add_among_children(const job_glance& child, finding made) {
    auto& [newest, kept] = among_children_[{made.is, child.space, child.parent}];
    const auto count = kept.count + 1;
    const auto created = child.head.number(pb::JobHead::kCreateIndexFieldNumber);
    if (created >= newest) {
      newest = created;
      kept = std::move(made);
      kept.name = child.parent;
    }
    kept.count = count;
  }

  static finding rolled_up(finding newest) {
    const auto state = problem_names.at(static_cast<std::size_t>(newest.is));
    newest.text =
        fmt::format("{} {}. In the newest, {}", counted(newest.count, "child is", "children are"),
                    state, newest.text);
    return newest;
  }

  [[nodiscard]] std::int64_t blocked_since(const finding& blocked) const {
    using pb::Evaluation;
    std::int64_t since = 0;
    const state::territory job{std::string(blocked.space), blocked.id, [](auto) { return true; }};
    state::survey<Evaluation>(records_, job, [&](std::string_view bytes) {
      const outline each(bytes);
      if (each.number(Evaluation::kStatusFieldNumber) != pb::EVAL_BLOCKED) return;
      since = each.number(Evaluation::kCreateTimeFieldNumber);
    });
    return since;
  }

  const snapshot& records_;
  instant now_;
  bool sees_nodes_;
  fleet fleet_;
  family kin_;
  std::map<std::pair<std::string_view, std::string_view>, job_troubles> troubles_;
  std::map<std::tuple<problem, std::string_view, std::string_view>,
           std::pair<std::int64_t, finding>>
      among_children_;
  std::vector<finding> found_;
  tally jobs_, allocations_, deployments_, nodes_;
  amounts used_, total_;
};

}  // namespace

view overview(const call& asked, const snapshot& records) {
  return table_view<pb::JobHead, pb::Deployment, Placement, pb::Observation, pb::Node>(
      records, [&] { return page_of(review(asked, records).report()); });
}

}  // namespace troupe::gateway::browse
