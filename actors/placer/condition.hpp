#pragma once

#include <memory>
#include <string>

#include "state/records.hpp"

namespace re2 {
class RE2;
}

namespace troupe::placer {

// What a target such as "${meta.rack}" stands for on this node; null if the node lacks it. Other
// text stands for itself.
const std::string* resolve(const std::string& target, const pb::Node& node);

// The test that a constraint or an affinity makes of a node.
class condition {
 public:
  condition(std::string left, std::string operand, std::string right);

  bool holds(const pb::Node& node) const;
  std::string text() const;  // Such as "${attr.kernel.name} = linux".

 private:
  bool holds(const std::string& left, const std::string& right) const;

  std::string left_;
  std::string operand_;
  std::string right_;
  std::shared_ptr<const re2::RE2> pattern_;  // Compiled once, unless it differs by node.
};

}  // namespace troupe::placer
