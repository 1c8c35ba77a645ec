#include "actors/access/logic.hpp"

#include <google/protobuf/util/message_differencer.h>
#include <algorithm>

#include "actors/access/rules.hpp"

namespace troupe::access {
namespace {

// Keeps a change far below the size of the largest log entry.
constexpr std::size_t most_records = 1000;
constexpr std::size_t most_bytes = std::size_t{4} << 20U;

class turn {
 public:
  turn(registry& self, const situation& around) : self_(self), around_(around) {}

  void establish() {
    for (const auto& [id, token] : self_.tokens) note_expiry(*token, true);
    if (self_.namespaces.contains(default_name)) return;
    pb::Namespace built_in;
    built_in.set_name(default_name);
    built_in.set_description("The namespace of jobs that name none");
    put(self_.namespaces, std::move(built_in));
  }

  void take(const command& order) {
    const auto done =
        std::visit([this](const auto& action) { return carry_out(action); }, order.action);
    out_.answers.push_back(runtime::answer_with(order.reply, done));
  }

  runtime::step finish() {
    const auto threshold = around_.config.acl_token_gc_threshold;
    const auto due = [&] {
      const auto expiry = self_.expiries.begin()->first;
      return expiry <= self_.last_forced ? expiry : later(expiry, threshold.count());
    };
    while (!self_.expiries.empty() && due() <= around_.now && !is_full()) {
      erase(self_.tokens, std::string(self_.expiries.begin()->second));
    }
    if (!self_.expiries.empty()) out_.wake_by(due());
    return std::move(out_);
  }

 private:
  result<outcome> carry_out(const put_namespace& order) {
    if (const auto valid = check(order.wanted); !valid) return fail(valid);
    put(self_.namespaces, order.wanted);
    return outcome{};
  }

  result<outcome> carry_out(const delete_namespace& order) {
    if (order.name == default_name) {
      return fail(fault::invalid, "the default namespace cannot be deleted");
    }
    if (!self_.namespaces.contains(order.name)) return outcome{};
    if (const auto empty = around_.vacate(order.name); !empty) return fail(empty);
    erase(self_.namespaces, order.name);
    return outcome{};
  }

  result<outcome> carry_out(const put_policy& order) {
    auto policy = order.wanted;
    if (policy.job_acl().ByteSizeLong() == 0) policy.clear_job_acl();
    if (const auto valid = check(policy); !valid) return fail(valid);
    put(self_.policies, std::move(policy));
    return outcome{};
  }

  result<outcome> carry_out(const delete_policy& order) {
    erase(self_.policies, order.name);
    return outcome{};
  }

  result<outcome> carry_out(const put_role& order) {
    auto role = order.wanted;
    if (const auto valid = check(role); !valid) return fail(valid);
    if (!role.id().empty() && !self_.roles.contains(role.id())) {
      return fail(fault::invalid, "cannot find role {}", role.id());
    }
    if (const auto* namesake = role_named(role.name()); namesake && namesake->id() != role.id()) {
      return fail(fault::invalid, "role with name {} already exists", role.name());
    }
    role.clear_policies();
    std::set<std::string_view> linked;
    for (const auto& link : order.wanted.policies()) {
      if (!self_.policies.contains(link.name())) {
        return fail(fault::invalid, "cannot find policy {}", link.name());
      }
      if (linked.insert(link.name()).second) *role.add_policies() = link;
    }
    if (role.id().empty()) role.set_id(around_.random.uuid());
    return outcome{.role = put(self_.roles, std::move(role))};
  }

  result<outcome> carry_out(const delete_role& order) {
    if (!erase(self_.roles, order.id)) return fail(fault::not_found, "ACL role not found");
    return outcome{};
  }

  result<outcome> carry_out(const put_token& order) {
    const auto& wanted = order.wanted;
    if (const auto valid = check(wanted); !valid) return fail(valid);
    const auto found = self_.tokens.find(wanted.id());
    if (!wanted.id().empty() && found == self_.tokens.end()) {
      return fail(fault::invalid, "cannot find a token with that accessor ID");
    }
    auto token = wanted.id().empty() ? minted(wanted, around_.config, around_.now, around_.random)
                                     : revised(*found->second, wanted);
    if (!token) return fail(token);
    token->clear_roles();
    std::set<std::string_view> linked;
    for (const auto& link : wanted.roles()) {
      const auto* role = role_of(link);
      if (role == nullptr) {
        return fail(fault::invalid, "cannot find role {}",
                    link.id().empty() ? link.name() : link.id());
      }
      if (!linked.insert(role->id()).second) continue;
      auto& kept = *token->add_roles();
      kept.set_id(role->id());
      kept.set_name(role->name());
    }
    return outcome{.token = put(self_.tokens, std::move(*token))};
  }

  // The error leaves the ID out, since people give a token's secret by mistake.
  result<outcome> carry_out(const delete_token& order) {
    if (erase(self_.tokens, order.id)) return outcome{};
    return fail(fault::invalid, "cannot find a token with that accessor ID");
  }

