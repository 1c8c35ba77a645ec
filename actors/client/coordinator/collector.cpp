#include "actors/client/coordinator/collector.hpp"

#include <spdlog/spdlog.h>

#include "actors/client/coordinator/assignments.hpp"
#include "actors/client/gather.hpp"
#include "actors/client/launch.hpp"
#include "drivers/files/allocation_folder.hpp"
#include "drivers/host/usage.hpp"

namespace troupe::client::coordinator {

collector::collector(premises& home, holdings& held)
    : home_(home),
      held_(held),
      rules_{.max_allocations = static_cast<std::size_t>(home.configured.gc_max_allocs)} {
  for (const auto& [id, one] : held_) {
    if (one.removing) retries_.insert(id);
  }
}

std::optional<instant> collector::settle(instant now) {
  if (now >= review_at_) {
    review_at_ =
        now + std::max<duration>(home_.configured.gc_interval, std::chrono::milliseconds(10));
    for (const auto& id : std::exchange(retries_, {})) remove(id);
    measure_disk();
  }
  // Until the servers have spoken, a successor that needs one of the disks may be unknown.
  if (!home_.informed) return review_at_;
  if (const auto later = defer_collection(burst_, now); later && !rules_.disk_is_short) {
    return std::min(review_at_, *later);
  }
  for (const auto& id : pick_garbage(held_, rules_)) remove(id);
  return review_at_;
}

void collector::hear(const collect& command) {
  std::vector<std::string> chosen;
  const auto needed = needed_disks(held_);
  for (const auto& [id, one] : held_) {
    if (!command.id.empty() && id != command.id) continue;
    if (one.finished && one.receipted && !one.attended && !needed.contains(id))
      chosen.push_back(id);
  }
  if (!command.id.empty() && !held_.contains(command.id)) {
    command.done(fail(fault::not_found, "allocation {} is not on this node", command.id));
  } else if (!command.id.empty() && chosen.empty()) {
    command.done(fail(fault::conflict,
                      "allocation {} has not finished, or its data is still needed", command.id));
  } else {
    const auto done = gather(chosen.size(), command.done);
    for (const auto& id : chosen) {
      askers_.emplace(id, done);
      if (!held_.at(id).removing || retries_.erase(id) > 0) remove(id);
    }
  }
}

void collector::hear(const removed& news) {
  const auto own = home_.book->find(news.id);
  if (!own) return;
  if (!news.outcome) {
    spdlog::warn("cannot collect allocation {}: {}", news.id, news.outcome.error().message);
    retries_.insert(news.id);
  } else {
    if (own->assignment->finished() || own->assignment->collected()) {
      home_.book->erase(news.id);
    } else {
      home_.book->bury(news.id);
    }
    held_.erase(news.id);
  }
  if (std::exchange(rules_.disk_is_short, false)) measure_disk();
  answer(news.id, news.outcome);
}

void collector::hear(const disk_measured& news) { rules_.disk_is_short = news.is_short; }

void collector::answer(const std::string& id, const result<>& outcome) {
  while (auto asker = askers_.extract(id)) asker.mapped()(outcome);
}

void collector::remove(const std::string& id) {
  raise_flag(*home_.book, id, &pb::LocalAssignment::set_removing);
  held_.at(id).removing = true;
  const auto own = home_.book->find(id);
  // A driver forgets a run only once the run's end is on disk here.
  home_.book->when_stored([&home = home_, own, id] {
    const auto& tasks = own->group().tasks();
    const auto destroyed = gather(tasks.size(), [&home, id](const result<>& outcome) {
      home.removals.post(id, [&home, id, outcome] {
        const auto remove = [&] {
          return drivers::allocation_folder::remove(home.allocations, id);
        };
        home.coordinator->send(key, removed{.id = id, .outcome = outcome.and_then(remove)});
      });
    });
    for (const auto& task : tasks) {
      const auto run = current_run(*own, task.name());
      if (auto* driver = home.driver_for(task); driver != nullptr && run.number > 0) {
        driver->destroy(run, drivers::deadline_in(task_runner::driver_deadline), destroyed);
      } else {
        destroyed({});
      }
    }
  });
}

void collector::measure_disk() {
  home_.removals.post("", [&home = home_] {
    const auto& limits = home.configured;
    const auto disk = drivers::disk_holding(limits.alloc_dir);
    const bool is_short = disk && (disk->used_percent() > limits.gc_disk_usage_threshold ||
                                   disk->inodes_used_percent() > limits.gc_inode_usage_threshold);
    home.coordinator->send(key, disk_measured{is_short});
  });
}

}  // namespace troupe::client::coordinator
