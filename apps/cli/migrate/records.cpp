// Copies all but jobs.
#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>
#include <google/protobuf/util/message_differencer.h>

#include "actors/access/rules.hpp"
#include "actors/keyring/secrets.pb.h"
#include "apps/cli/migrate/migration.hpp"
#include "net/access_api.pb.h"
#include "spec/acl/policy.hpp"
#include "spec/schema/fields.hpp"

namespace troupe::cli::migrate {
namespace {

using google::protobuf::Message;

template <class Value>
void demand(const result<Value>& checked) {
  if (!checked) throw refusal("{}", checked.error().message);
}

// Keeps what somebody set, and drops what the cluster worked out by itself.
template <class Record>
Record settings_in(const std::string& text) {
  google::protobuf::Struct members;
  decode_settings(text, members);
  for (const char* derived : {"CreateIndex", "ModifyIndex", "CreateTime", "ModifyTime", "Hash",
                              "ID", "RulesJSON", "Lock", "NodeIdentityTTL"}) {
    members.mutable_fields()->erase(derived);
  }
  Record record;
  if (const auto unknown = decode_settings(json::encode(members), record)) {
    throw refusal("{}", *unknown);
  }
  return record;
}

// Names and never values, which may be secrets.
std::vector<std::string> differing_fields(const Message& ours, const Message& theirs) {
  google::protobuf::util::MessageDifferencer comparison;
  comparison.set_message_field_comparison(comparison.EQUIVALENT);
  comparison.set_repeated_field_comparison(comparison.AS_SET);
  std::vector<std::string> names;
  for (const auto& each : spec::schema_of(*ours.GetDescriptor()).fields) {
    if (comparison.CompareWithFields(ours, theirs, {each.descriptor}, {each.descriptor})) continue;
    names.push_back(json::name_of(*each.descriptor));
  }
  return names;
}

// Sets the outcome, given what Troupe has by that name. Returns whether to write.
template <class Record>
bool is_due(const migration& run, object& each, const Record& wanted,
            const std::optional<std::string>& present) {
  each.set_outcome(report::COPIED);
  if (!present) return !run.asked.dry_run;
  const auto differing = differing_fields(settings_in<Record>(*present), wanted);
  if (differing.empty()) {
    each.set_outcome(report::SAME);
    return false;
  }
  each.set_outcome(run.asked.overwrite ? report::REPLACED : report::DIFFERS);
  each.add_details(fmt::format("Troupe's differs in {}", fmt::join(differing, ", ")));
  return run.asked.overwrite && !run.asked.dry_run;
}

template <class Record>
Record whole(const std::string& text) {
  return decode<Record>({.body = text});
}

void copy_namespace(const migration& run, ends& at, object& each) {
  const auto path = "/namespace/" + escape(each.name());
  auto wanted = settings_in<pb::NamespaceSpec>(at.from.read(path));
  if (const auto refused = spec::take_refused(wanted); !refused.empty()) {
    throw refusal("not supported in a namespace: {}", fmt::join(refused, ", "));
  }
  const auto& listed = run.spaces.at(each.name());
  demand(access::check(listed));
  const auto present = at.to.find(path);
  // Each cluster makes its own "default", and that is nobody's work until it is changed.
  const auto is_stock = [](const pb::Namespace& space) {
    return space.name() == "default" && space.create_index() == space.modify_index();
  };
  if (is_stock(listed)) return each.set_outcome(report::SAME);
  const bool is_vacant = present && is_stock(whole<pb::Namespace>(*present));
  if (is_due(run, each, wanted, is_vacant ? std::nullopt : present)) at.to.put(path, wanted);
}

void copy_pool(const migration& run, ends& at, object& each) {
  const auto path = "/node/pool/" + escape(each.name());
  const auto wanted = settings_in<pb::NodePool>(at.from.read(path));
  auto present = at.to.find(path);
  // A client makes the pool that it names, with nothing but the name.
  pb::NodePool bare;
  bare.set_name(each.name());
  const auto is_bare = [&](const auto& pool) { return differing_fields(pool, bare).empty(); };
  if (present && !is_bare(wanted) && is_bare(settings_in<pb::NodePool>(*present))) present.reset();
  if (is_due(run, each, wanted, present)) at.to.put(path, wanted);
}

// A dry run also works against a Troupe whose ACLs are not on yet.
std::optional<std::string> find_acl(const migration& run, ends& at, const std::string& path) {
  return run.troupe_has_acls ? at.to.find(path) : std::nullopt;
}

void copy_policy(const migration& run, ends& at, object& each) {
  const auto path = "/acl/policy/" + escape(each.name());
  const auto wanted = settings_in<pb::AclPolicy>(at.from.read(path));
  demand(access::check(wanted));
  demand(acl::parse_policy(wanted.name(), wanted.rules()));
  if (is_due(run, each, wanted, find_acl(run, at, path))) at.to.put(path, wanted);
}

// Roles go by name, as each cluster gives them its own IDs.
void copy_role(const migration& run, ends& at, object& each) {
  const auto path = "/acl/role/name/" + escape(each.name());
  auto wanted = settings_in<pb::AclRole>(at.from.read(path));
  demand(access::check(wanted));
  for (const auto& link : wanted.policies()) {
    if (run.is_imagined(kind::policy, link.name())) continue;
    if (find_acl(run, at, "/acl/policy/" + escape(link.name()))) continue;
    throw refusal("Troupe lacks its policy {:?}", link.name());
  }
  const auto present = find_acl(run, at, path);
  if (!is_due(run, each, wanted, present)) return;
  if (present) wanted.set_id(whole<pb::AclRole>(*present).id());
  at.to.put("/acl/role", wanted);
}

void copy_variable(const migration& run, ends& at, object& each) {
  const auto& space = each.namespace_();
  const auto path = "/var/" + absl::StrReplaceAll(escape(each.name()), {{"%2F", "/"}});
  const auto wanted = settings_in<pb::VariableView>(at.from.read(path, {{"namespace", space}}));
  if (wanted.items().empty()) throw refusal("it holds only a lock, and locks are not copied");
  if (!run.is_imagined(kind::space, space) && !at.to.find("/namespace/" + escape(space))) {
    throw refusal("Troupe lacks its namespace");
  }
  const auto present = at.to.find(path, {{"namespace", space}});
  if (!is_due(run, each, wanted, present)) return;
  const auto index = present ? whole<pb::VariableView>(*present).modify_index() : 0;
  at.to.put(path, wanted, {{"namespace", space}, {"cas", std::to_string(index)}});
}

template <class Stub>
std::vector<place> names_at(migration& run, std::string_view what, const std::string& path) {
  std::vector<place> found;
  run.listing(what, "", [&] {
    run.clusters.from.each_of<Stub>(path, {},
                                    [&](Stub& each) { found.push_back({"", each.name()}); });
  });
  std::ranges::sort(found, {}, &place::name);
  return found;
}

}  // namespace

void copy_namespaces(migration& run) {
  std::vector<place> names;
  for (const auto& [name, space] : run.spaces) names.push_back({"", name});
  run.copy_all(kind::space, names, copy_namespace);
}

void copy_pools(migration& run) {
  auto names = names_at<pb::NodePool>(run, kind::pool, "/node/pools");
  std::erase_if(names,
                [](const place& each) { return each.name == "all" || each.name == "default"; });
  run.copy_all(kind::pool, names, copy_pool);
}

void copy_policies_and_roles(migration& run) {
  const auto policies = names_at<pb::PolicyStub>(run, kind::policy, "/acl/policies");
  const auto roles = names_at<pb::AclRole>(run, kind::role, "/acl/roles");
  if (!run.troupe_has_acls && run.asked.without_acls) {
    run.leave("ACL policy", std::ssize(policies), "Troupe's ACLs are off");
    return run.leave("ACL role", std::ssize(roles), "Troupe's ACLs are off");
  }
  run.copy_all(kind::policy, policies, copy_policy);
  run.copy_all(kind::role, roles, copy_role);
}

void copy_variables(migration& run) {
  std::vector<place> paths;
  std::int64_t locks = 0;
  run.each_in_spaces<pb::VariableView>(kind::variable, "/vars", [&](pb::VariableView& each) {
    paths.push_back({each.namespace_(), each.path()});
    locks += each.has_lock() ? 1 : 0;
  });
  run.copy_all(kind::variable, paths, copy_variable);
  run.leave("variable lock", locks, "its holder must acquire it again");
}

}  // namespace troupe::cli::migrate
