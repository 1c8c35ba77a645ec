#pragma once

#include <google/protobuf/descriptor.h>
#include <set>
#include <string_view>

namespace troupe::spec {

// Whether a filter is valid for `type` and looks at none but these of its fields, by their names in
// the schema. A record that holds only those can then stand in for the whole.
bool filter_stays_within(std::string_view expression, const google::protobuf::Descriptor& type,
                         const std::set<std::string_view>& fields);

}  // namespace troupe::spec
