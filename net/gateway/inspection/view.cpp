#include "net/gateway/inspection/view.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <ranges>

#include "net/gateway/inspection/description.hpp"

namespace troupe::gateway::inspection {
namespace {

// Placing an actor in a tree, and sorting it by name, each read the store.
constexpr std::size_t most_matches_in_tree = 2000;
constexpr std::size_t most_sorted_by_name = 10'000;

struct branch {
  address where;
  std::string guide;
  bool open = false;
};

using families = std::map<address, std::vector<address>>;

// Numbers in names count as numbers.
void sort_siblings(const scope& actors, std::vector<address>& siblings) {
  if (siblings.size() > most_sorted_by_name) return std::sort(siblings.begin(), siblings.end());
  std::vector<std::pair<std::string, address>> named;
  named.reserve(siblings.size());
  for (auto& each : siblings) {
    auto name = each.is_actor() ? actors.name_of(each) : actors.kind_of(each);
    named.emplace_back(std::move(name), std::move(each));
  }
  std::ranges::sort(named, [](const auto& left, const auto& right) {
    const int by_name = strverscmp(left.first.c_str(), right.first.c_str());
    return by_name != 0 ? by_name < 0 : left.second < right.second;
  });
  for (std::size_t i = 0; i < named.size(); ++i) siblings[i] = std::move(named[i].second);
}

void flatten(const scope& actors, families& open, const address& where, const std::string& guide,
             std::vector<branch>& into) {
  const auto family = open.find(where);
  into.push_back({where, guide, family != open.end()});
  if (family == open.end()) return;
  auto& children = family->second;
  sort_siblings(actors, children);
  for (const auto& child : children) {
    flatten(actors, open, child, guide + (&child == &children.back() ? 'n' : 'y'), into);
  }
}

families ancestry_of(const scope& actors, std::span<const ranked> matches) {
  families found{{address{}, {}}};
  std::set<address> placed;
  for (const auto& match : matches) {
    for (auto child = match.where; !child.is_root() && placed.insert(child).second;) {
      auto parent = actors.parent_of(child);
      found[parent].push_back(std::move(child));
      child = std::move(parent);
    }
  }
  return found;
}

families opened(const scope& actors, viewport& port) {
  for (auto each = port.around.value_or(address{}); !each.is_root();) {
    each = actors.parent_of(each);
    port.open.insert(each);
  }
  port.open.insert(address{});
  families found;
  for (const auto& each : port.open) found[each] = children_of(actors, each);
  return found;
}

void set_window(pb::ActorView& view, std::size_t total, const viewport& port) {
  view.set_total_rows(total);
  view.set_offset(std::min(port.offset, total - std::min(total, port.rows)));
}

void fill_tree(const scope& actors, families open, viewport port, pb::ActorView& view) {
  std::vector<branch> all;
  flatten(actors, open, {}, "", all);
  if (port.around) {
    const std::size_t at = std::ranges::find(all, *port.around, &branch::where) - all.begin();
    if (at < all.size()) port.offset = at - std::min(at, port.rows / 2);
  }
  set_window(view, all.size(), port);
  for (const auto& each : std::span(all).subspan(view.offset()) | std::views::take(port.rows)) {
    auto& row = *view.add_rows() = describe(actors, each.where);
    row.set_guide(each.guide);
    row.set_open(each.open);
    if (each.where.is_actor()) row.set_has_children(actors.may_own(each.where));
  }
}

}  // namespace

pb::ActorView view_of(const scope& actors, const criteria& wanted, viewport port) {
  selection matches(actors, wanted, !port.as_tree || wanted.narrows());
  pb::ActorView view;
  *view.mutable_root() = describe(actors, {});
  for (const auto& roster : actors.rosters) {
    view.add_kinds(roster->kind());
    view.set_actors(view.actors() + roster->totals().actors);
  }
  view.set_warned(matches.warned);
  if (matches.worst) *view.mutable_worst() = describe(actors, *matches.worst);
  view.set_matched(wanted.narrows() ? matches.size() : view.actors());

  if (!port.as_tree) {
    set_window(view, matches.size(), port);
    for (const auto& each : matches.window(view.offset(), port.rows)) {
      *view.add_rows() = describe(actors, each.where);
    }
  } else if (wanted.narrows()) {
    const auto shown = matches.window(0, most_matches_in_tree);
    view.set_left_out(matches.size() - shown.size());
    fill_tree(actors, ancestry_of(actors, shown), std::move(port), view);
  } else {
    auto open = opened(actors, port);
    for (const auto& each : port.open) view.add_open(actors.path_of(each));
    fill_tree(actors, std::move(open), std::move(port), view);
  }
  return view;
}

}  // namespace troupe::gateway::inspection
