// Type constraints, which are written as expressions: list(object({ name = string })).
#pragma once

#include "spec/hcl/syntax.hpp"

namespace troupe::hcl {

// Throws unless the expression spells a type.
void check_type(const expression& type);

// `type` has been checked. Null fits every type. Throws if the value cannot be converted.
value convert(const value& given, const expression& type);

// A conditional's result, with the type that it shares with the one not chosen. Only the first
// level of a collection is converted.
value with_common_type(const value& chosen, const value& other);

}  // namespace troupe::hcl
