// Records in their encoded form, which is far cheaper to hold, copy and compare than an object.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "state/records.hpp"

namespace troupe::state {

// Parses the fields with these numbers, and passes over the rest. Throws if the bytes are damaged.
void parse_only(std::string_view bytes, std::initializer_list<int> numbers,
                google::protobuf::Message& into);

// Adds a field that is serialized as it is given. Accessors see it only once that is parsed.
void attach(google::protobuf::Message& to, int number, std::string_view encoded);

bool same(const google::protobuf::Message& left, const google::protobuf::Message& right);

// A placement's metrics are hardly ever read, and as objects would be two fifths of its memory. So
// they stay encoded, and Placement::metrics() is empty: use these.
pb::PlacementMetrics metrics_of(const pb::Placement& placement);
void attach_metrics(pb::Placement& to, const pb::PlacementMetrics& metrics);
std::string encode_without_metrics(const pb::Placement& placement);

// These throw if the bytes are damaged.
void parse(std::string_view bytes, google::protobuf::Message& into);
void parse(std::string_view bytes, pb::Placement& into);

}  // namespace troupe::state
