// What a reader sees of an event: the keys that it filters by, and its JSON.
#include <algorithm>
#include <array>
#include <span>

#include "net/gateway/call.hpp"
#include "net/gateway/events/event.hpp"
#include "net/gateway/resources/access.hpp"
#include "net/gateway/service_shapes.hpp"
#include "state/base/overloaded.hpp"

namespace troupe::gateway {
namespace {

struct event_keys {
  std::string_view space;
  std::string_view key;
  std::array<std::string_view, 2> others;
  std::size_t other_count = 0;

  [[nodiscard]] auto filter_keys() const { return std::span(others).first(other_count); }
};

event_keys keys_of(const pb::Placement& placement) {
  return {
      placement.namespace_(), placement.id(), {placement.job_id(), placement.deployment_id()}, 2};
}

event_keys keys_of(const event& told) {
  return std::visit(
      overloaded{
          [](const state::shared<pb::JobHead>& head) -> event_keys {
            return {head->namespace_(), head->id()};
          },
          [](const state::shared<pb::Evaluation>& one) -> event_keys {
            return {one->namespace_(), one->id(), {one->job_id(), one->deployment_id()}, 2};
          },
          [](const state::shared<pb::Deployment>& one) -> event_keys {
            return {one->namespace_(), one->id(), {one->job_id()}, 1};
          },
          [](const state::shared<pb::Placement>& placement) { return keys_of(*placement); },
          [&](const state::shared<pb::Observation>& seen) -> event_keys {
            const auto* service = told.service;
            if (service == nullptr) return keys_of(*told.about.beside<pb::Placement>());
            return {
                seen->namespace_(), service->id(), {seen->job_id(), service->service_name()}, 2};
          },
          [](const state::shared<pb::Node>& node) -> event_keys { return {.key = node->id()}; },
          [](const state::shared<pb::NodePool>& pool) -> event_keys {
            return {.key = pool->name()};
          },
          [](const state::shared<pb::AclPolicy>& one) -> event_keys {
            return {.key = one->name()};
          },
          [](const state::shared<pb::AclRole>& one) -> event_keys {
            return {{}, one->id(), {one->name()}, 1};
          },
          [](const state::shared<pb::AclToken>& one) -> event_keys { return {.key = one->id()}; },
          [](const auto& /*other*/) { return event_keys(); }},
      told.about.value);
}

// An allocation's two records have different writers, and one may not have heard the other's last
// word. If the stored one is newer than the event, a later event tells of it.
template <class Partner, class Record>
state::shared<Partner> partner_at(const state::snapshot& records, const state::fact& made,
                                  const Record& own, std::uint64_t index) {
  auto stored = records.find<Partner>(state::job_of(own), own.id());
  return stored && stored->modify_index() <= index ? stored : made.beside<Partner>();
}

}  // namespace

void event_writer::append_subject(std::string& out, const event& told, std::uint64_t index) {
  const auto& made = told.about;
  std::visit(
      overloaded{[&](const state::shared<pb::JobHead>& head) {
                   json::append(out, job_shape(*made.beside<pb::JobVersion>(), *head));
                   if (made.erased || head->purged()) out += R"(,"Deleted":true)";
                 },
                 [&](const state::shared<pb::Evaluation>& one) { json::append(out, *one); },
                 [&](const state::shared<pb::Deployment>& one) { json::append(out, *one); },
                 [&](const state::shared<pb::Placement>& placement) {
                   const auto seen = partner_at<pb::Observation>(records_, made, *placement, index);
                   json::append(out, shaper_.without_job({placement, seen}));
                 },
                 [&](const state::shared<pb::Observation>& seen) {
                   if (told.service != nullptr) {
                     return json::append(out, registration_shape(*seen, *told.service));
                   }
                   const auto placement = partner_at<pb::Placement>(records_, made, *seen, index);
                   json::append(out, shaper_.without_job({placement, seen}));
                 },
                 [&](const state::shared<pb::Node>& node) { json::append(out, node_shape(*node)); },
                 [&](const state::shared<pb::NodePool>& pool) { json::append(out, *pool); },
                 [&](const state::shared<pb::AclPolicy>& one) { json::append(out, *one); },
                 [&](const state::shared<pb::AclRole>& one) { json::append(out, *one); },
                 [&](const state::shared<pb::AclToken>& one) {
                   json::append(out, token_shape(*one, records_));
                 },
                 [&](const auto& /*other*/) { out += "null"; }},
      made.value);
}

std::string event_writer::json_of(const event& told, std::uint64_t index) {
  const auto keys = keys_of(told);
  auto out = fmt::format(R"({{"Topic":"{}","Type":"{}","Key":)", told.topic, told.type);
  json::append_string(out, keys.key);
  out += R"(,"Namespace":)";
  json::append_string(out, keys.space);
  json_list others;
  for (const auto key : keys.filter_keys()) others.add(key);
  out += fmt::format(R"(,"FilterKeys":{},"Index":{},"Payload":{{"{}":)",
                     others.size() == 0 ? "null" : others.finish(), index, told.topic);
  append_subject(out, told, index);
  out += "}}";
  return out;
}

event_filter::event_filter(const std::vector<std::string>& topics, std::string space,
                           clearance is_cleared)
    : space_(std::move(space)), is_cleared_(std::move(is_cleared)) {
  for (const auto& given : topics) {
    // A job's ID may hold colons too.
    const auto colon = given.find(':');
    wishes_.push_back(
        {given.substr(0, colon), colon == given.npos ? "*" : given.substr(colon + 1)});
  }
  if (wishes_.empty()) wishes_.push_back({"*", "*"});
}

bool event_filter::admits(const event& told) const {
  const auto keys = keys_of(told);
  if (space_ != "*" && !keys.space.empty() && keys.space != space_) return false;
  if (is_cleared_ && !is_cleared_(told.topic, keys.space, keys.key)) return false;
  return std::ranges::any_of(wishes_, [&](const wish& each) {
    return (each.topic == "*" || each.topic == told.topic) &&
           (each.key == "*" || each.key == keys.key ||
            std::ranges::count(keys.filter_keys(), each.key) > 0);
  });
}

}  // namespace troupe::gateway
