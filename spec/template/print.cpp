#include "spec/template/print.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::templating {
namespace {

constexpr char32_t replacement = U'\uFFFD';
constexpr std::int64_t max_width = 1'000'000;

struct directive {
  char verb = 'v';
  std::string flags;
  std::size_t width = 0;
  std::optional<std::size_t> precision;

  bool has(char flag) const { return flags.find(flag) != std::string::npos; }
  bool is_one_of(std::string_view verbs) const { return verbs.find(verb) != verbs.npos; }
  bool wants_syntax() const { return verb == 'v' && has('#'); }
};

std::string character(std::int64_t code) {
  const bool is_valid = code >= 0 && code <= 0x10ffff && (code < 0xd800 || code >= 0xe000);
  return spec::to_utf8(std::u32string(1, is_valid ? static_cast<char32_t>(code) : replacement));
}

// Zeros go between the prefix and the text.
std::string padded(const directive& how, const std::string& text, const std::string& prefix = "") {
  if (how.width == 0) return prefix + text;
  const std::size_t length = prefix.size() + spec::to_code_points(text).size();
  const std::size_t gap = how.width - std::min(how.width, length);
  if (how.has('-')) return prefix + text + std::string(gap, ' ');
  if (how.has('0')) return prefix + std::string(gap, '0') + text;
  return std::string(gap, ' ') + prefix + text;
}

std::string sign_of(const directive& how, bool is_negative) {
  if (is_negative) return "-";
  if (how.has('+') && how.verb != 'v') return "+";
  return how.has(' ') ? " " : "";
}

std::optional<std::string> integer_text(directive how, std::int64_t whole) {
  if (how.verb == 'c') return padded(how, character(whole));
  if (how.verb == 'q') return padded(how, go_quoted(character(whole), '\'', how.has('+')));
  if (how.verb == 'U') return padded(how, fmt::format("U+{:04X}", whole));
  if (!how.is_one_of("vdboOxX")) return {};
  const auto bits = static_cast<std::uint64_t>(whole);
  const char style = how.is_one_of("vO") ? (how.verb == 'O' ? 'o' : 'd') : how.verb;
  std::string digits =
      fmt::format(fmt::runtime(fmt::format("{{:{}}}", style)), whole < 0 ? 0 - bits : bits);
  std::string prefix = sign_of(how, whole < 0);
  if (!how.precision && how.has('0') && !how.has('-')) {
    how.precision = std::max<std::size_t>(how.width - std::min(how.width, prefix.size()), 1);
  }
  if (how.precision == 0 && whole == 0) digits.clear();
  digits.insert(0, std::max(how.precision.value_or(0), digits.size()) - digits.size(), '0');
  std::erase(how.flags, '0');
  if (how.verb == 'O') prefix += "0o";
  if (how.has('#') && how.is_one_of("bxX")) prefix += {'0', how.verb};
  if (how.has('#') && how.verb == 'o' && !digits.starts_with('0')) prefix += '0';
  return padded(how, digits, prefix);
}

std::optional<std::string> real_text(directive how, double real) {
  if (!how.is_one_of("veEfFgG")) return {};
  if (!std::isfinite(real)) {
    std::erase(how.flags, '0');
    return padded(how, std::isnan(real) ? "NaN" : (real > 0 ? "+Inf" : "-Inf"));
  }
  const std::string style = fmt::format("{{:.{{}}{}}}", how.verb == 'v' ? 'g' : how.verb);
  std::string digits =
      how.is_one_of("vgG") && !how.precision
          ? shortest(std::abs(real), -4, 6)
          : fmt::format(fmt::runtime(style), std::abs(real), how.precision.value_or(6));
  if (how.verb == 'G') std::ranges::replace(digits, 'e', 'E');
  return padded(how, digits, sign_of(how, std::signbit(real)));
}

std::optional<std::string> string_text(const directive& how, std::string_view text) {
  if (how.is_one_of("xX")) {
    text = text.substr(0, how.precision.value_or(text.size()));
    const std::string digits =
        fmt::format("{}{:02x}", how.has('#') && !text.empty() ? "0x" : "",
                    fmt::join(std::basic_string<unsigned char>(text.begin(), text.end()),
                              how.has(' ') ? " " : ""));
    return padded(how, how.verb == 'X' ? spec::to_upper(digits) : digits);
  }
  if (!how.is_one_of("vsq")) return {};
  if (how.precision) {
    std::string_view rest = text;
    for (std::size_t kept = 0; kept < *how.precision && !rest.empty(); ++kept)
      spec::take_code_point(rest);
    text.remove_suffix(rest.size());
  }
  if (how.verb == 'q' && how.has('#') && text.find('`') == text.npos &&
      std::ranges::none_of(text, spec::is_control)) {
    return padded(how, fmt::format("`{}`", text));
  }
  const bool quotes = how.verb == 'q' || how.wants_syntax();
  return padded(how, quotes ? go_quoted(text, '"', how.has('+')) : std::string(text));
}

std::optional<std::string> scalar_text(const directive& how, const value& given) {
  if (given.is(value::kind::string)) return string_text(how, given.string());
  if (given.is(value::kind::integer)) return integer_text(how, given.integer());
  if (given.is(value::kind::real)) return real_text(how, given.real());
  if (!how.is_one_of(given.is_none() ? "v" : "vt")) return {};
  return padded(how, given.is_none() ? "<nil>" : fmt::to_string(given.boolean()));
}

void append(std::string& out, const directive& how, const value& given);

void append_parts(std::string& out, const directive& how, const value& given) {
  const bool is_record = given.is(value::kind::record);
  if (how.wants_syntax()) out += given.type_name();
  if (!how.wants_syntax() && given.is(value::kind::map)) out += "map";
  const bool has_braces = is_record || how.wants_syntax();
  out += has_braces ? '{' : '[';
  std::string_view gap;
  const auto separate = [&] { out += std::exchange(gap, how.wants_syntax() ? ", " : " "); };
  if (is_record) {
    for (const auto& [name, item] : given.fields()) {
      if (!is_exported(name)) continue;
      separate();
      if (how.verb == 'v' && (how.has('+') || how.has('#'))) out.append(name) += ':';
      append(out, how, item);
    }
  } else if (given.is(value::kind::map)) {
    for (const auto& [key, item] : given.entries()) {
      separate();
      append(out, how, key);
      out += ':';
      append(out, how, item);
    }
  } else {
    for (const value& item : given.items()) {
      separate();
      append(out, how, item);
    }
  }
  out += has_braces ? '}' : ']';
}

void append(std::string& out, const directive& how, const value& given) {
  const descent inner;
  spend(1);
  const type* named = given.named_type();
  if (how.verb == 'T') {
    append_text(out, padded(how, std::string(given.type_name())));
  } else if (named != nullptr && named->text != nullptr && how.is_one_of("vsqxX")) {
    append(out, how, named->text(given));
  } else if (given.which() >= value::kind::list) {
    append_parts(out, how, given);
  } else if (const auto text = scalar_text(how, given)) {
    append_text(out, *text);
  } else {
    const std::string shown =
        given.is_none() ? "<nil>" : fmt::format("{}={}", given.type_name(), sprint(given));
    append_text(out, fmt::format("%!{}({})", how.verb, shown));
  }
}

class formatter {
 public:
  formatter(std::string_view format, std::span<const value> given) : rest_(format), given_(given) {}

