#include "actors/client/client.hpp"

#include <algorithm>

#include "actors/client/gather.hpp"
#include "actors/client/launch.hpp"
#include "actors/client/node.hpp"
#include "actors/client/premises.hpp"
#include "actors/client/task_drivers.hpp"
#include "actors/client/usage.hpp"
#include "drivers/base/signals.hpp"
#include "drivers/base/system_error.hpp"
#include "drivers/files/drafts.hpp"
#include "drivers/files/ephemeral_disk.hpp"
#include "drivers/host/fingerprint.hpp"
#include "drivers/host/usage.hpp"

namespace troupe::client {
namespace {

namespace fs = std::filesystem;
using drivers::allocation_folder;

std::vector<const pb::Task*> running_tasks(const entry& own, const std::string& only) {
  std::vector<const pb::Task*> running;
  for (const auto& task : own.group().tasks()) {
    if (!only.empty() && task.name() != only) continue;
    if (own.task(task.name()).record().state().state() == pb::TASK_RUNNING)
      running.push_back(&task);
  }
  return running;
}

class running_client final : public client {
 public:
  explicit running_client(std::shared_ptr<premises> home)
      : home_(std::move(home)),
        id_(home_->book->node()->id()),
        meter_(home_->configured.alloc_dir, core_mhz(*home_->node.load())) {
    home_->task_runners = task_runner::supervise(home_);
    home_->allocation_runners = allocation_runner::supervise(home_);
    home_->coordinator = coordinator::supervise(home_);
    hire_staff(home_);
    follow_drivers(*home_);
    home_->coordinator->wake(coordinator::key);
  }
  running_client(const running_client&) = delete;
  running_client& operator=(const running_client&) = delete;

  // Any thread that sends a message may be the one that lets go of the last actor, and with it of
  // the premises. None of the client's own may be left by then, or it would wait for itself.
  ~running_client() override {
    for (const auto& roster : running_client::rosters()) roster->stop();
    home_->setups.stop();
    home_->errands.stop();
    home_->web.stop();
    home_->removals.stop();
    home_->book->close();
    for (const auto& [name, driver] : home_->task_drivers) driver->close();
  }

  void connected(sender send) override {
    home_->tell_coordinator(coordinator::connected{std::move(send)});
  }
  void receive(pb::ServerMessage message) override { home_->tell_coordinator(std::move(message)); }
  void disconnected() override { home_->tell_coordinator(coordinator::disconnected{}); }

  const std::string& node_id() const override { return id_; }
  shared<pb::Node> node() const override { return home_->node; }
  bool healthy() const override { return home_->welcomed; }
  bool is_under_acls() const override { return home_->book->node()->acl_enabled(); }

  shared<pb::Placement> placement(const std::string& id) const override {
    const auto own = find(id);
    return own ? shared<pb::Placement>((*own)->assignment, &(*own)->placement()) : nullptr;
  }

  std::string driver_of(const std::string& id, const std::string& task) const override {
    const auto own = home_->book->find(id);
    const auto* found = own ? own->find_task(task) : nullptr;
    return found != nullptr ? found->driver() : "";
  }

  std::vector<resident> residents() const override {
    std::vector<resident> all;
    for (const auto& id : home_->book->ids()) {
      const auto own = home_->book->find(id);
      if (!own) continue;
      const auto& report = own->progress().report();
      const bool held = report.client_status() == pb::CLIENT_PENDING && !own->cleared;
      all.push_back({.placement = {own, &own->placement()},
                     .report = {own, &report},
                     .blocked = held && !own->needs_disk(),
                     .migrating = held && own->needs_disk()});
    }
    return all;
  }

  result<std::vector<wait>> waits(const std::string& id) const override {
    const auto own = find(id);
    if (!own) return fail(own);
    std::vector<wait> all;
    const auto add = [&](const std::optional<wait>& waiting) {
      if (waiting && std::ranges::none_of(all, [&](const wait& other) {
            return other.task == waiting->task && other.reason == waiting->reason;
          })) {
        all.push_back(*waiting);
      }
    };
    for (const auto& [kind, given] : (*own)->provided) add(given.waiting);
    add((*own)->waiting);
    for (const auto& [name, task] : (*own)->tasks) {
      for (const auto& [kind, given] : task.provided) add(given.waiting);
      add(task.waiting);
    }
    return all;
  }

