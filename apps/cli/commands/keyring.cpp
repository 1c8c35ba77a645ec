// The commands for the root keys, which seal variables and sign identities.
#include <algorithm>

#include "actors/keyring/secrets.pb.h"
#include "apps/cli/commands/tables.hpp"

namespace troupe::cli {
namespace {

std::string key_table(context& call, const std::vector<pb::RootKeyView>& keys) {
  rows lines{{"Key", "State", "Create Time"}};
  for (const auto& key : keys) {
    lines.push_back({call.id(key.key_id()), key.state(), date(key.create_time())});
  }
  return table(lines);
}

int list_keys(context& call) {
  auto keys = call.agent().list<pb::RootKeyView>("/operator/keyring/keys");
  std::ranges::sort(keys, {}, &pb::RootKeyView::create_index);
  call.out.write(key_table(call, keys));
  return 0;
}

int rotate_key(context& call) {
  const auto reply =
      call.agent().put("/operator/keyring/rotate", query{{"full", if_on(call.args.on("full"))}});
  call.out.write(key_table(call, {decode<pb::RootKeyReply>(reply).key()}));
  return 0;
}

int remove_key(context& call) {
  const auto prefix = call.args.operand(0);
  auto keys = call.agent().list<pb::RootKeyView>("/operator/keyring/keys");
  std::erase_if(keys, [&](const auto& key) { return !key.key_id().starts_with(prefix); });
  if (keys.size() != 1 || prefix.empty()) {
    throw failure("{} begin with {:?}, and exactly one must", counted(std::ssize(keys), "key"),
                  prefix);
  }
  call.agent().erase("/operator/keyring/key/" + keys[0].key_id(),
                     {{"force", if_on(call.args.on("force"))}});
  call.out.line("Removed encryption key {}", keys[0].key_id());
  return 0;
}

}  // namespace

commands keyring_commands() {
  return {
      {"operator root keyring list", "", "List the root keys", "", {verbose_flag}, list_keys},
      {"operator root keyring rotate",
       "",
       "Make a new root key the active one",
       "",
       {{"full", "", "Also encrypt every variable with it, in the background."},
        {"now", "", "Make it active at once, as Troupe always does."},
        refuse("prepublish", "duration", "A new key is active at once."),
        verbose_flag},
       rotate_key},
      {"operator root keyring remove",
       "<key>",
       "Remove a root key that nothing needs",
       "",
       {{"force", "", "Even if it may have signed the identities of live allocations."}},
       remove_key},
  };
}

}  // namespace troupe::cli
