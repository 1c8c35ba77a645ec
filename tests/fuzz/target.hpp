// What the libFuzzer targets share. README.md says how to run them.
#pragma once

#include <fmt/format.h>
#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace troupe::fuzz {

// Each target defines this.
void try_input(std::string_view input);

inline void expect(bool holds, std::string_view promise) {
  if (holds) return;
  fmt::print(stderr, "Broken: {}\n", promise);
  std::abort();
}

}  // namespace troupe::fuzz

// A target is one source, so this is defined once in each program.
// NOLINTNEXTLINE(misc-definitions-in-headers)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  troupe::fuzz::try_input({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
