#include "spec/job/services.hpp"

#include <absl/strings/str_replace.h>
#include <algorithm>
#include <set>

#include "spec/drivers/decode.hpp"
#include "spec/schema/fields.hpp"
#include "spec/text/address.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::spec {
namespace {

using namespace std::chrono_literals;
using services = google::protobuf::RepeatedPtrField<pb::Service>;

constexpr std::size_t max_name_bytes = 63;
constexpr int max_services = 256;  // Of a group, or of a task.
constexpr int max_checks = 64;     // Of a service.
constexpr std::string_view update_rules = "require_healthy ignore_warnings ignore";

void inherit_restart(const pb::Service& service, pb::ServiceCheck& check) {
  if (!service.has_check_restart() && !check.has_check_restart()) return;
  pb::CheckRestart merged = service.check_restart();
  merged.MergeFrom(check.check_restart());
  if (!merged.has_grace()) merged.set_grace(duration(1s).count());
  *check.mutable_check_restart() = std::move(merged);
}

// `task` is empty for a group's service.
void canonicalize(const std::string& job, const std::string& group, const std::string& task,
                  pb::Service& service) {
  const auto base = fmt::format("{}-{}{}{}", job, group, task.empty() ? "" : "-", task);
  service.set_name(absl::StrReplaceAll(
      service.name().empty() ? "${BASE}" : service.name(),
      {{"${JOB}", job}, {"${TASKGROUP}", group}, {"${TASK}", task}, {"${BASE}", base}}));
  if (service.provider().empty()) service.set_provider("consul");
  if (service.address_mode().empty()) service.set_address_mode("auto");
  if (service.on_update().empty()) service.set_on_update("require_healthy");
  if (service.task().empty()) service.set_task(task);
  if (service.cluster() == "default") service.clear_cluster();
  for (pb::ServiceCheck& check : *service.mutable_checks()) {
    if (check.name().empty()) check.set_name(fmt::format("service: {:?} check", service.name()));
    if (check.on_update().empty()) check.set_on_update(service.on_update());
    if (check.task().empty()) check.set_task(service.task());
    check.set_type(to_lower(check.type()));
    inherit_restart(service, check);
  }
  service.clear_check_restart();
}

bool is_default(const std::string& name) { return name.empty() || name == "default"; }

// Nomad's servers add such a block to the jobs that they print.
template <class Holder>
void drop_default_consul(Holder& holder) {
  const pb::Consul& consul = holder.consul();
  if (is_default(consul.namespace_()) && is_default(consul.cluster()) &&
      is_default(consul.partition())) {
    holder.clear_consul();
  }
}

bool is_dns_label(std::string name) {
  for (auto open = name.find("${"); open != std::string::npos; open = name.find("${", open)) {
    const auto close = name.find('}', open);
    if (close == std::string::npos) return false;
    name.replace(open, close - open + 1, 1, 'x');
  }
  return is_name_with("-", name) && name.size() <= max_name_bytes && name.front() != '-' &&
         name.back() != '-';
}

void check_consul(const pb::Consul& consul, findings& found) {
  const findings::within block(found, "consul");
  for (const auto& [name, value] :
       {std::pair("namespace", &consul.namespace_()), std::pair("cluster", &consul.cluster()),
        std::pair("partition", &consul.partition())}) {
    found.require(is_default(*value),
                  R"({} {:?} is not supported: Troupe uses only Consul's "default")", name, *value);
  }
}

// Checks the services of the group, or of one of its tasks.
class checker {
 public:
  checker(const pb::TaskGroup& group, const pb::Task* owner, findings& found)
      : group_(group), owner_(owner), found_(found) {
    add_labels(group.networks());
    for (const pb::Task& task : group.tasks()) {
      if (owner == nullptr || owner == &task) add_labels(task.resources().networks());
    }
  }

