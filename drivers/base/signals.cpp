#include "drivers/base/signals.hpp"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <map>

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
  std::string upper(name);
  std::ranges::transform(upper, upper.begin(), [](unsigned char c) { return std::toupper(c); });
  const auto found = known_signals().find(upper.starts_with("SIG") ? upper : "SIG" + upper);
  if (found == known_signals().end()) return fail(fault::invalid, "\"{}\" is not a signal", name);
  return found->second;
}

std::string signal_names() {
  std::string names;
  for (const auto& [name, number] : known_signals()) names += (names.empty() ? "" : ",") + name;
  return names;
}

}  // namespace troupe::drivers
