// /v1/why, and what it asks of nodes.
#include "actors/why/why.hpp"
#include "net/gateway/access/bearer.hpp"

#include <mutex>

#include "net/gateway/inspection/description.hpp"
#include "net/gateway/routes.hpp"
#include "net/rpc/server_peer.hpp"
#include "net/rpc/switchboard.hpp"

namespace troupe::gateway {
namespace {

// A node or an actor that takes longer than this is itself part of the answer.
constexpr duration patience = std::chrono::seconds(1);

std::optional<std::string> trouble_with(const context& agent, std::string_view kind,
                                        const std::string& key) {
  using inspection::trouble;
  for (const auto& roster : agent.leader->rosters()) {
    const auto actor = roster->kind() == kind ? roster->find(key) : std::nullopt;
    if (!actor) continue;
    const auto worst = inspection::worst_trouble(*actor, agent.timers->now());
    if (worst == trouble::hung) return fmt::format("is stuck on one {:?}", actor->handling);
    if (worst == trouble::crowded) return fmt::format("is {} messages behind", actor->mailbox);
    if (worst != trouble::none) return "keeps failing: " + actor->last_failure;
  }
  return std::nullopt;
}

why::sight sight_of(const call& asked) {
  return {[who = asked.who](std::string_view space) { return who->may(acl::can::read_job, space); },
          asked.who->rights.allows(acl::subject::node, acl::can::read)};
}

// Gathers the testimony for one request, and answers once it has all or has waited enough.
class hearing : public std::enable_shared_from_this<hearing> {
 public:
  hearing(call& asked, why::subject subject)
      : asked_(asked.shared_from_this()), subject_(std::move(subject)) {
    heard_.trouble = [&agent = asked.agent](auto kind, const auto& key) {
      return trouble_with(agent, kind, key);
    };
  }

  void begin(const state::snapshot& records) {
    const auto first = explain(records);
    awaited_ = first.open.allocations.size() + first.open.jobs.size();
    if (awaited_ == 0) return asked_->reply(first.explanation, records.index());
    for (const auto& id : first.open.allocations) {
      heard_.waits.emplace(id, fail(fault::unavailable, "no answer"));
    }
    asked_->after(patience, [weak = weak_from_this()](call&) {
      if (const auto self = weak.lock()) self->close();
    });
    for (const auto& id : first.open.allocations) ask_node(records, id);
    for (const auto& job : first.open.jobs) ask_placer(records, job);
  }

 private:
  why::finding explain(const state::snapshot& records) const {
    return require(
        why::explain(records, subject_, heard_, asked_->agent.timers->now(), sight_of(*asked_)));
  }

  void ask_node(const state::snapshot& records, const std::string& id) {
    const auto node =
        records.find_by_id<pb::Node>(records.find_by_id<pb::Placement>(id)->node_id());
    if (!node) return hear([](auto&) {});
    auto& agent = asked_->agent;
    const auto peer = rpc::make_server_peer(*agent.timers, [&](auto request, auto out) {
      agent.switchboard->call(*node, std::move(request), std::move(out));
    });
    peer->send({.target = fmt::format("/v1/client/allocation/{}/waits", id), .timeout = patience},
               {}, [self = shared_from_this(), id](const auto& reply) {
                 self->hear([&](why::testimony& heard) {
                   pb::NodeWaits waits;
                   if (reply && reply->status == 200 && json::decode(reply->body, waits)) {
                     heard.waits.at(id) = std::move(waits);
                   } else if (reply && reply->status == 404) {
                     heard.waits.at(id) = fail(fault::not_found, "{}", reply->body);
                   }
                 });
               });
  }

  // Planning the job as it stands changes nothing, and says what is in its way now.
  void ask_placer(const state::snapshot& records, const state::job_key& job) {
    const auto version =
        records.find<pb::JobVersion>(job, records.find<pb::JobHead>(job)->revision());
    const auto note = [self = shared_from_this(), job](const result<job::preview>& seen) {
      self->hear([&](why::testimony& heard) {
        if (seen) heard.failures[job] = seen->failures;
      });
    };
    asked_->agent.leader->send(job, job::plan{version->job(), runtime::reply<job::preview>(note)});
  }

  void hear(const std::function<void(why::testimony&)>& add) {
    std::unique_lock lock(mutex_);
    if (closed_) return;
    add(heard_);
    const bool is_last = --awaited_ == 0;
    lock.unlock();
    if (is_last) close();
  }

  void close() {
    if (const std::scoped_lock lock(mutex_); std::exchange(closed_, true)) return;
    asked_->on_worker([self = shared_from_this()](call& same) {
      const auto records = same.agent.store->read();
      same.reply(self->explain(records).explanation, records.index());
    });
  }

  std::shared_ptr<call> asked_;
  why::subject subject_;
  std::mutex mutex_;
  why::testimony heard_;
  std::size_t awaited_ = 0;
  bool closed_ = false;
};

void explain(call& asked) {
  const auto records = asked.agent.store->read();
  auto subject = require(why::find_subject(records, asked.only_space(), asked.text("id"),
                                           asked.text("kind"), sight_of(asked)));
  std::make_shared<hearing>(asked, std::move(subject))->begin(records);
}

void list_waits(call& asked) {
  pb::NodeWaits all;
  for (const auto& each : require(asked.agent.client->waits(asked.id))) {
    auto& shown = *all.add_waits();
    shown.set_task(each.task);
    shown.set_reason(each.reason);
    shown.set_remedy(each.remedy);
    shown.set_since(to_nanos(each.since));
    if (each.until) shown.set_until(to_nanos(*each.until));
  }
  asked.reply(all);
}

}  // namespace

void add_why_routes(route_table& routes) {
  routes.serve(method::get, "/v1/why", home::server, explain).slow();
  routes.serve(method::get, "/v1/client/allocation/*/waits", home::allocation, list_waits);
}

}  // namespace troupe::gateway