  void check(const services& all) {
    found_.require(all.size() <= max_services, "it has more than {} services", max_services);
    std::set<std::pair<std::string_view, std::string_view>> seen;
    for (const pb::Service& service : all) {
      const findings::within block(found_, "service", &service.name());
      found_.require(seen.emplace(service.name(), service.port()).second,
                     "another service has this name and port");
      check(service);
    }
  }

 private:
  void add_labels(const google::protobuf::RepeatedPtrField<pb::Network>& networks) {
    for (const pb::Network& network : networks) {
      for (const pb::Port& port : network.reserved_ports()) labels_.emplace_back(port.label());
      for (const pb::Port& port : network.dynamic_ports()) labels_.emplace_back(port.label());
    }
  }

  void check(const pb::Service& service) {
    found_.require(is_dns_label(service.name()),
                   "name must suit DNS: at most {} letters, digits and dashes, and no dash at "
                   "either end",
                   max_name_bytes);
    found_.require_one_of("provider", service.provider(), "consul nomad");
    found_.require_one_of("on_update", service.on_update(), update_rules);
    found_.require_one_of("address_mode", service.address_mode(),
                          "auto host driver alloc alloc_ipv6");
    found_.require(service.address().empty() || service.address_mode() == "auto",
                   R"(address_mode must be "auto" when address is set)");
    check_place(service.port(), service.address_mode(), service.task());
    check_consul_features(service);
    found_.require(service.checks_size() <= max_checks, "it has more than {} checks", max_checks);
    for (const pb::ServiceCheck& one : service.checks()) {
      const findings::within block(found_, "check", &one.name());
      check(service, one);
    }
  }

  void check_consul_features(const pb::Service& service) {
    found_.require(service.cluster().empty(),
                   R"(cluster {:?} is not supported: Troupe uses only Consul's "default")",
                   service.cluster());
    found_.require(service.kind().empty(), "kind is not supported: it is for Connect's gateways");
    found_.require(asks_nothing(service.identity()),
                   "identity is not supported: services are registered with the agent's token");
    found_.require_at_least("weights.passing", service.weights().passing(), 0);
    found_.require_at_least("weights.warning", service.weights().warning(), 0);
    for (const auto& [name, is_set] :
         {std::pair("weights", service.has_weights()),
          std::pair("tagged_addresses", !service.tagged_addresses().empty()),
          std::pair("enable_tag_override", service.enable_tag_override())}) {
      if (is_set && service.provider() == "nomad")
        found_.warn("{} has an effect only in Consul", name);
    }
  }

  void check_place(const std::string& port, const std::string& mode, const std::string& task) {
    if (owner_ != nullptr) {
      found_.require(task == owner_->name(), "task must be the one that holds it, not {:?}", task);
    } else if (!task.empty()) {
      found_.require(std::ranges::count(group_.tasks(), task, &pb::Task::name) > 0,
                     "task {:?} is not in the group", task);
    } else {
      found_.require(mode != "driver", R"(address_mode "driver" needs a task: set task)");
    }
    if (port.empty() || awaits_node(port) || std::ranges::count(labels_, port) > 0) return;
    if (const auto number = parse_integer<std::int64_t>(port)) {
      found_.require_between("port", *number, 1, highest_port);
    } else {
      found_.error("port {:?} is not in a network block{}", port, suggestion(port, labels_));
    }
  }

