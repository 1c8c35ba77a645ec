#include "actors/registry/logic.hpp"

#include "spec/text/words.hpp"

namespace troupe::registry {
namespace {

using outcome = result<runtime::receipt>;

constexpr std::size_t longest_description = 256;

result<> check_algorithm(const std::string& name) {
  if (name.empty() || name == "binpack" || name == "spread") return {};
  return fail(fault::invalid, R"(scheduler_algorithm is {:?}: use "binpack" or "spread")", name);
}

result<> check_own_pool(const std::string& name) {
  if (name != "all" && name != "default") return check_pool_name(name);
  return fail(fault::invalid, "node pool {:?} is built in and cannot be changed", name);
}

void ensure_pool(registry& self, state::change& change, const std::string& name,
                 const char* description) {
  if (self.pools.contains(name)) return;
  pb::NodePool pool;
  pool.set_name(name);
  pool.set_description(description);
  self.pools[name] = change.put(std::move(pool));
}

outcome carry_out(registry& self, state::change& change, const put_pool& order) {
  auto pool = order.pool;
  if (const auto named = check_own_pool(pool.name()); !named) return fail(named);
  const auto algorithm = check_algorithm(pool.scheduler_configuration().scheduler_algorithm());
  if (!algorithm) return fail(algorithm);
  if (pool.description().size() > longest_description) {
    return fail(fault::invalid, "a description has at most {} bytes", longest_description);
  }
  auto& stored = self.pools[pool.name()];
  pool.set_create_index(stored ? stored->create_index() : 0);
  stored = change.put(std::move(pool));
  return runtime::receipt{};
}

outcome carry_out(registry& self, state::change& change, const delete_pool& order) {
  if (const auto named = check_own_pool(order.name); !named) return fail(named);
  const auto removed = self.pools.extract(order.name);
  if (removed.empty()) return fail(fault::not_found, "node pool {:?} not found", order.name);
  change.erase(removed.mapped());
  return runtime::receipt{};
}

outcome carry_out(registry& self, state::change& change, const configure_scheduler& order) {
  auto config = order.config;
  if (const auto known = check_algorithm(config.scheduler_algorithm()); !known) return fail(known);
  if (config.pause_eval_broker()) {
    return fail(fault::invalid, "PauseEvalBroker is not supported: Troupe has no broker to pause");
  }
  if (order.check_index && *order.check_index != self.scheduler->modify_index()) {
    return fail(fault::conflict, "the scheduler configuration is at index {}, not {}",
                self.scheduler->modify_index(), *order.check_index);
  }
  if (config.scheduler_algorithm().empty()) config.set_scheduler_algorithm("binpack");
  config.set_create_index(self.scheduler->create_index());
  self.scheduler = change.put(std::move(config));
  return runtime::receipt{};
}

}  // namespace

result<> check_pool_name(const std::string& name) {
  if (spec::is_pool_name(name)) return {};
  return fail(fault::invalid, "node pool name {:?} must be 1 to 128 letters, digits, - or _", name);
}

runtime::step establish(registry& self, const std::set<std::string>& named,
                        const std::optional<pb::SchedulerConfig>& configured) {
  runtime::step out;
  ensure_pool(self, out.change, "all", "Every node in the cluster.");
  ensure_pool(self, out.change, "default", "Nodes that name no pool.");
  for (const auto& name : named) ensure_pool(self, out.change, name, "");
  if (!self.scheduler) {
    auto config = configured.value_or(pb::SchedulerConfig());
    if (config.scheduler_algorithm().empty()) config.set_scheduler_algorithm("binpack");
    if (!config.has_preemption_config()) {
      config.mutable_preemption_config()->set_system_scheduler_enabled(true);
    }
    self.scheduler = out.change.put(std::move(config));
  }
  return out;
}

runtime::step decide(registry& self, const message& event) {
  runtime::step out;
  if (const auto* order = std::get_if<command>(&event)) {
    const auto act = [&](const auto& action) { return carry_out(self, out.change, action); };
    out.answers.push_back({order->reply, std::visit(act, order->action)});
    return out;
  }
  if (const auto* probe = std::get_if<ping>(&event)) {
    out.answers.push_back({probe->reply, runtime::receipt{}});
    return out;
  }
  for (const auto& fact : std::get<runtime::news>(event).facts) {
    ensure_pool(self, out.change, std::get<state::shared<pb::Node>>(fact.value)->node_pool(), "");
  }
  return out;
}

}  // namespace troupe::registry
