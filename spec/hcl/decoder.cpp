#include "spec/hcl/decoder.hpp"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "spec/hcl/blocks.hpp"
#include "spec/text/duration.hpp"
#include "spec/text/words.hpp"

namespace troupe::hcl {
namespace {

using google::protobuf::Reflection;
using spec::field;
using spec::field_shape;
using spec::FieldDescriptor;
using spec::Message;

template <class Integer>
Integer to_bounded(const value& given) {
  const std::int64_t whole = given.to_integer();
  if (!std::in_range<Integer>(whole)) {
    given.reject_as(fmt::format("a number from {} to {}", std::numeric_limits<Integer>::min(),
                                std::numeric_limits<Integer>::max()));
  }
  return static_cast<Integer>(whole);
}

// A bare number is nanoseconds.
std::int64_t to_nanoseconds(const value& given) {
  if (!given.is_string()) return given.to_integer();
  const result<duration> parsed = spec::parse_duration(given.to_text());
  if (!parsed) reject({}, "{}", parsed.error().message);
  return parsed->count();
}

// A block that is being filled.
struct target {
  Message* message;
  const FieldDescriptor* holder;
  std::string_view type;
};

class decoder {
 public:
  decoder(evaluator& values, const decoding& how) : values_(&values), how_(&how) {}

  void fill(const target& into, const body& content, const scope* names) {
    std::vector<const attribute*> unknown;
    std::set<const field*> seen;
    for (const attribute& each : content.attributes) {
      const field* known = find(into, each.name);
      if (known == nullptr) {
        unknown.push_back(&each);
        continue;
      }
      if (known->shape != field_shape::scalar) seen.insert(known);
      problems().attempt(each.content.where, [&] { set(*into.message, *known, each, names); });
    }
    for (const attribute* each : unknown) {
      problems().attempt(each->content.where, [&] {
        require_extra(into, each->name, each->where, "attribute");
        accept_extra(into, each->name, values_->evaluate(each->content, names));
      });
    }
    for_each_block(content, names, *values_, [&](const block_instance& each) {
      const field* known = find(into, each.type);
      if (known == nullptr) {
        require_extra(into, each.type, each.where, "block");
        accept_extra(into, each.type, free_form(*each.content, each.names, *values_));
        return;
      }
      const bool repeats =
          known->descriptor->is_repeated() && known->shape != field_shape::text_map;
      if (!repeats && is_hcl2() && !seen.insert(known).second) {
        reject(each.where, "{} already has this {} block", into.type, each.type);
      }
      add_block(*into.message, *known, each);
    });
  }

  void fill_labelled(Message& message, const FieldDescriptor* holder, const block_instance& given) {
    const FieldDescriptor* label = spec::schema_of(*message.GetDescriptor()).label;
    if (label == nullptr) {
      report_labels(given);
    } else if (given.labels.size() != 1) {
      problems().report(given.where,
                        fmt::format(R"({0} takes one label: {0} "name" {{)", given.type));
    } else {
      message.GetReflection()->SetString(&message, label, given.labels.front());
    }
    fill({&message, holder, given.type}, *given.content, given.names);
  }

 private:
  [[nodiscard]] diagnostics& problems() const { return values_->problems(); }
  [[nodiscard]] bool is_hcl2() const { return how_->style == dialect::hcl2; }

  static const field* find(const target& within, std::string_view name) {
    for (const field& each : spec::schema_of(*within.message->GetDescriptor()).fields) {
      if (each.name == name && each.settable) return &each;
    }
    return nullptr;
  }

  void report_labels(const block_instance& given) const {
    if (given.labels.empty() || (how_->is_loose && given.type == "service")) return;
    problems().report(given.where, fmt::format("{} takes no label", given.type));
  }

  void require_extra(const target& within, std::string_view name, span where,
                     std::string_view what) const {
    const spec::Descriptor& type = *within.message->GetDescriptor();
    std::vector<std::string_view> known;
    if (how_->extras.names) known = how_->extras.names(type, within.holder);
    if (std::ranges::find(known, name) != known.end()) return;
    for (const field& each : spec::schema_of(type).fields) {
      if (each.settable) known.push_back(each.name);
    }
    reject(where, "{} has no {} {:?}{}", within.type, what, name, spec::suggestion(name, known));
  }

