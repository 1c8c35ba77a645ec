#include <fcntl.h>
#include <spdlog/spdlog.h>

#include "actors/client/allocation_runner/logic.hpp"
#include "actors/client/premises.hpp"
#include "actors/runtime/supervise.hpp"
#include "actors/runtime/words.hpp"
#include "drivers/files/ephemeral_disk.hpp"
#include "drivers/host/usage.hpp"
#include "state/base/overloaded.hpp"

namespace troupe::client::allocation_runner {
namespace {

using namespace std::chrono_literals;
using drivers::allocation_folder;

constexpr duration shortest_fetch_delay = 50ms;
constexpr duration longest_fetch_delay = 2s;

// Both lie in the allocation's folder while a disk arrives from another node.
const std::string tar_name = ".incoming.tar";
const std::string staging_name = ".incoming";

result<> take_local_disk(const premises& home, const entry& own) {
  const auto from = home.allocations.enter(own.placement().previous_allocation());
  if (!from && from.error().kind == fault::not_found) return {};
  if (!from) return fail(from);
  const auto to = allocation_folder::make(home.allocations, own.placement().id());
  if (!to) return fail(to);
  return drivers::move_disk(*from, *to, own.task_names());
}

// Unpacked to one side first, so that tasks see all of the data or none.
result<> take_fetched_disk(const premises& home, const entry& own) {
  const auto to = allocation_folder::open(home.allocations, own.placement().id());
  if (!to) return fail(to);
  const auto& top = to->top();
  const auto unpack = [&]() -> result<> {
    const auto tar = top.open_file(tar_name, O_RDONLY);
    if (!tar) return fail(tar);
    if (auto cleared = top.remove(staging_name); !cleared) return cleared;
    const auto staging = top.make(staging_name, 0700);
    if (!staging) return fail(staging);
    const auto disk = drivers::disk_holding(home.configured.alloc_dir);
    if (!disk) return fail(disk);
    if (auto done = drivers::unpack_disk(*tar, *staging, disk->available()); !done) return done;
    return drivers::move_disk(*staging, *to, own.task_names());
  };
  auto outcome = unpack();
  for (const auto& name : {tar_name, staging_name}) std::ignore = top.remove(name);
  return outcome;
}

class shell final : public runtime::shell<message> {
 public:
  explicit shell(std::shared_ptr<premises> home) : home_(std::move(home)) {}

  void start(runtime::context& self) override {
    id_ = self.key();
    ticket_ = self.random().next() >> 1U;
    settle(self);
  }

  void receive(runtime::context& self, message& received) override {
    std::visit(overloaded{[](const look&) {}, [&](const auto& news) { hear(self, news); }},
               received);
    settle(self);
  }

  void timer_fired(runtime::context& self) override { settle(self); }

  runtime::standing glance() const override { return {runtime::word_for(status_)}; }

 private:
  void hear(runtime::context& /*self*/, const restart& command) {
    result<> outcome = fail(fault::not_found, "allocation {} is not on this node", id_);
    home_->book->update(
        id_, [&](entry& own) { outcome = request_restart(own, command.task, command.all_tasks); });
    home_->book->sync([outcome, done = command.done] { done(outcome); });
  }

  void hear(runtime::context& self, const transferred& news) {
    const auto own = home_->book->find(id_);
    if (news.ticket != ticket_ || !own) return;
    const auto ended = std::exchange(under_way_, transfer::none);
    if (!own->needs_disk()) return;
    if (ended == transfer::fetch && news.outcome) {
      move(own, take_fetched_disk);
    } else if (ended == transfer::fetch && news.outcome.error().kind != fault::not_found) {
      spdlog::debug("allocation {} has no data yet: {}", id_, news.outcome.error().message);
      fetch_delay_ = std::clamp(2 * fetch_delay_, shortest_fetch_delay, longest_fetch_delay);
      fetch_again_at_ = self.now() + fetch_delay_;
    } else {
      const auto note = news.outcome ? "" : news.outcome.error().message;
      home_->book->update(id_, [&](entry& changed) { settle_disk(changed, note); });
      home_->tell_coordinator(coordinator::entry_changed{id_});
    }
  }

