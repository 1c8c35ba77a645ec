// Consul's keys and catalog.
#include <algorithm>
#include <array>

#include "spec/template/functions/remote.hpp"
#include "spec/text/words.hpp"

namespace troupe::templating {
namespace {

constexpr type pair_type{.name = "*dependency.KeyPair"};
constexpr type instance_type{.name = "*dependency.HealthService"};
constexpr type weights_type{.name = "api.AgentWeights"};
constexpr type node_type{.name = "*dependency.Node"};
constexpr type catalog_node_type{.name = "*dependency.CatalogNode"};
constexpr type node_service_type{.name = "*dependency.CatalogNodeService"};
constexpr type snippet_type{.name = "*dependency.CatalogSnippet"};

// Takes what follows the name in "NAME?ns=a@DATACENTER~NEAR".
dependency from_consul(std::string_view kind, std::string& query, value (*shape)(const value&)) {
  dependency needed{.from = dependency::origin::consul,
                    .name = fmt::format("{}({})", kind, query),
                    .shape = shape};
  if (!kind.starts_with("kv.")) needed.query["near"] = take_suffix(query, '~');
  needed.query["dc"] = take_suffix(query, '@');
  add_parameters(take_suffix(query, '?'), needed);
  for (const auto& [name, text] : needed.query) {
    if (!text.empty() && !spec::is_one_of(name, "dc near ns partition peer sameness-group")) {
      reject("after a question mark it takes only ns, partition, peer and sameness-group");
    }
  }
  return needed;
}

value content_of(const value& entry) { return base64_decoded(text_in(entry["Value"]).string()); }
value first_content(const value& reply) {
  return reply.is_true() ? content_of(reply.items().front()) : value();
}

dependency one_key(std::string_view kind, std::string path) {
  dependency needed = from_consul(kind, path, first_content);
  needed.path = "kv/" + path.substr(path.starts_with('/'));
  return needed;
}

value key(arguments given) {
  return given.name(0).empty() ? "" : required(given, one_key("kv.block", given.name(0)), "");
}

value key_if_any(arguments given) {
  return given.name(0).empty() ? value() : optional(given, one_key("kv.get", given.name(0)), {});
}

value key_or_default(arguments given) {
  const value found = key_if_any(given);
  return found.is_true() ? found : given.text(1);
}

value key_pair(const value& entry) {
  return {pair_type,
          {{"Path", entry["Key"]},
           {"Key", entry["Key"]},
           {"Value", content_of(entry)},
           {"CreateIndex", entry["CreateIndex"]},
           {"ModifyIndex", entry["ModifyIndex"]},
           {"LockIndex", entry["LockIndex"]},
           {"Flags", entry["Flags"]},
           {"Session", text_in(entry["Session"])}}};
}

value with_key(const value& pair, std::string_view key) {
  value::record fields = pair.fields();
  fields.at(1).second = key;
  return {pair_type, std::move(fields)};
}

template <bool Descends, bool IsRequired>
value keys_beneath(arguments given) {
  std::string prefix = given.name(0);
  value::list pairs;
  if (prefix.empty()) return pairs;
  dependency needed = from_consul("kv.list", prefix,
                                  [](const value& reply) { return shaped_list(reply, key_pair); });
  prefix.erase(0, prefix.starts_with('/') ? 1 : 0);
  needed.path = "kv/" + prefix;
  needed.query["recurse"] = "true";
  const value all = optional(given, needed, {});
  for (const value& pair : all.items()) {
    std::string own = pair["Path"].text().erase(0, prefix.size());
    own.erase(0, own.find_first_not_of('/'));
    if (!own.empty() && !own.ends_with('/') && (Descends || own.find('/') == own.npos)) {
      pairs.push_back(with_key(pair, own));
    }
  }
  return IsRequired ? required_items(given, needed, std::move(pairs)) : std::move(pairs);
}

std::string_view status_of(const value& checks) {
  std::string_view status = "passing";
  for (const value& check : checks.items()) {
    const std::string id = text_in(check["CheckID"]).string();
    if (id == "_node_maintenance" || id.starts_with("_service_maintenance:")) return "maintenance";
    const std::string own = text_in(check["Status"]).string();
    if (own == "critical") status = "critical";
    if (own == "warning" && status == "passing") status = "warning";
  }
  return status;
}

value instances_in_order(const value& reply) {
  return shaped_list(reply, health_service, {"Node", "ID"});
}
value instances_as_given(const value& reply) { return shaped_list(reply, health_service); }

dependency instances_of(std::string query) {
  dependency needed = from_consul("health.service", query, instances_in_order);
  if (!needed.query["near"].empty()) needed.shape = instances_as_given;
  needed.query["tag"] = take_tag(query);
  needed.path = "health/service/" + query;
  return needed;
}

// The states are picked here, so that one watch serves every choice of them.
value service(arguments given) {
  std::string query = given.name(0);
  value::list chosen;
  if (query.empty()) return chosen;
  std::string states = given.size() > 1 ? given.name(1) : take_suffix(query, '|');
  if (states.empty()) states = "passing";
  std::ranges::replace(states, ',', ' ');
  for (const auto state : spec::words(states)) {
    if (!spec::is_one_of(state, "any passing warning critical maintenance"))
      reject("a service's state is any, passing, warning, critical or maintenance");
  }
  const auto is_builtin = given.around().has_builtin_services();
  if (!is_builtin) return chosen;
  const value all = optional(
      given, *is_builtin ? builtin_instances(given.around(), query) : instances_of(query), {});
  for (const value& instance : all.items()) {
    spend(1);
    if (spec::is_one_of("any", states) || spec::is_one_of(instance["Status"].string(), states))
      chosen.push_back(instance);
  }
  return chosen;
}

value snippets(const value& reply) {
  value::list all;
  for (const auto& [name, tags] : reply.entries())
    all.emplace_back(snippet_type, value::record{{"Name", name}, {"Tags", sorted_texts(tags)}});
  return all;
}

value services(arguments given) {
  std::string query = given.name(0);
  dependency needed = from_consul("catalog.services", query, snippets);
  needed.path = "catalog/services";
  const auto is_builtin = given.around().has_builtin_services();
  if (!is_builtin) return value::list();
  if (*is_builtin) needed = builtin_service_names(given.around());
  return optional(given, needed, value::list());
}

value node_of(const value& node) {
  return {node_type,
          {{"ID", text_in(node["ID"])},
           {"Node", text_in(node["Node"])},
           {"Address", text_in(node["Address"])},
           {"Datacenter", text_in(node["Datacenter"])},
           {"TaggedAddresses", text_map(node["TaggedAddresses"])},
           {"Meta", text_map(node["Meta"])}}};
}

value catalog_node(const value& reply) {
  value::list own;
  for (const auto& [id, service] : reply["Services"].entries()) {
    own.emplace_back(node_service_type,
                     value::record{{"ID", id},
                                   {"Service", service["Service"]},
                                   {"Tags", sorted_texts(service["Tags"])},
                                   {"Meta", text_map(service["Meta"])},
                                   {"Port", number_in(service["Port"])},
                                   {"Address", text_in(service["Address"])},
                                   {"EnableTagOverride", service["EnableTagOverride"].is_true()}});
  }
  return {catalog_node_type,
          {{"Node", reply.is_none() ? value::null() : node_of(reply["Node"])}, {"Services", own}}};
}

value node(arguments given) {
  std::string name = given.name(0);
  dependency needed = from_consul("catalog.node", name, catalog_node);
  if (name.empty()) {
    const dependency agent{.from = dependency::origin::consul,
                           .name = "agent.self",
                           .path = "agent/self",
                           .shape = [](const value& reply) { return reply["Config"]["NodeName"]; }};
    name = required(given, agent, "").string();
  }
  needed.path = "catalog/node/" + name;
  return name.empty() ? value::null() : optional(given, needed, value::null());
}

value nodes(arguments given) {
  std::string query = given.name(0);
  dependency needed = from_consul("catalog.nodes", query, [](const value& reply) {
    return shaped_list(reply, node_of, {"Node", "Address"});
  });
  if (!needed.query["near"].empty())
    needed.shape = [](const value& reply) { return shaped_list(reply, node_of); };
  needed.path = "catalog/nodes";
  return optional(given, needed, value::list());
}

value datacenters(arguments given) {
  if (given.size() > 0 && given[0].boolean())
    reject("leaving out those that fail is not supported");
  return optional(given,
                  {.from = dependency::origin::consul,
                   .name = "catalog.datacenters",
                   .path = "catalog/datacenters",
                   .shape = sorted_texts},
                  value::list());
}

using groups = std::map<std::string, value::list>;

value map_of(groups all) {
  return {value::map(std::make_move_iterator(all.begin()), std::make_move_iterator(all.end())),
          value::list()};
}

value by_key(arguments given) {
  groups all;
  for (const value& pair : given.items(0)) {
    const std::string path = pair["Key"].text();
    const auto slash = path.find('/');
    if (slash == path.npos || pair.named_type() != &pair_type) continue;
    all[path.substr(0, slash)].push_back(with_key(pair, path.substr(slash + 1)));
  }
  return map_of(std::move(all));
}

value by_tag(arguments given) {
  groups all;
  for (const value& each : given.items(0)) {
    for (const value& tag : each["Tags"].items()) {
      spend(1);
      all[tag.text()].push_back(each);
    }
  }
  return map_of(std::move(all));
}

// Its first argument is such as "a,b|int".
value by_meta(arguments given) {
  const std::string names = given.name(0);
  groups all;
  for (const value& instance : given.items(1)) {
    std::vector<std::string> parts;
    for (const std::string_view written : spec::split(names, ",")) {
      std::string name(written);
      const bool is_number = take_suffix(name, '|') == "int";
      const value found = text_in(instance["ServiceMeta"][name]);
      parts.push_back(found.is_true() ? found.string() : fmt::format("_no_{}_", name));
      if (is_number) parts.back() = fmt::format("{:05}", loose_integer(found));
    }
    all[fmt::format("{}", fmt::join(parts, "_"))].push_back(instance);
  }
  return map_of(std::move(all));
}

constexpr auto table = std::to_array<function>({
    {"byKey", 1, 1, by_key},
    {"byMeta", 2, 2, by_meta},
    {"byTag", 1, 1, by_tag},
    {"datacenters", 0, 1, datacenters},
    {"key", 1, 1, key},
    {"keyExists", 1, 1, [](arguments a) -> value { return !key_if_any(a).is_none(); }},
    {"keyOrDefault", 2, 2, key_or_default},
    {"ls", 1, 1, keys_beneath<false, false>},
    {"node", 0, 1, node},
    {"nodes", 0, 1, nodes},
    {"safeLs", 1, 1, keys_beneath<false, true>},
    {"safeTree", 1, 1, keys_beneath<true, true>},
    {"service", 0, 2, service},
    {"services", 0, 1, services},
    {"tree", 1, 1, keys_beneath<true, false>},
});

}  // namespace

value health_service(const value& entry) {
  const value& node = entry["Node"];
  const value& own = entry["Service"];
  const value weights(weights_type, {{"Passing", number_in(own["Weights"]["Passing"])},
                                     {"Warning", number_in(own["Weights"]["Warning"])}});
  return {instance_type,
          {{"Node", text_in(node["Node"])},
           {"NodeID", text_in(node["ID"])},
           {"NodeAddress", text_in(node["Address"])},
           {"NodeTaggedAddresses", text_map(node["TaggedAddresses"])},
           {"NodeMeta", text_map(node["Meta"])},
           {"ServiceMeta", text_map(own["Meta"])},
           {"Address", text_in((own["Address"].is_true() ? own : node)["Address"])},
           {"ServiceTaggedAddresses", value(own["TaggedAddresses"].entries(), {})},
           {"ID", text_in(own["ID"])},
           {"Name", text_in(own["Service"])},
           {"Tags", sorted_texts(own["Tags"])},
           {"Checks", entry["Checks"].items()},
           {"Status", status_of(entry["Checks"])},
           {"Port", number_in(own["Port"])},
           {"Weights", weights}}};
}

std::span<const function> consul_functions() { return table; }

}  // namespace troupe::templating
