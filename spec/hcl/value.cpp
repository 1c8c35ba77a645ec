#include "spec/hcl/value.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "spec/hcl/diagnostics.hpp"
#include "spec/text/words.hpp"

namespace troupe::hcl {
namespace {

// Fewer than a number holds, so that 0.1 + 0.2 is written as 0.3.
constexpr int significant_digits = 17;

std::string without_idle_zeros(std::string_view digits) {
  const std::string_view sign = digits.substr(0, digits.starts_with('-') ? 1 : 0);
  digits.remove_prefix(std::min(digits.find_first_not_of("-0"), digits.size()));
  if (digits.find('.') != std::string_view::npos) {
    digits = digits.substr(0, digits.find_last_not_of('0') + 1);
    if (digits.ends_with('.')) digits.remove_suffix(1);
  }
  return fmt::format("{}{}{}", sign, digits.empty() || digits.starts_with('.') ? "0" : "", digits);
}

std::string number_text(number amount) {
  if (amount == 0) return "0";
  if (amount == std::trunc(amount)) return fmt::format("{:.0f}", amount);
  const auto magnitude = static_cast<int>(std::floor(std::log10(std::abs(amount))));
  return without_idle_zeros(
      fmt::format("{:.{}f}", amount, std::max(significant_digits - 1 - magnitude, 1)));
}

}  // namespace

void check_size(number size) {
  if (size <= max_value_size) return;
  throw problem({},
                fmt::format("this value is too large: the limit is {} MiB of text or {} elements",
                            max_value_size >> 20U, max_value_size / step_cost),
                true);
}

value::value(bool truth) : number_(truth ? 1 : 0), kind_(kind::boolean) {}

value::value(number amount) : number_(amount), kind_(kind::numeric) {
  if (!std::isfinite(static_cast<double>(amount))) reject({}, "the result is not a finite number");
  // Its text is as long as its exponent is large, and slower than other text to make.
  constexpr int usual_exponent = 64;
  if (amount != 0) size_ += std::max(std::abs(std::ilogb(amount)) - usual_exponent, 0);
}

value::value(std::string text) : size_(step_cost + text.size()), kind_(kind::string) {
  check_size(size_);
  data_ = std::make_shared<const std::string>(std::move(text));
}

value::value(list items) : kind_(kind::list) {
  for (const value& item : items) include(item, 0);
  data_ = std::make_shared<const list>(std::move(items));
}

value::value(object entries) : kind_(kind::object) {
  for (const auto& [key, element] : entries) include(element, key.size());
  data_ = std::make_shared<const object>(std::move(entries));
}

value value::set_of(list items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
  value made(std::move(items));
  made.kind_ = kind::set;
  return made;
}

std::optional<value> value::numeral(std::string_view text) {
  if (const auto whole = spec::parse_integer<std::int64_t>(text)) {
    return value(static_cast<number>(*whole));
  }
  if (text.starts_with('+')) text.remove_prefix(1);
  number amount = 0;
  const auto parsed = std::from_chars(text.begin(), text.end(), amount);
  if (parsed.ec != std::errc() || parsed.ptr != text.end() ||
      !std::isfinite(static_cast<double>(amount))) {
    return std::nullopt;
  }
  value made(amount);
  if (text.size() > significant_digits && text.find_first_of("eE") == std::string_view::npos) {
    made.size_ += text.size();
    made.data_ = std::make_shared<const std::string>(without_idle_zeros(text));
  }
  return made;
}

value value::typed() const {
  value made = *this;
  made.is_typed_ = true;
  return made;
}

value unified(const value& given, bool beside_string) {
  const bool is_scalar =
      given.type() == value::kind::numeric || given.type() == value::kind::boolean;
  return is_scalar && beside_string ? value(given.to_text()) : given;
}

void value::include(const value& part, std::size_t key_bytes) {
  size_ += part.size_ + key_bytes;
  depth_ = std::max(depth_, part.depth_ + 1);
  check_size(size_);
  if (depth_ > max_nesting) reject({}, "this value is nested more than {} deep", max_nesting);
}

const std::string& value::text() const { return *static_cast<const std::string*>(data_.get()); }

void value::reject_as(std::string_view wanted) const {
  constexpr std::size_t shown_bytes = 60;
  if (is_string()) {
    reject({}, "expected {}, found the string {:?}{}", wanted, text().substr(0, shown_bytes),
           text().starts_with("${") ? ", a name that has no value until the task runs" : "");
  }
  if (is_null()) reject({}, "expected {}, found null", wanted);
  if (is_object()) reject({}, "expected {}, found an object", wanted);
  if (is_sequence()) reject({}, "expected {}, found a list", wanted);
  reject({}, "expected {}, found {}", wanted, to_text());
}

bool value::to_bool() const {
  if (kind_ == kind::boolean) return number_ != 0;
  if (is_string() && (text() == "true" || text() == "1")) return true;
  if (is_string() && (text() == "false" || text() == "0")) return false;
  reject_as("true or false");
}

number value::to_number() const { return kind_ == kind::numeric ? number_ : to_numeral().number_; }

value value::to_numeral() const {
  if (kind_ == kind::numeric) return *this;
  if (const auto parsed = is_string() ? numeral(text()) : std::nullopt) return *parsed;
  reject_as("a number");
}

std::int64_t value::to_integer() const {
  using limits = std::numeric_limits<std::int64_t>;
  const number amount = to_number();
  const number whole = std::round(amount);
  // The tolerance lets 100 * 1.1 be 110.
  if (std::abs(amount - whole) > std::abs(whole) * std::pow(10.0L, -significant_digits)) {
    reject_as("a whole number");
  }
  if (whole < limits::min() || whole > limits::max()) reject_as("a number that fits in 64 bits");
  return static_cast<std::int64_t>(whole);
}

std::string value::to_text() const {
  if (is_string()) return text();
  if (kind_ == kind::numeric) return data_ ? text() : number_text(number_);
  if (kind_ == kind::boolean) return number_ != 0 ? "true" : "false";
  reject_as("a string");
}

const value::list& value::items() const {
  if (!is_sequence()) reject_as("a list");
  return *static_cast<const list*>(data_.get());
}

const value::object& value::entries() const {
  if (!is_object()) reject_as("an object");
  return *static_cast<const object*>(data_.get());
}

const value& value::at(const value& key) const {
  if (is_object()) {
    const std::string name = key.to_text();
    if (const auto found = entries().find(name); found != entries().end()) return found->second;
    constexpr std::size_t most_candidates = 100;
    std::vector<std::string_view> names;
    for (const auto& entry : entries()) {
      if (names.size() == most_candidates) break;
      names.emplace_back(entry.first);
    }
    reject({}, "this object has no attribute {:?}{}", name, spec::suggestion(name, names));
  }
  if (kind_ == kind::set) reject({}, "a set has no order, so it cannot be indexed");
  if (kind_ != kind::list) reject_as("an object or a list");
  const std::int64_t index = key.to_integer();
  if (index < 0 || index >= std::ssize(items())) {
    reject({}, "index {} is outside a list of {}", index, items().size());
  }
  return items()[static_cast<std::size_t>(index)];
}

std::weak_ordering operator<=>(const value& left, const value& right) {
  if (left.kind_ != right.kind_) return left.kind_ <=> right.kind_;
  if (left.is_string()) return left.text() <=> right.text();
  if (left.is_sequence()) return left.items() <=> right.items();
  if (left.is_object()) return left.entries() <=> right.entries();
  return std::weak_order(left.number_, right.number_);
}

}  // namespace troupe::hcl
