#pragma once

#include <sys/types.h>

#include "drivers/base/descriptor.hpp"
#include "drivers/shim/protocol.hpp"

namespace troupe::shim {

using step = basic_step<const char*>;

// Builds a task's root folder in the shim's own mount namespace, so that the mounts end with the
// task whatever else dies. Failures set errno.
class new_root {
 public:
  bool take(const step& next);

 private:
  enum class entry : bool { folder, file };

  bool begin(const char* source);
  bool bind(const step& next) const;
  bool change_folder(const step& next) const;
  bool enter();
  drivers::descriptor reach(const char* target, entry kind, bool follow_links = false) const;

  drivers::descriptor top_;
  mode_t umask_ = 0;
};

}  // namespace troupe::shim