  result<shared<services::standing>> services_of(const std::string& id) const override {
    if (home_->book->is_buried(id)) return nullptr;
    return find(id).map([](const auto& own) { return own->services; });
  }

  result<std::vector<pb::FileInfo>> list_files(const std::string& id,
                                               std::string_view path) const override {
    return folder_of(id).and_then([&](const auto& files) { return files.list(path); });
  }

  result<pb::FileInfo> stat_file(const std::string& id, std::string_view path) const override {
    return folder_of(id).and_then([&](const auto& files) { return files.describe(path); });
  }

  result<drivers::descriptor> open_file(const std::string& id,
                                        std::string_view path) const override {
    return folder_of(id).and_then([&](const auto& files) { return files.read(path); });
  }

  result<std::vector<log_file>> log_files(const std::string& id, const std::string& task,
                                          std::string_view stream) const override {
    if (const auto own = find(id, task); !own) return fail(own);
    auto found =
        folder_of(id).and_then([&](const auto& files) { return files.logs(task, stream); });
    if (!found && found.error().kind == fault::not_found) return std::vector<log_file>();
    return found;
  }

  result<bool> task_finished(const std::string& id, const std::string& task) const override {
    const auto own = find(id, task);
    if (!own) return fail(own);
    return (*own)->task(task).record().step() == pb::STEP_DEAD;
  }

  result<> write_disk(const std::string& id,
                      const std::function<bool(std::string_view)>& write) const override {
    const auto own = find(id);
    if (!own) return fail(own);
    if (!(*own)->finished()) return fail(fault::conflict, "allocation {} has not finished", id);
    const auto files = folder_of(id);
    if (!files) return fail(files);
    return drivers::pack_disk(files->top(), (*own)->task_names(), write);
  }

  void allocation_usage(const std::string& id, const std::string& task,
                        runtime::reply<pb::AllocationUsage> done) override {
    const auto own = find(id, task);
    if (!own) {
      done(fail(own));
      return;
    }
    measure_usage(*home_, **own, running_tasks(**own, task), done);
  }

  void signal(const std::string& id, const std::string& task, const std::string& name,
              runtime::reply<void> done) override {
    const auto own = find(id, task);
    const auto number = drivers::signal_number(name);
    if (!own || !number) {
      done(own ? fail(number) : fail(own));
      return;
    }
    const auto tasks = running_tasks(**own, task);
    if (tasks.empty()) {
      done(task.empty() ? fail(fault::conflict, "no task is running")
                        : fail(fault::conflict, "task \"{}\" is not running", task));
      return;
    }
    const auto sent = gather(tasks.size(), std::move(done));
    for (const auto* one : tasks) {
      home_->task_runners->send(
          task_runner::key_of(id, one->name()),
          task_runner::send_signal{
              .name = name, .number = *number, .done = runtime::reply<void>(sent)});
    }
  }

  void exec(const std::string& id, const std::string& task, drivers::command asked,
            runtime::reply<std::shared_ptr<drivers::running_command>> started) override {
    if (const auto own = find(id, task)) {
      run_command(*home_, *own, task, std::move(asked), started);
    } else {
      started(fail(own));
    }
  }

  void restart(const std::string& id, const std::string& task, bool all_tasks,
               runtime::reply<void> done) override {
    home_->allocation_runners->send(
        id, allocation_runner::restart{.task = task, .all_tasks = all_tasks, .done = done});
  }

  void collect(const std::string& id, runtime::reply<void> done) override {
    home_->coordinator->send(coordinator::key, coordinator::collect{.id = id, .done = done});
  }

  result<pb::HostUsage> host_usage() override { return meter_.measure(); }

