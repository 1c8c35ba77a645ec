#include "actors/leader/server.hpp"

#include <spdlog/spdlog.h>

#include "actors/access/commands.hpp"
#include "actors/leader/client_session.hpp"
#include "actors/leader/namespace_gate.hpp"
#include "actors/variables/commands.hpp"
#include "actors/vault/protocol.hpp"

namespace troupe::leader {
namespace {

const error no_leader{fault::unavailable, "No cluster leader"};

bool registers(const job::command& command) {
  return std::holds_alternative<job::submit>(command.action) ||
         std::holds_alternative<job::dispatch>(command.action) ||
         std::holds_alternative<job::scale>(command.action);
}

// Null unless it may create a variable.
const std::string* space_entered_by(const variables::command& command) {
  if (const auto* order = std::get_if<variables::put>(&command.action)) return &order->where.space;
  const auto* order = std::get_if<variables::acquire>(&command.action);
  return order != nullptr ? &order->where.space : nullptr;
}

// Answers once every copy that was handed out has been answered or dropped.
class gathering {
 public:
  explicit gathering(runtime::reply<runtime::receipt> reply) : reply_(std::move(reply)) {}
  gathering(const gathering&) = delete;
  gathering& operator=(const gathering&) = delete;
  ~gathering() { reply_(std::move(outcome_)); }

  template <class Outcome = runtime::receipt>
  static runtime::reply<Outcome> part_of(const std::shared_ptr<gathering>& all) {
    return runtime::reply<Outcome>([all](const result<Outcome>& outcome) {
      all->add(outcome.map([](const auto& done) { return runtime::receipt{.index = done.index}; }));
    });
  }

  void add(result<runtime::receipt> part) {
    const std::lock_guard lock(mutex_);
    if (outcome_ && (!part || part->index > outcome_->index)) outcome_ = std::move(part);
  }

 private:
  runtime::reply<runtime::receipt> reply_;
  std::mutex mutex_;
  result<runtime::receipt> outcome_;
};

}  // namespace

struct server::core : std::enable_shared_from_this<core> {
  core(runtime::system& actors, state::store& records, state::journal& log, settings config)
      : actors(actors), records(records), log(log), config(std::move(config)) {}

  void step_up() {
    const auto elected = std::make_shared<tree>(actors, records, log, config);
    {
      const std::lock_guard lock(mutex);
      current = elected;
    }
    elected->start();
    await_registry(elected);
  }

  // Requests are served from when the built-in records are stored.
  void await_registry(const tree_ptr& elected) {
    runtime::reply<runtime::receipt> reply([weak = weak_from_this(), elected](const auto& outcome) {
      const auto self = weak.lock();
      if (!self) return;
      const std::lock_guard lock(self->mutex);
      if (self->current != elected) return;
      self->serving = outcome.has_value();
      if (outcome) return spdlog::info("this server is the leader");
      self->actors.after(std::chrono::milliseconds(50), [weak, elected] {
        if (const auto again = weak.lock()) again->await_registry(elected);
      });
    });
    const auto both = std::make_shared<gathering>(std::move(reply));
    elected->registry->send(only, registry::ping{gathering::part_of(both)});
    elected->access->send(only, {access::ping{}, gathering::part_of<access::outcome>(both)});
  }

  void step_down() {
    std::unique_lock lock(mutex);
    const auto ended = std::exchange(current, nullptr);
    serving = false;
    lock.unlock();
    if (ended) ended->stop();
    feed->close_all({fault::unavailable, "this server is no longer the leader"});
  }

  tree_ptr serving_tree() const {
    const std::lock_guard lock(mutex);
    return serving ? current : nullptr;
  }

  template <class Message>
  void send_to_job(const state::job_key& key, Message message) const {
    const auto leading = serving_tree();
    if (!leading) return message.reply(tl::unexpected(no_leader));
    if (!leading->namespaces->admit(key.space, message.reply)) return;
    leading->jobs->send(job::key_of(key), std::move(message));
  }

  runtime::system& actors;
  state::store& records;
  state::journal& log;
  const settings config;
  const std::shared_ptr<assignments> feed = std::make_shared<assignments>(actors, records, config);

