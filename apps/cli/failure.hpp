// A command cannot go on after an error, so errors unwind to the dispatcher, which prints them.
#pragma once

#include <fmt/format.h>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "state/base/result.hpp"

namespace troupe::cli {

struct failure : std::runtime_error {
  template <class... Args>
  explicit failure(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// A mistake in the command line. The dispatcher adds how to get help.
struct misuse : failure {
  using failure::failure;
};

template <class T>
T must(result<T> outcome) {
  if (!outcome) throw failure("{}", outcome.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(*outcome);
}

}  // namespace troupe::cli
