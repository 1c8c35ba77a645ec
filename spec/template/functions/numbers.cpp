#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "spec/template/functions/function.hpp"
#include "spec/template/print.hpp"
#include "spec/text/words.hpp"

namespace troupe::templating {
namespace {

using kind = value::kind;

// '<' gives the lesser, and '>' the greater.
double real_result(char operation, double left, double right) {
  if (operation == '+' || operation == '-') return operation == '+' ? left + right : left - right;
  if (operation == '*' || operation == '/') return operation == '*' ? left * right : left / right;
  if (operation == '%') reject("it needs whole numbers");
  return operation == '<' ? std::min(left, right) : std::max(left, right);
}

// It wraps around, as Go's integers do.
std::int64_t whole_result(char operation, __int128_t left, __int128_t right) {
  const auto wrapped = [](__int128_t wide) { return static_cast<std::int64_t>(wide); };
  if (operation == '+' || operation == '-')
    return wrapped(left + (operation == '+' ? right : -right));
  if (operation == '<') return wrapped(std::min(left, right));
  if (operation == '>') return wrapped(std::max(left, right));
  if (operation == '*') return wrapped(left * right);
  if (right == 0) reject("it would divide by zero");
  return wrapped(operation == '/' ? left / right : left % right);
}

// consul-template takes the left side last, so that it can be piped in.
template <char Operation>
value calculate(arguments given) {
  if (given[0].is(kind::integer) && given[1].is(kind::integer)) {
    return whole_result(Operation, given.integer(1), given.integer(0));
  }
  return real_result(Operation, given[1].real(), given[0].real());
}

template <char Operation>
value fold_whole(arguments given) {
  std::int64_t total = loose_integer(given[0]);
  for (const value& next : given.all.subspan(1))
    total = whole_result(Operation, total, loose_integer(next));
  return total;
}

// Sprig works in decimal, where 0.1 and 0.2 make 0.3.
template <char Operation>
value fold_real(arguments given) {
  double total = loose_real(given[0]);
  for (const value& next : given.all.subspan(1))
    total = real_result(Operation, total, loose_real(next));
  const double decimal = loose_real(fmt::format("{:.15g}", total));
  return std::abs(total) < 1e15 && fmt::format("{:.15g}", total).size() < 14 ? decimal : total;
}

std::string_view without_plus(std::string_view text) { return text.substr(text.starts_with('+')); }

std::optional<double> read_real(std::string_view text) {
  text = without_plus(text);
  double real = 0;
  const auto read = std::from_chars(text.begin(), text.end(), real);
  if (read.ec != std::errc() || read.ptr != text.end()) return {};
  return real;
}

template <bool MayBeNegative>
value parse_whole(arguments given) {
  const std::string text = given.text(0);
  const auto whole = text.empty() ? 0 : spec::parse_integer<std::int64_t>(without_plus(text));
  if (!whole || (*whole < 0 && !MayBeNegative)) reject("the text is not such a number");
  return *whole;
}

value parse_real(arguments given) {
  const auto real = given.text(0).empty() ? 0 : read_real(given.text(0));
  if (!real) reject("the text is not a number");
  return *real;
}

value parse_truth(arguments given) {
  const std::string text = given.text(0);
  if (text.empty() || spec::is_one_of(text, "0 f F false FALSE False")) return false;
  if (!spec::is_one_of(text, "1 t T true TRUE True")) reject("the text is neither true nor false");
  return true;
}

value::list counted(__int128_t from, __int128_t before, __int128_t step) {
  value::list numbers;
  for (; step > 0 ? from < before : step < 0 && from > before; from += step) {
    spend(2);
    numbers.emplace_back(static_cast<std::int64_t>(from));
  }
  return numbers;
}

value loop(arguments given) {
  const auto bound = [&](std::size_t place) {
    const bool is_text = given[place].is(kind::string);
    return (is_text ? parse_whole<true>({.all = given.all.subspan(place)}) : given[place])
        .integer();
  };
  return counted(given.size() == 1 ? 0 : bound(0), bound(given.size() - 1), 1);
}

value sequence(arguments given) {
  const __int128_t first = given.size() == 1 ? 1 : given.integer(0);
  const __int128_t last = given.integer(given.size() - 1);
  const int way = last < first ? -1 : 1;
  const value::list numbers =
      counted(first, last + way, given.size() == 3 ? given.integer(1) : way);
  return sprint(std::span(numbers));
}

value round(arguments given) {
  const double scale = std::pow(10.0, given[1].real());
  const double scaled = loose_real(given[0]) * scale;
  const double half = given.size() > 2 ? given[2].real() : 0.5;
  return (scaled - std::trunc(scaled) >= half ? std::ceil(scaled) : std::floor(scaled)) / scale;
}

value decimal_or_zero(arguments given) {
  return spec::parse_integer<std::int64_t>(without_plus(given.text(0))).value_or(0);
}

constexpr auto table = std::to_array<function>({
    {"add", 2, 2, calculate<'+'>},
    {"divide", 2, 2, calculate<'/'>},
    {"loop", 1, 2, loop},
    {"maximum", 2, 2, calculate<'>'>},
    {"minimum", 2, 2, calculate<'<'>},
    {"modulo", 2, 2, calculate<'%'>},
    {"multiply", 2, 2, calculate<'*'>},
    {"parseBool", 1, 1, parse_truth},
    {"parseFloat", 1, 1, parse_real},
    {"parseInt", 1, 1, parse_whole<true>},
    {"parseUint", 1, 1, parse_whole<false>},
    {"subtract", 2, 2, calculate<'-'>},

    {"sprig_add", 1, many, fold_whole<'+'>},
    {"sprig_add1", 1, 1,
     [](arguments a) -> value { return whole_result('+', loose_integer(a[0]), 1); }},
    {"sprig_add1f", 1, 1, [](arguments a) -> value { return loose_real(a[0]) + 1; }},
    {"sprig_addf", 1, many, fold_real<'+'>},
    {"sprig_atoi", 1, 1, decimal_or_zero},
    {"sprig_ceil", 1, 1, [](arguments a) -> value { return std::ceil(loose_real(a[0])); }},
    {"sprig_div", 2, 2, fold_whole<'/'>},
    {"sprig_divf", 1, many, fold_real<'/'>},
    {"sprig_float64", 1, 1, [](arguments a) -> value { return loose_real(a[0]); }},
    {"sprig_floor", 1, 1, [](arguments a) -> value { return std::floor(loose_real(a[0])); }},
    {"sprig_int", 1, 1, fold_whole<'+'>},
    {"sprig_int64", 1, 1, fold_whole<'+'>},
    {"sprig_max", 1, many, fold_whole<'>'>},
    {"sprig_maxf", 1, many, fold_real<'>'>},
    {"sprig_min", 1, many, fold_whole<'<'>},
    {"sprig_minf", 1, many, fold_real<'<'>},
    {"sprig_mod", 2, 2, fold_whole<'%'>},
    {"sprig_mul", 1, many, fold_whole<'*'>},
    {"sprig_mulf", 1, many, fold_real<'*'>},
    {"sprig_round", 2, 3, round},
    {"sprig_seq", 1, 3, sequence},
    {"sprig_sub", 2, 2, fold_whole<'-'>},
    {"sprig_subf", 1, many, fold_real<'-'>},
    {"sprig_until", 1, 1,
     [](arguments a) -> value { return counted(0, a.integer(0), a.integer(0) < 0 ? -1 : 1); }},
    {"sprig_untilStep", 3, 3,
     [](arguments a) -> value { return counted(a.integer(0), a.integer(1), a.integer(2)); }},
});

}  // namespace

double loose_real(const value& given) {
  if (given.is_number()) return given.real();
  if (given.is(kind::boolean)) return given.boolean() ? 1 : 0;
  return read_real(sprint(given)).value_or(0);
}

std::int64_t loose_integer(const value& given) {
  if (given.is(kind::integer)) return given.integer();
  if (given.is(kind::real) || given.is(kind::boolean)) {
    const double real = loose_real(given);
    return std::abs(real) < 9e18 ? static_cast<std::int64_t>(real) : 0;
  }
  // Text takes Go's prefixes for other bases.
  const std::string text = sprint(given);
  char* end = nullptr;
  const std::int64_t whole = std::strtoll(text.c_str(), &end, 0);
  const std::string_view rest = end;
  return rest.find_first_not_of('0', rest.starts_with('.') ? 1 : 0) == rest.npos ? whole : 0;
}

std::span<const function> number_functions() { return table; }

}  // namespace troupe::templating
