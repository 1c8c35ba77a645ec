// JSON Schemas for the messages of the Protobuf schema, from the plans that the codec follows.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "state/json/codec.hpp"

namespace troupe::json {
struct field_plan;
}

namespace troupe::gateway::openapi {

// Builds a JSON object.
class json_object {
 public:
  json_object& add(std::string_view key, std::string_view json) {
    json::append_string(members_.empty() ? members_ : members_ += ',', key);
    members_.append(1, ':').append(json);
    return *this;
  }
  json_object& add(std::string_view key, const json_object& inner) {
    return add(key, inner.finish());
  }
  json_object& add_text(std::string_view key, std::string_view text) {
    std::string json;
    json::append_string(json, text);
    return add(key, json);
  }
  [[nodiscard]] bool empty() const { return members_.empty(); }
  [[nodiscard]] std::string finish() const { return fmt::format("{{{}}}", members_); }

 private:
  std::string members_;
};

// The codec writes nearly every field, but reads a message that has any of them, or null for any.
enum class side : std::uint8_t { written, read };

class schemas {
 public:
  // For a type as operations.hpp spells it. Throws if it names no message.
  json_object of(std::string_view type, side as, bool nullable = false);
  // Those of the messages that were named, and of all that they hold.
  [[nodiscard]] json_object components() const;

 private:
  json_object of(const google::protobuf::Descriptor& type, side as, bool nullable);
  json_object of_field(const json::field_plan& field, side as);
  json_object of_value(const json::field_plan& field, side as, bool nullable);
  std::string of_record(const google::protobuf::Descriptor& type, side as);

  std::map<std::string, std::string> components_;
};

}  // namespace troupe::gateway::openapi
