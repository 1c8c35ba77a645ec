// Lists, and choices among values.
#include <algorithm>
#include <array>

#include "spec/template/functions/function.hpp"
#include "spec/template/print.hpp"

namespace troupe::templating {
namespace {

using kind = value::kind;

bool holds(std::span<const value> items, const value& wanted) {
  return std::ranges::any_of(items, [&](const value& item) { return are_alike(item, wanted); });
}

bool is_in(const value& whole, const value& part) {
  if (whole.is(kind::string)) return position_of(part.text(), whole.text()) != std::string::npos;
  return whole.is(kind::list) && holds(whole.items(), part);
}

// Whether any of the first list's items is in the second, or else is missing from it.
template <bool IsIn, bool Answer>
value has_one_that(arguments given) {
  return Answer == std::ranges::any_of(given.items(0), [&](const value& item) {
           return is_in(given[1], item) == IsIn;
         });
}

template <class Keeps>
value::list kept(const value::list& items, Keeps keeps) {
  value::list out;
  for (const value& item : items) {
    if (keeps(item, out)) out.push_back(item);
  }
  return out;
}

value unique(arguments given) {
  return kept(given.items(0), [](const value& item, const auto& out) { return !holds(out, item); });
}

value without(arguments given) {
  return kept(given.items(0),
              [&](const value& item, const auto&) { return !holds(given.all.subspan(1), item); });
}

value compact(arguments given) {
  return kept(given.items(0), [](const value& item, const auto&) { return item.is_true(); });
}

value concatenate(arguments given) {
  value::list all;
  for (const value& each : given.all) {
    spend(each.items().size());
    all.insert(all.end(), each.items().begin(), each.items().end());
  }
  return all;
}

template <bool AtEnd>
value extend(arguments given) {
  value::list all = given.items(0);
  all.insert(AtEnd ? all.end() : all.begin(), given[1]);
  return all;
}

template <bool AtEnd>
value shorten(arguments given) {
  const std::span all(given.items(0));
  return value::list_of(all.empty() ? all : all.subspan(AtEnd ? 0 : 1, all.size() - 1));
}

template <bool AtEnd>
value end_item(arguments given) {
  const value::list& all = given[0].items();
  if (all.empty()) return {};
  return AtEnd ? all.back() : all.front();
}

value slice(arguments given) {
  const std::span all(given.items(0));
  if (all.empty()) return {};
  const std::int64_t begin = given.size() > 1 ? loose_integer(given[1]) : 0;
  const std::int64_t end = given.size() > 2 ? loose_integer(given[2]) : std::ssize(all);
  if (begin < 0 || begin > end || end > std::ssize(all)) reject("an index is out of range");
  return value::list_of(all.subspan(begin, end - begin));
}

value chunk(arguments given) {
  if (given.integer(0) < 1) reject("the size must be at least 1");
  value::list chunks;
  for (std::span rest(given.items(1)); !rest.empty();) {
    const auto size = std::min<std::size_t>(given.integer(0), rest.size());
    chunks.push_back(value::list_of(rest.first(size)));
    rest = rest.subspan(size);
  }
  return chunks;
}

value reverse(arguments given) {
  return value::list(given.items(0).rbegin(), given.items(0).rend());
}

std::vector<std::string> texts_of(arguments given) {
  std::vector<std::string> texts;
  for (const value& item : given[0].is(kind::list) ? given.items(0) : given.all) {
    if (!item.is_none()) texts.push_back(sprint(item));
  }
  return texts;
}

value sort(arguments given) {
  auto texts = texts_of(given);
  std::ranges::sort(texts);
  return value::list_of(texts);
}

value coalesce(arguments given) {
  const auto found = std::ranges::find_if(given.all, &value::is_true);
  return found != given.all.end() ? *found : value();
}

std::string_view kind_of(const value& given) {
  constexpr auto names = std::to_array<std::string_view>(
      {"invalid", "bool", "int", "float64", "string", "slice", "map", "struct"});
  return names.at(static_cast<std::size_t>(given.which()));
}

constexpr auto table = std::to_array<function>({
    {"contains", 2, 2, [](arguments a) -> value { return is_in(a[1], a[0]); }},
    {"containsAll", 2, 2, has_one_that<false, false>},
    {"containsAny", 2, 2, has_one_that<true, true>},
    {"containsNone", 2, 2, has_one_that<true, false>},
    {"containsNotAll", 2, 2, has_one_that<false, true>},
    {"in", 2, 2, [](arguments a) -> value { return is_in(a[0], a[1]); }},

    {"sprig_append", 2, 2, extend<true>},
    {"sprig_chunk", 2, 2, chunk},
    {"sprig_compact", 1, 1, compact},
    {"sprig_concat", 0, many, concatenate},
    {"sprig_first", 1, 1, end_item<false>},
    {"sprig_has", 2, 2, [](arguments a) -> value { return holds(a.items(1), a[0]); }},
    {"sprig_initial", 1, 1, shorten<true>},
    {"sprig_last", 1, 1, end_item<true>},
    {"sprig_list", 0, many, [](arguments a) { return value::list_of(a.all); }},
    {"sprig_prepend", 2, 2, extend<false>},
    {"sprig_push", 2, 2, extend<true>},
    {"sprig_rest", 1, 1, shorten<false>},
    {"sprig_reverse", 1, 1, reverse},
    {"sprig_slice", 1, 3, slice},
    {"sprig_sortAlpha", 1, 1, sort},
    {"sprig_toStrings", 1, 1, [](arguments a) { return value::list_of(texts_of(a)); }},
    {"sprig_tuple", 0, many, [](arguments a) { return value::list_of(a.all); }},
    {"sprig_uniq", 1, 1, unique},
    {"sprig_without", 1, many, without},

    {"sprig_all", 0, many,
     [](arguments a) -> value { return std::ranges::all_of(a.all, &value::is_true); }},
    {"sprig_any", 0, many, [](arguments a) -> value { return coalesce(a).is_true(); }},
    {"sprig_coalesce", 0, many, coalesce},
    {"sprig_deepEqual", 2, 2, [](arguments a) -> value { return are_alike(a[0], a[1]); }},
    {"sprig_default", 1, 2,
     [](arguments a) { return a.all.back().is_true() ? a.all.back() : a[0]; }},
    {"sprig_empty", 1, 1, [](arguments a) -> value { return !a[0].is_true(); }},
    {"sprig_fail", 1, 1, [](arguments a) -> value { reject("{}", a.text(0).substr(0, 1000)); }},
    {"sprig_kindIs", 2, 2, [](arguments a) -> value { return a.text(0) == kind_of(a[1]); }},
    {"sprig_kindOf", 1, 1, [](arguments a) -> value { return kind_of(a[0]); }},
    {"sprig_ternary", 3, 3, [](arguments a) { return a[a[2].boolean() ? 0 : 1]; }},
    {"sprig_typeIs", 2, 2, [](arguments a) -> value { return a.text(0) == a[1].type_name(); }},
    {"sprig_typeOf", 1, 1, [](arguments a) -> value { return a[0].type_name(); }},
});

}  // namespace

std::span<const function> list_functions() { return table; }

}  // namespace troupe::templating
