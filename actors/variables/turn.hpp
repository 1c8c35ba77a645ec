// One decision, as the code for variables and the code for keys share it.
#pragma once

#include "actors/variables/logic.hpp"

namespace troupe::variables {

struct turn {
  registry& self;
  const situation& around;
  runtime::step out;

  // As last written. Null if there is none.
  state::shared<pb::Variable> find(const name& where) const;
  state::shared<pb::Variable> write(pb::Variable next);
};

// Makes the first key if there is none.
result<state::shared<pb::RootKey>> need_key(turn& now);

result<outcome> carry_out(turn& now, const prepare_key& order);
result<outcome> carry_out(turn& now, const rotate_key& order);
result<outcome> carry_out(turn& now, const remove_key& order);

// Rotates the active key when it is old, moves variables off rekeying keys, and removes unused
// ones.
void tend_keys(turn& now);

}  // namespace troupe::variables
