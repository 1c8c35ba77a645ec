#include "drivers/base/digest.hpp"

#include <fmt/format.h>
#include <openssl/sha.h>
#include <array>

namespace troupe::drivers {

std::string digest_of(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> sum{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), sum.data());
  return fmt::format("{:02x}", fmt::join(sum.begin(), sum.begin() + sum.size() / 2, ""));
}

}  // namespace troupe::drivers
