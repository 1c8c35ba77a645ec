// The language of `?filter=`, such as: Status == "running" and Meta.team is not empty
#pragma once

#include <google/protobuf/message.h>
#include <memory>
#include <string_view>

#include "state/base/result.hpp"

namespace troupe::spec {

// Cheap to copy, and safe to use from several threads.
class filter {
 public:
  // Selectors are JSON names within `type`. An empty expression matches everything.
  static result<filter> compile(std::string_view expression,
                                const google::protobuf::Descriptor& type);

  // `message` is of the type that was given to compile().
  [[nodiscard]] bool matches(const google::protobuf::Message& message) const;

  struct node;

 private:
  std::shared_ptr<const node> root_;
};

}  // namespace troupe::spec
