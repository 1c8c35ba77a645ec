#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#include <cmath>

#include "spec/template/formats.hpp"
#include "spec/template/print.hpp"
#include "spec/text/escape.hpp"
#include "spec/text/words.hpp"

namespace troupe::templating {
namespace {

// Takes RapidJSON's events.
class json_reader : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, json_reader> {
 public:
  explicit json_reader(json_as meant) : meant_(meant) {}
  value& whole() { return open_.front().front(); }

  bool Null() { return add({}); }
  bool Bool(bool truth) { return add(truth); }
  bool String(const char* text, unsigned size, bool /*copy*/) {
    return add(std::string_view(text, size));
  }
  bool RawNumber(const char* text, unsigned size, bool /*copy*/) {
    const std::string digits(text, size);
    if (meant_ == json_as::digits) return add(value(digits).as(json_number));
    const auto integer = spec::parse_integer<std::int64_t>(digits);
    if (meant_ == json_as::structs && integer) return add(*integer);
    return add(std::strtod(digits.c_str(), nullptr));
  }
  bool StartArray() {
    if (open_.size() > max_depth) reject("the JSON is nested more than {} deep", max_depth);
    open_.emplace_back();
    return true;
  }
  bool StartObject() { return StartArray(); }
  bool EndArray(unsigned /*count*/) { return add(close()); }
  bool EndObject(unsigned /*count*/) {
    value::list parts = close();
    value::map entries;
    for (auto key = parts.begin(); key != parts.end(); key += 2)
      entries[key->string()] = std::move(key[1]);
    return add(meant_ == json_as::structs ? value(std::move(entries), {}) : std::move(entries));
  }

 private:
  bool add(value made) {
    spend(1);
    open_.back().push_back(std::move(made));
    return true;
  }
  value::list close() {
    value::list parts = std::move(open_.back());
    open_.pop_back();
    return parts;
  }

  json_as meant_;
  std::vector<value::list> open_{1};
};

class json_writer {
 public:
  explicit json_writer(json_style style) : style_(style) {}

  std::string run(const value& given) && {
    write(given);
    return std::move(out_);
  }

 private:
  void write_string(std::string_view text) {
    append_text(out_, spec::json_quoted(text, style_.escapes_html));
  }

  void write_real(double real) {
    if (!std::isfinite(real)) reject("JSON has no number that is not finite");
    std::string text = shortest(real, -6, 21);
    if (const auto zero = text.find("e-0"); zero != text.npos) text.erase(zero + 2, 1);
    append_text(out_, text);
  }

  void break_line() {
    if (style_.is_indented) append_text(out_, '\n' + std::string(2 * level_, ' '));
  }

  void write_parts(const value& given) {
    const bool is_list = given.is(value::kind::list);
    bool is_empty = true;
    const auto write_part = [&](std::string_view key, const value& item) {
      if (!std::exchange(is_empty, false)) out_ += ',';
      break_line();
      if (!is_list) {
        write_string(key);
        out_ += style_.is_indented ? ": " : ":";
      }
      write(item);
    };
    out_ += is_list ? '[' : '{';
    ++level_;
    if (is_list) {
      for (const value& item : given.items()) write_part({}, item);
    } else if (given.is(value::kind::map)) {
      for (const auto& [key, item] : given.entries()) write_part(key, item);
    } else {
      for (const auto& [name, item] : given.fields()) {
        if (is_exported(name)) write_part(name, item);
      }
    }
    --level_;
    if (!is_empty) break_line();
    out_ += is_list ? ']' : '}';
  }

  void write(const value& given) {
    const descent inner;
    spend(1);
    const type* named = given.named_type();
    if (named != nullptr && named->encoded != nullptr) {
      write_string(named->encoded(given));
    } else if (given.which() >= value::kind::list) {
      write_parts(given);
    } else if (given.is(value::kind::string) && named != &json_number) {
      write_string(given.string());
    } else if (given.is(value::kind::real)) {
      write_real(given.real());
    } else if (given.is(value::kind::integer)) {
      append_text(out_, std::to_string(given.integer()));
    } else {
      append_text(out_, given.is_none() ? "null" : sprint(given));
    }
  }

  json_style style_;
  std::size_t level_ = 0;
  std::string out_;
};

}  // namespace

const type json_number{.name = "json.Number"};

value from_json(std::string_view text, json_as meant) {
  rapidjson::MemoryStream input(text.data(), text.size());
  json_reader reader(meant);
  const auto parsed =
      rapidjson::Reader().Parse<rapidjson::kParseNumbersAsStringsFlag>(input, reader);
  if (!parsed.IsError()) return reader.whole();
  reject("byte {} is not valid JSON: {}", parsed.Offset() + 1,
         rapidjson::GetParseError_En(parsed.Code()));
}

std::string to_json(const value& given, json_style style) { return json_writer(style).run(given); }

}  // namespace troupe::templating