  std::string run() && {
    for (auto at = rest_.find('%'); at != rest_.npos; at = rest_.find('%')) {
      out_ += rest_.substr(0, at);
      rest_.remove_prefix(at + 1);
      follow_directive();
    }
    out_ += rest_;
    if (was_reordered_ || next_ >= given_.size()) return std::move(out_);
    std::string_view before = "%!(EXTRA ";
    for (const value& extra : given_.subspan(next_)) {
      out_ += std::exchange(before, ", ");
      if (!extra.is_none()) out_.append(extra.type_name()) += '=';
      append(out_, {}, extra);
    }
    return std::move(out_) + ')';
  }

 private:
  std::string_view take_any(std::string_view letters) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_not_of(letters));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool take(char letter) {
    if (!rest_.starts_with(letter)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void take_index() {
    if (!take('[')) return;
    was_reordered_ = true;
    const auto place = spec::parse_integer<std::size_t>(take_any("0123456789"));
    has_bad_index_ = !take(']') || !place || *place == 0 || *place > given_.size();
    if (!has_bad_index_) next_ = *place - 1;
  }

  std::int64_t take_size(std::string_view complaint) {
    take_index();
    std::optional<std::int64_t> size;
    if (!take('*')) {
      const std::string_view digits = take_any("0123456789");
      size = digits.empty() ? 0 : spec::parse_integer<std::int64_t>(digits);
    } else if (next_ < given_.size() && given_[next_++].is(value::kind::integer)) {
      size = given_[next_ - 1].integer();
    }
    if (size && *size >= -max_width && *size <= max_width) return *size;
    out_ += complaint;
    return 0;
  }

  void follow_directive() {
    has_bad_index_ = false;
    directive how;
    const std::string_view flags = take_any("+-# 0");
    for (const char flag : std::string_view("+-# 0")) {
      if (flags.find(flag) != flags.npos) how.flags += flag;
    }
    const std::int64_t width = take_size("%!(BADWIDTH)");
    if (width < 0) how.flags += '-';
    how.width = static_cast<std::size_t>(std::abs(width));
    if (take('.')) how.precision = std::max<std::int64_t>(take_size("%!(BADPREC)"), 0);
    take_index();
    if (rest_.empty()) {
      out_ += "%!(NOVERB)";
      return;
    }
    how.verb = rest_.front();
    rest_.remove_prefix(1);
    if (how.verb == '%') {
      out_ += '%';
    } else if (has_bad_index_ || next_ >= given_.size()) {
      append_text(out_, fmt::format("%!{}({})", how.verb, has_bad_index_ ? "BADINDEX" : "MISSING"));
    } else {
      spend(how.precision.value_or(0), 1);
      append(out_, how, given_[next_++]);
    }
  }

  std::string_view rest_;
  std::span<const value> given_;
  std::size_t next_ = 0;
  bool was_reordered_ = false;
  bool has_bad_index_ = false;
  std::string out_;
};

}  // namespace

void append_text(std::string& out, std::string_view text) {
  check_text_size(out.size() + text.size());
  spend(text.size(), 1);
  out += text;
}

void append_shown(std::string& out, const value& given) {
  if (given.named_type() == nullptr && given.is(value::kind::string)) {
    append_text(out, given.string());
  } else if (given.named_type() == nullptr && given.is_none()) {
    append_text(out, "<no value>");
  } else {
    append(out, {}, given);
  }
}

std::string sprint(const value& given) { return sprint(std::span(&given, 1)); }

std::string sprint(std::span<const value> given) {
  std::string out;
  bool wants_gap = false;
  for (const value& each : given) {
    const bool is_string = each.is(value::kind::string);
    if (std::exchange(wants_gap, !is_string) && !is_string) out += ' ';
    append(out, {}, each);
  }
  return out;
}

std::string sprintf(std::string_view format, std::span<const value> given) {
  return formatter(format, given).run();
}

std::string shortest(double real, int least, int limit) {
  std::array<char, 400> text{};
  const auto write = [&](std::chars_format style) {
    return std::string(text.data(), std::to_chars(text.begin(), text.end(), real, style).ptr);
  };
  std::string scientific = write(std::chars_format::scientific);
  const int exponent = std::stoi(scientific.substr(scientific.find('e') + 1));
  return exponent < least || exponent >= limit ? scientific : write(std::chars_format::fixed);
}

std::string go_quoted(std::string_view text, char quote, bool only_ascii) {
  constexpr std::string_view controls = "\a\b\f\n\r\t\v\\";
  std::string out(1, quote);
  while (!text.empty()) {
    const std::string_view before = text;
    const std::uint32_t code = spec::take_code_point(text);
    const std::string_view bytes = before.substr(0, before.size() - text.size());
    const char first = bytes.front();
    if (const auto at = controls.find(first); at != controls.npos || first == quote) {
      out += {'\\', first == quote ? quote : "abfnrtv\\"[at]};
    } else if (bytes.size() == 1 && (spec::is_control(first) || code == replacement)) {
      out += fmt::format("\\x{:02x}", static_cast<unsigned char>(first));
    } else if (code >= 0x80U && (only_ascii || code <= 0xa0U || code == 0xfeffU)) {
      out += code > 0xffffU ? fmt::format("\\U{:08x}", code) : fmt::format("\\u{:04x}", code);
    } else {
      out += bytes;
    }
  }
  return out + quote;
}

}  // namespace troupe::templating
