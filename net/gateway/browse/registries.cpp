// The tables of services and of variables.
#include <fmt/ranges.h>
#include <set>
#include <tuple>

#include "net/gateway/access/bearer.hpp"
#include "net/gateway/browse/glance.hpp"
#include "net/gateway/browse/table.hpp"

namespace troupe::gateway::browse {
namespace {

using state::outline;
using state::snapshot;

constexpr std::size_t most_tags = 20;
constexpr std::size_t most_jobs = 5;

struct service {
  std::string space, name;
  std::uint64_t instances = 0, failing = 0;
  std::set<std::string, std::less<>> tags, jobs;
};

void note(std::set<std::string, std::less<>>& known, std::string_view text, std::size_t most) {
  if (known.size() < most && !known.contains(text)) known.emplace(text);
}

std::vector<service> services_of(const call& asked, const snapshot& records) {
  const auto& wanted_job = asked.text("job");
  const state::range wanted{.space = asked.only_space()};
  std::vector<service> all;
  records.scan_services(wanted, false, [&](const state::service_row& row) {
    const outline holder(row.bytes);
    const auto job = holder.text(pb::Observation::kJobIdFieldNumber);
    if (!meets(wanted_job, job)) return true;
    if (all.empty() || all.back().name != row.name || all.back().space != row.space) {
      if (!asked.who->may_read_services(row.space)) return true;
      all.push_back({std::string(row.space), std::string(row.name)});
    }
    auto& own = all.back();
    const auto instance = holder.part(pb::Observation::kServicesFieldNumber);
    ++own.instances;
    if (instance.number<bool>(pb::ServiceInstance::kFailingFieldNumber)) ++own.failing;
    note(own.jobs, job, most_jobs);
    instance.each(pb::ServiceInstance::kTagsFieldNumber,
                  [&](std::string_view tag) { note(own.tags, tag, most_tags); });
    return true;
  });
  return all;
}

page services_page(const call& asked, const snapshot& records) {
  table shown(asked, {"passing failing", "name"});
  const auto all = services_of(asked, records);
  std::vector<const service*> found;
  for (const auto& each : all) {
    if (shown.finds({each.name, fmt::to_string(fmt::join(each.tags, " "))}) &&
        shown.takes(each.failing > 0 ? "failing" : "passing")) {
      found.push_back(&each);
    }
  }
  auto reply = shown.reply<pb::ServiceTable>();
  for (const auto* each :
       shown.page(found, [](const service* one) { return std::tie(one->name, one->space); })) {
    auto& row = *reply.add_rows();
    row.set_name(each->name);
    row.set_namespace_(each->space);
    row.set_instances(each->instances);
    row.set_failing(each->failing);
    row.mutable_tags()->Add(each->tags.begin(), each->tags.end());
    row.mutable_jobs()->Add(each->jobs.begin(), each->jobs.end());
  }
  return page_of(reply);
}

struct variable {
  std::string space, path;
  std::uint64_t beneath = 0;
  bool locked = false;
  std::int64_t modified = 0;
};

page variables_page(const call& asked, const snapshot& records) {
  using pb::Variable;
  const table shown(asked, {"", "name"});
  const bool is_flat = !asked.text("search").empty();
  const state::range wanted{.space = asked.only_space(), .prefix = asked.text("prefix")};
  std::vector<variable> found;
  records.scan<Variable>(wanted, [&](const state::row<Variable>& row) {
    const outline stored(row.bytes);
    const auto space = stored.text(Variable::kNamespaceFieldNumber);
    auto path = stored.text(Variable::kPathFieldNumber);
    if (!shown.finds({path}) || !asked.who->may_use_variable(acl::can::list, space, path)) {
      return true;
    }
    const auto slash = is_flat ? path.npos : path.find('/', wanted.prefix.size());
    if (slash != path.npos) path = path.substr(0, slash + 1);
    if (found.empty() || found.back().path != path || found.back().space != space) {
      found.push_back({std::string(space), std::string(path)});
    }
    auto& own = found.back();
    own.modified = std::max(own.modified, stored.number(Variable::kModifyTimeFieldNumber));
    if (slash != path.npos) ++own.beneath;
    own.locked = slash == path.npos && !stored.text(Variable::kLockFieldNumber).empty();
    return true;
  });
  pb::VariableTable reply;
  reply.set_total(found.size());
  for (const auto& each : shown.page(found, [](const variable& one) {
         return std::tuple<bool, std::string_view, std::string_view>(one.beneath == 0, one.path,
                                                                     one.space);
       })) {
    auto& row = *reply.add_rows();
    row.set_namespace_(each.space);
    row.set_path(each.path);
    row.set_variables(each.beneath);
    row.set_locked(each.locked);
    row.set_modify_time(each.modified);
  }
  return page_of(reply);
}

}  // namespace

view services_view(const call& asked, const snapshot& records) {
  return {records.services_index(), {table_topic<pb::ServiceInstance>()}, [&] {
            return services_page(asked, records);
          }};
}

view variables_view(const call& asked, const snapshot& records) {
  return table_view<pb::Variable>(records, [&] { return variables_page(asked, records); });
}

}  // namespace troupe::gateway::browse
