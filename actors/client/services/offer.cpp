#include "actors/client/services/offer.hpp"

#include <algorithm>

#include "actors/client/allocation_runner/lifecycle.hpp"
#include "drivers/base/digest.hpp"
#include "spec/text/address.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"
#include "state/base/utf8.hpp"
#include "state/json/codec.hpp"
#include "state/services.hpp"

namespace troupe::client::services {
namespace {

// Nomad's form, which people's scrape configs take apart.
constexpr std::string_view id_prefix = "_nomad-task-";
constexpr std::size_t allocation_id_bytes = 36;

bool is_up(const entry& own, const pb::Task& task) {
  const auto& known = own.task(task.name());
  return known.record().step() == pb::STEP_RUNNING && !known.record().final_stop() &&
         known.ordered.wanted != want::stop && known.ordered.round <= known.record().round();
}

bool is_between_runs(const entry& own, const pb::Task& task, instant now) {
  const auto& record = own.task(task.name()).record();
  return record.step() == pb::STEP_STOPPING || record.step() == pb::STEP_DEAD ||
         (record.step() == pb::STEP_WAITING && now < from_nanos(record.start_at()));
}

class offer_maker {
 public:
  offer_maker(const entry& own, const source& from, const drivers::task_context& context)
      : own_(own), context_(context), environment_(drivers::task_environment(context, {})) {
    made_.rules = *from.block;
    if (from.holder != nullptr) made_.holder = from.holder->name();
    if (from.holder != nullptr) return;
    for (const char* name : {"NOMAD_TASK_NAME", "NOMAD_TASK_DIR", "NOMAD_SECRETS_DIR"}) {
      environment_.erase(name);
    }
  }

  result<offer> make() && {
    auto& rules = made_.rules;
    const auto checks = std::move(*rules.mutable_checks());
    rules.clear_checks();
    fill_service();
    if (rules.name().empty() || rules.name().size() > state::longest_service_name ||
        std::ranges::any_of(rules.name(), spec::is_control)) {
      return fail(fault::invalid, "its name comes out as {:?}", rules.name());
    }
    const auto holder = made_.holder.empty() ? "group-" + own_.group().name() : made_.holder;
    made_.id = fmt::format("{}{}-{}-{}-{}", id_prefix, own_.placement().id(), holder, rules.name(),
                           rules.port());
    const auto place = locate(rules.port(), rules.address_mode(), rules.task());
    if (!place) return fail(place);
    made_.place = *place;
    for (const auto& check : checks) {
      if (const auto added = add(check); !added) return fail(added);
    }
    return std::move(made_);
  }

 private:
  void fill(std::string& text) const {
    text = mend_utf8(drivers::interpolate(text, context_, environment_));
  }

  void fill(google::protobuf::Map<std::string, std::string>& entries) const {
    const std::map<std::string, std::string> written(entries.begin(), entries.end());
    entries.clear();
    for (std::pair<std::string, std::string> each : written) {
      fill(each.first);
      fill(each.second);
      entries[each.first] = std::move(each.second);
    }
  }

  void fill_service() {
    auto& rules = made_.rules;
    if (own_.placement().role() == pb::ROLE_CANARY) {
      if (!rules.canary_tags().empty()) *rules.mutable_tags() = rules.canary_tags();
      if (!rules.canary_meta().empty()) *rules.mutable_meta() = rules.canary_meta();
    }
    for (auto* text : {rules.mutable_name(), rules.mutable_port(), rules.mutable_address()}) {
      fill(*text);
    }
    for (auto& tag : *rules.mutable_tags()) fill(tag);
    fill(*rules.mutable_meta());
    fill(*rules.mutable_tagged_addresses());
  }

  result<> add(pb::ServiceCheck rules) {
    for (auto* text :
         {rules.mutable_name(), rules.mutable_port(), rules.mutable_path(),
          rules.mutable_protocol(), rules.mutable_method(), rules.mutable_body(),
          rules.mutable_grpc_service(), rules.mutable_tls_server_name(), rules.mutable_notes()}) {
      fill(*text);
    }
    if (rules.has_header()) drivers::interpolate(*rules.mutable_header(), context_, environment_);
    planned_check check{.rules = std::move(rules)};
    if (!check.is_script()) {
      const auto target = target_of(check.rules);
      if (!target) return fail(target);
      check.target = *target;
    }
    check.id = drivers::digest_of(made_.id + check.target.text() + json::encode(check.rules));
    if (std::ranges::count(made_.checks, check.id, &planned_check::id) == 0) {
      made_.checks.push_back(std::move(check));
    }
    return {};
  }

  result<spec::endpoint> target_of(const pb::ServiceCheck& check) const {
    const auto& port = check.port().empty() ? made_.rules.port() : check.port();
    if (!check.address_mode().empty()) return locate(port, check.address_mode(), check.task());
    // A port that is given by number was not published on the node.
    const bool is_as_service = !made_.rules.address().empty() || granted(port) == nullptr;
    return locate(port, is_as_service ? made_.rules.address_mode() : "host", check.task());
  }

