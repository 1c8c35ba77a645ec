#include "net/gateway/inspection/scope.hpp"

#include <absl/strings/ascii.h>
#include <algorithm>

namespace troupe::gateway::inspection {

std::string scope::path_of(const address& where) const {
  if (where.is_root()) return root;
  const auto supervisor = root + '/' + kind_of(where);
  return where.is_actor() && where.key != only_key ? supervisor + '/' + where.key : supervisor;
}

result<address> scope::resolve(std::string_view path) const {
  if (path == root) return address{};
  if (!path.starts_with(root + '/')) {
    return fail(fault::invalid, R"(a path begins with "leader" or "client/NODE", unlike "{}")",
                path);
  }
  const auto rest = path.substr(root.size() + 1);
  const auto name = rest.substr(0, rest.find('/'));
  const int kind = kind_named(name);
  if (kind < 0) return fail(fault::not_found, R"({} has no actors of the kind "{}")", root, name);
  if (name.size() < rest.size()) return address{kind, std::string(rest.substr(name.size() + 1))};
  return address{kind, rosters[kind]->find(only_key) ? only_key : ""};
}

int scope::kind_named(std::string_view name) const {
  const auto found =
      std::ranges::find_if(rosters, [&](const auto& each) { return each->kind() == name; });
  return found == rosters.end() ? -1 : static_cast<int>(found - rosters.begin());
}

std::optional<runtime::actor_status> scope::status_of(const address& where) const {
  return where.is_actor() ? rosters.at(where.kind)->find(where.key) : std::nullopt;
}

address scope::parent_of(const address& where) const {
  if (!where.is_actor() || where.key == only_key) return {};
  for (auto owner = owner_of(where); owner; owner = owner_of(*owner)) {
    if (status_of(*owner)) return *owner;
  }
  return {where.kind};
}

std::optional<scope::wait> scope::wait_of(int /*kind*/, const runtime::actor_status& status) const {
  if (status.waits_for.empty()) return std::nullopt;
  return wait{std::string("for ").append(status.waits_for), status.waiting_since};
}

void link(pb::Actor& from, std::string relation, std::string path, std::string name) {
  auto& added = *from.add_links();
  added.set_relation(std::move(relation));
  added.set_path(std::move(path));
  added.set_name(std::move(name));
}

void set_subject(pb::Actor& of, std::string kind, std::string_view id, std::string space) {
  auto& subject = *of.mutable_subject();
  subject.set_kind(std::move(kind));
  subject.set_id(std::string(id));
  subject.set_namespace_(std::move(space));
}

bool mentions(std::string_view text, std::string_view part) {
  return !std::ranges::search(text, part, {}, absl::ascii_tolower, absl::ascii_tolower).empty();
}

}  // namespace troupe::gateway::inspection
