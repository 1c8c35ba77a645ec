// Blocks apart from any schema: `dynamic` expansion, and the free form that driver config takes.
#pragma once

#include <google/protobuf/struct.pb.h>
#include <functional>
#include <span>

#include "spec/hcl/evaluator.hpp"

namespace troupe::hcl {

// A written block, or one that `dynamic` made.
struct block_instance {
  std::string_view type;
  span where;
  std::span<const std::string> labels;
  const body* content = nullptr;
  const scope* names = nullptr;
};

// In the order written. A problem that `visit` throws is reported at that block.
void for_each_block(const body& content, const scope* names, evaluator& values,
                    const std::function<void(const block_instance&)>& visit);

// An object of the attributes and blocks. Each block, label and attribute written `= { }` adds a
// list around what it holds, repeated blocks append to that list, and null attributes are left out.
value free_form(const body& content, const scope* names, evaluator& values);

// Adds an object's attributes.
void store(const value& object, google::protobuf::Struct& into);

}  // namespace troupe::hcl
