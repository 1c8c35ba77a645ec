#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "state/base/entropy.hpp"

namespace troupe::placer {

// Names allocations. Each of the store's indexes costs a page's write for a random ID, so where
// there are many, they come in runs that begin alike. Within a run their short forms still differ.
class id_source {
 public:
  // `granted` counts those of the request in hand, and `held` those of the whole cluster.
  std::string next(std::size_t granted, std::size_t held, entropy& random);

 private:
  std::string stem_;
  std::uint32_t rest_ = 0;  // Of the short form.
  std::uint32_t stride_ = 0;
  std::size_t left_ = 0;
};

}  // namespace troupe::placer
