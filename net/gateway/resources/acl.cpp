#include <algorithm>
#include <filesystem>

#include "net/gateway/access/bearer.hpp"
#include "net/gateway/listing.hpp"
#include "net/gateway/resources/access.hpp"
#include "net/gateway/route_lists.hpp"
#include "net/gateway/routing.hpp"
#include "spec/acl/policy.hpp"
#include "spec/text/duration.hpp"
#include "spec/text/file.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::gateway {
namespace {

using state::snapshot;

void require_acls(const call& asked) {
  if (!asked.agent.config.acl().enabled()) refuse(fault::invalid, "ACL support disabled");
}

template <reader Read>
view with_acls(const call& asked, const snapshot& records) {
  require_acls(asked);
  return Read(asked, records);
}

template <action Act>
void with_acls(call& asked) {
  require_acls(asked);
  Act(asked);
}

// All but management tokens see only what they hold.

bool sees(const call& asked, const pb::AclPolicy& policy) {
  return asked.who->is_management() || asked.who->policies.contains(policy.name());
}

bool sees(const call& asked, const pb::AclRole& role) {
  const auto& own = asked.who->token;
  return asked.who->is_management() ||
         (own && std::ranges::count(own->roles(), role.id(), &pb::RoleLink::id) > 0);
}

bool sees(const call& asked, const pb::AclToken& token) {
  return asked.who->is_management() || (asked.who->token && asked.who->id == token.id());
}

// One who may not see a record does not learn whether it exists.
template <class Record>
state::shared<Record> visible(const call& asked, state::shared<Record> found,
                              std::string_view kind) {
  if (found ? !sees(asked, *found) : !asked.who->is_management()) {
    refuse(fault::forbidden, "Permission denied");
  }
  return require(std::move(found), kind);
}

view list_policies(const call& asked, const snapshot& records) {
  return table_view<pb::AclPolicy>(records, [&] {
    listing list(asked, *pb::PolicyStub::descriptor());
    records.scan<pb::AclPolicy>(list.range(), [&](const auto& row) {
      const auto policy = row.parse();
      pb::PolicyStub stub;
      stub.set_name(policy->name());
      stub.set_description(policy->description());
      if (policy->has_job_acl()) *stub.mutable_job_acl() = policy->job_acl();
      stub.set_create_index(policy->create_index());
      stub.set_modify_index(policy->modify_index());
      return !sees(asked, *policy) || !list.matches(stub) || list.add(row.position, stub);
    });
    return list.finish();
  });
}

view read_policy(const call& asked, const snapshot& records) {
  const auto found = records.find_by_id<pb::AclPolicy>(asked.id);
  return record_view(records, found, table_topic<pb::AclPolicy>(),
                     [&asked, found] { return page_of(*visible(asked, found, "ACL policy")); });
}

void put_policy(call& asked) {
  if (pass_to_authority(asked)) return;
  auto policy = asked.body<pb::AclPolicy>();
  asked.check_id(policy.name());
  policy.set_name(asked.id);
  require(acl::parse_policy(policy.name(), policy.rules()));
  send_to_access(asked, access::put_policy{std::move(policy)});
}

void delete_policy(call& asked) {
  if (!pass_to_authority(asked)) send_to_access(asked, access::delete_policy{asked.id});
}

view list_roles(const call& asked, const snapshot& records) {
  return table_view<pb::AclRole>(records, [&] {
    return listing(asked, *pb::AclRole::descriptor())
        .of_records<pb::AclRole>(records, [&](const auto& role) { return sees(asked, role); });
  });
}

view role_view(const call& asked, const snapshot& records,
               const state::shared<pb::AclRole>& found) {
  return record_view(records, found, table_topic<pb::AclRole>(),
                     [&asked, found] { return page_of(*visible(asked, found, "ACL role")); });
}

view read_role(const call& asked, const snapshot& records) {
  return role_view(asked, records, records.find_by_id<pb::AclRole>(asked.id));
}

view read_named_role(const call& asked, const snapshot& records) {
  state::shared<pb::AclRole> found;
  records.scan<pb::AclRole>({}, [&](const auto& row) {
    if (auto role = row.parse(); role->name() == asked.id) found = std::move(role);
    return !found;
  });
  return role_view(asked, records, found);
}

// The path's ID, if it has one, names the record.
template <class Record>
void identify(const call& asked, Record& given) {
  if (asked.id.empty()) return;
  asked.check_id(given.id());
  given.set_id(asked.id);
}

void put_role(call& asked) {
  if (pass_to_authority(asked)) return;
  auto role = asked.body<pb::AclRole>();
  identify(asked, role);
  send_to_access(asked, access::put_role{std::move(role)});
}

void delete_role(call& asked) {
  if (!pass_to_authority(asked)) send_to_access(asked, access::delete_role{asked.id});
}

pb::TokenView with_secret(const pb::AclToken& token, const snapshot& records) {
  auto shown = token_shape(token, records);
  shown.set_secret_id(token.secret_id());
  return shown;
}

view list_tokens(const call& asked, const snapshot& records) {
  return table_view<pb::AclToken, pb::AclRole>(records, [&] {
    const bool only_global = asked.flag("global");
    listing list(asked, *pb::TokenView::descriptor());
    records.scan<pb::AclToken>(list.range(), [&](const auto& row) {
      const auto token = row.parse();
      if (!sees(asked, *token) || (only_global && !token->global())) return true;
      const auto shown = token_shape(*token, records);
      return !list.matches(shown) || list.add(row.position, shown);
    });
    return list.finish();
  });
}

view token_view(const call& asked, const snapshot& records, const std::string& id) {
  return table_view<pb::AclToken, pb::AclRole>(records, [&asked, &records, id] {
    const auto found = visible(asked, records.find_by_id<pb::AclToken>(id), "ACL token");
    return page_of(with_secret(*found, records));
  });
}

view read_token(const call& asked, const snapshot& records) {
  return token_view(asked, records, asked.id);
}

view read_own_token(const call& asked, const snapshot& records) {
  if (!asked.who->token) refuse(fault::forbidden, "Permission denied: no ACL token was given");
  return token_view(asked, records, asked.who->id);
}

std::int64_t ttl_of(const google::protobuf::Value& given) {
  constexpr double longest = 9e18;
  if (given.has_number_value()) {
    return static_cast<std::int64_t>(std::clamp(given.number_value(), -longest, longest));
  }
  if (given.has_bool_value() || given.has_list_value() || given.has_struct_value()) {
    refuse(fault::invalid, R"(ExpirationTTL must be a duration, such as "1h", or nanoseconds)");
  }
  if (given.string_value().empty()) return 0;
  const auto parsed = spec::parse_duration(given.string_value());
  if (!parsed) refuse(fault::invalid, "ExpirationTTL: {}", parsed.error().message);
  return parsed->count();
}

// A token that is not here may be a global one that has not arrived yet.
bool is_local(const call& asked, const std::string& id) {
  const auto found = asked.agent.store->read().find_by_id<pb::AclToken>(id);
  return found && !found->global();
}

void put_token(call& asked) {
  auto given = asked.body<pb::TokenView>(json::unknown_keys::refuse);
  identify(asked, given);
  const bool is_shared = given.id().empty() ? given.global() : !is_local(asked, given.id());
  if (is_shared && pass_to_authority(asked)) return;
  pb::AclToken token;
  token.set_id(given.id());
  token.set_secret_id(given.secret_id());
  token.set_name(given.name());
  token.set_type(given.type());
  *token.mutable_policies() = given.policies();
  *token.mutable_roles() = given.roles();
  token.set_global(given.global());
  if (given.has_expiration_time()) token.set_expiration_time(given.expiration_time());
  token.set_expiration_ttl(ttl_of(given.expiration_ttl()));
  send_to_access(asked, access::put_token{std::move(token)});
}

void delete_token(call& asked) {
  if (!is_local(asked, asked.id) && pass_to_authority(asked)) return;
  send_to_access(asked, access::delete_token{asked.id});
}

// Only one who can write to the leader's disk can ask for a second bootstrap.
std::uint64_t reset_index(const context& agent) {
  const auto file = std::filesystem::path(agent.config.server().data_dir()) / "acl-bootstrap-reset";
  std::error_code absent;
  if (!std::filesystem::exists(file, absent)) return 0;
  const auto text = require(spec::read_file(file));
  const auto index = spec::parse_integer<std::uint64_t>(spec::trim(spec::without_bom(text)));
  if (!index) refuse(fault::invalid, "acl-bootstrap-reset must hold the reset index and no more");
  return *index;
}

void bootstrap(call& asked) {
  if (pass_to_authority(asked)) return;
  const auto given = asked.body<pb::BootstrapRequest>(json::unknown_keys::refuse);
  // Nomad's CLI sends a file's byte order mark and carriage return along.
  const std::string secret(spec::trim(spec::without_bom(given.bootstrap_secret())));
  send_to_access(asked, access::bootstrap{secret, reset_index(asked.agent)});
}

view read_replica(const call& /*asked*/, const snapshot& records) {
  return table_view<pb::Namespace, pb::NodePool, pb::AclPolicy, pb::AclRole, pb::AclToken>(
      records, [&] {
        pb::Replica all;
        const auto gather = [&]<class Record>(google::protobuf::RepeatedPtrField<Record>* into) {
          records.scan<Record>({}, [&](const auto& row) {
            const auto record = row.parse();
            if constexpr (std::is_same_v<Record, pb::AclToken>) {
              if (!record->global()) return true;
            }
            *into->Add() = *record;
            return true;
          });
        };
        gather(all.mutable_namespaces());
        gather(all.mutable_node_pools());
        gather(all.mutable_policies());
        gather(all.mutable_roles());
        gather(all.mutable_global_tokens());
        return page_of(all);
      });
}

}  // namespace