  situation survey(const entry& own, instant now) const {
    situation around{.informed = home_->informed,
                     .under_way = under_way_,
                     .fetch_again_at = fetch_again_at_,
                     .migrate_deadline = home_->configured.migrate_deadline,
                     .sequence = home_->book->next_sequence(),
                     .now = now};
    for (const auto& id : own.placement().waits_for()) {
      const auto other = home_->book->find(id);
      if (other && must_await(own, *other)) around.awaited = id;
    }
    const auto& previous_id = own.placement().previous_allocation();
    if (previous_id.empty()) return around;
    if (const auto previous = home_->book->find(previous_id)) {
      if (must_await(own, *previous)) around.awaited = previous_id;
      if (previous->finished() && !previous->assignment->removing()) around.disk = disk_place::here;
    } else if (home_->disks != nullptr && !home_->book->is_buried(previous_id)) {
      around.disk = disk_place::elsewhere;
    }
    return around;
  }

  void settle(runtime::context& self) {
    const auto before = home_->book->find(id_);
    if (!before) {
      self.retire();
      return;
    }
    auto own = *before;
    const auto next = decide(own, survey(own, self.now()));

    // A new runner tells everyone, in case the one before it failed before it could.
    const bool tell_all = std::exchange(is_new_, false);
    std::vector<std::string> told;
    for (const auto& [name, given] : next.given) {
      if (tell_all || given != before->task(name).ordered) told.push_back(name);
    }
    if (next.changed || !told.empty() || own.waiting != before->waiting ||
        own.cleared != before->cleared) {
      home_->book->update(id_, [&](entry& stored) {
        stored.stored_progress = own.stored_progress;
        stored.waiting = own.waiting;
        stored.cleared = own.cleared;
        for (const auto& name : told) stored.tasks[name].ordered = next.given.at(name);
      });
    }
    for (const auto& name : told) {
      home_->task_runners->send(task_runner::key_of(id_, name), task_runner::look{});
    }
    home_->attendants.nudge_allocation(own);
    if (next.begin == transfer::move) move(before, take_local_disk);
    if (next.begin == transfer::fetch) fetch(before, next.fetch_for);

    const bool adopted = own.is_adopted();
    if (tell_all || next.changed || adopted != std::exchange(adopted_, adopted)) {
      home_->tell_coordinator(coordinator::entry_changed{id_});
    }
    status_ = own.progress().report().client_status();
    self.wake_at(next.wake_at);
    if (own.finished()) self.retire();
  }

  std::function<void(result<>)> expect(transfer kind) {
    under_way_ = kind;
    return [runners = home_->allocation_runners, id = id_, ticket = ++ticket_](result<> outcome) {
      runners->send(id, transferred{.ticket = ticket, .outcome = std::move(outcome)});
    };
  }

  // No folder is made before the allocation is on disk, or a crash could leave one that is
  // nobody's.
  void once_stored(std::function<void()> work) {
    home_->book->sync(
        [&home = *home_, id = id_, work = std::move(work)] { home.setups.post(id, work); });
  }

  void move(const shared<entry>& own, result<> (*work)(const premises&, const entry&)) {
    once_stored(
        [&home = *home_, own, work, done = expect(transfer::move)] { done(work(home, *own)); });
  }

  void fetch(const shared<entry>& own, duration deadline) {
    once_stored([&home = *home_, own, deadline, done = expect(transfer::fetch)] {
      const auto& placement = own->placement();
      if (const auto made = allocation_folder::make(home.allocations, placement.id()); !made) {
        done(fail(made));
        return;
      }
      home.disks->fetch({.space = placement.namespace_(),
                         .allocation_id = placement.previous_allocation(),
                         .file = home.configured.alloc_dir / placement.id() / tar_name,
                         .deadline = deadline},
                        runtime::reply<void>(done));
    });
  }

  std::shared_ptr<premises> home_;
  std::string id_;
  pb::ClientStatus status_ = pb::CLIENT_PENDING;
  bool is_new_ = true;
  bool adopted_ = false;
  transfer under_way_ = transfer::none;
  std::uint64_t ticket_ = 0;
  duration fetch_delay_{};
  instant fetch_again_at_;
};

}  // namespace

std::shared_ptr<runtime::directory<message>> supervise(const std::shared_ptr<premises>& home) {
  return runtime::supervise<message>(home->system, {.kind = "allocation-runner"},
                                     shells_on<shell, message>(home));
}

}  // namespace troupe::client::allocation_runner
