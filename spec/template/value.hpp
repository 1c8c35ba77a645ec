// The data that templates work on, as Go would hold it.
#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "spec/template/limits.hpp"

namespace troupe::templating {

class value;
struct function;

// One of Go's named types.
struct type {
  std::string_view name;
  std::span<const function> methods;               // The receiver is their first argument.
  std::string (*text)(const value&) = nullptr;     // Its String method.
  std::string (*encoded)(const value&) = nullptr;  // The string that stands for it in JSON.
};

// Cheap to copy. What asks for another kind than it has throws a `problem`.
class value {
 public:
  enum class kind : std::uint8_t { none, boolean, integer, real, string, list, map, record };
  using list = std::vector<value>;
  using map = std::map<std::string, value, std::less<>>;
  // A struct. The names are constants, and those in lower case are hidden from templates.
  using record = std::vector<std::pair<std::string_view, value>>;

  value() = default;
  template <std::same_as<bool> Truth>
  value(Truth truth) : integer_(truth ? 1 : 0), kind_(kind::boolean) {}
  template <std::integral Whole>
    requires(!std::same_as<Whole, bool>)
  value(Whole whole) : integer_(static_cast<std::int64_t>(whole)), kind_(kind::integer) {}
  value(double real) : real_(real), kind_(kind::real) {}
  value(std::string text);
  value(std::string_view text);
  value(const char* text);
  value(list items);
  // Go's map[string]any: the only value that a function can change.
  value(map entries);
  // A map of one type, which gives `zero` for a missing key.
  value(map entries, value zero);
  value(const type& named, record fields);

  template <class Range>
  static value list_of(const Range& items) {
    return list(items.begin(), items.end());
  }
  // A pointer to nothing, where a plain `value()` is an interface that holds nothing.
  static value null();
  [[nodiscard]] value as(const type& named) const;

  [[nodiscard]] bool is(kind wanted) const { return kind_ == wanted; }
  [[nodiscard]] bool is_none() const { return is(kind::none); }
  [[nodiscard]] bool is_number() const { return is(kind::integer) || is(kind::real); }
  [[nodiscard]] kind which() const { return kind_; }
  [[nodiscard]] const type* named_type() const { return type_; }
  [[nodiscard]] std::string_view type_name() const;
  [[nodiscard]] bool is_true() const;

  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] double real() const;  // Also of an integer.
  [[nodiscard]] const std::string& string() const;
  // Of a string, or of a struct that stands for one.
  [[nodiscard]] std::string text() const;
  // None has no items and no entries.
  [[nodiscard]] const list& items() const;
  [[nodiscard]] const map& entries() const;
  [[nodiscard]] const record& fields() const;
  [[nodiscard]] const value& zero() const;
  [[nodiscard]] map& entries_to_change() const;

  // A map's entry or a struct's field. Null if there is none, as for any other kind.
  [[nodiscard]] const value* find(std::string_view name) const;
  // The same, with none for what is missing.
  const value& operator[](std::string_view name) const;

  [[noreturn]] void reject_as(std::string_view wanted) const;

 private:
  void hold(const value& part);

  union {
    std::int64_t integer_ = 0;
    double real_;
  };
  std::shared_ptr<void> data_;
  const type* type_ = nullptr;
  kind kind_ = kind::none;
  std::uint16_t depth_ = 0;
};

// As reflect.DeepEqual.
bool are_alike(const value& left, const value& right);
bool is_exported(std::string_view field);
// A struct as a map, or as the string that stands for it. Any other value is left as it is.
value untyped(const value& given, bool lowers_names);

}  // namespace troupe::templating
