#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "spec/hcl/functions/function.hpp"

namespace troupe::hcl {
namespace {

value::list of_one_type(value::list items) {
  const bool has_string = std::ranges::any_of(items, &value::is_string);
  for (value& item : items) item = unified(item, has_string);
  return items;
}

value length(arguments given) {
  if (given[0].is_string()) reject({}, "it takes a list or a map; use strlen() for a string");
  return value::count(given[0].is_object() ? given[0].entries().size() : given[0].items().size());
}

value element(arguments given) {
  const value::list& items = given[0].items();
  const std::int64_t index = given[1].to_integer();
  if (items.empty()) reject({}, "the list is empty");
  if (index < 0) given[1].reject_as("an index of 0 or more");
  return items[static_cast<std::size_t>(index) % items.size()];
}

value lookup(arguments given) {
  const auto found = given[0].entries().find(given[1].to_text());
  if (found != given[0].entries().end()) return found->second;
  const bool holds_strings = given[0].is_typed() && !given[0].entries().empty() &&
                             given[0].entries().begin()->second.is_string();
  return unified(given[2], holds_strings);
}

value chunk_list(arguments given) {
  const std::int64_t size = given[1].to_integer();
  if (size < 0) given[1].reject_as("a size of 0 or more");
  const value::list items = of_one_type(given[0].items());
  value::list chunks;
  for (arguments rest = items; !rest.empty();) {
    const arguments chunk =
        size == 0 ? rest : rest.first(std::min(rest.size(), static_cast<std::size_t>(size)));
    chunks.emplace_back(value::list(chunk.begin(), chunk.end()));
    rest = rest.subspan(chunk.size());
  }
  return value(std::move(chunks));
}

value coalesce(arguments given) {
  const auto found = std::ranges::find_if_not(given, &value::is_null);
  if (found == given.end()) reject({}, "every argument is null");
  return std::ranges::any_of(given, &value::is_string) ? value(found->to_text()) : *found;
}

value coalesce_list(arguments given) {
  for (const value& list : given) {
    if (!list.is_null() && !list.items().empty()) return list;
  }
  reject({}, "every list is empty");
}

value::list as_strings(const value& list, bool keep_empty) {
  value::list strings;
  for (const value& item : list.items()) {
    if (keep_empty || (!item.is_null() && !item.to_text().empty()))
      strings.emplace_back(item.to_text());
  }
  return strings;
}

value::list concatenated(arguments lists) {
  value::list all;
  for (const value& list : lists) all.insert(all.end(), list.items().begin(), list.items().end());
  return all;
}

value contains(arguments given) {
  return value(std::ranges::find(given[0].items(), given[1]) != given[0].items().end());
}

// Nomad's docs have it find an element, and Nomad itself has it take one.
value index(arguments given) {
  if (!given[0].is_sequence() || !given[1].is_string()) return given[0].at(given[1]);
  const auto found = std::ranges::find(given[0].items(), given[1]);
  if (found == given[0].items().end()) given[1].reject_as("an element of the list");
  return value::count(found - given[0].items().begin());
}

value distinct(arguments given) {
  std::set<value> seen;
  value::list kept;
  for (const value& item : of_one_type(given[0].items())) {
    if (seen.insert(item).second) kept.push_back(item);
  }
  return value(std::move(kept));
}

value::list flattened(const value& list, value::list flat) {
  for (const value& item : list.items()) {
    if (item.is_sequence()) {
      flat = flattened(item, std::move(flat));
    } else {
      flat.push_back(item);
    }
  }
  return flat;
}

value keys(arguments given) {
  value::list names;
  for (const auto& entry : given[0].entries()) names.emplace_back(entry.first);
  return value(std::move(names));
}

value values(arguments given) {
  value::list elements;
  for (const auto& entry : given[0].entries()) elements.push_back(entry.second);
  return value(std::move(elements));
}

value merge(arguments given) {
  value::object merged;
  for (const value& map : given) {
    if (map.is_null()) continue;
    for (const auto& [key, each] : map.entries()) merged.insert_or_assign(key, each);
  }
  return value(std::move(merged));
}

value range(arguments given) {
  const number start = given.size() > 1 ? given[0].to_number() : 0;
  const number end = given[given.size() > 1 ? 1 : 0].to_number();
  const number step = given.size() > 2 ? given[2].to_number() : std::copysign(1.0L, end - start);
  if (step == 0 || (end - start) * step < 0) reject({}, "the step does not lead towards the end");
  const number count = std::ceil((end - start) / step);
  check_size(count * step_cost);
  value::list numbers;
  while (static_cast<number>(numbers.size()) < count) {
    numbers.emplace_back(start + step * static_cast<number>(numbers.size()));
  }
  return value(std::move(numbers));
}

value reverse(arguments given) {
  // In Nomad 1.6 this is the function that reverses text.
  if (given[0].is_string()) return reversed_text(given);
  return value(value::list(given[0].items().rbegin(), given[0].items().rend()));
}

value set_intersection(arguments given) {
  value::list common = value::set_of(given[0].items()).items();
  for (const value& other : given.subspan(1)) {
    const std::set<value> present(other.items().begin(), other.items().end());
    std::erase_if(common, [&](const value& item) { return !present.contains(item); });
  }
  return value::set_of(std::move(common));
}

value set_product(arguments given) {
  number count = 1;
  for (const value& list : given) count *= static_cast<number>(list.items().size());
  check_size(count * static_cast<number>(given.size() * step_cost));
  value::list rows;
  while (static_cast<number>(rows.size()) < count) {
    value::list row(given.size());
    std::size_t rest = rows.size();
    for (std::size_t i = given.size(); i-- > 0; rest /= given[i].items().size()) {
      row[i] = given[i].items()[rest % given[i].items().size()];
    }
    rows.emplace_back(std::move(row));
  }
  const bool has_set = std::ranges::find(given, value::kind::set, &value::type) != given.end();
  return has_set ? value::set_of(std::move(rows)) : value(std::move(rows));
}

value slice(arguments given) {
  const value::list& items = given[0].items();
  const std::int64_t start = given[1].to_integer();
  const std::int64_t end = given[2].to_integer();
  if (start < 0 || start > end || end > std::ssize(items)) {
    reject({}, "{} to {} is not within a list of {}", start, end, items.size());
  }
  return value(value::list(items.begin() + start, items.begin() + end));
}

value sort(arguments given) {
  value::list strings = as_strings(given[0], true);
  std::ranges::sort(strings);
  return value(std::move(strings));
}

value zip_map(arguments given) {
  const value::list& names = given[0].items();
  if (names.size() != given[1].items().size()) reject({}, "the lists differ in length");
  value::object entries;
  for (std::size_t i = 0; i < names.size(); ++i) entries[names[i].to_text()] = given[1].items()[i];
  return value(std::move(entries));
}

constexpr bool only_picks = true;

constexpr auto table = std::to_array<function>({
    {"chunklist", 2, 2, chunk_list},
    {"coalesce", 1, any_number, coalesce},
    {"coalescelist", 1, any_number, coalesce_list, only_picks},
    {"compact", 1, 1, [](arguments given) { return value(as_strings(given[0], false)); }},
    {"concat", 1, any_number, [](arguments given) { return value(concatenated(given)); }},
    {"contains", 2, 2, contains},
    {"distinct", 1, 1, distinct},
    {"element", 2, 2, element, only_picks},
    {"flatten", 1, 1, [](arguments given) { return value(flattened(given[0], {})); }},
    {"index", 2, 2, index},
    {"keys", 1, 1, keys},
    {"length", 1, 1, length, only_picks},
    {"lookup", 3, 3, lookup, only_picks},
    {"merge", 0, any_number, merge},
    {"range", 1, 3, range},
    {"reverse", 1, 1, reverse},
    {"setintersection", 1, any_number, set_intersection},
    {"setproduct", 2, any_number, set_product},
    {"setunion", 1, any_number,
     [](arguments given) { return value::set_of(of_one_type(concatenated(given))); }},
    {"slice", 3, 3, slice},
    {"sort", 1, 1, sort},
    {"values", 1, 1, values},
    {"zipmap", 2, 2, zip_map},
});

}  // namespace

std::span<const function> collection_functions() { return table; }

}  // namespace troupe::hcl