  mutable std::mutex mutex;
  tree_ptr current;
  bool serving = false;
};

server::server(runtime::system& actors, state::store& records, state::journal& log, settings chosen)
    : core_(std::make_shared<core>(actors, records, log, std::move(chosen))) {
  log.listen({
      .leadership =
          [weak = std::weak_ptr(core_)](bool leading) {
            if (const auto self = weak.lock()) leading ? self->step_up() : self->step_down();
          },
      .applied = [feed = core_->feed](auto applied) { feed->publish(applied); },
  });
}

server::~server() {
  core_->step_down();
  core_->feed->stop();
}

bool server::leading() const { return core_->serving_tree() != nullptr; }

const settings& server::configured() const { return core_->config; }

void server::send(const state::job_key& job, job::command command) {
  if (registers(command)) {
    const auto config = core_->records.read().scheduler_config();
    if (config && config->reject_job_registration()) {
      return command.reply(
          fail(fault::forbidden, "the scheduler's configuration has RejectJobRegistration set"));
    }
  }
  core_->send_to_job(job, std::move(command));
}

void server::send(const state::job_key& job, job::plan plan) {
  core_->send_to_job(job, std::move(plan));
}

void server::send(const std::string& node_id, node::command command) {
  const auto leading = core_->serving_tree();
  if (!leading) return command.reply(tl::unexpected(no_leader));
  leading->nodes->send(node_id, std::move(command));
}

void server::send(const std::string& allocation_id, allocation::delete_service command) {
  const auto leading = core_->serving_tree();
  if (!leading) return command.reply(tl::unexpected(no_leader));
  leading->allocations->send(allocation_id, std::move(command));
}

void server::send(registry::command command) {
  const auto leading = core_->serving_tree();
  if (!leading) return command.reply(tl::unexpected(no_leader));
  leading->registry->send(only, std::move(command));
}

void server::send(access::command command) {
  const auto leading = core_->serving_tree();
  if (!leading) return command.reply(tl::unexpected(no_leader));
  leading->access->send(only, std::move(command));
}

void server::send(variables::command command) {
  const auto leading = core_->serving_tree();
  if (!leading) return command.reply(tl::unexpected(no_leader));
  const auto* space = space_entered_by(command);
  if (space != nullptr && !leading->namespaces->admit(*space, command.reply)) return;
  leading->variables->send(only, std::move(command));
}

void server::send(vault::message request) {
  const auto leading = core_->serving_tree();
  if (leading && leading->vault_tokens)
    return leading->vault_tokens->send(only, std::move(request));
  if (const auto* order = std::get_if<vault::issue>(&request)) {
    order->reply(leading ? fail(fault::unavailable, "Vault is not enabled on the servers")
                         : tl::unexpected(no_leader));
  }
}

void server::collect_garbage(const runtime::reply<runtime::receipt>& reply) {
  const auto leading = core_->serving_tree();
  if (!leading) return reply(tl::unexpected(no_leader));
  const auto all = std::make_shared<gathering>(reply);
  const auto stored = core_->records.read();
  all->add(runtime::receipt{.index = stored.index()});
  leading->access->send(only, {access::collect{}, gathering::part_of<access::outcome>(all)});
  for (const auto& key : stored.jobs_due(instant::max())) {
    leading->jobs->send(job::key_of(key), job::collect{true, gathering::part_of(all)});
  }
  stored.scan<pb::Node>({}, [&](const auto& row) {
    const auto record = row.parse();
    if (record->status() == pb::NODE_DOWN)
      leading->nodes->send(record->id(), node::collect{gathering::part_of(all)});
    return true;
  });
}

std::unique_ptr<session> server::open_session(client_link link) {
  return make_session(core_->serving_tree(), core_->feed, std::move(link));
}

std::vector<std::shared_ptr<runtime::roster>> server::rosters() const {
  const auto leading = core_->serving_tree();
  return leading ? leading->rosters() : std::vector<std::shared_ptr<runtime::roster>>();
}

}  // namespace troupe::leader
