#pragma once

#include <google/protobuf/descriptor.h>
#include <string_view>

#include "state/excerpt.hpp"

namespace troupe::spec {

// All that a filter looks at, so that a record which holds only this can stand in for the whole.
// Nothing, if it is not valid for `type`.
state::excerpt fields_in_filter(std::string_view expression,
                                const google::protobuf::Descriptor& type);

}  // namespace troupe::spec
