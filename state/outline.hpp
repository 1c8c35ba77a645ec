// A serialized message's fields, read where they lie. For scans that would otherwise decode a whole
// table to learn a little of each record.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>

namespace troupe::state {

// Fields go by their numbers, which must be below 64. It must not outlive the bytes.
class outline {
 public:
  // Throws if the bytes are damaged. No bytes are a message with nothing set.
  explicit outline(std::string_view bytes);

  // A string, or a nested message's bytes.
  [[nodiscard]] std::string_view text(int field) const {
    const auto& [offset, size] = spans_.at(field);
    return bytes_.substr(offset, size);
  }
  [[nodiscard]] outline part(int field) const { return outline(text(field)); }
  // An integer, an enum or a bool.
  template <class As = std::int64_t>
  [[nodiscard]] As number(int field) const {
    const auto& [low, high] = spans_.at(field);
    return static_cast<As>((std::uint64_t{high} << 32U) | low);
  }

  // Each element of a repeated string or message.
  void each(int field, const std::function<void(std::string_view)>& visit) const;
  // Each value of a map whose values are messages.
  void each_value(int field, const std::function<void(const outline&)>& visit) const;

 private:
  std::string_view bytes_;
  // Where a field with a length lies, or else the two halves of its value.
  std::array<std::array<std::uint32_t, 2>, 64> spans_{};
};

}  // namespace troupe::state
