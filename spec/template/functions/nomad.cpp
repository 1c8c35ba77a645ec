// The servers' own variables and services.
#include <array>

#include "spec/template/functions/remote.hpp"

namespace troupe::templating {
namespace {

std::string value_text(const value& item) { return item["Value"].string(); }
std::string path_text(const value& metadata) { return metadata["Path"].string(); }

constexpr type instance_type{.name = "*dependency.NomadService"};
constexpr type snippet_type{.name = "*dependency.NomadServicesSnippet"};
constexpr type metadata_type{.name = "*dependency.NomadVarMeta", .text = path_text};
constexpr type variable_type{.name = "*dependency.NomadVariable"};
constexpr type tuple_type{.name = "struct { K string; V string }"};

constexpr std::array item_methods{
    function{"Metadata", 0, 0, [](arguments a) { return a[0]["metadata"]; }}};
constexpr type item_type{.name = "dependency.NomadVarItem",
                         .methods = item_methods,
                         .text = value_text,
                         .encoded = value_text};

value item_of(const std::string& key, const value& text, const value& metadata) {
  return {item_type, {{"Key", key}, {"Value", text}, {"metadata", metadata}}};
}

value each_item(const value& items, value (*part)(const value&)) {
  value::list parts;
  for (const auto& entry : items.entries()) parts.push_back(part(entry.second));
  return parts;
}

value key_part(const value& item) { return item["Key"]; }
value value_part(const value& item) { return item["Value"]; }
value tuple_part(const value& item) {
  return {tuple_type, {{"K", item["Key"]}, {"V", item["Value"]}}};
}

value parent(arguments given) {
  value::record fields = given[0].zero()["metadata"].fields();
  fields.emplace_back("Items", given[0]);
  return {variable_type, std::move(fields)};
}

value items_as_texts(arguments given) {
  value::map texts;
  for (const auto& [key, item] : given.entries(0)) texts[key] = item["Value"];
  return texts;
}

constexpr auto items_methods = std::to_array<function>({
    {"ItemsMap", 0, 0, items_as_texts},
    {"Keys", 0, 0, [](arguments a) { return each_item(a[0], key_part); }},
    {"Metadata", 0, 0, [](arguments a) { return a[0].zero()["metadata"]; }},
    {"Parent", 0, 0, parent},
    {"Tuples", 0, 0, [](arguments a) { return each_item(a[0], tuple_part); }},
    {"Values", 0, 0, [](arguments a) { return each_item(a[0], value_part); }},
});
constexpr type items_type{.name = "dependency.NomadVarItems", .methods = items_methods};

value metadata_of(const value& variable) {
  return {metadata_type,
          {{"Namespace", text_in(variable["Namespace"])},
           {"Path", text_in(variable["Path"])},
           {"CreateIndex", number_in(variable["CreateIndex"])},
           {"ModifyIndex", number_in(variable["ModifyIndex"])},
           {"CreateTime", time_value(loose_integer(variable["CreateTime"]))},
           {"ModifyTime", time_value(loose_integer(variable["ModifyTime"]))}}};
}

value items_of(const value& variable) {
  const value metadata = metadata_of(variable);
  value::map items;
  for (const auto& [key, text] : variable["Items"].entries())
    items[key] = item_of(key, text, metadata);
  return value(std::move(items), item_of("", "", metadata)).as(items_type);
}

// Takes what follows the path in "PATH@NAMESPACE.REGION".
dependency of_variables(const surroundings& around, std::string_view kind, std::string& path) {
  std::string space = take_suffix(path, '@');
  const std::string region = take_suffix(space, '.');
  if (space.empty()) space = around.nomad_namespace;
  path = without_slashes(path);
  return {.name = fmt::format("nomad.var.{}({}@{}.{})", kind, path, space,
                              region.empty() ? around.nomad_region : region),
          .query = {{"namespace", space}, {"region", region}}};
}

dependency one_variable(arguments given, std::string_view kind) {
  std::string path = given.name(0);
  dependency needed = of_variables(given.around(), kind, path);
  if (path.empty()) reject("it needs a variable's path");
  needed.path = "var/" + path;
  needed.shape = [](const value& reply) { return reply.is_none() ? reply : items_of(reply); };
  return needed;
}

value variable(arguments given) {
  static const value none = items_of({});
  return given.name(0).empty() ? none : required(given, one_variable(given, "block"), none);
}

value variable_exists(arguments given) {
  return !given.name(0).empty() && !optional(given, one_variable(given, "get"), {}).is_none();
}

template <bool IsRequired>
value variables(arguments given) {
  std::string prefix = given.name(0);
  dependency needed = of_variables(given.around(), "list", prefix);
  needed.path = "vars";
  needed.query["prefix"] = prefix;
  needed.shape = [](const value& reply) { return shaped_list(reply, metadata_of); };
  value found = optional(given, needed, value::list());
  return IsRequired ? required_items(given, needed, std::move(found)) : found;
}

// Takes "TAG.NAME@REGION".
dependency instances_named(const surroundings& around, std::string query) {
  dependency needed{.name = fmt::format("nomad.service({})", query),
                    .query = {{"namespace", around.nomad_namespace}, {"starting", "true"}}};
  needed.query["region"] = take_suffix(query, '@');
  needed.query["tag"] = take_tag(query);
  needed.path = "service/" + query;
  return needed;
}

value instance_of(const value& row) {
  return {instance_type,
          {{"ID", row["ID"]},
           {"Name", row["ServiceName"]},
           {"Node", row["NodeID"]},
           {"Address", row["Address"]},
           {"Port", number_in(row["Port"])},
           {"Datacenter", row["Datacenter"]},
           {"Tags", sorted_texts(row["Tags"])},
           {"JobID", row["JobID"]},
           {"AllocID", row["AllocID"]}}};
}

// With three arguments, the servers choose so many instances by a key.
value service(arguments given) {
  if (given.size() == 2) reject("it takes a name, or a count, a key and a name");
  const std::string query = given.all.back().text();
  if (query.empty()) return value::list();
  dependency needed = instances_named(given.around(), query);
  if (given.size() == 3)
    needed.query["choose"] = fmt::format("{}|{}", loose_integer(given[0]), given.name(1));
  needed.shape = [](const value& reply) { return shaped_list(reply, instance_of); };
  return optional(given, needed, value::list());
}

value as_health_service(const value& row) {
  using map = value::map;
  const map check{{"Status", row["Failing"].is_true() ? "critical" : "passing"}};
  return health_service(map{
      {"Node", map{{"Node", row["NodeID"]}, {"ID", row["NodeID"]}, {"Address", row["Address"]}}},
      {"Service", map{{"ID", row["ID"]},
                      {"Service", row["ServiceName"]},
                      {"Tags", row["Tags"]},
                      {"Meta", row["Meta"]},
                      {"Port", row["Port"]},
                      {"Weights", map{{"Passing", 1}, {"Warning", 1}}}}},
      {"Checks", value::list{value(check, {})}}});
}

value snippet_of(const value& row) {
  return {snippet_type, {{"Name", row["ServiceName"]}, {"Tags", sorted_texts(row["Tags"])}}};
}

value snippets(const value& reply) {
  return shaped_list(reply.is_true() ? reply.items().front()["Services"] : value(), snippet_of,
                     {"Name"});
}

value services(arguments given) {
  std::string query = given.name(0);
  dependency needed = builtin_service_names(given.around());
  needed.query["region"] = take_suffix(query, '@');
  return optional(given, needed, value::list());
}

constexpr auto table = std::to_array<function>({
    {"nomadService", 1, 3, service},
    {"nomadServices", 0, 1, services},
    {"nomadVar", 1, 1, variable},
    {"nomadVarExists", 1, 1, variable_exists},
    {"nomadVarList", 0, 1, variables<false>},
    {"nomadVarListSafe", 0, 1, variables<true>},
});

}  // namespace

dependency builtin_instances(const surroundings& around, std::string query) {
  // The registry is the whole region's, and knows no distances.
  query.erase(std::min(query.find_first_of("?@~"), query.size()));
  dependency needed = instances_named(around, std::move(query));
  needed.shape = [](const value& reply) { return shaped_list(reply, as_health_service); };
  return needed;
}

dependency builtin_service_names(const surroundings& around) {
  return {.name = "nomad.services",
          .path = "services",
          .query = {{"namespace", around.nomad_namespace}},
          .shape = snippets};
}

std::span<const function> nomad_functions() { return table; }

}  // namespace troupe::templating