bool pass_to_authority(call& asked) {
  const auto& region = asked.agent.leader->configured().authoritative_region;
  return !region.empty() && pass_to_region(asked, region);
}

void send_to_access(call& asked, decltype(access::command::action) action) {
  const auto answer = [](const call& same, const access::outcome& done) {
    if (done.token) {
      return same.reply(with_secret(*done.token, same.agent.store->read()), done.index);
    }
    if (done.role) return same.reply(*done.role, done.index);
    same.out->send_text(200, "", {{"X-Nomad-Index", std::to_string(done.index)}});
  };
  asked.agent.leader->send(
      access::command{std::move(action), asked.when_done<access::outcome>(answer)});
}

pb::TokenView token_shape(const pb::AclToken& token, const snapshot& records) {
  pb::TokenView shown;
  shown.set_id(token.id());
  shown.set_name(token.name());
  shown.set_type(token.type());
  *shown.mutable_policies() = token.policies();
  for (const auto& link : token.roles()) {
    const auto role = records.find_by_id<pb::AclRole>(link.id());
    if (!role) continue;
    auto& current = *shown.add_roles();
    current.set_id(role->id());
    current.set_name(role->name());
  }
  shown.set_global(token.global());
  shown.set_create_time(token.create_time());
  if (token.has_expiration_time()) shown.set_expiration_time(token.expiration_time());
  const auto ttl = duration(token.expiration_ttl());
  shown.mutable_expiration_ttl()->set_string_value(ttl == duration() ? ""
                                                                     : spec::format_duration(ttl));
  shown.set_create_index(token.create_index());
  shown.set_modify_index(token.modify_index());
  return shown;
}

