// Restarts or replaces a job's allocations, a batch at a time.
#include <algorithm>
#include <span>
#include <thread>

#include "apps/cli/commands/tables.hpp"
#include "apps/cli/lookup.hpp"
#include "apps/cli/monitor.hpp"
#include "spec/text/duration.hpp"
#include "spec/text/words.hpp"

namespace troupe::cli {
namespace {

std::string path_of(const std::string& id) { return "/allocation/" + id; }

// Empty unless -task names some of this allocation's.
std::vector<std::string> named_tasks(const context& call, const pb::Allocation& allocation) {
  auto names = call.args.all("task");
  std::erase_if(names, [&](const auto& name) { return !allocation.task_states().contains(name); });
  return names;
}

void check_names(const context& call, const pb::Job& job) {
  const auto groups = call.args.all("group");
  std::vector<std::string> tasks;
  for (const auto& name : groups) {
    if (std::ranges::count(job.task_groups(), name, &pb::TaskGroup::name) == 0) {
      throw failure(R"(Job "{}" has no group "{}")", job.id(), name);
    }
  }
  for (const auto& group : job.task_groups()) {
    if (!groups.empty() && std::ranges::count(groups, group.name()) == 0) continue;
    for (const auto& task : group.tasks()) tasks.push_back(task.name());
  }
  for (const auto& name : call.args.all("task")) {
    if (std::ranges::count(tasks, name) == 0) {
      throw failure(R"(There is no task "{}" among {})", name, joined(tasks, ", "));
    }
  }
}

std::vector<pb::Allocation> chosen_allocations(context& call, const std::string& path) {
  const auto groups = call.args.all("group");
  auto all = call.agent().list<pb::Allocation>(path + "/allocations");
  std::erase_if(all, [&](const pb::Allocation& each) {
    return each.client_status() != pb::CLIENT_RUNNING || each.desired_status() != pb::DESIRED_RUN ||
           (!groups.empty() && std::ranges::count(groups, each.task_group()) == 0) ||
           (call.args.given("task") && named_tasks(call, each).empty());
  });
  return all;
}

std::size_t batch_size(const context& call, std::size_t total) {
  const auto text = call.args.text("batch-size", "1");
  const bool is_share = text.ends_with('%');
  const auto number =
      spec::parse_integer<std::uint32_t>(text.substr(0, text.size() - (is_share ? 1 : 0)));
  if (!number || *number == 0) {
    throw misuse(R"(-batch-size is a number above 0 or a percentage, not "{}")", text);
  }
  return is_share ? (total * *number + 99) / 100 : *number;
}

// Returns the evaluation, if there is one.
std::string begin(context& call, const pb::Allocation& allocation) {
  const auto path = path_of(allocation.id());
  if (call.args.on("reschedule")) {
    call.out.line("Rescheduling allocation {} of {}", call.id(allocation.id()), allocation.name());
    const query flags{{"no_shutdown_delay", if_on(call.args.on("no-shutdown-delay"))}};
    return decode<pb::JobReply>(call.agent().put(path + "/stop", flags)).eval_id();
  }
  call.out.line("Restarting allocation {} of {}", call.id(allocation.id()), allocation.name());
  auto tasks = named_tasks(call, allocation);
  if (tasks.empty()) tasks.emplace_back();
  for (const auto& task : tasks) {
    pb::TaskRequest request;
    request.set_task_name(task);
    request.set_all_tasks(call.args.on("all-tasks"));
    call.agent().put("/client" + path + "/restart", request);
  }
  return "";
}

void await_allocation(context& call, const std::string& id,
                      const std::function<bool(const pb::Allocation&)>& is_ready) {
  call.out.flush();
  for (std::uint64_t index = 0;;) {
    const auto seen = decode<pb::Allocation>(call.agent().await(path_of(id), index));
    const auto status = seen.client_status();
    if (status != pb::CLIENT_PENDING && status != pb::CLIENT_RUNNING &&
        status != pb::CLIENT_COMPLETE) {
      throw failure("Allocation {} is {}", call.id(id), json::text_of(status));
    }
    if (status == pb::CLIENT_COMPLETE || is_ready(seen)) return;
  }
}

void await_restart(context& call, const pb::Allocation& before) {
  const auto named = named_tasks(call, before);
  await_allocation(call, before.id(), [&](const pb::Allocation& seen) {
    return std::ranges::all_of(before.task_states(), [&](const auto& task) {
      const auto& [name, was] = task;
      const bool is_chosen = named.empty() || std::ranges::count(named, name) > 0;
      if (!is_chosen || was.state() != pb::TASK_RUNNING) return true;
      const auto& now = seen.task_states().at(name);
      return now.state() != pb::TASK_PENDING && now.started_at() != was.started_at();
    });
  });
}

void await_replacement(context& call, const pb::Allocation& old, const std::string& evaluation) {
  follow_evaluation(call, evaluation);
  const auto next = call.agent().get<pb::Allocation>(path_of(old.id())).next_allocation();
  if (next.empty()) throw failure("Allocation {} has no replacement", call.id(old.id()));
  await_allocation(call, next,
                   [](const auto& seen) { return seen.client_status() == pb::CLIENT_RUNNING; });
}

bool restart_batch(context& call, std::span<const pb::Allocation> batch) {
  bool is_well = true;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const failure& problem) {
      call.out.complain(problem.what());
      is_well = false;
    }
  };
  std::vector<std::pair<const pb::Allocation*, std::string>> begun;
  for (const auto& each : batch) attempt([&] { begun.emplace_back(&each, begin(call, each)); });
  for (const auto& each : begun) {
    attempt([&] {
      call.args.on("reschedule") ? await_replacement(call, *each.first, each.second)
                                 : await_restart(call, *each.first);
    });
  }
  return is_well;
}

