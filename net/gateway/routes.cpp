#include "net/gateway/routes.hpp"

#include <array>
#include <optional>
#include <utility>

namespace troupe::gateway {
namespace {

std::optional<method> method_named(std::string_view name) {
  if (name == "GET") return method::get;
  if (name == "PUT" || name == "POST") return method::put;
  if (name == "DELETE") return method::erase;
  return std::nullopt;
}

bool fits(const route& pattern, std::string_view path) {
  if (!pattern.has_id) return path == pattern.prefix;
  return path.size() > pattern.prefix.size() + pattern.suffix.size() &&
         path.starts_with(pattern.prefix) && path.ends_with(pattern.suffix);
}

}  // namespace

std::string_view route::verb_name() const {
  // As `method` has them.
  constexpr std::array<std::string_view, 3> names{"GET", "PUT", "DELETE"};
  return names.at(static_cast<std::size_t>(verb));
}

std::string route::pattern() const {
  return fmt::format("{}{}{}", prefix, has_id ? "*" : "", suffix);
}

route& route_table::serve(method verb, std::string_view pattern, home where, action act) {
  const auto star = pattern.find('*');
  const bool has_id = star != std::string_view::npos;
  return routes_.emplace_back(route{.verb = verb,
                                    .prefix = pattern.substr(0, star),
                                    .suffix = has_id ? pattern.substr(star + 1) : "",
                                    .has_id = has_id,
                                    .where = where,
                                    .act = act});
}

route& route_table::read(std::string_view pattern, reader read) {
  auto& added = serve(method::get, pattern, home::server, nullptr);
  added.read = read;
  return added;
}

route& route_table::write(method verb, std::string_view pattern, action act) {
  auto& added = serve(verb, pattern, home::server, act);
  added.writes = true;
  return added;
}

route_table::match route_table::find(std::string_view verb, std::string_view path) const {
  const auto wanted = method_named(verb);
  match best;
  std::pair<std::size_t, std::size_t> best_rank;
  for (const auto& each : routes_) {
    if (!fits(each, path)) continue;
    const std::pair rank(each.prefix.size(), each.suffix.size());
    if (rank < best_rank) continue;
    if (rank > best_rank) best.found = nullptr;
    best_rank = rank;
    if (each.verb == wanted) best.found = &each;
    best.id = path.substr(rank.first, path.size() - rank.first - rank.second);
    best.path_exists = true;
  }
  return best;
}

}  // namespace troupe::gateway
