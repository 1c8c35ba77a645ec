// A root key's life:  active -> inactive -> removed
//                           \-> rekeying -/
#include <spdlog/spdlog.h>

#include "actors/variables/turn.hpp"

namespace troupe::variables {
namespace {

using namespace std::chrono_literals;

// One step of rekeying looks at so many variables, so that requests are served in between.
constexpr int rekey_batch = 64;
constexpr duration rekey_pause = 2ms;
constexpr duration retry_delay = 1min;
constexpr duration longest_collection_interval = 10min;

void write_key(turn& now, pb::RootKey next) {
  const auto kept = now.out.change.put(std::move(next));
  now.self.keys[kept->id()] = kept;
  if (kept->state() == keyring::active) now.self.active = kept;
}

void move_key(turn& now, pb::RootKey key, const char* state) {
  if (key.state() == keyring::active) key.set_retired_at(to_nanos(now.around.now));
  key.set_state(state);
  write_key(now, std::move(key));
}

result<> rotate(turn& now, bool full) {
  auto made = now.around.safe.make_key(now.around.random.uuid(), now.self.active.get());
  if (!made) return fail(made);
  for (const auto& [id, key] : now.self.keys) {
    if (full || key == now.self.active) {
      move_key(now, *key, full ? keyring::rekeying : keyring::inactive);
    }
  }
  if (full) {
    now.self.rekey_from.clear();
    now.self.rekey_after.reset();
  }
  made->set_create_time(to_nanos(now.around.now));
  write_key(now, std::move(*made));
  return {};
}

// The path of one variable for each key that seals any.
std::map<std::string, std::string> sealed_paths(const turn& now) {
  std::map<std::string, std::string> paths;
  now.around.stored.scan<pb::Variable>({}, [&](const auto& row) {
    const auto variable = row.parse();
    if (!now.self.recent.contains({variable->namespace_(), variable->path()})) {
      paths.try_emplace(variable->key_id(), variable->path());
    }
    return true;
  });
  for (const auto& [where, written] : now.self.recent) {
    if (written.value) paths.try_emplace(written.value->key_id(), where.id);
  }
  return paths;
}

// A live allocation that was placed before the key retired, and so may hold what it signed.
std::optional<std::string> possible_holder(const turn& now, const pb::RootKey& key) {
  std::optional<std::string> found;
  if (key.public_key().empty()) return found;
  now.around.stored.scan<pb::Placement>({}, [&](const auto& row) {
    auto placement = row.parse();
    if (placement->create_index() > key.modify_index()) return true;
    const auto member = now.around.stored.with_observation(std::move(placement));
    if (!member.finished()) found = member.id();
    return !found;
  });
  return found;
}

void erase_key(turn& now, const std::string& id) {
  now.out.change.erase(now.self.keys.extract(id).mapped());
}

void rekey_one(turn& now, const pb::Variable& variable) {
  const auto key = now.self.keys.find(variable.key_id());
  if (key == now.self.keys.end() || key->second->state() != keyring::rekeying) return;
  auto& safe = now.around.safe;
  auto next = variable;
  const auto sealed = safe.open_items(key->second.get(), variable).and_then([&](const auto& items) {
    return safe.seal_items(*now.self.active, items, next);
  });
  if (sealed) {
    now.write(std::move(next));
    now.self.rekey_after.reset();
  } else {
    spdlog::error("variable {:?} keeps its old key: {}", variable.path(), sealed.error().message);
  }
}

void rekey_some(turn& now) {
  auto& self = now.self;
  std::vector<state::shared<pb::RootKey>> leaving;
  for (const auto& [id, key] : self.keys) {
    if (key->state() == keyring::rekeying) leaving.push_back(key);
  }
  if (leaving.empty()) return;
  now.out.wake_by(now.around.now + rekey_pause);
  // The scan must see all that was sealed before the rotation. Waiting also keeps the disk's pace.
  if (!self.rekey_after || now.around.stored.index() < *self.rekey_after) return;

  int left = rekey_batch;
  const state::range rest{.from = std::exchange(self.rekey_from, {})};
  now.around.stored.scan<pb::Variable>(rest, [&](const auto& row) {
    if (left-- == 0) {
      self.rekey_from = row.position;
      return false;
    }
    const auto stored = row.parse();
    if (const auto latest = now.find({stored->namespace_(), stored->path()})) {
      rekey_one(now, *latest);
    }
    return true;
  });
  if (!self.rekey_from.empty()) return;
  for (const auto& key : leaving) move_key(now, *key, keyring::inactive);
}

void rotate_if_old(turn& now) {
  const auto due = [&] {
    return std::max(
        later(from_nanos(now.self.active->create_time()), now.around.rotation_threshold.count()),
        now.self.rotate_not_before);
  };
  if (due() <= now.around.now) {
    if (const auto rotated = rotate(now, false); !rotated) {
      spdlog::error("{}", rotated.error().message);
      now.self.rotate_not_before = now.around.now + retry_delay;
    }
  }
  now.out.wake_by(due());
}

void collect_unused(turn& now) {
  const auto threshold = now.around.gc_threshold;
  std::vector<state::shared<pb::RootKey>> old;
  for (const auto& [id, key] : now.self.keys) {
    if (key->state() == keyring::inactive &&
        later(from_nanos(key->retired_at()), threshold.count()) <= now.around.now) {
      old.push_back(key);
    }
  }
  now.self.collect_at = now.around.now + std::min(threshold, longest_collection_interval);
  if (old.empty()) return;
  const auto sealed = sealed_paths(now);
  for (const auto& key : old) {
    if (!sealed.contains(key->id()) && !possible_holder(now, *key)) erase_key(now, key->id());
  }
}

}  // namespace

result<state::shared<pb::RootKey>> need_key(turn& now) {
  if (now.self.active) return now.self.active;
  return rotate(now, false).map([&] { return now.self.active; });
}

result<outcome> carry_out(turn& now, const prepare_key& order) {
  const auto key = need_key(now);
  if (!key) return fail(key);
  if (order.signer && (*key)->public_key().empty()) {
    auto next = **key;
    if (const auto added = now.around.safe.add_signer(next, *order.signer); !added) {
      return fail(added);
    }
    write_key(now, std::move(next));
  }
  return outcome{.key = now.self.active};
}

result<outcome> carry_out(turn& now, const rotate_key& order) {
  return rotate(now, order.full).map([&] { return outcome{.key = now.self.active}; });
}

result<outcome> carry_out(turn& now, const remove_key& order) {
  const auto found = now.self.keys.find(order.id);
  if (found == now.self.keys.end()) return fail(fault::not_found, "root key not found");
  if (found->second == now.self.active) {
    return fail(fault::conflict, "the active root key cannot be removed: rotate it first");
  }
  if (const auto sealed = sealed_paths(now); sealed.contains(order.id)) {
    return fail(fault::conflict,
                "the key still encrypts variables, such as {:?}: `operator root keyring rotate "
                "-full` moves them to a new one",
                sealed.at(order.id));
  }
  if (const auto holder = order.force ? std::nullopt : possible_holder(now, *found->second)) {
    return fail(fault::conflict,
                "the key may have signed identities of live allocations, such as {}: -force "
                "removes it anyway, and those identities stop working",
                *holder);
  }
  erase_key(now, order.id);
  return outcome{};
}

void tend_keys(turn& now) {
  if (!now.self.active) return;
  rekey_some(now);
  if (now.self.collect_at <= now.around.now) collect_unused(now);
  rotate_if_old(now);
  if (now.self.keys.size() > 1) now.out.wake_by(now.self.collect_at);
}

}  // namespace troupe::variables
