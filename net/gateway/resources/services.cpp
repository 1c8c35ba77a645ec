// The built-in service registry.
#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>
#include <set>

#include "drivers/base/digest.hpp"
#include "net/gateway/access/bearer.hpp"
#include "net/gateway/listing.hpp"
#include "net/gateway/route_lists.hpp"
#include "net/gateway/service_shapes.hpp"
#include "net/gateway/shapes.hpp"
#include "spec/config/endpoint.hpp"
#include "spec/text/words.hpp"
#include "state/services.hpp"

namespace troupe::gateway {
namespace {

using state::snapshot;

// Here alone, Nomad writes an empty list and not null.
page with_tag_lists(page shown) {
  absl::StrReplaceAll({{R"("Tags":null)", R"("Tags":[])"}}, &shown.json);
  return shown;
}

void scan_readable(const call& asked, const snapshot& records,
                   const std::function<void(const state::service_row&)>& visit) {
  const state::range wanted{.space = asked.only_space()};
  records.scan_services(wanted, false, [&](const state::service_row& row) {
    if (asked.who->may_read_services(row.space)) visit(row);
    return true;
  });
}

page names_page(const call& asked, const snapshot& records) {
  std::map<std::string, std::map<std::string, std::set<std::string>>> tags;
  scan_readable(asked, records, [&](const state::service_row& row) {
    const auto holder = row.parse();
    const auto& own = holder->services(0).tags();
    tags[std::string(row.space)][std::string(row.name)].insert(own.begin(), own.end());
  });
  json_list list;
  for (const auto& [space, names] : tags) {
    pb::NamespaceServices shown;
    shown.set_namespace_(space);
    for (const auto& [name, all] : names) {
      auto& stub = *shown.add_services();
      stub.set_service_name(name);
      stub.mutable_tags()->Add(all.begin(), all.end());
    }
    list.add(shown);
  }
  return with_tag_lists({list.finish()});
}

view list_names(const call& asked, const snapshot& records) {
  return {records.services_index(), {table_topic<pb::ServiceInstance>()}, [&] {
            return names_page(asked, records);
          }};
}

// ?choose=N|KEY picks N by rendezvous hashing: a key keeps its picks while others come and go.
page chosen_page(const std::string& choice, const std::vector<pb::ServiceRegistration>& found) {
  const auto bar = choice.find('|');
  const auto count = spec::parse_integer<std::size_t>(std::string_view(choice).substr(0, bar));
  if (!count || bar == std::string::npos || bar + 1 == choice.size()) {
    refuse(fault::invalid, R"(?choose must be a number and a key, such as "2|abc")");
  }
  std::map<std::string, const pb::ServiceRegistration*> ranked;
  for (const auto& one : found) ranked[drivers::digest_of(choice.substr(bar) + one.id())] = &one;
  json_list list;
  for (const auto& [rank, one] : ranked) {
    if (list.size() < *count) list.add(*one);
  }
  return {list.finish()};
}

// Proxies such as Traefik use every instance that they are shown, so they are not shown one that is
// starting while another can serve.
class starting_filter {
 public:
  starting_filter(const call& asked, const snapshot& records)
      : records_(records), shows_all_(asked.flag("starting")) {}

  bool hides(const pb::ServiceRegistration& one) {
    if (shows_all_ || !one.starting()) return false;
    const auto known = is_served_.try_emplace(one.namespace_());
    bool& is_served = known.first->second;
    if (!known.second) return is_served;
    records_.scan_services({.space = one.namespace_(), .prefix = one.service_name()}, true,
                           [&](const state::service_row& row) {
                             is_served = !row.parse()->services(0).failing();
                             return !is_served;
                           });
    return is_served;
  }

