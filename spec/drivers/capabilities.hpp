// Linux capabilities as job files and configs name them: "net_raw", "CAP_NET_RAW" or "all".
#pragma once

#include <google/protobuf/repeated_field.h>
#include <cstdint>
#include <string>
#include <vector>

#include "spec/schema/findings.hpp"

namespace troupe::spec {

using capability_set = std::uint64_t;  // Bit N is the kernel's capability N.
using capability_list = google::protobuf::RepeatedPtrField<std::string>;

inline constexpr capability_set all_capabilities = (capability_set{1} << 41U) - 1;
// What a task has unless it asks otherwise, and what a node allows unless it says otherwise.
capability_set usual_capabilities();

// Reports each unknown name as an error in `setting`.
capability_set capabilities_in(std::string_view setting, const capability_list& names,
                               findings& found);
// Such as "NET_RAW".
std::vector<std::string> names_of(capability_set held);

// The usual ones that the node allows, less `drop`, with `add`. Adding others is forbidden.
result<capability_set> grant_capabilities(capability_set allowed, const capability_list& add,
                                          const capability_list& drop);

}  // namespace troupe::spec
