// Fills a message from a body, as the schema's options say.
#pragma once

#include <functional>
#include <span>

#include "spec/hcl/evaluator.hpp"
#include "spec/schema/fields.hpp"

namespace troupe::hcl {

// Keys that a kind of file has besides the fields of its schema. `holder` is the field that holds
// the block they stand in, and is null at the top.
struct extra_keys {
  struct setting {
    spec::Message* block;
    const spec::FieldDescriptor* holder;
    std::string_view name;
    value content;
  };
  std::function<std::vector<std::string_view>(const spec::Descriptor& type,
                                              const spec::FieldDescriptor* holder)>
      names;
  // Called after the block's own attributes are set. May throw a `problem`.
  std::function<void(const setting&)> accept;
};

struct decoding {
  dialect style = dialect::hcl2;
  // As HCL1 job files are read: true is "1", "" is 0, and a service may have a label.
  bool is_loose = false;
  bool empty_is_unset = false;  // For an attribute that is "".
  extra_keys extras;
};

// Both report every problem through the evaluator's diagnostics.
void decode_body(const body& content, spec::Message& into, const spec::FieldDescriptor* holder,
                 evaluator& values, const decoding& how);
// For the one block of this type that a file must hold. `beside` names other types that may stand
// next to it.
void decode_only_block(const source& file, const body& content, std::string_view type,
                       std::span<const std::string_view> beside, spec::Message& into,
                       evaluator& values, const decoding& how);

}  // namespace troupe::hcl
