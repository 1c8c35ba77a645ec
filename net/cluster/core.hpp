// What lies behind `membership`. All of it runs on one thread, but for what says otherwise. Each
// event only notes a fact and calls review(), which asks what should be done now.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "net/cluster/autopilot.hpp"
#include "net/cluster/discovery.hpp"
#include "net/cluster/founding.hpp"
#include "net/cluster/link.hpp"
#include "net/cluster/membership.hpp"
#include "net/gateway/context.hpp"

namespace troupe::cluster {

// A way to greet. With `as_peer`, TLS shows each end that the other is of its own region.
struct approach {
  std::shared_ptr<rpc::channel> channel;
  bool as_peer = false;
};

// Whatever is at one RPC address.
struct acquaintance {
  enum class reach : std::uint8_t { untried, answers, fails };

  std::optional<pb::Greeting> said;
  reach state = reach::untried;  // By the last greeting that this server sent.
  duration heard_at{};
  duration ask_at{};
  bool asking = false;
  std::optional<fault> trouble;  // The kind that was last logged.
  approach way;
};

// An operator's order to take a server out.
struct expulsion {
  std::string name;           // Of its record, if it has one.
  std::uint64_t raft_id = 0;  // 0 for a server of another region.
  bool prune = false;
  bool bar = false;
  runtime::reply<void> done;
  duration deadline{};
};

struct join_outcome {
  int answered = 0;
  int others = 0;  // Of those, the ones that are not this server.
  std::vector<std::string> failures;
};

struct membership::core {
  core(gateway::context& parts, rpc::transport& transport);

  // These are safe from any thread.
  [[nodiscard]] server_records records() const;
  // With this server, and those that it has met but that have no record yet. By ID.
  [[nodiscard]] std::map<std::string, pb::ServerRecord> servers() const;
  [[nodiscard]] pb::ServerRecord self() const;
  [[nodiscard]] pb::AutopilotHealth health() const;  // Empty unless this server leads.
  [[nodiscard]] std::string waits_for() const;       // Empty once it belongs to a cluster.
  void join(addresses given, std::function<void(join_outcome)> done);
  void expel(expulsion order);
  void review_soon();
  void after_review(runtime::reply<void> then);

  // membership.cpp
  result<> open(drivers::http::client& web, alarm stranded);
  result<> recover();
  void review();
  void publish(const state::standing& raft);
  void found_or_wait();
  result<> take_seat(pb::Seat taken);
  void bootstrap();
  result<> admit_cluster(const std::string& cluster);
  void go_on_leaving(const state::standing& raft);

  // greeting.cpp
  pb::Greeting greeting();
  approach approach_to(const std::string& address, bool as_peer);
  void greet(const approach& way, bool invites, std::function<void(result<pb::Greeting>)> done);
  result<std::string> answer(const std::string& question, bool from_peer);
  [[nodiscard]] result<> check(const pb::Greeting& said) const;
  acquaintance& hear(const pb::Greeting& said);
  void ask(const std::string& address);
  void keep_in_touch(const state::standing& raft, const server_records& stored);
  void tell_everyone();
  void tend_link(const state::standing& raft);
  [[nodiscard]] std::vector<const pb::Greeting*> answering() const;

  // joining.cpp
  void greet_all(const addresses& given, bool invites, std::function<void(join_outcome)> done);
  void try_seeds(bool has_leader);
  void seeds_tried(join_outcome outcome);

  // leading.cpp
  void lead(state::standing raft, server_records stored);
  bool settle_expulsions(const situation& seen);  // True if it has written.
  void write(state::change next, const runtime::reply<void>& done);
  void perform(const move& next);

  gateway::context& agent;
  const pb::AgentConfig& config;
  rpc::transport& wire;
  handshake greeter;
  net::workers thread{1};
  std::unique_ptr<net::workers> resolver;  // Made when it is first needed.
  cluster::link peers{wire, greeter, thread};
  std::atomic<bool> review_due = true;  // So that none is posted before start().
  bool timer_set = false;

  pb::ServerRecord own;  // Changed only under the mutex.
  pb::Seat seat;
  intent plan;
  std::uint64_t run = 0;
  std::uint64_t serial = 0;
  std::string application;
  std::map<std::string, acquaintance> acquaintances;

  struct {
    std::optional<drivers::consul::connection> consul;
    alarm stranded;
    int rounds = 0;  // That have ended.
    bool trying = false;
    bool met_another = false;
    bool all_answered = false;
    bool given_up = false;
    duration tried_at{};
    std::string trouble;
  } seeds;

  struct {
    bool declared = false;
    std::optional<runtime::reply<void>> done;
    duration deadline{};
  } leaving;

  struct spell {
    std::uint64_t term = 0;  // 0 unless this server leads.
    duration began{};
    bool writing = false;
    bool moving = false;
    duration move_at{};
    std::map<std::uint64_t, instant> healthy_since;
  } office;
  std::list<expulsion> expulsions;

  mutable std::mutex mutex;
  struct {
    std::vector<pb::ServerRecord> met;  // Each with the status that this server sees.
    bool has_leader = false;
    pb::AutopilotHealth health;
    std::string waits_for;
  } shown;
};

// By the monotonic clock.
duration uptime();

}  // namespace troupe::cluster
