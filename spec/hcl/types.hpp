// Type constraints, which are written as expressions: list(object({ name = string })).
#pragma once

#include "spec/hcl/syntax.hpp"

namespace troupe::hcl {

// Throws unless the expression spells a type.
void check_type(const expression& type);

// `type` has been checked. Null fits every type. Throws if the value cannot be converted.
value convert(const value& given, const expression& type);

}  // namespace troupe::hcl
