#include "tests/simulation/cluster.hpp"

#include "spec/job/admit.hpp"
#include "spec/job/parse.hpp"
#include "state/encoded.hpp"
#include "tests/state/replicas.hpp"

namespace troupe::simulation {
namespace {

using namespace std::chrono_literals;

constexpr instant beginning(std::chrono::sys_days(std::chrono::year(2030) / 1 / 1));
constexpr duration redial = 200ms;
constexpr duration journal_tick = 100ms;
constexpr std::size_t reports_remembered = 20;
// More than any burst of work takes: past it, actors are keeping each other busy for ever.
constexpr int longest_burst = 200'000;

template <class T>
T must(result<T> given) {
  if (!given) throw std::runtime_error(given.error().message);
  return std::move(*given);
}

}  // namespace

leader::settings brisk_settings() {
  return {.min_heartbeat_ttl = 4s,
          .heartbeat_grace = 1s,
          .failover_heartbeat_ttl = 8s,
          .job_gc_threshold = 25s,
          .eval_gc_threshold = 10s,
          .batch_eval_gc_threshold = 15s,
          .deployment_gc_threshold = 10s,
          .node_gc_threshold = 20s,
          .job_tracked_versions = 3};
}

pb::Job job_from(const std::string& hcl) {
  auto spec = must(spec::parse_job({.file = {"job.hcl", hcl}})).job;
  must(spec::admit(spec));
  return spec;
}

cluster::cluster(std::uint64_t seed, leader::settings config, std::size_t server_count)
    : config_(std::move(config)),
      journals_(std::make_unique<state::testing::replicas>(seed, beginning)),
      actors_(seed, beginning) {
  journals_->on_open = [this](const auto& which) { start_server(which.number); };
  journals_->on_crash = [this](const auto& which) { stop_server(which.number); };
  journals_->found(server_count);
  settle();
  if (server_count == 1) return;
  keep_time();
  run_for(1s);
}

cluster::~cluster() {
  on_applied = nullptr;
  for (auto& each : machines_) switch_off(each);
  servers_.clear();
  for (auto& each : journals_->servers) each.log.reset();
}

// So that the clock stops for heartbeats and elections.
void cluster::keep_time() {
  actors_.after(journal_tick, [this] { keep_time(); });
}

void cluster::start_server(std::size_t number) {
  const auto& which = journals_->servers[number];
  servers_.resize(journals_->servers.size());
  servers_[number] = std::make_unique<leader::server>(actors_, *which.records, *which.log, config_);
  which.log->listen({.leadership =
                         [this, number](bool leads) {
                           if (leads) elected_ = number;
                         },
                     .applied =
                         [this](auto applied) {
                           // A leader that has been replaced may apply its last changes late.
                           if (applied.back().index() <= told_index_) return;
                           told_index_ = applied.back().index();
                           unchecked_ = true;
                           if (on_applied) on_applied(applied);
                         }});
}

void cluster::stop_server(std::size_t number) {
  for (auto& each : machines_) {
    if (each.line && each.line->server == number) hang_up(each);
  }
  servers_[number].reset();
}

void cluster::restart_server() {
  auto& which = journals_->servers[foremost()];
  journals_->crash(which, true);
  journals_->revive(which);
}

void cluster::check_elected(std::size_t number) {
  const auto& which = journals_->servers[number];
  const std::uint64_t term = which.log->standing().term;
  if (term < latest_term_) return;
  latest_term_ = term;
  const auto records = which.records->read();
  if (records.index() < told_index_) {
    throw violation("invariant 11: a new leader lacks what an old one acknowledged");
  }
  told_index_ = records.index();
  if (on_elected) on_elected(records);
}

std::size_t cluster::foremost() const {
  if (const auto* leading = journals_->leader()) return leading->number;
  const auto running = std::ranges::find_if(servers_, [](const auto& each) { return !!each; });
  if (running != servers_.end()) return running - servers_.begin();
  journals_->revive(journals_->servers.front());
  return 0;
}

leader::server& cluster::server() {
  const std::size_t number = foremost();
  return *servers_[number];
}

state::snapshot cluster::read() const {
  const auto index = [](const auto& each) { return each.records->read().index(); };
  return std::ranges::max_element(journals_->servers, {}, index)->records->read();
}

bool cluster::can_deliver(const machine& which) const {
  if (!which.client || which.cut_off) return false;
  if (!which.line) return now() >= which.next_dial;
  return which.line->closed || !which.line->up.empty() || !which.line->down.empty();
}

void cluster::dial(machine& which) {
  const auto line = which.line = std::make_shared<machine::wire>();
  which.next_dial = now() + redial;
  actors_.after(redial, [] {});  // So that the clock stops there.
  line->server = foremost();
  which.session = server().open_session({
      .send =
          [line](const auto& message) {
            // Some of its fields are attached as bytes, which only parsing shows.
            state::parse(message.SerializeAsString(), line->down.emplace_back());
          },
      .close = [line](const auto&) { line->closed = true; },
  });
  which.client->connected([line](auto message) { line->up.push_back(std::move(message)); });
}

void cluster::deliver(machine& which) {
  if (!which.line) return dial(which);
  auto& line = *which.line;
  if (line.closed) return hang_up(which);
  if (line.up.empty() || (!line.down.empty() && random().next() % 2 == 0)) {
    auto message = std::move(line.down.front());
    line.down.pop_front();
    return which.client->receive(std::move(message));
  }
  auto message = std::move(line.up.front());
  line.up.pop_front();
  if (message.reports_size() > 0) {
    auto& kept = which.sent_reports;
    if (kept.size() >= reports_remembered) kept.erase(kept.begin());
    *kept.emplace_back().mutable_reports() = message.reports();
  }
  which.session->receive(std::move(message));
}

bool cluster::step() {
  const auto commit = [&] {
    journals_->now = now();
    const bool worked = journals_->step();
    if (const auto number = std::exchange(elected_, std::nullopt)) check_elected(*number);
    if (std::exchange(unchecked_, false)) check(state::settled::no);
    return worked;
  };
  const auto transmit = [&] {
    const auto first = random().next();
    for (std::size_t i = 0; i < machines_.size(); ++i) {
      auto& which = machines_[(first + i) % machines_.size()];
      if (!can_deliver(which)) continue;
      deliver(which);
      return true;
    }
    return false;
  };
  // The disk is slower than messages, so that changes pile up before they are durable.
  const auto choice = random().next() % 16;
  if ((choice == 0 || (choice > 12 && servers_.size() > 1)) && commit()) return true;
  if (choice <= 3 && transmit()) return true;
  return actors_.run_one() || transmit() || commit();
}

void cluster::settle() {
  for (int steps = 0; step(); ++steps) {
    if (steps > longest_burst) throw violation("the actors never come to rest");
  }
}

void cluster::run_for(duration time) {
  const auto end = now() + time;
  settle();
  while (pass_time(end)) settle();
  settle();
}

machine& cluster::add_machine(const std::string& name, std::int64_t memory_mb,
                              const std::string& datacenter, const std::string& node_class) {
  auto& added = machines_.emplace_back();
  auto& node = added.description;
  node.set_id(random().uuid());
  node.set_name(name);
  node.set_datacenter(datacenter);
  node.set_node_class(node_class);
  (*node.mutable_attributes())["kernel.name"] = "linux";
  auto& driver = (*node.mutable_drivers())["raw_exec"];
  driver.set_detected(true);
  driver.set_healthy(true);
  auto& resources = *node.mutable_node_resources();
  resources.mutable_cpu()->set_cpu_shares(100'000);
  resources.mutable_memory()->set_memory_mb(memory_mb);
  resources.mutable_disk()->set_disk_mb(1'000'000);
  resources.add_networks()->set_ip("127.0.0.1");
  switch_on(added);
  return added;
}

void cluster::switch_on(machine& which) {
  which.cut_off = false;
  if (!which.client) {
    which.client = client::simulated_node::make(actors_, which.description, config_.region);
  }
}

void cluster::switch_off(machine& which) {
  hang_up(which);
  which.client = nullptr;
  which.sent_reports.clear();
}

void cluster::hang_up(machine& which) {
  if (!which.line) return;
  which.session = nullptr;
  which.line = nullptr;
  which.client->disconnected();
}

bool cluster::kill(const std::string& kind, const std::string& key) {
  for (const auto& each : server().rosters()) {
    if (each->kind() == kind) return each->kill(key);
  }
  return false;
}

std::vector<runtime::actor_status> cluster::actors_of(const std::string& kind) const {
  for (const auto& each : servers_.at(foremost())->rosters()) {
    if (each->kind() == kind) return each->list();
  }
  return {};
}

outcome cluster::await(const std::function<void(runtime::reply<runtime::receipt>)>& send) {
  const auto heard = std::make_shared<std::optional<outcome>>();
  settle();
  send(runtime::reply<runtime::receipt>([heard](auto given) { *heard = std::move(given); }));
  const auto limit = now() + 10s;
  settle();
  while (!*heard && pass_time(limit)) settle();
  if (!*heard) throw violation("a command was never answered");
  return **heard;
}

outcome cluster::order(const std::string& job_id, decltype(job::command::action) action) {
  return await([&](auto reply) {
    server().send({"default", job_id}, job::command{std::move(action), std::move(reply)});
  });
}

outcome cluster::order(const machine& which, decltype(node::command::action) action) {
  return await([&](auto reply) {
    server().send(which.id(), node::command{std::move(action), std::move(reply)});
  });
}

outcome cluster::submit(const std::string& hcl) {
  const auto spec = job_from(hcl);
  return order(spec.id(), job::submit{.job = spec});
}

void cluster::collect_garbage() {
  must(await([&](const auto& reply) { server().collect_garbage(reply); }));
}

void cluster::check(state::settled mailboxes) const {
  const auto found = state::verify(read(), mailboxes);
  if (found.empty()) return;
  throw violation(fmt::format("invariant {}: {}", found.front().number, found.front().message));
}

}  // namespace troupe::simulation