  void accept_extra(const target& within, std::string_view name, const value& content) const {
    if (content.is_null()) return;
    values_->charge(content.size());
    how_->extras.accept({within.message, within.holder, name, content});
  }

  [[nodiscard]] std::string text_of(const value& given) const {
    if (how_->is_loose && given.type() == value::kind::boolean) {
      return given.to_bool() ? "1" : "0";
    }
    return given.to_text();
  }

  // HCL1 converts more than HCL2 does.
  [[nodiscard]] value coerced(const value& given, const field& into) const {
    const auto type = into.descriptor->cpp_type();
    if (is_hcl2() || type == FieldDescriptor::CPPTYPE_STRING) return given;
    const bool is_switch = type == FieldDescriptor::CPPTYPE_BOOL;
    if (given.type() == value::kind::numeric)
      return is_switch ? value(given.to_number() != 0) : given;
    const std::string text = given.to_text();
    if (is_switch && spec::is_one_of(text, "t T True TRUE f F False FALSE")) {
      return value(text.front() == 't' || text.front() == 'T');
    }
    if (!text.empty() || !how_->is_loose) return given;
    return is_switch ? value(false) : value::count(0);
  }

  void put_scalar(Message& message, const field& into, const value& written) const {
    const value given = coerced(written, into);
    const Reflection& reflection = *message.GetReflection();
    const auto put = [&](auto set, auto add, auto converted) {
      (reflection.*(into.descriptor->is_repeated() ? add : set))(&message, into.descriptor,
                                                                 std::move(converted));
    };
    switch (into.descriptor->cpp_type()) {
      case FieldDescriptor::CPPTYPE_STRING:
        put(&Reflection::SetString, &Reflection::AddString, text_of(given));
        break;
      case FieldDescriptor::CPPTYPE_BOOL:
        put(&Reflection::SetBool, &Reflection::AddBool, given.to_bool());
        break;
      case FieldDescriptor::CPPTYPE_INT32:
        put(&Reflection::SetInt32, &Reflection::AddInt32, to_bounded<std::int32_t>(given));
        break;
      case FieldDescriptor::CPPTYPE_INT64:
        put(&Reflection::SetInt64, &Reflection::AddInt64,
            into.is_duration ? to_nanoseconds(given) : given.to_integer());
        break;
      case FieldDescriptor::CPPTYPE_UINT32:
        put(&Reflection::SetUInt32, &Reflection::AddUInt32, to_bounded<std::uint32_t>(given));
        break;
      case FieldDescriptor::CPPTYPE_UINT64:
        put(&Reflection::SetUInt64, &Reflection::AddUInt64, to_bounded<std::uint64_t>(given));
        break;
      case FieldDescriptor::CPPTYPE_DOUBLE:
        put(&Reflection::SetDouble, &Reflection::AddDouble, static_cast<double>(given.to_number()));
        break;
      default:
        reject({}, "{} cannot be set from HCL", into.name);
    }
  }

  static Message& add_entry(Message& message, const field& map, std::string key) {
    Message& entry = *message.GetReflection()->AddMessage(&message, map.descriptor);
    entry.GetReflection()->SetString(&entry, entry.GetDescriptor()->map_key(), std::move(key));
    return entry;
  }

  void put_text(Message& message, const field& map, const std::string& key,
                const value& given) const {
    if (given.is_null()) return;
    std::string text = text_of(given);
    Message& entry = add_entry(message, map, key);
    entry.GetReflection()->SetString(&entry, entry.GetDescriptor()->map_value(), std::move(text));
  }

  static void put_free_form(Message& message, const field& into, const value& given) {
    Message* held = message.GetReflection()->MutableMessage(&message, into.descriptor);
    store(given, *google::protobuf::DynamicCastToGenerated<google::protobuf::Struct>(held));
  }

  value evaluate(const attribute& written, const scope* names) const {
    value found = values_->evaluate(written.content, names);
    values_->charge(written.name.size() + found.size());
    return found;
  }

