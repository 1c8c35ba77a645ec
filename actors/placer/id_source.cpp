#include "actors/placer/id_source.hpp"

#include <fmt/format.h>

namespace troupe::placer {
namespace {

constexpr std::size_t large_cluster = 10'000;
constexpr std::size_t small_request = 10;
constexpr std::size_t short_run = 100;
constexpr std::size_t long_run = 5'000;

constexpr std::size_t stem_digits = 3;
constexpr std::uint32_t rest_mask = 0xfffff;

}  // namespace

std::string id_source::next(std::size_t granted, std::size_t held, entropy& random) {
  auto id = random.uuid();
  if (held < large_cluster && granted < small_request) return id;
  if (left_ == 0) {
    left_ = held < large_cluster ? short_run : long_run;
    stem_ = id.substr(0, stem_digits);
    rest_ = static_cast<std::uint32_t>(random.next());
    stride_ = static_cast<std::uint32_t>(random.next()) | 1U;  // An odd one visits every value.
  }
  --left_;
  rest_ = (rest_ + stride_) & rest_mask;
  fmt::format_to(id.begin(), "{}{:05x}", stem_, rest_);
  return id;
}

}  // namespace troupe::placer
