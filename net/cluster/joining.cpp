// Greets the addresses that the config, Consul or an operator gives.
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include "net/cluster/core.hpp"

namespace troupe::cluster {
namespace {

using namespace std::chrono_literals;

// For addresses that have not answered, once this server has a leader and other servers.
constexpr duration leisurely_interval = 30s;

// Reports once each of its parts has ended.
struct tally {
  void end_part() {
    if (--parts == 0) done(std::move(outcome));
  }

  std::function<void(join_outcome)> done;
  join_outcome outcome;
  std::size_t parts = 1;
};

}  // namespace

void membership::core::join(addresses given, std::function<void(join_outcome)> done) {
  thread.post([this, given = std::move(given), done = std::move(done)] {
    application = system_entropy().uuid();
    greet_all(given, true, [this, done](join_outcome outcome) {
      review();
      done(std::move(outcome));
    });
  });
}

void membership::core::greet_all(const addresses& given, bool invites,
                                 std::function<void(join_outcome)> done) {
  const auto count = std::make_shared<tally>(tally{.done = std::move(done)});
  const auto note_failure = [count](const std::string& address, const error& why) {
    count->outcome.failures.push_back(fmt::format("cannot join {}: {}", address, why.message));
  };
  const auto greet_one = [this, count, invites, note_failure](const std::string& address) {
    ++count->parts;
    greet(approach_to(address, false), invites,
          [this, count, address, note_failure](const result<pb::Greeting>& heard) {
            if (!heard) note_failure(address, heard.error());
            if (heard) ++count->outcome.answered;
            if (heard && heard->run() != run) ++count->outcome.others;
            count->end_part();
          });
  };
  for (const auto& address : given) {
    ++count->parts;
    if (!resolver) resolver = std::make_unique<net::workers>(1);
    resolver->post([this, count, address, greet_one, note_failure] {
      thread.post([count, address, greet_one, note_failure, found = resolve(address)] {
        if (!found) note_failure(address, found.error());
        for (const auto& each : found.value_or(addresses())) greet_one(each);
        count->end_part();
      });
    });
  }
  count->end_part();
}

void membership::core::try_seeds(bool has_leader) {
  const auto& wanted = config.server().server_join();
  addresses given(wanted.retry_join().begin(), wanted.retry_join().end());
  if (seeds.rounds == 0) {
    given.insert(given.end(), wanted.start_join().begin(), wanted.start_join().end());
  }
  if (seeds.trying || seeds.given_up || leaving.declared || (given.empty() && !seeds.consul))
    return;
  if (seeds.rounds > 0) {
    const bool is_content = has_leader && seeds.met_another;
    if (has_leader && seeds.all_answered && (is_content || !seeds.consul)) return;
    const duration interval(wanted.retry_interval());
    if (uptime() - seeds.tried_at <
        (is_content ? std::max(interval, leisurely_interval) : interval))
      return;
  }
  seeds.trying = true;
  if (!seeds.consul) {
    return greet_all(given, false, [this](const auto& outcome) { seeds_tried(outcome); });
  }
  const auto go_on = [this, given](const result<addresses>& listed) {
    auto all = listed.value_or(addresses());
    all.insert(all.end(), given.begin(), given.end());
    greet_all(all, false, [this, listed](join_outcome outcome) {
      if (!listed) outcome.failures.push_back("cannot ask Consul: " + listed.error().message);
      seeds_tried(outcome);
    });
  };
  ask_consul(*seeds.consul, config, "serf", "", [this, go_on](const result<addresses>& listed) {
    thread.post([go_on, listed] { go_on(listed); });
  });
}

void membership::core::seeds_tried(join_outcome outcome) {
  const auto& wanted = config.server().server_join();
  ++seeds.rounds;
  seeds.trying = false;
  seeds.tried_at = uptime();
  seeds.met_another = seeds.met_another || outcome.others > 0 || !answering().empty();
  seeds.all_answered = outcome.failures.empty();
  std::ranges::sort(outcome.failures);
  const auto trouble = fmt::to_string(fmt::join(outcome.failures, "; "));
  if (std::exchange(seeds.trouble, trouble) != trouble && !trouble.empty()) {
    spdlog::warn("{}", trouble);
  }
  review();

  const bool retries = !wanted.retry_join().empty() || seeds.consul;
  const bool is_last = !retries || (wanted.retry_max() != 0 && seeds.rounds > wanted.retry_max());
  if (!is_last || seeds.met_another || outcome.answered > 0) return;
  seeds.given_up = true;
  // One that has a cluster is of more use running.
  if (!seat.cluster().empty()) return;
  seeds.stranded({fault::unavailable,
                  retries ? fmt::format("no server has answered, and retry_max ({}) is used up",
                                        wanted.retry_max())
                          : "no server in start_join has answered"});
}

}  // namespace troupe::cluster
