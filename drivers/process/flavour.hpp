// What sets apart the drivers whose tasks run beneath a troupe-shim.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "drivers/shim/protocol.hpp"
#include "drivers/task/driver.hpp"

namespace troupe::drivers {

class cgroups;

using step = shim::basic_step<std::string>;

struct recipe {
  std::vector<std::string> words;
  std::string work_dir;                       // As the task sees it. Empty for its own folder.
  int namespaces = 0;                         // The CLONE_NEW flags of those that it has to itself.
  std::optional<std::uint64_t> capabilities;  // Unset if it is not confined.
};

// Called on several threads at once.
class flavour {
 public:
  virtual ~flavour() = default;
  virtual pb::DriverInfo fingerprint() const = 0;
  virtual result<recipe> recipe_for(const launch& given) const = 0;

  virtual isolation isolates() const { return isolation::none; }
  // The steps that give it a root folder of its own.
  virtual result<std::vector<step>> root_for(const std::string& /*task*/,
                                             const launch& /*given*/) const {
    return std::vector<step>();
  }
  // Null if its tasks have no limits.
  virtual cgroups* limits() const { return nullptr; }
};

}  // namespace troupe::drivers