void check_flags(const arguments& args) {
  if (args.given("task") && (args.on("all-tasks") || args.on("reschedule"))) {
    throw misuse("-task goes with neither -all-tasks nor -reschedule");
  }
  if (!spec::is_one_of(args.text("on-error", "ask"), "ask fail")) {
    throw misuse("-on-error is ask or fail");
  }
}

int restart(context& call) {
  const auto& args = call.args;
  check_flags(args);
  const bool asks = args.text("batch-wait") == "ask";
  const auto pause = asks ? duration() : must(spec::parse_duration(args.text("batch-wait", "0s")));
  const auto path = job_path(find_job(call, args.operand(0)).id());
  check_names(call, call.agent().get<pb::Job>(path));
  const auto all = chosen_allocations(call, path);
  const auto size = batch_size(call, all.size());
  const auto goes_on = [&] { return args.on("yes") || call.out.confirm("Go on?"); };

  bool all_well = true;
  for (auto rest = std::span(all); !rest.empty();) {
    const auto batch = rest.first(std::min(size, rest.size()));
    rest = rest.subspan(batch.size());
    const bool is_well = restart_batch(call, batch);
    all_well &= is_well;
    if (rest.empty()) break;
    if ((!is_well && args.text("on-error") == "fail") || ((asks || !is_well) && !goes_on())) {
      throw failure("Stopped, with {} left", counted(std::ssize(rest), "allocation"));
    }
    std::this_thread::sleep_for(pause);
  }
  if (!all_well) throw failure("Not every allocation was restarted");
  call.out.write(all.empty() ? "No allocations to restart\n" : "Job restarted successfully!\n");
  return 0;
}

}  // namespace

commands job_restart_commands() {
  return {
      {"job restart",
       "<job>",
       "Restart or replace a job's allocations in batches",
       "Each batch runs again before the next begins. Checks are not waited for, so give slow "
       "tasks a -batch-wait.",
       {{"reschedule", "", "Stop the allocations and have them replaced."},
        {"group", "name", "Only this task group. May be given again."},
        {"task", "name", "Only this task. May be given again."},
        {"all-tasks", "", "Also run again the tasks that have finished."},
        {"batch-size", "size", "How many at a time, such as 3 or 25%; 1 by default."},
        {"batch-wait", "wait", "The time between batches, such as 30s, or ask."},
        {"on-error", "choice", "Whether to ask or to fail after an error; ask by default."},
        {"yes", "", "Answer yes instead of being asked."},
        no_shutdown_delay_flag,
        verbose_flag},
       restart},
  };
}

}  // namespace troupe::cli
