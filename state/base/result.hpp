#pragma once

#include <fmt/format.h>
#include <string>
#include <tl/expected.hpp>

namespace troupe {

// Whose problem an error is. The gateway picks its HTTP status from this.
enum class fault {
  invalid,      // 400
  forbidden,    // 403
  not_found,    // 404
  conflict,     // 409
  overloaded,   // 429
  unavailable,  // 500, and worth trying again: no leader, or an actor restarted
  internal,     // 500
};

struct error {
  fault kind = fault::invalid;
  std::string message;
};

template <class T = void>
using result = tl::expected<T, error>;

template <class... Args>
tl::unexpected<error> fail(fault kind, fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(error{kind, fmt::format(format, std::forward<Args>(args)...)});
}

// Passes on the error of a result of another type.
template <class T>
tl::unexpected<error> fail(const result<T>& failed) {
  return tl::unexpected(failed.error());
}

}  // namespace troupe
