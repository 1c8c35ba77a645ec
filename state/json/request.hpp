#pragma once

#include "state/json/codec.hpp"

namespace troupe::json {

// As decode(), for text from a stranger. Three bytes can ask for a message of hundreds, so the
// number of objects and elements is bounded.
result<> decode_request(std::string_view text, google::protobuf::Message& into,
                        unknown_keys unknown);

}  // namespace troupe::json
