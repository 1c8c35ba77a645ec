#include <algorithm>
#include <array>
#include <set>

#include "actors/keyring/safe.hpp"
#include "actors/variables/commands.hpp"
#include "net/gateway/access/bearer.hpp"
#include "net/gateway/listing.hpp"
#include "net/gateway/routes.hpp"
#include "spec/text/duration.hpp"
#include "spec/text/words.hpp"

namespace troupe::gateway {
namespace {

using namespace std::chrono_literals;
using state::snapshot;
using variables::outcome;

constexpr std::size_t max_path_bytes = 128;
constexpr std::size_t max_items_bytes = std::size_t{64} << 10U;
constexpr duration usual_lock_time = 15s;
constexpr duration shortest_lock_time = 1s;
constexpr duration longest_lock_time = 24h;

// What a reply tells of a variable. A lock's ID is what lets its holder write.
enum class shown : std::uint8_t { with_lock_id, without_lock_id };

bool may_use(const call& asked, acl::capabilities wanted, const pb::Variable& stored) {
  return asked.who->may_use_variable(wanted, stored.namespace_(), stored.path());
}

shown shown_to(const call& asked, const pb::Variable& stored) {
  return may_use(asked, acl::can::write, stored) ? shown::with_lock_id : shown::without_lock_id;
}

pb::VariableView outline_of(const pb::Variable& stored, shown detail) {
  pb::VariableView seen;
  seen.set_namespace_(stored.namespace_());
  seen.set_path(stored.path());
  seen.set_create_index(stored.create_index());
  seen.set_modify_index(stored.modify_index());
  seen.set_create_time(stored.create_time());
  seen.set_modify_time(stored.modify_time());
  if (!stored.has_lock()) return seen;
  auto& lock = *seen.mutable_lock();
  if (detail == shown::with_lock_id) lock.set_id(stored.lock().id());
  lock.set_ttl(spec::format_duration(duration(stored.lock().ttl())));
  lock.set_lock_delay(spec::format_duration(duration(stored.lock().lock_delay())));
  return seen;
}

pb::VariableView whole_of(const call& asked, const snapshot& records, const pb::Variable& stored,
                          shown detail) {
  // A write, a lock or a conflict must not show a writer what it may not read.
  if (!may_use(asked, acl::can::read, stored)) return outline_of(stored, detail);
  const auto key = records.find_by_id<pb::RootKey>(stored.key_id());
  auto opened = require(asked.agent.leader->configured().keys->open_items(key.get(), stored));
  auto seen = outline_of(stored, detail);
  seen.mutable_items()->swap(*opened.mutable_items());
  return seen;
}

view list(const call& asked, const snapshot& records) {
  return table_view<pb::Variable>(records, [&] {
    listing rows(asked, *pb::VariableView::descriptor());
    const bool is_plain = asked.who->is_management() && !rows.filters();
    std::set<std::string, std::less<>> locked;
    for (const auto& each : records.locked_variables()) locked.insert(each->SerializeAsString());
    records.scan<pb::Variable>(rows.range(), [&](const auto& row) {
      if (is_plain && !locked.contains(row.bytes)) return rows.add(row.position, row.bytes);
      const auto stored = row.parse();
      if (!may_use(asked, acl::can::list, *stored)) return true;
      const auto seen = outline_of(*stored, shown_to(asked, *stored));
      return !rows.matches(seen) || rows.add(row.position, seen);
    });
    return rows.finish();
  });
}

view read(const call& asked, const snapshot& records) {
  const auto found = records.find<pb::Variable>(asked.job());
  return record_view(records, found, variable_topic(asked.space(), asked.id), [&, found] {
    require(found, "variable");
    return page_of(whole_of(asked, records, *found, shown_to(asked, *found)));
  });
}

void check_path(std::string_view path) {
  const auto is_allowed = [](char each) {
    return spec::is_letter(each) || spec::is_digit(each) ||
           std::string_view("-_~/").find(each) != std::string_view::npos;
  };
  if (path.size() > max_path_bytes || !std::ranges::all_of(path, is_allowed)) {
    refuse(fault::invalid,
           "invalid path {:?}: it takes at most {} letters, digits and the marks - _ ~ /", path,
           max_path_bytes);
  }
  if (path.starts_with('/') || path.find("//") != std::string_view::npos) {
    refuse(fault::invalid, "invalid path {:?}: a slash must follow a name", path);
  }
  const auto parts = spec::split(path, "/");
  const bool is_open = (parts.size() >= 2 && parts[1] == "jobs") ||
                       (parts.size() >= 3 && parts[1] == "job-templates");
  if (parts[0] == "nomad" && !is_open) {
    refuse(
        fault::invalid,
        R"(the path {:?} is reserved: beneath "nomad", write at or below "nomad/jobs", or below )"
        R"("nomad/job-templates")",
        path);
  }
}

pb::VariableItems items_in(pb::VariableView& given) {
  std::size_t size = 0;
  for (const auto& [key, value] : given.items()) size += key.size() + value.size();
  if (size > max_items_bytes) {
    refuse(fault::invalid, "variables are limited to 64KiB in total size, and this has {} bytes",
           size);
  }
  pb::VariableItems items;
  items.mutable_items()->swap(*given.mutable_items());
  return items;
}

std::int64_t lock_time(std::string_view name, const std::string& given) {
  const auto parsed = given.empty() ? duration() : spec::parse_duration(given);
  if (!parsed) refuse(fault::invalid, "the lock's {}: {}", name, parsed.error().message);
  const auto time = *parsed == 0s ? usual_lock_time : *parsed;
  if (time < shortest_lock_time || time > longest_lock_time) {
    refuse(fault::invalid, "the lock's {} must be from 1s to 24h, not {}", name, given);
  }
  return time.count();
}

void reply_conflict(const call& asked, const outcome& done) {
  pb::VariableView seen;
  seen.set_namespace_(asked.space());
  seen.set_path(asked.id);
  if (done.variable) {
    seen = whole_of(asked, asked.agent.store->read(), *done.variable, shown::without_lock_id);
  }
  asked.reply_as(409, seen, {{"X-Nomad-Index", std::to_string(seen.modify_index())}});
}

// On the journal's thread, which must not wait for a key file.
void answer(call& asked, const outcome& done) {
  if (!done.conflict && !done.variable) {
    return asked.out->send_text(204, "", {{"X-Nomad-Index", std::to_string(done.index)}});
  }
  asked.on_worker([done](const call& same) {
    if (done.conflict) return reply_conflict(same, done);
    same.reply(whole_of(same, same.agent.store->read(), *done.variable, shown::with_lock_id),
               done.variable->modify_index());
  });
}

template <class Action>
void send(call& asked, Action action) {
  asked.agent.leader->send(variables::command{std::move(action), asked.when_done<outcome>(answer)});
}

void write(call& asked) {
  check_path(asked.id);
  auto given = asked.body<pb::VariableView>();
  const auto space = asked.text("namespace").empty() && !given.namespace_().empty()
                         ? given.namespace_()
                         : asked.space();
  asked.who->demand_variable(acl::can::write, space, asked.id);
  const variables::name where{space, asked.id};
  const auto& lock = given.lock();
  const bool acquires = asked.query.contains("lock-acquire");
  const bool renews = asked.query.contains("lock-renew");
  const bool releases = asked.query.contains("lock-release");
  const auto check_index = asked.number("cas");
  if (std::ranges::count(std::array{acquires, renews, releases, check_index.has_value()}, true) >
      1) {
    refuse(fault::invalid, "give only one of ?cas, ?lock-acquire, ?lock-renew and ?lock-release");
  }
  if (acquires) {
    pb::VariableLock wanted;
    wanted.set_id(lock.id());
    wanted.set_ttl(lock_time("TTL", lock.ttl()));
    wanted.set_lock_delay(lock_time("LockDelay", lock.lock_delay()));
    return send(asked, variables::acquire{where, items_in(given), std::move(wanted)});
  }
  if ((renews || releases) && lock.id().empty()) refuse(fault::invalid, "the Lock has no ID");
  if (renews) return send(asked, variables::renew{where, lock.id()});
  if (releases) return send(asked, variables::release{where, lock.id()});
  if (given.items().empty()) refuse(fault::invalid, "a variable needs at least one item in Items");
  send(asked, variables::put{where, items_in(given), check_index, lock.id()});
}

void purge(call& asked) { send(asked, variables::purge{asked.job(), asked.number("cas")}); }

}  // namespace

void add_variable_routes(route_table& routes) {
  routes.read("/v1/vars", list).slow();
  routes.read("/v1/var/*", read);
  routes.write(method::put, "/v1/var/*", write);
  routes.write(method::erase, "/v1/var/*", purge);
}

}  // namespace troupe::gateway