 private:
  const snapshot& records_;
  bool shows_all_;
  std::map<std::string, bool> is_served_;  // By namespace.
};

page instances_page(const call& asked, const snapshot& records) {
  listing list(asked, *pb::ServiceRegistration::descriptor());
  auto wanted = list.range();
  wanted.prefix = asked.id;
  const bool only_passing = asked.flag("passing");
  const auto& tag = asked.text("tag");
  const auto& choice = asked.text("choose");
  starting_filter starting(asked, records);
  std::vector<pb::ServiceRegistration> candidates;
  records.scan_services(wanted, true, [&](const state::service_row& row) {
    if (!asked.who->may_read_services(row.space)) return true;
    const auto holder = row.parse();
    auto shown = registration_shape(*holder, holder->services(0));
    if ((only_passing && shown.failing()) || starting.hides(shown) || !list.matches(shown) ||
        (!tag.empty() && std::ranges::count(shown.tags(), tag) == 0)) {
      return true;
    }
    if (choice.empty()) return list.add(row.position, shown);
    candidates.push_back(std::move(shown));
    return true;
  });
  return with_tag_lists(choice.empty() ? list.finish() : chosen_page(choice, candidates));
}

view list_instances(const call& asked, const snapshot& records) {
  const auto watched = asked.space() == "*" ? table_topic<pb::ServiceInstance>()
                                            : service_topic(asked.space(), asked.id);
  return {records.services_index(), {watched}, [&] { return instances_page(asked, records); }};
}

// With the labels that Prometheus's nomad_sd_configs gives.
pb::ScrapeTarget target_shape(const pb::ServiceRegistration& one) {
  pb::ScrapeTarget shown;
  shown.add_targets(spec::endpoint{one.address(), one.port()}.text());
  auto& labels = *shown.mutable_labels();
  labels["__meta_nomad_address"] = one.address();
  labels["__meta_nomad_dc"] = one.datacenter();
  labels["__meta_nomad_namespace"] = one.namespace_();
  labels["__meta_nomad_node_id"] = one.node_id();
  labels["__meta_nomad_service"] = one.service_name();
  labels["__meta_nomad_service_address"] = one.address();
  labels["__meta_nomad_service_id"] = one.id();
  labels["__meta_nomad_service_port"] = std::to_string(one.port());
  if (!one.tags().empty()) {
    labels["__meta_nomad_tags"] = fmt::format(",{},", fmt::join(one.tags(), ","));
  }
  return shown;
}

view list_targets(const call& asked, const snapshot& records) {
  // Given an empty list for want of a token, Prometheus would scrape nothing and report no error.
  if (asked.who->is != bearer::kind::workload &&
      !asked.who->rights.allows_somewhere(acl::subject::space, acl::can::read_job)) {
    asked.who->deny("read-job in any namespace");
  }
  return {records.services_index(), {table_topic<pb::ServiceInstance>()}, [&]() -> page {
            json_list list;
            scan_readable(asked, records, [&](const state::service_row& row) {
              const auto holder = row.parse();
              list.add(target_shape(registration_shape(*holder, holder->services(0))));
            });
            return {list.finish()};
          }};
}

view held_by(const snapshot& records,
             std::function<std::vector<state::shared<pb::Observation>>()> holders) {
  return {records.services_index(),
          {table_topic<pb::ServiceInstance>()},
          [holders = std::move(holders)] {
            json_list list;
            for (const auto& holder : holders()) {
              if (!holder) continue;
              for (const auto& one : registrations_of(*holder)) list.add(one);
            }
            return with_tag_lists({list.finish()});
          }};
}

view list_of_job(const call& asked, const snapshot& records) {
  return held_by(records, [&] {
    require(live_head(records, asked.job()), "job");
    return records.all_of<pb::Observation>(asked.job());
  });
}

view list_of_allocation(const call& asked, const snapshot& records) {
  return held_by(records, [&] {
    require(records.find_by_id<pb::Placement>(asked.id), "alloc");
    return std::vector{records.find_by_id<pb::Observation>(asked.id)};
  });
}

void erase_instance(call& asked) {
  const auto slash = asked.id.find('/');
  if (slash == std::string::npos) refuse(fault::invalid, "name the service, and then the instance");
  const auto instance = asked.id.substr(slash + 1);
  state::shared<pb::Observation> found;
  asked.agent.store->read().scan_services(
      {.space = asked.space(), .prefix = asked.id.substr(0, slash)}, true, [&](const auto& row) {
        if (auto holder = row.parse(); holder->services(0).id() == instance) found = holder;
        return !found;
      });
  asked.agent.leader->send(
      require(found, "service registration")->id(),
      allocation::delete_service{
          instance, asked.when_done<runtime::receipt>([](const call& same, const auto& receipt) {
            same.reply(google::protobuf::Struct(), receipt.index);
          })});
}

}  // namespace

void add_service_routes(route_table& routes) {
  routes.read("/v1/services", list_names).slow().reusable();
  routes.read("/v1/services/prometheus", list_targets).slow().reusable();
  routes.read("/v1/service/*", list_instances).slow().reusable();
  routes.read("/v1/job/*/services", list_of_job).slow();
  routes.read("/v1/allocation/*/services", list_of_allocation);
  routes.write(method::erase, "/v1/service/*", erase_instance).slow();
}

}  // namespace troupe::gateway
