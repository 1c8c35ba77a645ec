// Values to and from JSON, YAML and TOML, as Go's libraries do it. All throw a `problem`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "spec/template/value.hpp"

namespace troupe::templating {

enum class json_as : std::uint8_t {
  structs,  // Whole numbers are integers, and no map can be changed, so threads may share it.
  any,      // Every number is real.
  digits,   // Every number is a string of the type `json_number`.
};
extern const type json_number;

value from_json(std::string_view text, json_as meant);
value from_yaml(std::string_view text);

struct json_style {
  bool is_indented = false;
  bool escapes_html = true;
};
std::string to_json(const value& given, json_style style = {});
std::string to_yaml(const value& given);
std::string to_toml(const value& given);

}  // namespace troupe::templating
