// The client role as the rest of the agent sees it. No CAF.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "actors/client/disk_source.hpp"
#include "actors/client/link.hpp"
#include "actors/client/settings.hpp"
#include "actors/client/wait.hpp"
#include "actors/runtime/directory.hpp"
#include "actors/runtime/reply.hpp"
#include "actors/runtime/system.hpp"
#include "drivers/files/allocation_folder.hpp"
#include "drivers/http/peer.hpp"
#include "drivers/task/command.hpp"
#include "drivers/views.pb.h"
#include "state/base/result.hpp"

namespace troupe::client {

using drivers::log_file;

namespace services {
class prober;
struct standing;
}  // namespace services

// An allocation on this node, as the node itself sees it.
struct resident {
  std::shared_ptr<const pb::Placement> placement;
  std::shared_ptr<const pb::Report> report;
  bool blocked = false;    // It waits for a predecessor to end.
  bool migrating = false;  // It waits for a predecessor's disk.
};

// Every method is safe from any thread. Those that take a reply return at once, and answer on
// another thread. The others may read the disk but never wait for an actor.
// Allocations are named by their whole ID; one that is not here is not_found.
// Destroying the client leaves its tasks running, for the next one to adopt.
class client : public link {
 public:
  // Loads the node's state, fingerprints the machine and adopts what still runs. `system`,
  // `disks` and `probes` must outlive the client. With no `disks`, nothing migrates from other
  // nodes.
  static result<std::unique_ptr<client>> open(
      runtime::system& system, settings configured, disk_source* disks,
      std::shared_ptr<drivers::http::peer> servers = nullptr, services::prober* probes = nullptr);

  virtual const std::string& node_id() const = 0;
  // As it was last sent to the servers, secret_id included.
  virtual std::shared_ptr<const pb::Node> node() const = 0;
  // Whether a server has welcomed it on the current stream.
  virtual bool healthy() const = 0;
  // Whether the servers last said that they have ACLs on, even if that was before a restart.
  virtual bool is_under_acls() const = 0;

  // Null if the allocation is not on this node.
  virtual std::shared_ptr<const pb::Placement> placement(const std::string& id) const = 0;
  // Empty if there is no such task here.
  virtual std::string driver_of(const std::string& id, const std::string& task) const = 0;
  virtual std::vector<resident> residents() const = 0;
  virtual result<std::vector<wait>> waits(const std::string& id) const = 0;
  // Null if it has no services.
  virtual result<std::shared_ptr<const services::standing>> services_of(
      const std::string& id) const = 0;

  // Paths are beneath the allocation's folder, with or without a leading slash. One that leads
  // out of it, or into a task's secrets, is forbidden.
  virtual result<std::vector<pb::FileInfo>> list_files(const std::string& id,
                                                       std::string_view path) const = 0;
  virtual result<pb::FileInfo> stat_file(const std::string& id, std::string_view path) const = 0;
  // Opens a regular file for reading.
  virtual result<drivers::descriptor> open_file(const std::string& id,
                                                std::string_view path) const = 0;
  // Oldest first; empty if the task has not started. `stream` is "stdout" or "stderr". A file is
  // whole once a later one exists, and the oldest may be deleted at any time.
  virtual result<std::vector<log_file>> log_files(const std::string& id, const std::string& task,
                                                  std::string_view stream) const = 0;
  // Once true, all of the task's output is in its logs.
  virtual result<bool> task_finished(const std::string& id, const std::string& task) const = 0;

  // Writes alloc/data and each task's local folder as a tar stream, for as long as that takes.
  // `write` returns false to give up. Fails with conflict, having written nothing, while the
  // allocation has not finished.
  virtual result<> write_disk(const std::string& id,
                              const std::function<bool(std::string_view)>& write) const = 0;

  // An empty `task` means all of the allocation's running tasks.
  virtual void allocation_usage(const std::string& id, const std::string& task,
                                runtime::reply<pb::AllocationUsage> done) = 0;
  virtual void signal(const std::string& id, const std::string& task, const std::string& name,
                      runtime::reply<void> done) = 0;
  // The command's own callbacks are called only once it has started.
  virtual void exec(const std::string& id, const std::string& task, drivers::command asked,
                    runtime::reply<std::shared_ptr<drivers::running_command>> started) = 0;
  // With `all_tasks`, finished lifecycle hooks run again too.
  virtual void restart(const std::string& id, const std::string& task, bool all_tasks,
                       runtime::reply<void> done) = 0;
  // Removes a finished allocation's folder; with an empty `id`, those of all that are finished.
  virtual void collect(const std::string& id, runtime::reply<void> done) = 0;

  virtual result<pb::HostUsage> host_usage() = 0;

  virtual pb::NodeMeta meta() const = 0;
  // An unset value removes the key. Answers once the change is on disk.
  virtual void apply_meta(std::map<std::string, std::optional<std::string>> changes,
                          runtime::reply<pb::NodeMeta> done) = 0;

  // With drain_on_shutdown, drains the node and answers when that has ended, or soon after its
  // deadline. Without it, answers at once. Keep the transport running until then.
  virtual void leave(runtime::reply<void> done) = 0;

  // The client's kinds of actor, for inspection and tests.
  virtual std::vector<std::shared_ptr<runtime::roster>> rosters() const = 0;
};

}  // namespace troupe::client
