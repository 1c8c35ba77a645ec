#include "actors/variables/logic.hpp"

#include "actors/variables/turn.hpp"

namespace troupe::variables {
namespace {

name name_of(const pb::Variable& variable) { return {variable.namespace_(), variable.path()}; }

outcome conflict_with(state::shared<pb::Variable> found) {
  return {.conflict = true, .variable = std::move(found)};
}

bool is_stale(const std::optional<std::uint64_t>& check, const state::shared<pb::Variable>& found) {
  return check && *check != (found ? found->modify_index() : 0);
}

bool is_held_by(const state::shared<pb::Variable>& found, const std::string& lock_id) {
  return found && keyring::same_secret(found->lock().id(), lock_id);
}

void set_lock_end(registry& self, const name& where, std::optional<instant> end) {
  if (const auto last = self.lock_ends.extract(where))
    self.lock_order.erase({last.mapped(), where});
  if (!end) return;
  self.lock_ends[where] = *end;
  self.lock_order.emplace(*end, where);
}

void extend_lock(registry& self, const pb::Variable& locked, instant now) {
  set_lock_end(self, name_of(locked), later(now, locked.lock().ttl()));
}

// The next state of a variable that may not exist yet. With no `items`, it keeps its own.
result<pb::Variable> revised(turn& now, const name& where, const state::shared<pb::Variable>& found,
                             const pb::VariableItems* items) {
  auto next = found ? *found : pb::Variable();
  next.set_namespace_(where.space);
  next.set_path(where.id);
  next.set_modify_time(to_nanos(now.around.now));
  if (!found) next.set_create_time(next.modify_time());
  if (items == nullptr) return next;
  return need_key(now)
      .and_then([&](const auto& key) { return now.around.safe.seal_items(*key, *items, next); })
      .map([&] { return std::move(next); });
}

result<outcome> carry_out(turn& now, const put& order) {
  const auto found = now.find(order.where);
  // One who believes that they hold the lock must not write once it has lapsed.
  const bool needs_lock = !order.lock_id.empty() || (found && found->has_lock());
  if (is_stale(order.check_index, found) || (needs_lock && !is_held_by(found, order.lock_id))) {
    return conflict_with(found);
  }
  return revised(now, order.where, found, &order.items).map([&](pb::Variable next) {
    return outcome{.variable = now.write(std::move(next))};
  });
}

result<outcome> carry_out(turn& now, const purge& order) {
  const auto found = now.find(order.where);
  if (is_stale(order.check_index, found) || (found && found->has_lock())) {
    return conflict_with(found);
  }
  if (found) {
    now.out.change.erase(found);
    now.self.recent[order.where] = {};
  }
  return outcome{};
}

result<outcome> carry_out(turn& now, const acquire& order) {
  const auto found = now.find(order.where);
  const bool is_held = is_held_by(found, order.lock.id());
  if (found && !is_held &&
      (found->has_lock() || now.around.now < from_nanos(found->lockable_at()))) {
    return conflict_with(found);
  }
  const bool keeps_items = found && order.items.items().empty();
  auto next = revised(now, order.where, found, keeps_items ? nullptr : &order.items);
  if (!next) return fail(next);
  if (!is_held) {
    *next->mutable_lock() = order.lock;
    next->mutable_lock()->set_id(now.around.random.uuid());
    next->clear_lockable_at();
  }
  extend_lock(now.self, *next, now.around.now);
  return outcome{.variable = is_held && keeps_items ? found : now.write(std::move(*next))};
}

result<outcome> carry_out(turn& now, const renew& order) {
  const auto found = now.find(order.where);
  if (!found) return fail(fault::not_found, "variable not found");
  if (!is_held_by(found, order.lock_id)) return conflict_with(found);
  extend_lock(now.self, *found, now.around.now);
  return outcome{.variable = found};
}

state::shared<pb::Variable> unlock(turn& now, const state::shared<pb::Variable>& locked,
                                   std::int64_t delay) {
  auto next = revised(now, name_of(*locked), locked, nullptr).value();
  next.clear_lock();
  if (delay > 0) next.set_lockable_at(to_nanos(later(now.around.now, delay)));
  set_lock_end(now.self, name_of(next), std::nullopt);
  return now.write(std::move(next));
}

result<outcome> carry_out(turn& now, const release& order) {
  const auto found = now.find(order.where);
  if (!found) return fail(fault::not_found, "variable not found");
  if (!is_held_by(found, order.lock_id)) return conflict_with(found);
  return outcome{.variable = unlock(now, found, 0)};
}

void end_lapsed_locks(turn& now) {
  const auto& order = now.self.lock_order;
  while (!order.empty() && order.begin()->first <= now.around.now) {
    const auto locked = now.find(order.begin()->second);
    unlock(now, locked, locked->lock().lock_delay());
  }
}

void forget_applied(registry& self, std::uint64_t applied) {
  for (auto& order = self.recent_order; !order.empty() && order.front().first <= applied;
       order.pop_front()) {
    const auto found = self.recent.find(order.front().second);
    if (found != self.recent.end() && found->second.index <= applied) self.recent.erase(found);
  }
}

}  // namespace

state::shared<pb::Variable> turn::find(const name& where) const {
  const auto found = self.recent.find(where);
  return found != self.recent.end() ? found->second.value : around.stored.find<pb::Variable>(where);
}

state::shared<pb::Variable> turn::write(pb::Variable next) {
  auto kept = out.change.put(std::move(next));
  self.recent[name_of(*kept)] = {kept};
  return kept;
}

registry load(const situation& around) {
  registry self{.collect_at =
                    around.now + std::min<duration>(around.gc_threshold, std::chrono::minutes(1))};
  around.stored.scan<pb::RootKey>({}, [&](const auto& row) {
    const auto key = row.parse();
    self.keys[key->id()] = key;
    if (key->state() == keyring::active) self.active = key;
    return true;
  });
  for (const auto& locked : around.stored.locked_variables()) {
    extend_lock(self, *locked, around.now);
  }
  return self;
}

runtime::step decide(registry& self, const command* order, const situation& around) {
  forget_applied(self, around.stored.index());
  turn now{self, around};
  end_lapsed_locks(now);
  if (order != nullptr) {
    const auto done =
        std::visit([&](const auto& action) { return carry_out(now, action); }, order->action);
    now.out.answers.push_back(runtime::answer_with(order->reply, done));
  }
  tend_keys(now);
  if (!self.lock_order.empty()) now.out.wake_by(self.lock_order.begin()->first);
  return std::move(now.out);
}

void appended(registry& self, const state::change& made) {
  if (made.empty()) return;
  if (!self.rekey_after) self.rekey_after = made.index();
  for (const auto& fact : made.facts()) {
    if (const auto* variable = std::get_if<state::shared<pb::Variable>>(&fact.value)) {
      self.recent[name_of(**variable)].index = made.index();
      self.recent_order.emplace_back(made.index(), name_of(**variable));
    }
  }
}

}  // namespace troupe::variables
