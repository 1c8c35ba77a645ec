// A compiled filter.
#pragma once

#include <re2/re2.h>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "spec/filter/filter.hpp"
#include "spec/schema/fields.hpp"

namespace troupe::spec {

// One field of a selector, with the key or index that follows it if it is a map or a list.
struct selector_step {
  const FieldDescriptor* field = nullptr;
  std::optional<std::string> key;
};

struct filter::node {
  enum class kind : std::uint8_t { all_of, any_of, equals, contains, matches, is_empty, is_nil };

  kind type = kind::all_of;
  bool negated = false;
  std::vector<node> operands;

  std::vector<selector_step> steps;
  std::vector<std::string> free_keys;  // What follows a free-form field, such as Config.
  std::string wanted;                  // Spelt as scalar_text() spells the field.
  std::shared_ptr<const RE2> pattern;
};

// Fills a comparison's steps from the names in its selector, and checks it against their types.
result<> bind_selector(const std::vector<std::string>& names, const Descriptor& type,
                       filter::node& comparison);

}  // namespace troupe::spec