  void check(const pb::Service& service, const pb::ServiceCheck& check) {
    found_.require_one_of("type", check.type(), "http tcp grpc script");
    found_.require_duration("interval", check.interval(), 1s);
    found_.require_duration("timeout", check.timeout(), 1s);
    found_.require_one_of("on_update", check.on_update(), update_rules);
    if (!check.address_mode().empty()) {
      found_.require_one_of("address_mode", check.address_mode(), "host driver alloc alloc_ipv6");
    }
    if (!check.initial_status().empty()) {
      found_.require_one_of("initial_status", check.initial_status(), "passing warning critical");
    }
    check_place(check.port(), check.address_mode(), check.task());
    if (check.type() == "script") {
      found_.require(!check.command().empty(), "command is needed for a script");
      found_.require(!check.task().empty(), "task is needed, to say where the script runs");
    } else {
      found_.require(!check.port().empty() || !service.port().empty(),
                     "port is needed, here or in the service");
    }
    if (check.type() == "http") check_request(check);
    found_.require_at_least("success_before_passing", check.success_before_passing(), 0);
    found_.require_at_least("failures_before_critical", check.failures_before_critical(), 0);
    found_.require_between("failures_before_warning", check.failures_before_warning(), 0,
                           std::max(check.failures_before_critical(), 1));
    found_.require(!check.expose(), "expose is not supported: it is for Connect");
    found_.require(check.advertise().empty(), "advertise is not supported: set address_mode");
    check_restart_rule(check);
  }

  void check_request(const pb::ServiceCheck& check) {
    const auto scheme_end = check.path().find_first_of(":/?$");
    found_.require(!check.path().empty() && !check.path().starts_with("//") &&
                       (scheme_end == std::string::npos || check.path()[scheme_end] != ':'),
                   R"(path must be set, and with no host: for example "/health")");
    if (!check.protocol().empty() && !awaits_node(check.protocol())) {
      found_.require_one_of("protocol", to_lower(check.protocol()), "http https");
    }
    found_.require(awaits_node(check.method()) || std::ranges::all_of(check.method(), is_letter),
                   "method {:?} is not an HTTP method", check.method());
    const auto is_line = [](const google::protobuf::Value& value) {
      return value.has_string_value() && std::ranges::none_of(value.string_value(), is_control);
    };
    const auto& fields = check.header().fields();
    for (const auto& [name, values] : std::map(fields.begin(), fields.end())) {
      found_.require(
          values.has_list_value() && std::ranges::all_of(values.list_value().values(), is_line),
          "header {:?} must be a list of strings, each of one line", name);
    }
  }

  void check_restart_rule(const pb::ServiceCheck& check) {
    const findings::within block(found_, "check_restart");
    const pb::CheckRestart& rule = check.check_restart();
    found_.require_at_least("limit", rule.limit(), 0);
    found_.require_duration("grace", rule.grace());
    if (rule.limit() <= 0) return;
    found_.require(check.on_update() != "ignore", R"(it cannot go with on_update = "ignore")");
    found_.require(check.on_update() != "ignore_warnings" || rule.ignore_warnings(),
                   R"(ignore_warnings must be true to go with on_update = "ignore_warnings")");
  }

  const pb::TaskGroup& group_;
  const pb::Task* owner_;
  findings& found_;
  std::vector<std::string_view> labels_;
};

}  // namespace

void choose_service_provider(pb::Job& job, const std::string& provider) {
  const auto choose = [&](services& all) {
    for (pb::Service& service : all) {
      if (service.provider().empty()) service.set_provider(provider);
    }
  };
  for (pb::TaskGroup& group : *job.mutable_task_groups()) {
    choose(*group.mutable_services());
    for (pb::Task& task : *group.mutable_tasks()) choose(*task.mutable_services());
  }
}

void canonicalize_services(const pb::Job& job, pb::TaskGroup& group) {
  drop_default_consul(group);
  for (pb::Service& service : *group.mutable_services()) {
    canonicalize(job.name(), group.name(), "", service);
  }
  for (pb::Task& task : *group.mutable_tasks()) {
    drop_default_consul(task);
    for (pb::Service& service : *task.mutable_services()) {
      canonicalize(job.name(), group.name(), task.name(), service);
    }
  }
}

void check_services(const pb::TaskGroup& group, findings& found) {
  check_consul(group.consul(), found);
  if (!group.services().empty()) checker(group, nullptr, found).check(group.services());
  for (const pb::Task& task : group.tasks()) {
    const findings::within block(found, "task", &task.name());
    check_consul(task.consul(), found);
    if (!task.services().empty()) checker(group, &task, found).check(task.services());
  }
}

}  // namespace troupe::spec
