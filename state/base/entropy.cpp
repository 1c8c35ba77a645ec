#include "state/base/entropy.hpp"

#include <fmt/format.h>
#include <sys/random.h>
#include <array>
#include <cerrno>
#include <system_error>

namespace troupe {
namespace {

class kernel_entropy final : public entropy {
 public:
  std::uint64_t next() override {
    // Requests of up to 256 bytes are never cut short.
    thread_local std::array<std::uint64_t, 32> pool;
    thread_local std::size_t left = 0;
    if (left == 0) {
      if (getrandom(pool.data(), sizeof pool, 0) < 0) {
        throw std::system_error(errno, std::generic_category(), "getrandom");
      }
      left = pool.size();
    }
    return pool[--left];
  }
};

}  // namespace

std::string entropy::uuid() {
  const auto high = next();
  const auto low = next();
  return fmt::format("{:08x}-{:04x}-{:04x}-{:04x}-{:012x}", high >> 32, (high >> 16) & 0xffff,
                     high & 0xffff, low >> 48, low & 0xffff'ffff'ffff);
}

entropy& system_entropy() {
  static kernel_entropy source;
  return source;
}

}  // namespace troupe
