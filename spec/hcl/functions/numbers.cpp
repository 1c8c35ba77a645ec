#include <algorithm>
#include <array>
#include <cmath>

#include "spec/hcl/functions/function.hpp"
#include "spec/text/words.hpp"

namespace troupe::hcl {
namespace {

number as_number(const value& given) { return given.to_number(); }

// log and pow work in doubles, as in Nomad: the rounding decides what floor() and ceil() then give.
double as_double(const value& given) { return static_cast<double>(given.to_number()); }

value of_double(double amount) {
  if (!std::isfinite(amount)) reject({}, "the result is not a finite number");
  return value(fmt::to_string(amount)).to_numeral();
}

value logarithm(arguments given) {
  return of_double(std::log(as_double(given[0])) / std::log(as_double(given[1])));
}

value parse_int(arguments given) {
  constexpr int largest_base = 36;
  const std::int64_t base = given[1].to_integer();
  if (base < 2 || base > largest_base) given[1].reject_as("a base from 2 to 36");
  const std::string text = given[0].to_text();
  const auto parsed = spec::parse_integer<std::int64_t>(text.substr(text.starts_with('+') ? 1 : 0),
                                                        static_cast<int>(base));
  if (!parsed) given[0].reject_as(fmt::format("a whole number in base {}", base));
  return value(static_cast<number>(*parsed));
}

value sign_of(arguments given) {
  const number amount = given[0].to_number();
  return value(amount == 0 ? 0 : std::copysign(1.0L, amount));
}

constexpr auto table = std::to_array<function>({
    {"abs", 1, 1, [](arguments given) { return value(std::abs(given[0].to_number())); }},
    {"ceil", 1, 1, [](arguments given) { return value(std::ceil(given[0].to_number())); }},
    {"floor", 1, 1, [](arguments given) { return value(std::floor(given[0].to_number())); }},
    {"log", 2, 2, logarithm},
    {"max", 1, any_number,
     [](arguments given) { return value(as_number(std::ranges::max(given, {}, as_number))); }},
    {"min", 1, any_number,
     [](arguments given) { return value(as_number(std::ranges::min(given, {}, as_number))); }},
    {"parseint", 2, 2, parse_int},
    {"pow", 2, 2,
     [](arguments given) { return of_double(std::pow(as_double(given[0]), as_double(given[1]))); }},
    {"signum", 1, 1, sign_of},
});

}  // namespace

std::span<const function> number_functions() { return table; }

}  // namespace troupe::hcl
