#include <mutex>

#include "drivers/base/kernel_text.hpp"
#include "net/gateway/access/bearer.hpp"
#include "net/gateway/metrics/sources.hpp"
#include "net/gateway/routes.hpp"

namespace troupe::gateway {
namespace {

// A driver that takes longer is left out of this answer.
constexpr duration usage_limit = std::chrono::seconds(3);

std::string host_label(const pb::AgentConfig& config) {
  if (config.telemetry().use_node_name()) return config.name();
  if (config.telemetry().disable_hostname()) return {};
  return std::string(drivers::labelled(drivers::read_text("/proc/sys/kernel/hostname"), ""));
}

bool wants_prometheus(const call& asked) { return asked.text("format") == "prometheus"; }

void answer(const call& asked, const std::vector<client::resident>& residents,
            const std::vector<pb::AllocationUsage>& usage) {
  const auto& agent = asked.agent;
  const auto& telemetry = agent.config.telemetry();
  readings found(wants_prometheus(asked) ? readings::format::prometheus : readings::format::json,
                 telemetry, host_label(agent.config),
                 [&](std::string_view space) { return asked.who->may(acl::can::read_job, space); });
  measure_agent(agent, found);
  if (agent.leader != nullptr) measure_server(agent, found);
  if (agent.client != nullptr && telemetry.publish_node_metrics()) {
    measure_node(agent, residents, found);
  }
  for (std::size_t each = 0; each < usage.size(); ++each) {
    measure_allocation(residents[each], usage[each], found);
  }
  auto text = found.finish(agent.timers->now());
  if (!wants_prometheus(asked)) return asked.reply_json(std::move(text));
  asked.out->send({200, {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}}},
                  std::make_shared<const std::string>(std::move(text)));
}

// Asks the drivers what each allocation uses, and answers once they all have or time is up.
class usage_poll : public std::enable_shared_from_this<usage_poll> {
 public:
  usage_poll(call& asked, std::vector<client::resident> residents)
      : call_(asked.shared_from_this()),
        residents_(std::move(residents)),
        usage_(residents_.size()),
        awaited_(residents_.size()) {}

  void start() {
    auto& agent = call_->agent;
    agent.timers->after(usage_limit, [weak = weak_from_this()] {
      const auto self = weak.lock();
      if (!self) return;
      const std::scoped_lock lock(self->mutex_);
      self->conclude();
    });
    for (std::size_t each = 0; each < residents_.size(); ++each) {
      agent.client->allocation_usage(
          residents_[each].placement->id(), "",
          runtime::reply<pb::AllocationUsage>([self = shared_from_this(), each](auto usage) {
            const std::scoped_lock lock(self->mutex_);
            if (usage && self->call_) self->usage_[each] = std::move(*usage);
            if (--self->awaited_ == 0) self->conclude();
          }));
    }
  }

 private:
  void conclude() {
    const auto asked = std::exchange(call_, nullptr);
    if (!asked) return;
    asked->on_worker(
        [self = shared_from_this()](call& same) { answer(same, self->residents_, self->usage_); });
  }

  std::mutex mutex_;
  std::shared_ptr<call> call_;  // Null once `usage_` is final.
  const std::vector<client::resident> residents_;
  std::vector<pb::AllocationUsage> usage_;
  std::size_t awaited_;
};

void report_metrics(call& asked) {
  const auto& agent = asked.agent;
  const auto& telemetry = agent.config.telemetry();
  if (wants_prometheus(asked) && !telemetry.prometheus_metrics()) {
    return asked.out->send_text(
        415, "Prometheus is not enabled: set prometheus_metrics = true in the telemetry block");
  }
  auto residents =
      agent.client == nullptr ? std::vector<client::resident>() : agent.client->residents();
  if (residents.empty() || !telemetry.publish_allocation_metrics()) {
    return answer(asked, residents, {});
  }
  std::make_shared<usage_poll>(asked, std::move(residents))->start();
}

}  // namespace

void add_metric_routes(route_table& routes) {
  routes.serve(method::get, "/v1/metrics", home::agent, report_metrics).slow();
}

}  // namespace troupe::gateway
