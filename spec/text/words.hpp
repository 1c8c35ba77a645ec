// Small tools for the text that people write.
#pragma once

#include <charconv>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::spec {

inline constexpr std::string_view white_space = " \t\n\r\v\f";

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
constexpr bool is_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}
constexpr bool is_control(char letter) {
  return static_cast<unsigned char>(letter) < ' ' || letter == '\x7f';
}

std::string_view trim_left(std::string_view text);
std::string_view trim_right(std::string_view text);
std::string_view trim(std::string_view text);

// Keeps empty pieces. `separator` is not empty.
std::vector<std::string_view> split(std::string_view text, std::string_view separator);
// The pieces between runs of white space.
std::vector<std::string_view> words(std::string_view text);
// Whether `word` is in a list that single spaces separate.
bool is_one_of(std::string_view word, std::string_view list);

// Whether `text` is not empty, and holds only ASCII letters, digits and these marks.
bool is_name_with(std::string_view marks, std::string_view text);
// From 1 to 128 letters, digits, dashes and underscores.
bool is_pool_name(std::string_view name);

// As one word of a command that someone may paste into a shell.
std::string for_shell(std::string_view text);
// For such a command, which without it might reach another namespace. It begins with a space.
std::string namespace_flag(std::string_view space);

// Unset unless all of `text` is one number that fits.
template <class Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer number{};
  const auto parsed = std::from_chars(text.begin(), text.end(), number, base);
  if (parsed.ec != std::errc() || parsed.ptr != text.end()) return std::nullopt;
  return number;
}

// The candidate of which `name` is a slip or the start; empty if there is none.
std::string_view likely_meant(std::string_view name, std::span<const std::string_view> candidates);
// `; did you mean "count"?` for that one, and otherwise nothing.
std::string suggestion(std::string_view name, std::span<const std::string_view> candidates);

}  // namespace troupe::spec