void add_acl_routes(route_table& routes) {
  routes.write(method::put, "/v1/acl/bootstrap", with_acls<bootstrap>).slow();
  routes.read("/v1/acl/replica", with_acls<read_replica>).slow();

  routes.read("/v1/acl/policies", with_acls<list_policies>).slow();
  routes.read("/v1/acl/policy/*", with_acls<read_policy>);
  routes.write(method::put, "/v1/acl/policy/*", with_acls<put_policy>);
  routes.write(method::erase, "/v1/acl/policy/*", with_acls<delete_policy>);

  routes.read("/v1/acl/roles", with_acls<list_roles>).slow();
  routes.read("/v1/acl/role/*", with_acls<read_role>);
  routes.read("/v1/acl/role/name/*", with_acls<read_named_role>).slow();
  routes.write(method::put, "/v1/acl/role", with_acls<put_role>);
  routes.write(method::put, "/v1/acl/role/*", with_acls<put_role>);
  routes.write(method::erase, "/v1/acl/role/*", with_acls<delete_role>);

  routes.read("/v1/acl/tokens", with_acls<list_tokens>).slow();
  routes.read("/v1/acl/token/*", with_acls<read_token>);
  routes.read("/v1/acl/token/self", with_acls<read_own_token>);
  routes.write(method::put, "/v1/acl/token", with_acls<put_token>);
  routes.write(method::put, "/v1/acl/token/*", with_acls<put_token>);
  routes.write(method::erase, "/v1/acl/token/*", with_acls<delete_token>);
}

}  // namespace troupe::gateway
