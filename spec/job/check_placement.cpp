// What a job asks of the nodes that it runs on: rules and ports.
#include <re2/re2.h>
#include <map>
#include <set>

#include "spec/job/checks.hpp"
#include "spec/job/job_type.hpp"
#include "spec/text/address.hpp"
#include "spec/text/words.hpp"

namespace troupe::spec {
namespace {

bool is_version_range(std::string_view text) {
  static const RE2 range(R"(\s*(=|!=|>|<|>=|<=|~>)?\s*v?\d+(\.\d+)*[-+~.0-9A-Za-z]*\s*)");
  return std::ranges::all_of(split(text, ","), [](std::string_view each) {
    return RE2::FullMatch({each.data(), each.size()}, range);
  });
}

// Returns false for an operator that is not a comparison of `attribute` with `value`.
template <class Rule>
bool check_comparison(const Rule& rule, findings& found) {
  const std::string& name = rule.operand();
  if (!is_one_of(name,
                 "= == is != not < <= > >= regexp version semver set_contains set_contains_all "
                 "set_contains_any")) {
    return false;
  }
  found.require(!rule.attribute().empty(), "the operator {:?} needs an attribute", name);
  found.require(!rule.value().empty(), "the operator {:?} needs a value", name);
  if (rule.value().empty() || rule.value().starts_with("${")) return true;
  if (name == "regexp") {
    const RE2 pattern(rule.value(), RE2::Quiet);
    found.require(pattern.ok(), "{:?} is not a regular expression: {:?}", rule.value(),
                  pattern.error());
  } else if (name == "version" || name == "semver") {
    found.require(is_version_range(rule.value()),
                  R"({:?} is not a range of versions such as ">= 1.2, < 2.0")", rule.value());
  }
  return true;
}

void check_constraint(const pb::Constraint& rule, bool in_task, findings& found) {
  const findings::within block(found, "constraint");
  if (check_comparison(rule, found)) return;
  const std::string& name = rule.operand();
  if (!is_one_of(name, "distinct_hosts distinct_property is_set is_not_set")) {
    found.error("there is no operator {:?}", name);
    return;
  }
  found.require(!in_task || !name.starts_with("distinct"), "{} belongs in a group or the job",
                name);
  found.require(name == "distinct_hosts" || !rule.attribute().empty(), "{} needs an attribute",
                name);
  if (rule.value().empty()) return;
  if (name == "distinct_hosts") {
    found.require_one_of("value", rule.value(), "true false");
  } else if (name == "distinct_property") {
    found.require(parse_integer<int>(rule.value()).value_or(0) > 0,
                  "the value of distinct_property is {:?}, but must be a count of 1 or more",
                  rule.value());
  } else {
    found.error("{} takes no value", name);
  }
}

void check_affinity(const pb::Affinity& rule, findings& found) {
  const findings::within block(found, "affinity");
  found.require(check_comparison(rule, found), "there is no operator {:?}", rule.operand());
  found.require(rule.weight() != 0, "weight must not be 0");
  found.require_between("weight", rule.weight(), -100, 100);
}

void check_spread(const pb::Spread& rule, findings& found) {
  const findings::within block(found, "spread");
  found.require(!rule.attribute().empty(), "it needs an attribute");
  found.require_between("weight", rule.weight(), 1, 100);
  std::set<std::string_view> values;
  std::int64_t total = 0;
  for (const pb::SpreadTarget& target : rule.targets()) {
    found.require(values.insert(target.value()).second, "the target {:?} comes twice",
                  target.value());
    total += target.percent();
  }
  found.require(total <= 100, "the targets add up to {} percent", total);
}

template <class Block>
void check_rules_of(const pb::Job& job, const Block& block, findings& found) {
  constexpr bool in_task = std::is_same_v<Block, pb::Task>;
  for (const pb::Constraint& rule : block.constraints()) check_constraint(rule, in_task, found);
  for (const pb::Affinity& rule : block.affinities()) check_affinity(rule, found);
  bool has_preference = !block.affinities().empty();
  if constexpr (!in_task) {
    for (const pb::Spread& rule : block.spreads()) check_spread(rule, found);
    has_preference = has_preference || !block.spreads().empty();
  }
  found.require(!has_preference || !runs_on_every_node(job),
                "a {} job runs on every node that fits, so it takes no affinity or spread",
                job.type());
}

// Ports are checked across a group, whose tasks share one host.
class port_checker {
 public:
  explicit port_checker(findings& found) : found_(&found) {}

