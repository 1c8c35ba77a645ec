#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/hcl/limits.hpp"

namespace troupe::hcl {

// Holds any 64-bit integer exactly.
using number = long double;

// An immutable HCL value, cheap to copy. Tuples are lists and maps are objects.
// What does not fit or convert throws a `problem` with no place.
class value {
 public:
  using list = std::vector<value>;
  using object = std::map<std::string, value, std::less<>>;
  enum class kind : std::uint8_t { null, boolean, numeric, string, list, set, object };

  value() = default;
  explicit value(bool truth);
  explicit value(number amount);
  explicit value(std::string text);
  explicit value(std::string_view text) : value(std::string(text)) {}
  explicit value(const char* text) = delete;
  explicit value(list items);
  explicit value(object entries);
  static value set_of(list items);
  // Unset unless the text is a decimal number. One with many digits, such as an ID, keeps them all
  // until arithmetic is done on it.
  static std::optional<value> numeral(std::string_view text);
  static value count(std::size_t amount) { return value(static_cast<number>(amount)); }

  [[nodiscard]] kind type() const { return kind_; }
  [[nodiscard]] bool is_null() const { return kind_ == kind::null; }
  [[nodiscard]] bool is_string() const { return kind_ == kind::string; }
  [[nodiscard]] bool is_object() const { return kind_ == kind::object; }
  [[nodiscard]] bool is_sequence() const { return kind_ == kind::list || kind_ == kind::set; }
  // Of the whole tree, as limits.hpp counts.
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] int depth() const { return depth_; }

  // A list or map of a declared type, as opposed to a tuple or an object.
  [[nodiscard]] bool is_typed() const { return is_typed_; }
  [[nodiscard]] value typed() const;

  // These convert as HCL does: "5" is a number, and 5 is a string.
  [[nodiscard]] bool to_bool() const;
  [[nodiscard]] number to_number() const;
  [[nodiscard]] value to_numeral() const;
  [[nodiscard]] std::int64_t to_integer() const;
  [[nodiscard]] std::string to_text() const;
  [[nodiscard]] const list& items() const;
  [[nodiscard]] const object& entries() const;

  // An attribute of an object or an element of a list.
  [[nodiscard]] const value& at(const value& key) const;

  // Calls `visit(key, element)`. A list's keys are its indexes, and a set's are its elements.
  template <class Visit>
  void for_each(const Visit& visit) const {
    if (is_object()) {
      for (const auto& [key, element] : entries()) visit(value(key), element);
      return;
    }
    std::size_t index = 0;
    for (const value& item : items()) visit(kind_ == kind::set ? item : count(index++), item);
  }

  [[noreturn]] void reject_as(std::string_view wanted) const;

  friend std::weak_ordering operator<=>(const value& left, const value& right);
  friend bool operator==(const value& left, const value& right) {
    return std::is_eq(left <=> right);
  }

 private:
  [[nodiscard]] const std::string& text() const;
  void include(const value& part, std::size_t key_bytes);

  number number_ = 0;  // Also a boolean.
  std::shared_ptr<const void> data_;
  std::size_t size_ = step_cost;
  int depth_ = 0;
  kind kind_ = kind::null;
  bool is_typed_ = false;
};

// Where values must have one type, a string among them makes strings of the numbers and booleans.
value unified(const value& given, bool beside_string);

// Throws if a value of this size would be over the limit. For use before making one.
void check_size(number size);

}  // namespace troupe::hcl
