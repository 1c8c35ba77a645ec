#include <re2/re2.h>
#include <yaml.h>
#include <array>
#include <memory>
#include <optional>

#include "spec/hcl/functions/function.hpp"
#include "spec/text/words.hpp"

namespace troupe::hcl {
namespace {

std::string text_of(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

class yaml_writer {
 public:
  std::string write(const value& given) {
    yaml_emitter_initialize(&emitter_);
    const std::unique_ptr<yaml_emitter_t, void (*)(yaml_emitter_t*)> owner(&emitter_,
                                                                           yaml_emitter_delete);
    yaml_emitter_set_unicode(&emitter_, 1);
    yaml_emitter_set_output(
        &emitter_,
        [](void* out, unsigned char* bytes, std::size_t size) {
          auto& text = *static_cast<std::string*>(out);
          text.append(reinterpret_cast<const char*>(bytes), size);
          return static_cast<int>(text.size() <= max_value_size);
        },
        &out_);
    emit(yaml_stream_start_event_initialize, YAML_UTF8_ENCODING);
    emit(yaml_document_start_event_initialize, nullptr, nullptr, nullptr, 1);
    emit_value(given);
    const bool is_plain = !given.is_string() && !given.is_object() && !given.is_sequence();
    emit(yaml_document_end_event_initialize, is_plain ? 0 : 1);
    return std::move(out_);
  }

 private:
  template <class Initialize, class... Args>
  void emit(Initialize initialize, Args... args) {
    yaml_event_t event;
    const bool done = initialize(&event, args...) != 0 && yaml_emitter_emit(&emitter_, &event) != 0;
    check_size(out_.size());
    if (!done) reject({}, "the value cannot be written as YAML");
  }

  void emit_value(const value& given) {
    if (given.is_object()) {
      emit(yaml_mapping_start_event_initialize, nullptr, nullptr, 1, YAML_BLOCK_MAPPING_STYLE);
      given.for_each([this](const value& key, const value& element) {
        emit_value(key);
        emit_value(element);
      });
      emit(yaml_mapping_end_event_initialize);
    } else if (given.is_sequence()) {
      emit(yaml_sequence_start_event_initialize, nullptr, nullptr, 1, YAML_BLOCK_SEQUENCE_STYLE);
      for (const value& item : given.items()) emit_value(item);
      emit(yaml_sequence_end_event_initialize);
    } else {
      const std::string text = given.is_null() ? "null" : given.to_text();
      const auto quoted = text.find('\n') == std::string::npos ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
                                                               : YAML_LITERAL_SCALAR_STYLE;
      emit(yaml_scalar_event_initialize, nullptr, nullptr,
           reinterpret_cast<const yaml_char_t*>(text.c_str()), static_cast<int>(text.size()), 1, 1,
           given.is_string() ? quoted : YAML_PLAIN_SCALAR_STYLE);
    }
  }

  yaml_emitter_t emitter_{};
  std::string out_;
};

// What an unquoted scalar means in YAML 1.1.
value resolve(std::string text) {
  static const RE2 decimal(R"([-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?)");
  static const RE2 hexadecimal("([-+]?)0x([[:xdigit:]]+)");
  static const RE2 octal("([-+]?)0o([0-7]+)");
  static const RE2 date(R"(\d{4}-\d\d-\d\d)");
  if (text.empty() || spec::is_one_of(text, "~ null Null NULL")) return {};
  if (spec::is_one_of(text, "true True TRUE yes Yes YES on On ON y Y")) return value(true);
  if (spec::is_one_of(text, "false False FALSE no No NO off Off OFF n N")) return value(false);
  if (RE2::FullMatch(text, date)) return value(text + "T00:00:00Z");
  if (!spec::is_digit(text.front()) && !spec::is_one_of(text.substr(0, 1), "+ - ."))
    return value(std::move(text));

  std::string digits = text;
  std::erase(digits, '_');
  std::string sign;
  std::uint64_t whole = 0;
  if (RE2::FullMatch(digits, hexadecimal, &sign, RE2::Hex(&whole)) ||
      RE2::FullMatch(digits, octal, &sign, RE2::Octal(&whole))) {
    return value(sign == "-" ? -static_cast<number>(whole) : static_cast<number>(whole));
  }
  return RE2::FullMatch(digits, decimal) ? value(digits).to_numeral() : value(std::move(text));
}

class yaml_reader {
 public:
  explicit yaml_reader(budget& work) : work_(&work) {}

  value read(const std::string& text) {
    // The parser compares each of these with every other, in one call.
    const std::size_t directives = spec::split(text, "%TAG").size() - 1;
    work_->charge(directives * text.size());
    yaml_parser_initialize(&parser_);
    const std::unique_ptr<yaml_parser_t, void (*)(yaml_parser_t*)> owner(&parser_,
                                                                         yaml_parser_delete);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const yaml_char_t*>(text.c_str()),
                                 text.size());
    take_node(0);  // The start of the stream, and then that of the document.
    take_node(0);
    value document = take_node(0).value_or(value());
    take_node(0);
    take_node(0);
    if (take_node(0)) reject({}, "the text holds more than one YAML document");
    return document;
  }

 private:
  // Unset for an event that starts no node.
  std::optional<value> take_node(int depth) {
    if (depth > max_nesting) reject({}, "the YAML is nested more than {} deep", max_nesting);
    check_size(static_cast<number>(++events_) * step_cost);
    work_->charge(step_cost);
    yaml_event_t event;
    if (yaml_parser_parse(&parser_, &event) == 0) {
      reject({}, "the YAML is not valid on line {}: {}", parser_.problem_mark.line + 1,
             parser_.problem);
    }
    const std::unique_ptr<yaml_event_t, void (*)(yaml_event_t*)> owner(&event, yaml_event_delete);
    switch (event.type) {
      case YAML_SCALAR_EVENT: {
        const auto& scalar = event.data.scalar;
        std::string text(reinterpret_cast<const char*>(scalar.value), scalar.length);
        const bool is_text =
            scalar.style != YAML_PLAIN_SCALAR_STYLE || text_of(scalar.tag) == YAML_STR_TAG;
        return anchored(scalar.anchor, is_text ? value(std::move(text)) : resolve(std::move(text)));
      }
      case YAML_SEQUENCE_START_EVENT: {
        value::list items;
        while (auto item = take_node(depth + 1)) items.push_back(std::move(*item));
        return anchored(event.data.sequence_start.anchor, value(std::move(items)));
      }
      case YAML_MAPPING_START_EVENT:
        return anchored(event.data.mapping_start.anchor, take_mapping(depth + 1));
      case YAML_ALIAS_EVENT: {
        const std::string name = text_of(event.data.alias.anchor);
        if (!anchors_.contains(name)) reject({}, "the YAML has no anchor {:?}", name);
        return anchors_[name];
      }
      default:
        return std::nullopt;
    }
  }

  value take_mapping(int depth) {
    value::object entries;
    while (const auto key = take_node(depth)) {
      value element = take_node(depth).value_or(value());
      work_->charge(key->size());
      if (key->to_text() == "<<" && element.is_object()) {
        work_->charge(element.size());
        entries.insert(element.entries().begin(), element.entries().end());
      } else {
        entries[key->to_text()] = std::move(element);
      }
    }
    return value(std::move(entries));
  }

  value anchored(const yaml_char_t* anchor, value node) {
    if (anchor != nullptr) anchors_[text_of(anchor)] = node;
    return node;
  }

  budget* work_;
  yaml_parser_t parser_{};
  value::object anchors_;
  std::size_t events_ = 0;
};

constexpr auto table = std::to_array<function>({
    metered(
        "yamldecode", 1, 1,
        [](arguments given, budget& work) { return yaml_reader(work).read(given[0].to_text()); }),
    {"yamlencode", 1, 1, [](arguments given) { return value(yaml_writer().write(given[0])); }},
});

}  // namespace

std::span<const function> yaml_functions() { return table; }

}  // namespace troupe::hcl
