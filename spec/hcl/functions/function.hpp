// The functions that job files may call. Each family has a file in this folder.
#pragma once

#include <limits>
#include <span>
#include <string_view>

#include "spec/hcl/budget.hpp"
#include "spec/hcl/diagnostics.hpp"
#include "spec/hcl/value.hpp"

namespace troupe::hcl {

using arguments = std::span<const value>;

inline constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();

struct function {
  std::string_view name;
  std::size_t least_arguments = 0;
  std::size_t most_arguments = 0;
  value (*body)(arguments) = nullptr;
  bool only_picks = false;     // Its work does not grow with its arguments.
  bool uses_machine = false;   // Not for the sandbox.
  std::size_t extra_cost = 0;  // In the units of limits.hpp.
  // In place of `body`, for one whose work may grow faster than its arguments and its result.
  value (*metered_body)(arguments, budget&) = nullptr;
};

constexpr function metered(std::string_view name, std::size_t least, std::size_t most,
                           value (*body)(arguments, budget&)) {
  return {.name = name, .least_arguments = least, .most_arguments = most, .metered_body = body};
}

// Both throw a `problem` with no place.
const function& find_function(std::string_view name);
value call(const function& called, arguments given, budget& work);

std::span<const function> number_functions();
std::span<const function> text_functions();
std::span<const function> format_functions();
std::span<const function> date_functions();
std::span<const function> collection_functions();
std::span<const function> encoding_functions();
std::span<const function> yaml_functions();
std::span<const function> crypto_functions();
std::span<const function> file_functions();
std::span<const function> network_functions();

// What several families need.
std::string to_json(const value& given);
value from_json(std::string_view text);
value reversed_text(arguments given);
value base64_of(std::string_view bytes);
std::string bytes_of_base64(const value& given);
value checked_text(std::string bytes);  // Throws unless they are UTF-8.

}  // namespace troupe::hcl
