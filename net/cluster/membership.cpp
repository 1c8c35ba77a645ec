#include <spdlog/spdlog.h>
#include <algorithm>

#include "actors/runtime/timers.hpp"
#include "net/cluster/core.hpp"
#include "net/cluster/seat.hpp"
#include "net/rpc/methods.hpp"
#include "spec/text/file.hpp"

namespace troupe::cluster {
namespace {

using namespace std::chrono_literals;

constexpr duration review_interval = 200ms;
constexpr duration leave_limit = 5s;
constexpr const char* cluster_tag = "cluster";

bool is_member(const state::standing& raft, std::uint64_t id) {
  return std::ranges::count(raft.members, id, &state::peer::id) > 0;
}

}  // namespace

duration uptime() { return runtime::timers::monotonic_now(); }

membership::core::core(gateway::context& parts, rpc::transport& transport)
    : agent(parts),
      config(parts.config),
      wire(transport),
      greeter(*parts.timers, config.server().encrypt()),
      run(system_entropy().next()),
      application(system_entropy().uuid()) {
  own.set_id(config.name() + "." + config.region());
  own.set_name(config.name());
  own.set_region(config.region());
  own.set_datacenter(config.datacenter());
  own.set_rpc_address(config.advertise().rpc());
  own.set_serf_address(config.advertise().serf());
  own.set_status(alive);
  auto& tags = *own.mutable_tags();
  tags["build"] = TROUPE_VERSION;
  if (const int expect = config.server().bootstrap_expect(); expect != 0) {
    tags["expect"] = std::to_string(expect);
  }
}

result<> membership::core::open(drivers::http::client& web, alarm stranded) {
  own.set_raft_id(agent.journal->server_id());
  auto stored = open_seat(config.server().data_dir(), own.raft_id());
  if (!stored) return fail(stored);
  seat = std::move(*stored);
  if (const auto recovered = recover(); !recovered) return recovered;
  const bool joined = !agent.journal->standing().members.empty();
  if (joined && seat.cluster().empty()) {
    // A server that began alone has no such file, and its cluster is named after it.
    const auto record = record_of(records(), own.region(), own.raft_id());
    const bool is_recorded = record && record->tags().contains(cluster_tag);
    seat.set_cluster(is_recorded ? record->tags().at(cluster_tag) : seat.server_id());
  }
  if (!seat.cluster().empty()) (*own.mutable_tags())[cluster_tag] = seat.cluster();
  if (config.consul().server_auto_join()) {
    auto way = drivers::consul::connect(web, config.consul());
    if (!way) return fail(way);
    seeds.consul = std::move(*way);
  }
  seeds.stranded = std::move(stranded);
  peers.attach(*agent.journal, *agent.leader->configured().keys,
               [this](const auto& cluster) { return admit_cluster(cluster); });
  peers.set_cluster(seat.cluster());
  agent.journal->listen(
      {.leadership = [this](bool) { review_soon(); }, .regrouped = [this] { review_soon(); }});
  if (!joined && !seat.founders().empty()) thread.post([this] { bootstrap(); });
  return {};
}

result<> membership::core::recover() {
  const auto file = std::filesystem::path(config.server().data_dir()) / "raft" / "peers.json";
  if (!std::filesystem::exists(file)) return {};
  const auto recovered =
      spec::read_file(file).and_then(parse_peers).and_then([this](const auto& members) {
        return agent.journal->recover(members);
      });
  if (!recovered) {
    return fail(fault::invalid, "{}: {} (this server's ID is {})", file.string(),
                recovered.error().message, seat.server_id());
  }
  if (std::error_code why; !std::filesystem::remove(file, why)) {
    return fail(fault::internal, "cannot remove {}: {}", file.string(), why.message());
  }
  spdlog::warn("the servers in {} are now the only members, and the file is removed",
               file.string());
  return {};
}

void membership::core::review_soon() {
  if (review_due.exchange(true)) return;
  thread.post([this] {
    review_due = false;
    review();
  });
}

void membership::core::after_review(runtime::reply<void> then) {
  thread.post([this, then = std::move(then)] {
    review();
    then({});
  });
}

void membership::core::review() {
  auto raft = agent.journal->standing();
  auto stored = records();
  try_seeds(raft.leader_id != 0);
  keep_in_touch(raft, stored);
  if (seat.cluster().empty()) found_or_wait();
  tend_link(raft);
  go_on_leaving(raft);
  publish(raft);
  // A server that knows of no other has nothing to watch.
  const bool is_alone = raft.members.size() == 1 && raft.leader_id != 0 && stored.size() < 2 &&
                        acquaintances.empty() && seeds.rounds == 0;
  lead(std::move(raft), std::move(stored));
  if (is_alone || std::exchange(timer_set, true)) return;
  agent.timers->after(review_interval, [this] {
    thread.post([this] {
      timer_set = false;
      review();
    });
  });
}

void membership::core::publish(const state::standing& raft) {
  std::vector<pb::ServerRecord> met;
  for (const auto& [address, each] : acquaintances) {
    if (each.state == acquaintance::reach::untried) continue;
    auto& server = met.emplace_back(each.said ? each.said->self() : pb::ServerRecord());
    server.set_rpc_address(address);
    server.set_status(each.state == acquaintance::reach::answers ? alive : failed);
  }
  const std::scoped_lock lock(mutex);
  shown.met = std::move(met);
  shown.has_leader = raft.leader_id != 0;
  shown.waits_for = plan.waits_for;
}

void membership::core::found_or_wait() {
  std::vector<neighbour> others;
  bool all_tried = seeds.rounds > 0 || !seeds.trying;
  for (const auto& [address, each] : acquaintances) {
    all_tried = all_tried && each.state != acquaintance::reach::untried;
    if (!each.said || each.said->self().region() != own.region()) continue;
    others.push_back({&*each.said, each.state == acquaintance::reach::answers});
  }
  const auto last = plan;
  plan = decide_founding(last, own, config.server().bootstrap_expect(), others, all_tried,
                         system_entropy());
  if (plan.founds) {
    auto taken = seat;
    taken.set_cluster(plan.joins);
    *taken.mutable_founders() = plan.founders;
    const auto seated = take_seat(std::move(taken));
    if (seated) return bootstrap();
    plan.waits_for = "its disk: " + seated.error().message;
  }
  if (plan.waits_for != last.waits_for) spdlog::info("this server waits for {}", plan.waits_for);
  if (plan.proposal != last.proposal || plan.backs != last.backs) tell_everyone();
}

result<> membership::core::take_seat(pb::Seat taken) {
  if (auto stored = store_seat(config.server().data_dir(), taken); !stored) return stored;
  seat = std::move(taken);
  plan = {};
  peers.set_cluster(seat.cluster());
  {
    const std::scoped_lock lock(mutex);
    (*own.mutable_tags())[cluster_tag] = seat.cluster();
  }
  tell_everyone();
  return {};
}

void membership::core::bootstrap() {
  std::vector<state::peer> voters;
  for (const auto& each : seat.founders()) {
    voters.push_back({parse_id(each.id()).value_or(0), each.address(), true});
  }
  spdlog::info("founding a cluster of {} servers", voters.size());
  agent.journal->bootstrap(std::move(voters), [](const result<>& outcome) {
    if (!outcome) spdlog::warn("cannot found the cluster: {}", outcome.error().message);
  });
}

result<> membership::core::admit_cluster(const std::string& cluster) {
  if (seat.cluster().empty() && !plan.founds && !plan.joins.empty() && plan.joins == cluster) {
    auto taken = seat;
    taken.set_cluster(cluster);
    return take_seat(std::move(taken));
  }
  if (!cluster.empty() && seat.cluster() == cluster) return {};
  return fail(fault::forbidden, "{} does not belong to this cluster", own.id());
}

// The leader removes a server that says it is leaving, and Raft does not tell the one removed.
void membership::core::go_on_leaving(const state::standing& raft) {
  if (!leaving.done) return;
  const bool is_out = !is_member(raft, own.raft_id()) ||
                      std::ranges::any_of(answering(), [&](const pb::Greeting* said) {
                        return said->leading() && said->cluster() == seat.cluster() &&
                               std::ranges::count(said->members(), own.raft_id()) == 0;
                      });
  if (is_out) return (*std::exchange(leaving.done, std::nullopt))({});
  if (uptime() < leaving.deadline) return;
  (*std::exchange(leaving.done, std::nullopt))(
      fail(fault::unavailable, "no leader has taken this server out: use server force-leave"));
}

server_records membership::core::records() const {
  server_records found;
  agent.store->read().scan<pb::ServerRecord>({}, [&](const auto& row) {
    found.push_back(row.parse());
    return true;
  });
  return found;
}

std::map<std::string, pb::ServerRecord> membership::core::servers() const {
  std::map<std::string, pb::ServerRecord> all;
  for (const auto& each : records()) all[each->id()] = *each;
  const std::scoped_lock lock(mutex);
  for (const auto& seen : shown.met) {
    if (seen.status() == alive) all.try_emplace(seen.id(), seen);
    // With no leader, nobody keeps the records true.
    for (auto& [id, each] : all) {
      if (!shown.has_leader && each.rpc_address() == seen.rpc_address() && each.status() != left) {
        each.set_status(seen.status());
      }
    }
  }
  if (all[own.id()].status() != left) all[own.id()] = own;
  return all;
}

pb::ServerRecord membership::core::self() const {
  const std::scoped_lock lock(mutex);
  return own;
}

pb::AutopilotHealth membership::core::health() const {
  const std::scoped_lock lock(mutex);
  return shown.health;
}

std::string membership::core::waits_for() const {
  const std::scoped_lock lock(mutex);
  return shown.waits_for;
}

membership::membership(gateway::context& agent, rpc::transport& wire)
    : core_(std::make_unique<core>(agent, wire)) {}

membership::~membership() = default;

state::journal::options membership::journal_options() {
  const auto& config = core_->config;
  const auto& server = config.server();
  // With servers to join, even one that would be enough alone first looks for their cluster.
  const bool has_seeds = config.consul().server_auto_join() ||
                         !server.server_join().retry_join().empty() ||
                         !server.server_join().start_join().empty();
  return {.address = config.advertise().rpc(),
          .seed = system_entropy().next(),
          .peers = &core_->peers,
          .alone = server.bootstrap_expect() == 1 && !has_seeds,
          .election_timeout = election_timeout(config),
          .trailing_entries = static_cast<std::uint64_t>(server.raft_trailing_logs())};
}

result<> membership::open(drivers::http::client& web, alarm stranded) {
  return core_->open(web, std::move(stranded));
}

void membership::start() {
  core_->review_due = false;
  core_->review_soon();
}

void membership::stop() {
  core_->thread.stop();
  if (core_->resolver) core_->resolver->stop();
  core_->expulsions.clear();
}

bool membership::accept(std::string_view method, const std::shared_ptr<rpc::stream>& over) {
  if (method == rpc::methods::journal) {
    core_->peers.accept(over);
    return true;
  }
  const bool from_peer = method == rpc::methods::greet_peer;
  if (!from_peer && method != rpc::methods::greet) return false;
  core_->greeter.answer(over, [inner = core_.get(), from_peer](auto question, const auto& reply) {
    inner->thread.post([inner, from_peer, question = std::move(question), reply] {
      reply(inner->answer(question, from_peer));
    });
  });
  return true;
}

std::vector<std::string> membership::servers_of(std::string_view region) const {
  std::vector<std::string> found;
  if (region == core_->config.region()) {
    const auto raft = core_->agent.journal->standing();
    for (const auto& each : raft.members) {
      found.insert(each.id == raft.leader_id ? found.begin() : found.end(), each.address);
    }
    return found;
  }
  for (const auto& [id, each] : core_->servers()) {
    if (each.region() != region || each.status() == left) continue;
    found.insert(each.status() == alive ? found.begin() : found.end(), each.rpc_address());
  }
  return found;
}

std::vector<std::string> membership::regions() const {
  std::set<std::string> found{core_->config.region()};
  for (const auto& [id, each] : core_->servers()) {
    if (each.status() != left) found.insert(each.region());
  }
  return {found.begin(), found.end()};
}

void membership::leave(runtime::reply<void> done) {
  core_->thread.post([inner = core_.get(), done = std::move(done)] {
    inner->leaving = {.declared = true, .done = done, .deadline = uptime() + leave_limit};
    inner->tell_everyone();
  });
}

}  // namespace troupe::cluster
