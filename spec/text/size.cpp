#include "spec/text/size.hpp"

#include <re2/re2.h>
#include <cmath>
#include <string>

namespace troupe::spec {

std::optional<std::uint64_t> parse_size(std::string_view text) {
  static const RE2 form(R"((?i)\s*(\d+(?:\.\d+)?)\s*(?:([kmgtp])(i?))?b?\s*)");
  double count = 0;
  std::string prefix;
  std::string binary;
  if (!RE2::FullMatch({text.data(), text.size()}, form, &count, &prefix, &binary)) return {};
  const auto power = prefix.empty() ? 0 : std::string_view("kKmMgGtTpP").find(prefix) / 2 + 1;
  const auto bytes = count * std::pow(binary.empty() ? 1000 : 1024, power);
  if (bytes >= 1e19) return {};
  return static_cast<std::uint64_t>(bytes);
}

}  // namespace troupe::spec
