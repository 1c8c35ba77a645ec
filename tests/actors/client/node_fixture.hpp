// A real client with real processes, and a test that plays the servers.
#pragma once

#include <csignal>
#include <map>
#include <mutex>

#include "actors/client/client.hpp"
#include "state/records.hpp"
#include "tests/actors/client/workload.hpp"
#include "tests/drivers/scratch.hpp"

namespace troupe::testing {

class node_fixture : public scratch {
 public:
  client::settings configured{.state_dir = path / "client",
                              .alloc_dir = path / "alloc",
                              .host = {.network_interface = "lo"},
                              .raw_exec_enabled = true,
                              .gc_disk_usage_threshold = 100,
                              .gc_inode_usage_threshold = 100};
  client::disk_source* disks = nullptr;
  std::unique_ptr<client::client> node;

  node_fixture() = default;
  node_fixture(const node_fixture&) = delete;
  node_fixture& operator=(const node_fixture&) = delete;
  ~node_fixture() {
    shut_down();
    for (const pid_t pid : processes_with(configured.alloc_dir)) kill(pid, SIGKILL);
  }

  void boot() {
    shut_down();
    system_ = std::make_unique<runtime::system>();
    node = must(client::client::open(*system_, configured, disks));
  }
  void shut_down() {
    node.reset();
    system_.reset();
  }

  void connect() {
    node->connected([this](const pb::ClientMessage& message) { hear(message); });
    auto message = assignments_of([](const auto&) { return true; });
    message.mutable_assignments()->set_complete(true);
    message.mutable_welcome()->set_heartbeat_interval(100'000'000);
    node->receive(message);
  }
  void join() {
    boot();
    connect();
  }

  bool try_join() {
    try {
      join();
      return true;
    } catch (const std::runtime_error&) {
      return false;
    }
  }

  // Adds an allocation with a job of its own. `more` is text for its assignment.
  void assign(const std::string& id, const pb::Job& job, const std::string& more = "") {
    auto& version = versions_[id];
    version.set_job_id(id);
    version.set_revision(version.revision() + 1);
    *version.mutable_job() = job;
    change(
        id,
        fmt::format(R"(placement {{id: "{0}" job_id: "{0}" task_group: "app" job_revision: {1}}})",
                    id, version.revision()),
        more);
  }
  void change(const std::string& id, const std::string& text, const std::string& more = "") {
    auto& assignment = assigned_[id];
    assignment.MergeFrom(from_text<pb::Assignment>(text));
    assignment.MergeFrom(from_text<pb::Assignment>(more));
    assignment.mutable_placement()->set_modify_index(++index_);
    if (node) node->receive(assignments_of([&](const auto& other) { return other == id; }));
  }
  void stop(const std::string& id) { change(id, "placement {desired_status: DESIRED_STOP}"); }
  void collect(const std::string& id) {
    assigned_.erase(id);
    node->receive(from_text<pb::ServerMessage>(
        fmt::format(R"(assignments {{index: {} collected: "{}"}})", ++index_, id)));
  }

  pb::Report report(const std::string& id) {
    const std::scoped_lock lock(mutex_);
    return reports_[id];
  }
  pb::TaskState task(const std::string& id, const std::string& name = "main") {
    return (*report(id).mutable_task_states())[name];
  }
  bool reaches(const std::string& id, pb::ClientStatus status) {
    return eventually([&] { return report(id).client_status() == status; });
  }
  void receipt(const std::string& id) {
    const auto stored = report(id);
    assigned_[id].set_report_sequence(stored.sequence());
    if (state::finished(stored.client_status())) assigned_[id].set_finished(true);
    node->receive(from_text<pb::ServerMessage>(
        fmt::format(R"(receipts {{id: "{}" sequence: {}}})", id, stored.sequence())));
  }
  // What the client has said since this was last asked.
  std::vector<pb::ClientMessage> said() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(said_, {});
  }
  // Gives what it said before.
  std::vector<pb::ClientMessage> until_ready() {
    std::vector<pb::ClientMessage> all;
    BOOST_REQUIRE(eventually([&] {
      for (auto& message : said()) all.push_back(std::move(message));
      return std::ranges::any_of(all, [](const auto& one) { return one.heartbeat().ready(); });
    }));
    return all;
  }

  std::vector<pid_t> processes(const std::string& id) const {
    return processes_with(configured.alloc_dir / id / "alloc");
  }
  // Shell that appends to a file of this fixture, and that waits for one.
  std::string note(const std::string& text) const {
    return fmt::format("echo {} >> {}/notes; ", text, path.native());
  }
  std::string gate(const std::string& name) const {
    return fmt::format("until [ -e {}/{} ]; do sleep 0.01; done; ", path.native(), name);
  }
  bool notes_become(const std::string& text) const {
    return eventually([&] { return read("notes") == text; });
  }

 private:
  pb::ServerMessage assignments_of(const std::function<bool(const std::string&)>& wanted) const {
    pb::ServerMessage message;
    auto& all = *message.mutable_assignments();
    all.set_index(index_);
    for (const auto& [id, assignment] : assigned_) {
      if (!wanted(id)) continue;
      *all.add_assignments() = assignment;
      *all.add_versions() = versions_.at(id);
    }
    return message;
  }

  void hear(const pb::ClientMessage& message) {
    const std::scoped_lock lock(mutex_);
    said_.push_back(message);
    for (const auto& report : message.reports()) {
      if (report.sequence() > reports_[report.id()].sequence()) reports_[report.id()] = report;
    }
  }

  std::unique_ptr<runtime::system> system_;
  std::map<std::string, pb::Assignment> assigned_;
  std::map<std::string, pb::JobVersion> versions_;
  std::uint64_t index_ = 0;
  std::mutex mutex_;
  std::vector<pb::ClientMessage> said_;
  std::map<std::string, pb::Report> reports_;
};

template <class T = void>
result<T> reply_of(const std::type_identity_t<std::function<void(runtime::reply<T>)>>& call) {
  return answer_of<T>([&](auto done) { call(runtime::reply<T>(std::move(done))); });
}

}  // namespace troupe::testing