  // A task's own port wins over the group's of that label, and that over another task's.
  const pb::GrantedPort* granted(const std::string& label) const {
    const pb::GrantedPort* best = nullptr;
    for (const auto& port : own_.placement().resources().ports()) {
      if (port.label() != label) continue;
      if (port.task() == made_.rules.task()) return &port;
      if (best == nullptr || port.task().empty()) best = &port;
    }
    return best;
  }

  std::string host_address() const {
    const auto& ports = own_.placement().resources().ports();
    if (!ports.empty()) return ports.begin()->host_ip();
    const auto& networks = context_.node->node_resources().networks();
    return networks.empty() ? "" : networks.begin()->ip();
  }

  // Where the mode leads, if not to the node's own network.
  std::string inner_address(const std::string& mode, const pb::LocalTask& run) const {
    const bool asks_driver =
        mode == "driver" || (mode == "auto" && !made_.holder.empty() && run.advertise_address());
    if (asks_driver && !run.address().empty()) return run.address();
    if (!own_.network || mode == "host" || mode == "auto") return "";
    const auto& status = own_.network->status;
    return mode == "alloc_ipv6" ? status.address_ipv6() : status.address();
  }

  result<spec::endpoint> locate(const std::string& label, const std::string& mode,
                                const std::string& task) const {
    const auto* port = granted(label);
    const int number =
        port != nullptr ? port->value() : spec::parse_integer<int>(label).value_or(0);
    if (!label.empty() && (number < 1 || number > spec::highest_port)) {
      return fail(fault::invalid, "its allocation has no port {:?}", label);
    }
    if (mode == "auto" && !made_.rules.address().empty()) {
      return spec::endpoint{made_.rules.address(), number};
    }
    const auto& run = own_.task(task).record();
    const auto inner = inner_address(mode, run);
    if (inner.empty() && mode == "alloc_ipv6") {
      return fail(fault::invalid, "its allocation has no IPv6 address of its own");
    }
    if (inner.empty()) {
      return spec::endpoint{port != nullptr ? port->host_ip() : host_address(), number};
    }
    if (const auto mapped = run.port_map().find(label); mapped != run.port_map().end()) {
      return spec::endpoint{inner, mapped->second};
    }
    return spec::endpoint{inner, port != nullptr && port->to() > 0 ? port->to() : number};
  }

  const entry& own_;
  const drivers::task_context& context_;
  drivers::variables environment_;
  offer made_;
};

}  // namespace

std::vector<source> sources_of(const pb::TaskGroup& group) {
  std::vector<source> all;
  for (const auto& block : group.services()) all.push_back({.block = &block});
  for (const auto& task : group.tasks()) {
    for (const auto& block : task.services()) all.push_back({.block = &block, .holder = &task});
  }
  return all;
}

std::vector<const pb::Task*> tasks_behind(const entry& own, const std::string& name) {
  std::vector<const pb::Task*> found;
  for (const auto& task : own.group().tasks()) {
    if (name.empty() ? hook_of(task) == hook::main : task.name() == name) found.push_back(&task);
  }
  return found;
}

bool is_offered(const entry& own, const source& from, instant now) {
  if (own.stopping() || own.finished()) return false;
  const bool is_ending = allocation_runner::ending_of(own).has_value();
  if (from.holder != nullptr) {
    return is_up(own, *from.holder) && (!is_ending || hook_of(*from.holder) == hook::poststop);
  }
  if (is_ending) return false;
  // An address that a driver gives is known only while its task runs.
  const auto waits_for_driver = [&](const auto& block) {
    const auto* task = own.find_task(block.task());
    return block.address_mode() == "driver" && task != nullptr && !is_up(own, *task);
  };
  if (waits_for_driver(*from.block) ||
      std::ranges::any_of(from.block->checks(), waits_for_driver)) {
    return false;
  }
  const auto behind = tasks_behind(own, from.block->task());
  return behind.empty() || !std::ranges::all_of(behind, [&](const pb::Task* task) {
           return is_between_runs(own, *task, now);
         });
}

std::string planned_check::origin() const {
  return fmt::format("{}://{}",
                     rules.protocol().empty() ? "http" : spec::to_lower(rules.protocol()),
                     target.text());
}

std::string planned_check::http_target() const {
  constexpr std::string_view kept = "-._~!$&'()*+,;=:@/?%[]";
  std::string encoded(rules.path().starts_with('/') ? 0 : 1, '/');
  for (const char each : rules.path().substr(0, rules.path().find('#'))) {
    if (spec::is_letter(each) || spec::is_digit(each) || kept.find(each) != std::string::npos) {
      encoded += each;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(each));
    }
  }
  return encoded;
}

result<offer> make_offer(const entry& own, const source& from,
                         const drivers::task_context& context) {
  return offer_maker(own, from, context).make();
}

std::string allocation_of(const std::string& offer_id) {
  return offer_id.starts_with(id_prefix) ? offer_id.substr(id_prefix.size(), allocation_id_bytes)
                                         : "";
}

}  // namespace troupe::client::services
