#include "spec/template/value.hpp"

#include <algorithm>
#include <array>

#include "spec/text/utf8.hpp"

namespace troupe::templating {
namespace {

constexpr std::size_t entry_cost = 4 * step_cost;

struct map_data {
  value::map entries;
  value zero;
  bool holds_anything = false;
};

constexpr type pointer{.name = "<nil>"};

}  // namespace

value::value(std::string text) : kind_(kind::string) {
  check_text_size(text.size());
  spend(text.size() + step_cost, 1);
  data_ = std::make_shared<std::string>(std::move(text));
}

value::value(std::string_view text) : value(std::string(text)) {}
value::value(const char* text) : value(std::string(text)) {}

value::value(list items) : kind_(kind::list) {
  spend(items.size() + 1);
  for (const value& item : items) hold(item);
  data_ = std::make_shared<list>(std::move(items));
}

value::value(map entries) : value(std::move(entries), value()) {
  static_cast<map_data*>(data_.get())->holds_anything = true;
}

value::value(map entries, value zero) : kind_(kind::map) {
  spend(entries.size() + 1, entry_cost);
  for (const auto& [key, item] : entries) {
    spend(key.size(), 1);
    hold(item);
  }
  data_ = std::make_shared<map_data>(map_data{std::move(entries), std::move(zero)});
}

value::value(const type& named, record fields) : type_(&named), kind_(kind::record) {
  spend(fields.size() + 1, 2 * step_cost);
  for (const auto& field : fields) hold(field.second);
  data_ = std::make_shared<record>(std::move(fields));
}

// Freeing a value recurses, so its depth is bounded as it is made.
void value::hold(const value& part) {
  if (part.depth_ >= max_depth) reject("a value is nested deeper than the limit of {}", max_depth);
  depth_ = std::max<std::uint16_t>(depth_, part.depth_ + 1);
}

value value::null() { return value().as(pointer); }

value value::as(const type& named) const {
  value copy = *this;
  copy.type_ = &named;
  return copy;
}

std::string_view value::type_name() const {
  constexpr auto names = std::to_array<std::string_view>(
      {"<nil>", "bool", "int", "float64", "string", "[]interface {}", "map[string]interface {}"});
  return type_ != nullptr ? type_->name : names.at(static_cast<std::size_t>(kind_));
}

bool value::is_true() const {
  switch (kind_) {
    case kind::real:
      return real_ != 0;
    case kind::string:
      return !string().empty();
    case kind::list:
      return !items().empty();
    case kind::map:
      return !entries().empty();
    case kind::record:
      return true;
    default:
      return integer_ != 0;
  }
}

bool value::boolean() const {
  if (!is(kind::boolean)) reject_as("true or false");
  return integer_ != 0;
}

std::int64_t value::integer() const {
  if (!is(kind::integer)) reject_as("a whole number");
  return integer_;
}

double value::real() const {
  if (!is_number()) reject_as("a number");
  return is(kind::real) ? real_ : static_cast<double>(integer_);
}

const std::string& value::string() const {
  if (!is(kind::string)) reject_as("a string");
  return *static_cast<const std::string*>(data_.get());
}

std::string value::text() const {
  const bool stands_for_text = is(kind::record) && type_->text != nullptr;
  std::string copy = stands_for_text ? type_->text(*this) : string();
  spend(copy.size(), 1);
  return copy;
}

const value::list& value::items() const {
  static const list empty;
  if (is_none()) return empty;
  if (!is(kind::list)) reject_as("a list");
  return *static_cast<const list*>(data_.get());
}

const value::map& value::entries() const {
  static const map empty;
  if (is_none()) return empty;
  if (!is(kind::map)) reject_as("a map");
  return static_cast<const map_data*>(data_.get())->entries;
}

const value::record& value::fields() const {
  if (!is(kind::record)) reject_as("a struct");
  return *static_cast<const record*>(data_.get());
}

const value& value::zero() const {
  if (!is(kind::map)) reject_as("a map");
  return static_cast<const map_data*>(data_.get())->zero;
}

value::map& value::entries_to_change() const {
  auto* held = is(kind::map) ? static_cast<map_data*>(data_.get()) : nullptr;
  if (held == nullptr || !held->holds_anything) reject_as("a map that the template may change");
  return held->entries;
}

const value* value::find(std::string_view name) const {
  if (is(kind::map)) {
    const auto found = entries().find(name);
    return found != entries().end() ? &found->second : nullptr;
  }
  if (!is(kind::record)) return nullptr;
  const auto found = std::ranges::find(fields(), name, &record::value_type::first);
  return found != fields().end() ? &found->second : nullptr;
}

const value& value::operator[](std::string_view name) const {
  static const value none{};
  const value* found = find(name);
  return found != nullptr ? *found : none;
}

void value::reject_as(std::string_view wanted) const {
  reject("it needs {}, but got {}", wanted, is_none() ? "no value" : type_name());
}

bool are_alike(const value& left, const value& right) {
  const descent inner;
  spend(1);
  const auto same_pair = [](const auto& one, const auto& other) {
    return one.first == other.first && are_alike(one.second, other.second);
  };
  if (left.which() != right.which()) return false;
  switch (left.which()) {
    case value::kind::integer:
      return left.integer() == right.integer();
    case value::kind::real:
      return left.real() == right.real();
    case value::kind::string:
      spend(left.string().size(), 1);
      return left.string() == right.string();
    case value::kind::list:
      return std::ranges::equal(left.items(), right.items(), are_alike);
    case value::kind::map:
      return std::ranges::equal(left.entries(), right.entries(), same_pair);
    case value::kind::record:
      return std::ranges::equal(left.fields(), right.fields(), same_pair);
    default:
      return left.is_true() == right.is_true();
  }
}

bool is_exported(std::string_view field) { return field.front() >= 'A' && field.front() <= 'Z'; }

value untyped(const value& given, bool lowers_names) {
  if (!given.is(value::kind::record)) return given;
  if (given.named_type()->encoded != nullptr) return given.named_type()->encoded(given);
  value::map entries;
  for (const auto& [name, item] : given.fields()) {
    if (is_exported(name)) entries[lowers_names ? spec::to_lower(name) : std::string(name)] = item;
  }
  return entries;
}

}  // namespace troupe::templating