  pb::NodeMeta meta() const override { return meta_of(home_->configured, *home_->book->node()); }

  void apply_meta(std::map<std::string, std::optional<std::string>> changes,
                  runtime::reply<pb::NodeMeta> done) override {
    home_->coordinator->send(coordinator::key,
                             coordinator::apply_meta{.changes = std::move(changes), .done = done});
  }

  void leave(runtime::reply<void> done) override {
    home_->coordinator->send(coordinator::key, coordinator::leave{done});
  }

  std::vector<std::shared_ptr<runtime::roster>> rosters() const override {
    auto all = home_->attendants.rosters();
    all.insert(all.begin(), {home_->coordinator, home_->allocation_runners, home_->task_runners});
    return all;
  }

 private:
  result<shared<entry>> find(const std::string& id, const std::string& task = "") const {
    auto own = home_->book->find(id);
    if (!own && !home_->book->is_buried(id)) {
      return fail(fault::not_found, "allocation {} is not on this node", id);
    }
    if (!own || own->assignment->removing()) {
      return fail(fault::not_found, "the files of allocation {} have been collected", id);
    }
    if (!task.empty() && own->find_task(task) == nullptr) {
      return fail(fault::not_found, "the allocation has no task \"{}\"", task);
    }
    return own;
  }

  result<allocation_folder> folder_of(const std::string& id) const {
    if (const auto own = find(id); !own) return fail(own);
    auto files = allocation_folder::open(home_->allocations, id);
    if (!files && files.error().kind == fault::not_found) {
      return fail(fault::not_found, "allocation {} has no files, because it has not started", id);
    }
    return files;
  }

  std::shared_ptr<premises> home_;
  std::string id_;
  drivers::host_meter meter_;
};

// One that is there keeps the mode that the operator gave it.
result<> make_folder(const fs::path& path, mode_t mode) {
  std::error_code failure;
  if (fs::create_directories(path, failure)) chmod(path.c_str(), mode);
  if (failure) return drivers::cannot("make", path.native(), failure.value());
  return {};
}

}  // namespace

result<std::unique_ptr<client>> client::open(runtime::system& system, settings configured,
                                             disk_source* disks,
                                             std::shared_ptr<drivers::http::peer> servers,
                                             services::prober* probes) {
  // Tasks of any user must reach their own folders, without seeing the names of others.
  const auto made = make_folder(configured.alloc_dir, 0711)
                        .and_then([&] { return make_folder(configured.state_dir, 0700); })
                        .and_then([&] { return make_folder(configured.state_dir / "runs", 0700); });
  if (!made) return fail(made);
  auto allocations = drivers::folder::open(configured.alloc_dir);
  if (!allocations) return fail(allocations);
  configured.alloc_dir = fs::canonical(configured.alloc_dir);

  auto book = ledger::open(configured.state_dir / "ledger");
  if (!book) return fail(book);
  if (auto swept = drivers::remove_drafts(*allocations); !swept) return fail(swept);
  auto node = describe_node(configured, *(*book)->node());
  if (!node) return fail(node);
  auto task_drivers = make_drivers(configured, *node, **book);
  if (!task_drivers) return fail(task_drivers);
  offer_drivers(*node, configured, *task_drivers, system.now());

  const std::shared_ptr<premises> home(
      new premises{.system = system,
                   .configured = configured,
                   .disks = disks,
                   .servers = std::move(servers),
                   .probes = probes,
                   .boot_id = drivers::boot_id(),
                   .allocations = std::move(*allocations),
                   .policy = task_policy_of(configured),
                   .book = std::move(*book),
                   .node = std::make_shared<const pb::Node>(std::move(*node)),
                   .talk = session(configured.region),
                   .task_drivers = std::move(*task_drivers)});
  if (configured.agent.has_consul()) {
    auto consul = drivers::consul::connect(home->web, configured.agent.consul());
    if (!consul) return fail(consul);
    home->consul = std::move(*consul);
  }
  return std::make_unique<running_client>(home);
}

}  // namespace troupe::client