  result<outcome> carry_out(const bootstrap& order) {
    if (const auto& last = self_.bootstrapped; last && last->modify_index() != order.reset_index) {
      return fail(fault::invalid, "{} (reset index: {})",
                  order.reset_index == 0 ? "ACL bootstrap already done"
                                         : "acl-bootstrap-reset holds another index",
                  last->modify_index());
    }
    if (!order.secret.empty() && !is_uuid(order.secret)) {
      return fail(fault::invalid, "the bootstrap secret must be a UUID");
    }
    if (std::ranges::any_of(self_.tokens, [&](const auto& each) {
          return each.second->secret_id() == order.secret;
        })) {
      return fail(fault::invalid, "a token has that secret already");
    }
    pb::AclToken wanted;
    wanted.set_name("Bootstrap Token");
    wanted.set_type("management");
    wanted.set_global(true);
    auto token = minted(wanted, around_.config, around_.now, around_.random).value();
    if (!order.secret.empty()) token.set_secret_id(order.secret);
    pb::AclBootstrap done;
    done.set_name("acl");
    self_.bootstrapped = out_.change.put(std::move(done));
    return outcome{.token = put(self_.tokens, std::move(token))};
  }

  // Deletions go first: they matter most, and free a secret that a new token may have.
  result<outcome> carry_out(const mirror& order) {
    outcome done;
    const auto any = [](const auto& /*record*/) { return true; };
    drop_others(self_.tokens, order.global_tokens, std::mem_fn(&pb::AclToken::global));
    drop_others(self_.roles, order.roles, any);
    drop_others(self_.policies, order.policies, any);
    drop_others(self_.namespaces, order.namespaces, [&](const pb::Namespace& gone) {
      if (gone.name() == default_name) return false;
      const auto empty = around_.vacate(gone.name());
      if (!empty) done.kept.push_back(empty.error().message);
      return empty.has_value();
    });
    copy(self_.namespaces, order.namespaces);
    copy(self_.policies, order.policies);
    copy(self_.roles, order.roles);
    copy(self_.tokens, order.global_tokens);
    done.unfinished = is_full();
    return done;
  }

  result<outcome> carry_out(const collect& /*order*/) {
    self_.last_forced = around_.now;
    return outcome{};
  }

  static result<outcome> carry_out(const ping& /*order*/) { return outcome{}; }

  template <class Record, class Test>
  void drop_others(table<Record>& own, const std::vector<Record>& theirs, Test may_go) {
    std::set<std::string_view> wanted;
    for (const auto& each : theirs) wanted.insert(key_of(each));
    for (auto next = own.begin(); next != own.end() && !is_full();) {
      const auto record = (next++)->second;
      if (!wanted.contains(key_of(*record)) && may_go(*record)) erase(own, key_of(*record));
    }
  }

  // Indexes are each region's own.
  template <class Record>
  void copy(table<Record>& own, const std::vector<Record>& theirs) {
    for (auto record : theirs) {
      if (is_full()) return;
      if (const auto found = own.find(key_of(record)); found != own.end()) {
        record.set_create_index(found->second->create_index());
        record.set_modify_index(found->second->modify_index());
        if (google::protobuf::util::MessageDifferencer::Equals(record, *found->second)) continue;
      }
      put(own, std::move(record));
    }
  }

  const pb::AclRole* role_named(const std::string& name) const {
    const auto found = std::ranges::find_if(
        self_.roles, [&](const auto& each) { return each.second->name() == name; });
    return found == self_.roles.end() ? nullptr : found->second.get();
  }

  const pb::AclRole* role_of(const pb::RoleLink& link) const {
    if (link.id().empty()) return role_named(link.name());
    const auto found = self_.roles.find(link.id());
    return found == self_.roles.end() ? nullptr : found->second.get();
  }

  // A global token is the authoritative region's to collect.
  void note_expiry(const pb::AclToken& token, bool exists) {
    if (!token.has_expiration_time()) return;
    if (token.global() && !around_.config.authoritative_region.empty()) return;
    std::pair entry(from_nanos(token.expiration_time()), token.id());
    if (exists) {
      self_.expiries.insert(std::move(entry));
    } else {
      self_.expiries.erase(entry);
    }
  }

  template <class Record>
  state::shared<Record> put(table<Record>& into, Record record) {
    if constexpr (std::is_same_v<Record, pb::AclToken>) note_expiry(record, true);
    auto& stored = into[key_of(record)];
    record.set_create_index(stored ? stored->create_index() : 0);
    bytes_ += record.ByteSizeLong();
    return stored = out_.change.put(std::move(record));
  }

  template <class Record>
  bool erase(table<Record>& from, const std::string& key) {
    const auto removed = from.extract(key);
    if (removed.empty()) return false;
    if constexpr (std::is_same_v<Record, pb::AclToken>) note_expiry(*removed.mapped(), false);
    out_.change.erase(removed.mapped());
    return true;
  }

  bool is_full() const {
    return out_.change.facts().size() >= most_records || bytes_ >= most_bytes;
  }

  static inline const std::string default_name = "default";

  registry& self_;
  const situation& around_;
  runtime::step out_;
  std::size_t bytes_ = 0;
};

}  // namespace

runtime::step establish(registry& self, const situation& around) {
  turn now(self, around);
  now.establish();
  return now.finish();
}

runtime::step decide(registry& self, const command* order, const situation& around) {
  turn now(self, around);
  if (order != nullptr) now.take(*order);
  return now.finish();
}

}  // namespace troupe::access