  void set(Message& message, const field& into, const attribute& written,
           const scope* names) const {
    const value given = evaluate(written, names);
    if (given.is_null() || (how_->empty_is_unset && given == value(std::string()))) return;
    if (into.shape == field_shape::text_map) {
      for (const auto& [key, element] : given.entries()) put_text(message, into, key, element);
    } else if (into.shape == field_shape::free_form) {
      put_free_form(message, into, given);
    } else if (into.shape != field_shape::scalar) {
      if (!is_hcl2() && given.is_sequence() && given.items().empty()) return;
      reject(written.where, R"({0} is a block: write it as {0} {{ ... }}, with no "=")", into.name);
    } else if (into.descriptor->is_repeated() && (is_hcl2() || given.is_sequence())) {
      for (const value& item : given.items()) put_scalar(message, into, item);
    } else {
      put_scalar(message, into, given);
    }
  }

  void fill_text_map(Message& message, const field& map, const block_instance& given) {
    report_labels(given);
    for (const attribute& each : given.content->attributes) {
      problems().attempt(each.content.where,
                         [&] { put_text(message, map, each.name, evaluate(each, given.names)); });
    }
    for (const block& each : given.content->blocks) {
      problems().report(each.where, fmt::format("{} holds only strings, not blocks", given.type));
    }
  }

  void add_block(Message& message, const field& into, const block_instance& given) {
    if (into.shape == field_shape::scalar) {
      reject(given.where, "{0} is an attribute: write it as {0} = ...", into.name);
    }
    if (into.shape == field_shape::text_map) {
      fill_text_map(message, into, given);
    } else if (into.shape == field_shape::free_form) {
      report_labels(given);
      const value made = free_form(*given.content, given.names, *values_);
      values_->charge(made.size());
      put_free_form(message, into, made);
    } else if (has_labels_inside(into, given)) {
      for (const block& each : given.content->blocks) {
        add_message(message, into, {given.type, each.where, {&each.type, 1}, &each.content});
      }
    } else {
      add_message(message, into, given);
    }
  }

  // HCL1 and JSON may write `plugin "a" {}` as `plugin { a {} }`.
  [[nodiscard]] bool has_labels_inside(const field& into, const block_instance& given) const {
    if (is_hcl2() || !given.labels.empty() || !given.content->attributes.empty()) return false;
    return into.shape == field_shape::block_map ||
           spec::schema_of(*into.descriptor->message_type()).label != nullptr;
  }

  void add_message(Message& message, const field& into, const block_instance& given) {
    const Reflection& reflection = *message.GetReflection();
    Message* inner = nullptr;
    if (into.shape == field_shape::block_map) {
      Message& entry = add_entry(message, into, given.labels.empty() ? "" : given.labels.front());
      inner = entry.GetReflection()->MutableMessage(&entry, entry.GetDescriptor()->map_value());
    } else if (into.descriptor->is_repeated()) {
      inner = reflection.AddMessage(&message, into.descriptor);
    } else {
      inner = reflection.MutableMessage(&message, into.descriptor);
    }
    fill_labelled(*inner, into.descriptor, given);
  }

  evaluator* values_;
  const decoding* how_;
};

}  // namespace

void decode_body(const body& content, Message& into, const FieldDescriptor* holder,
                 evaluator& values, const decoding& how) {
  decoder(values, how).fill({&into, holder, "the top level"}, content, nullptr);
}

void decode_only_block(const source& file, const body& content, std::string_view type,
                       std::span<const std::string_view> beside, Message& into, evaluator& values,
                       const decoding& how) {
  diagnostics& problems = values.problems();
  std::vector<std::string_view> known(beside.begin(), beside.end());
  known.push_back(type);
  for (const attribute& each : content.attributes) {
    problems.report(each.where,
                    fmt::format("{:?} cannot stand outside the {} block", each.name, type));
  }
  const block* found = nullptr;
  for (const block& each : content.blocks) {
    if (std::ranges::find(known, each.type) == known.end()) {
      problems.report(each.where, fmt::format("the top level has no block {:?}{}", each.type,
                                              spec::suggestion(each.type, known)));
    } else if (each.type == type && found != nullptr) {
      problems.report(each.where, fmt::format("a file holds one {} block, and line {} has one",
                                              type, found->where.line()));
    } else if (each.type == type) {
      found = &each;
    }
  }
  if (found == nullptr) {
    problems.stop_if_failed();
    reject({}, "{:?} has no {} block", file.name, type);
  }
  decoder(values, how)
      .fill_labelled(into, nullptr, {type, found->where, found->labels, &found->content});
}

}  // namespace troupe::hcl