  void check(const google::protobuf::RepeatedPtrField<pb::Network>& networks, bool of_group) {
    const findings::within block(*found_, "network");
    found_->require(networks.size() <= 1, "only one such block is supported here");
    std::set<std::string_view> labels;
    for (const pb::Network& network : networks) {
      check_mode(network, of_group);
      if (network.mbits() != 0) found_->warn("mbits has no effect");
      for (const pb::Port& port : network.reserved_ports()) check_port(port, true, labels);
      for (const pb::Port& port : network.dynamic_ports()) check_port(port, false, labels);
    }
  }

 private:
  void check_mode(const pb::Network& network, bool of_group) {
    const auto& mode = network.mode();
    const bool on_host = mode.empty() || mode == "host";
    if (!on_host && !mode.starts_with("cni/"))
      found_->require_one_of("mode", mode, "host bridge none cni/NAME");
    if (!of_group) {
      if (!on_host) found_->warn("mode has no effect in a task: move the block to its group");
      found_->require(!network.has_dns() && network.hostname().empty() && !network.has_cni(),
                      "dns, hostname and cni belong in the group's network block");
      return;
    }
    found_->require(!on_host || network.hostname().empty(),
                    "hostname needs a mode other than host");
    found_->require(!on_host || !network.has_cni(), "cni needs a mode other than host");
    const auto is_word = [](const std::string& text) {
      return text.starts_with("${") ||
             std::ranges::none_of(text, [](char c) { return is_control(c) || c == ' '; });
    };
    found_->require(is_word(network.hostname()), "hostname must be one word");
    const auto& dns = network.dns();
    for (const auto* list : {&dns.servers(), &dns.searches(), &dns.options()}) {
      found_->require(std::ranges::all_of(*list, is_word), "dns: each entry must be one word");
    }
  }

  void check_port(const pb::Port& port, bool is_static, std::set<std::string_view>& labels) {
    const findings::within block(*found_, "port", &port.label());
    found_->require(!port.label().empty() && std::ranges::none_of(port.label(), is_control),
                    "the label must not be empty or hold a control character");
    found_->require(labels.insert(port.label()).second, "another port has this label");
    found_->require_between("to", port.to(), -1, highest_port);
    if (!is_static) return;
    found_->require_between("static", port.value(), 1, highest_port);
    const auto [holder, added] =
        taken_.try_emplace({port.host_network(), port.value()}, port.label());
    found_->require(added, "the port {:?} already has number {}", holder->second, port.value());
  }

  findings* found_;
  std::map<std::pair<std::string_view, int>, std::string_view> taken_;
};

}  // namespace

void check_rules(const pb::Job& job, findings& found) { check_rules_of(job, job, found); }

void check_rules(const pb::Job& job, const pb::TaskGroup& group, findings& found) {
  check_rules_of(job, group, found);
}

void check_rules(const pb::Job& job, const pb::Task& task, findings& found) {
  check_rules_of(job, task, found);
}

void check_networks(const pb::TaskGroup& group, findings& found) {
  port_checker ports(found);
  ports.check(group.networks(), true);
  for (const pb::Task& task : group.tasks()) {
    const findings::within block(found, "task", &task.name());
    ports.check(task.resources().networks(), false);
  }
}

}  // namespace troupe::spec
