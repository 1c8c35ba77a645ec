#include <algorithm>
#include <array>

#include "spec/template/functions/function.hpp"
#include "spec/template/print.hpp"
#include "spec/text/words.hpp"

namespace troupe::templating {
namespace {

using kind = value::kind;

value dictionary(arguments given) {
  value::map entries;
  for (std::size_t at = 0; at < given.size(); at += 2)
    entries[sprint(given[at])] = at + 1 < given.size() ? given[at + 1] : "";
  return entries;
}

value entry_or(const value& map, const std::string& key, const value& otherwise) {
  const auto found = map.entries().find(key);
  return found != map.entries().end() ? found->second : otherwise;
}

value set(arguments given) {
  given.from->change(given[0])[given.text(1)] = given[2];
  return given[0];
}

value unset(arguments given) {
  given.from->change(given[0]).erase(given.text(1));
  return given[0];
}

value keys(arguments given) {
  value::list all;
  for (std::size_t place = 0; place < given.size(); ++place) {
    for (const auto& entry : given.entries(place)) all.emplace_back(entry.first);
  }
  return all;
}

value values_of(const value& map) {
  value::list all;
  for (const auto& entry : map.entries()) all.push_back(entry.second);
  return all;
}

value pluck(arguments given) {
  value::list all;
  for (const value& map : given.all.subspan(1)) {
    if (const value* found = map.find(given.text(0))) all.push_back(*found);
  }
  return all;
}

value pick(arguments given) {
  value::map picked;
  for (const value& key : given.all.subspan(1)) {
    if (const value* found = given[0].find(key.text())) picked[key.text()] = *found;
  }
  return picked;
}

value omit(arguments given) {
  value::map rest = given.entries(0);
  for (const value& key : given.all.subspan(1)) rest.erase(key.text());
  return rest;
}

value dig(arguments given) {
  const value* found = &given.all.back();
  for (const value& key : given.all.first(given.size() - 2)) {
    found = found->find(key.text());
    if (found == nullptr) return given[given.size() - 2];
  }
  return *found;
}

value deep_copy(const value& given) {
  const descent inner;
  if (given.is(kind::list)) {
    value::list items = given.items();
    std::ranges::transform(items, items.begin(), deep_copy);
    return items;
  }
  if (!given.is(kind::map)) return given;
  value::map entries = given.entries();
  for (auto& entry : entries) entry.second = deep_copy(entry.second);
  return entries;
}

void merge_into(rendering& from, const value& target, const value& source, bool overrides) {
  const descent inner;
  value::map& entries = from.change(target);
  for (const auto& [key, item] : value::map(source.entries())) {
    spend(4 * step_cost + key.size(), 1);
    const value known = entries[key];
    if (known.is(kind::map) && item.is(kind::map)) {
      merge_into(from, known, item, overrides);
    } else if (overrides || !known.is_true()) {
      entries[key] = item;
    }
  }
}

template <bool Overrides>
value merge(arguments given) {
  for (const value& source : given.all.subspan(1))
    merge_into(*given.from, given[0], source, Overrides);
  return given[0];
}

// The map of that name in another, made if it is missing.
value inner_map(rendering& from, const value& outer, const std::string& name) {
  if (outer.find(name) == nullptr) from.change(outer)[name] = value::map();
  return outer[name];
}

// Puts an item in nested maps, by the parts of its path.
void nest(rendering& from, value into, const std::string& path, const value& item) {
  spend(path.size(), step_cost / 2);
  const auto parts = spec::split(path, "/");
  for (const auto part : std::span(parts).first(parts.size() - 1))
    into = inner_map(from, into, std::string(part));
  if (!parts.back().empty()) from.change(into)[std::string(parts.back())] = item;
}

value explode(arguments given) {
  value top = value::map();
  for (const value& pair : given.items(0))
    nest(*given.from, top, pair["Key"].text(), pair["Value"]);
  return top;
}

value explode_map(arguments given) {
  value top = value::map();
  for (const auto& [path, item] : given.entries(0)) nest(*given.from, top, path, item);
  return top;
}

template <bool Overrides>
value store(rendering& from, const value& map, const std::string& key, const value& item) {
  if (Overrides || map.find(key) == nullptr) from.change(map)[key] = item;
  return "";
}

template <bool Overrides>
value scratch_set(arguments given) {
  return store<Overrides>(*given.from, given[0], given.text(1), given[2]);
}

template <bool Overrides>
value scratch_map_set(arguments given) {
  const value inner = inner_map(*given.from, given[0], given.text(1));
  return store<Overrides>(*given.from, inner, given.text(2), given[3]);
}

constexpr auto scratch_methods = std::to_array<function>({
    {"Get", 1, 1, [](arguments a) { return a[0][a.text(1)]; }},
    {"Key", 1, 1, [](arguments a) -> value { return a[0].find(a.text(1)) != nullptr; }},
    {"MapSet", 3, 3, scratch_map_set<true>},
    {"MapSetX", 3, 3, scratch_map_set<false>},
    {"MapValues", 1, 1, [](arguments a) { return values_of(a[0][a.text(1)]); }},
    {"Set", 2, 2, scratch_set<true>},
    {"SetX", 2, 2, scratch_set<false>},
});
constexpr type scratch_type{.name = "*template.Scratch", .methods = scratch_methods};

constexpr auto table = std::to_array<function>({
    {"explode", 1, 1, explode},
    {"explodeMap", 1, 1, explode_map},
    {"mergeMap", 2, 2, merge<false>},
    {"mergeMapWithOverride", 2, 2, merge<true>},
    {"scratch", 0, 0, [](arguments a) { return a.from->scratch().as(scratch_type); }},

    {"sprig_deepCopy", 1, 1, [](arguments a) { return deep_copy(a[0]); }},
    {"sprig_dict", 0, many, dictionary},
    {"sprig_dig", 3, many, dig},
    {"sprig_get", 2, 2, [](arguments a) { return entry_or(a[0], a.text(1), ""); }},
    {"sprig_hasKey", 2, 2, [](arguments a) -> value { return a[0].entries().contains(a.text(1)); }},
    {"sprig_keys", 0, many, keys},
    {"sprig_merge", 1, many, merge<false>},
    {"sprig_mergeOverwrite", 1, many, merge<true>},
    {"sprig_omit", 1, many, omit},
    {"sprig_pick", 1, many, pick},
    {"sprig_pluck", 1, many, pluck},
    {"sprig_set", 3, 3, set},
    {"sprig_unset", 2, 2, unset},
    {"sprig_values", 1, 1, [](arguments a) { return values_of(a[0]); }},
});

}  // namespace

std::span<const function> map_functions() { return table; }

}  // namespace troupe::templating
