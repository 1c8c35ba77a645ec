#include "drivers/base/signals.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <cstring>
#include <map>
#include <ranges>

namespace troupe::drivers {
namespace {

const std::map<std::string, int>& known_signals() {
  static const auto known = [] {
    std::map<std::string, int> names{{"SIGIO", SIGIO}, {"SIGIOT", SIGIOT}, {"SIGNULL", 0}};
    for (int number = 1; number <= SIGSYS; ++number) {
      names.emplace(fmt::format("SIG{}", sigabbrev_np(number)), number);
    }
    return names;
  }();
  return known;
}

}  // namespace

result<int> signal_number(std::string_view name) {
  const auto upper = absl::AsciiStrToUpper(std::string(name));
  const auto found = known_signals().find(upper.starts_with("SIG") ? upper : "SIG" + upper);
  if (found == known_signals().end()) return fail(fault::invalid, "\"{}\" is not a signal", name);
  return found->second;
}

std::string signal_names() {
  return fmt::to_string(fmt::join(known_signals() | std::views::keys, ","));
}

}  // namespace troupe::drivers
