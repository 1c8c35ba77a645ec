// Command lines as Go programs read them: -flag, --flag, -flag=value, -flag value and -flag=false.
// The first word that is not a flag ends the flags.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "state/base/time.hpp"

namespace troupe::cli {

struct flag {
  std::string_view name;
  // Names the value in help, and is empty for a switch. "n" is checked to be a whole number that is
  // not negative, "duration" to be one such as 1m30s, and "key=value" to hold an equals sign.
  std::string_view value;
  std::string_view help;
  // Read when the flag is not given. Any text but a word for false turns a switch on.
  const char* variable = nullptr;
  // One of Nomad's that Troupe cannot honour. `help` then says why.
  bool refused = false;
};

constexpr flag refuse(std::string_view name, std::string_view value, std::string_view why,
                      const char* variable = nullptr) {
  return {name, value, why, variable, true};
}

class arguments {
 public:
  // Throws `misuse` for a flag that is unknown, refused or has a bad value.
  arguments(std::span<const flag> flags, const std::vector<std::string>& words);

  bool given(std::string_view name) const { return values_.contains(name); }
  bool on(std::string_view name, bool otherwise = false) const;
  // Of a repeated flag, these give the last value.
  std::string text(std::string_view name, std::string_view otherwise = "") const;
  std::optional<std::int64_t> number(std::string_view name) const;
  // A number that must fit an int; 0 if it is not given.
  int count(std::string_view name) const;
  std::optional<duration> time(std::string_view name) const;
  std::vector<std::string> all(std::string_view name) const;
  std::map<std::string, std::string> pairs(std::string_view name) const;

  const std::vector<std::string>& operands() const { return operands_; }
  // Empty if there are not that many.
  std::string operand(std::size_t position) const;

 private:
  void accept(const flag& known, const std::string& source, const std::string& value);

  std::map<std::string, std::vector<std::string>, std::less<>> values_;
  std::vector<std::string> operands_;
};

// `what` names the flag or operand in the error.
std::int64_t whole_number(std::string_view text, std::string_view what);
bool truth(std::string_view text, std::string_view what);
std::pair<std::string, std::string> key_and_value(std::string_view text, std::string_view what);
std::vector<std::string> comma_separated(std::string_view text);

// Such as ` Did you mean "job"?`, or empty if no candidate is close to `word`.
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace troupe::cli
