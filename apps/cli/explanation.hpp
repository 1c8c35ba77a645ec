// The answer to "why?" as text.
#pragma once

#include <string>

#include "actors/why/why.pb.h"
#include "apps/cli/command.hpp"

namespace troupe::cli {

// Its summary on one line, and then its chain as a tree that fits `width`.
std::string explanation_text(const pb::Explanation& explanation, std::size_t width);

// Adds the summary to an overview if the subject waits.
void add_why(context& call, const std::string& kind, const std::string& id, rows& overview);

}  // namespace troupe::cli
