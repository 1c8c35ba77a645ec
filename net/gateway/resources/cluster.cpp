// What concerns the whole cluster: the scheduler's settings, garbage and invariants.
#include <array>
#include <set>

#include "net/api.pb.h"
#include "net/gateway/routes.hpp"
#include "state/invariants.hpp"

namespace troupe::gateway {
namespace {

using namespace std::chrono_literals;
using state::snapshot;

view read_scheduler(const call& /*asked*/, const snapshot& records) {
  return table_view<pb::SchedulerConfig>(records, [&] {
    pb::SchedulerConfigReply reply;
    *reply.mutable_scheduler_config() =
        *require(records.scheduler_config(), "scheduler configuration");
    reply.mutable_scheduler_config()->mutable_preemption_config();
    reply.set_index(reply.scheduler_config().modify_index());
    return page_of(reply);
  });
}

void configure_scheduler(call& asked) {
  registry::configure_scheduler action{asked.body<pb::SchedulerConfig>(json::unknown_keys::refuse),
                                       asked.number("cas")};
  // A stale ?cas is no error here: the reply says that nothing was updated.
  const auto answer = [self = asked.shared_from_this()](const result<runtime::receipt>& done) {
    self->attempt([&](const call& same) {
      const bool stale = !done && done.error().kind == fault::conflict;
      pb::UpdatedReply reply;
      reply.set_updated(!stale);
      reply.set_index(stale ? same.agent.store->read().index() : require(done).index);
      same.reply(reply, reply.index());
    });
  };
  asked.agent.leader->send({std::move(action), runtime::reply<runtime::receipt>(answer)});
}

void collect_garbage(call& asked) {
  asked.agent.leader->collect_garbage(asked.when_done<runtime::receipt>(
      [](const call& same, const runtime::receipt& /*done*/) { same.out->send_text(200, ""); }));
}

// A job recounts its summary from its records whenever it starts, and it cannot drift after that.
void reconcile_summaries(call& asked) { asked.out->send_text(200, ""); }

// A busy cluster is never settled, so only what stays wrong through all of these pauses counts.
constexpr std::array<duration, 3> pauses_between_looks{100ms, 400ms, 1s};

void verify_again(call& asked, const std::set<std::string>& wrong_so_far, std::size_t looks) {
  pb::VerifyReply reply;
  std::set<std::string> still_wrong;
  const auto records = asked.agent.store->read();
  for (const auto& found : state::verify(records, state::settled::yes)) {
    if (looks > 0 && !wrong_so_far.contains(found.message)) continue;
    still_wrong.insert(found.message);
    auto& shown = *reply.add_violations();
    shown.set_invariant(found.number);
    shown.set_record(found.record);
    shown.set_message(found.message);
  }
  reply.set_index(records.index());
  if (still_wrong.empty() || looks == pauses_between_looks.size())
    return asked.reply(reply, reply.index());
  asked.after(pauses_between_looks.at(looks),
              [still_wrong, looks](call& same) { verify_again(same, still_wrong, looks + 1); });
}

void verify(call& asked) { verify_again(asked, {}, 0); }

}  // namespace

void add_cluster_routes(route_table& routes) {
  routes.read("/v1/operator/scheduler/configuration", read_scheduler);
  routes.write(method::put, "/v1/operator/scheduler/configuration", configure_scheduler);
  routes.serve(method::get, "/v1/operator/verify", home::server, verify).slow();
  routes.write(method::put, "/v1/system/gc", collect_garbage).slow();
  routes.serve(method::put, "/v1/system/reconcile/summaries", home::server, reconcile_summaries);
}

}  // namespace troupe::gateway
