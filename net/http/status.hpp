#pragma once

#include "state/base/result.hpp"

namespace troupe::http {

int status_of(fault kind);

}  // namespace troupe::http
