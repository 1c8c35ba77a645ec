// The functions that templates may call. Each family has a file in this folder.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "spec/template/template.hpp"

namespace troupe::templating {

// What a function sees of the rendering that calls it.
class rendering {
 public:
  virtual surroundings& around() = 0;
  virtual std::string execute(const std::string& name, const value& dot) = 0;
  virtual const value& scratch() = 0;
  // The entries of a map that is about to be changed.
  virtual value::map& change(const value& map) = 0;

 protected:
  ~rendering() = default;
};

// Those that give text, items or entries count the work of reading them all.
struct arguments {
  std::span<const value> all;
  rendering* from = nullptr;

  const value& operator[](std::size_t place) const { return all[place]; }
  [[nodiscard]] std::size_t size() const { return all.size(); }
  [[nodiscard]] std::string text(std::size_t place) const;
  [[nodiscard]] std::string text_or(std::size_t place, std::string_view otherwise = "") const;
  // A path or a query, which is short. Empty if there are too few arguments.
  [[nodiscard]] std::string name(std::size_t place) const;
  [[nodiscard]] std::int64_t integer(std::size_t place) const { return all[place].integer(); }
  [[nodiscard]] const value::list& items(std::size_t place) const;
  [[nodiscard]] const value::map& entries(std::size_t place) const;
  [[nodiscard]] surroundings& around() const { return from->around(); }
};

inline constexpr std::uint8_t many = 255;

struct function {
  std::string_view name;
  std::uint8_t least_arguments = 0;
  std::uint8_t most_arguments = 0;
  value (*body)(arguments) = nullptr;  // Null for `and` and `or`, which take what they need.
};

// Throws for one that is unknown or not supported.
const function& find_function(std::string_view name, dialect spoken);

std::span<const function> builtin_functions();
std::span<const function> address_functions();
std::span<const function> text_functions();
std::span<const function> pattern_functions();
std::span<const function> number_functions();
std::span<const function> list_functions();
std::span<const function> map_functions();
std::span<const function> encoding_functions();
std::span<const function> time_functions();
std::span<const function> task_functions();
std::span<const function> consul_functions();
std::span<const function> nomad_functions();
std::span<const function> vault_functions();

// What several families need.
// As string_view::find, but never slower than linear.
std::size_t position_of(std::string_view part, std::string_view text);
// Sprig's loose conversions, which give 0 for what is no number.
std::int64_t loose_integer(const value& given);
double loose_real(const value& given);
std::string hex_digest(const char* algorithm, std::string_view bytes);
std::string base64_decoded(std::string_view text);

// Go's time.Time and time.Duration.
value time_value(std::int64_t unix_nanos);
value duration_value(std::int64_t nanos);
// None unless the text is in RFC 3339's form.
value time_value(const std::string& text);

}  // namespace troupe::templating
