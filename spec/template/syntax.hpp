// A parsed template. Each `at` is an offset in its source.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "spec/template/template.hpp"

namespace troupe::templating {

struct pipeline;

struct operand {
  enum class kind : std::uint8_t { constant, dot, variable, function, group };
  kind is = kind::constant;
  std::size_t at = 0;
  value constant;
  std::size_t slot = 0;
  const function* called = nullptr;
  std::unique_ptr<pipeline> group;
  std::vector<std::string_view> fields;  // Taken from it in turn.
};

// What to call or to take, and then the arguments.
using command = std::vector<operand>;

struct pipeline {
  std::vector<std::size_t> slots;  // Of the variables that it sets.
  std::vector<command> commands;
};

struct node {
  enum class kind : std::uint8_t { text, print, choice, with, range, call, leave, skip };
  kind is = kind::text;
  std::size_t at = 0;
  std::string text;  // Or the name of the template to call.
  pipeline subject;
  std::vector<node> body;
  std::vector<node> otherwise;
};

struct definition {
  std::vector<node> body;
  std::size_t slots = 1;  // The first is `$`.
};

struct program {
  std::string name;
  std::string source;
  definition main;
  std::map<std::string, definition, std::less<>> defined;

  // Puts the name, line and column before a problem that has no place yet.
  [[noreturn]] void place(const problem& found, std::size_t at) const;
};

// Each takes a constant from the start of `rest`.
std::string take_quoted(std::string_view& rest);
value take_character(std::string_view& rest);
value take_number(std::string_view& rest);

}  // namespace troupe::templating
