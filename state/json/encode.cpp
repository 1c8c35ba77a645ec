// Turns Protobuf's wire bytes straight into JSON.
#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/wire_format_lite.h>
#include <algorithm>
#include <array>
#include <bit>
#include <boost/container/small_vector.hpp>
#include <charconv>
#include <cmath>
#include <limits>
#include <span>

#include "state/base/time.hpp"
#include "state/base/utf8.hpp"
#include "state/json/codec.hpp"
#include "state/json/plan.hpp"

namespace troupe::json {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::io::CodedInputStream;
using wire = google::protobuf::internal::WireFormatLite;

// One occurrence of a field on the wire.
struct token {
  int position = 0;  // In message_plan::fields.
  bool packed = false;
  std::uint64_t number = 0;
  std::string_view bytes;
};
using tokens = boost::container::small_vector<token, 32>;

CodedInputStream stream_of(std::string_view bytes) {
  return CodedInputStream(std::bit_cast<const std::uint8_t*>(bytes.data()),
                          static_cast<int>(bytes.size()));
}

bool read_value(CodedInputStream& in, std::string_view source, std::uint32_t type, token& into) {
  std::uint32_t word = 0;
  switch (type) {
    case wire::WIRETYPE_VARINT:
      return in.ReadVarint64(&into.number);
    case wire::WIRETYPE_FIXED64:
      return in.ReadLittleEndian64(&into.number);
    case wire::WIRETYPE_FIXED32:
      if (!in.ReadLittleEndian32(&word)) return false;
      into.number = word;
      return true;
    case wire::WIRETYPE_LENGTH_DELIMITED:
      if (!in.ReadVarint32(&word)) return false;
      into.bytes = source.substr(in.CurrentPosition(), word);
      return in.Skip(static_cast<int>(word));
    default:
      return false;
  }
}

// The fields that `plan` knows, in its order. Serialized messages may have been concatenated.
void split(const message_plan& plan, std::string_view bytes, tokens& found) {
  auto in = stream_of(bytes);
  bool ordered = true;
  while (const std::uint32_t tag = in.ReadTagNoLastTag()) {
    token next;
    const std::uint32_t type = wire::GetTagWireType(tag);
    if (!read_value(in, bytes, type, next)) break;
    const std::size_t number = wire::GetTagFieldNumber(tag);
    next.position = number < plan.by_number.size() ? plan.by_number[number] : -1;
    if (next.position < 0) continue;
    const field_plan& field = plan.fields[next.position];
    next.packed = type != field.wire_type;
    if (next.packed && !(field.list && type == wire::WIRETYPE_LENGTH_DELIMITED)) continue;
    ordered = ordered && (found.empty() || found.back().position <= next.position);
    found.push_back(next);
  }
  if (!ordered) std::ranges::stable_sort(found, {}, &token::position);
}

template <class Number>
void append_number(std::string& out, Number value) {
  std::array<char, 32> digits;
  out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr - digits.data());
}

template <class Real>
void append_real(std::string& out, Real value) {
  constexpr Real most = std::numeric_limits<Real>::max();
  value = std::isnan(value) ? 0 : std::clamp(value, -most, most);
  if (value == std::trunc(value) && std::abs(value) < 0x1p63) {
    append_number(out, static_cast<std::int64_t>(value));
  } else {
    append_number(out, value);
  }
}

void append_date(std::string& out, instant time) {
  const auto midnight = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day day(midnight);
  const std::chrono::hh_mm_ss clock(time - midnight);
  fmt::format_to(std::back_inserter(out), "\"{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:09}",
                 int(day.year()), unsigned(day.month()), unsigned(day.day()), clock.hours().count(),
                 clock.minutes().count(), clock.seconds().count(), clock.subseconds().count());
  while (out.back() == '0') out.pop_back();
  if (out.back() == '.') out.pop_back();
  out += "Z\"";
}

// Each member is written with a comma after it, and this takes the last one back.
void close(std::string& out, char bracket) {
  if (out.back() == ',') out.pop_back();
  out += bracket;
}

void append_message(std::string& out, const message_plan& plan, std::string_view bytes);

void append_value(std::string& out, const field_plan& field, const token& value) {
  const auto whole = static_cast<std::int64_t>(value.number);
  switch (field.type) {
    case FieldDescriptor::TYPE_STRING:
      return append_string(out, value.bytes);
    case FieldDescriptor::TYPE_MESSAGE:
      return append_message(out, *field.message, value.bytes);
    case FieldDescriptor::TYPE_BYTES:
      return append_string(out, absl::Base64Escape({value.bytes.data(), value.bytes.size()}));
    case FieldDescriptor::TYPE_BOOL:
      out += value.number != 0 ? "true" : "false";
      return;
    case FieldDescriptor::TYPE_ENUM:
      if (const auto text = field.texts.find(static_cast<int>(whole)); text != field.texts.end()) {
        out += text->second;
        return;
      }
      return append_number(out, whole);
    case FieldDescriptor::TYPE_DOUBLE:
      return append_real(out, wire::DecodeDouble(value.number));
    case FieldDescriptor::TYPE_FLOAT:
      return append_real(out, wire::DecodeFloat(value.number));
    case FieldDescriptor::TYPE_UINT64:
    case FieldDescriptor::TYPE_FIXED64:
      return append_number(out, value.number);
    case FieldDescriptor::TYPE_SINT32:
    case FieldDescriptor::TYPE_SINT64:
      return append_number(out, wire::ZigZagDecode64(value.number));
    case FieldDescriptor::TYPE_SFIXED32:
      return append_number(out, static_cast<std::int32_t>(whole));
    default:
      if (!field.date) return append_number(out, whole);
      if (whole != 0) return append_date(out, from_nanos(whole));
      out += field.zero;
  }
}

void append_list(std::string& out, const field_plan& field, std::span<const token> values) {
  out += '[';
  for (const token& value : values) {
    if (!value.packed) {
      append_value(out, field, value);
      out += ',';
      continue;
    }
    auto in = stream_of(value.bytes);
    for (token element; read_value(in, value.bytes, field.wire_type, element);) {
      append_value(out, field, element);
      out += ',';
    }
  }
  close(out, ']');
}

void append_map(std::string& out, const field_plan& field, std::span<const token> entries) {
  struct member {
    token key;
    token value;
    std::size_t arrival = 0;
  };
  boost::container::small_vector<member, 16> members;
  tokens parts;
  for (const token& entry : entries) {
    parts.clear();
    split(*field.message, entry.bytes, parts);
    member& added = members.emplace_back(member{.arrival = members.size()});
    for (const token& part : parts) (part.position == 0 ? added.key : added.value) = part;
  }
  // Of entries with one key, the last counts.
  const auto key_of = [](const member& each) { return std::pair(each.key.bytes, each.key.number); };
  std::ranges::sort(members, [&](const member& left, const member& right) {
    const auto order = key_of(left) <=> key_of(right);
    return order != 0 ? order < 0 : left.arrival > right.arrival;
  });
  members.erase(std::ranges::unique(members, {}, key_of).begin(), members.end());

  const field_plan& key = field.message->fields.front();
  const std::string_view quote = key.type == FieldDescriptor::TYPE_STRING ? "" : "\"";
  out += '{';
  for (const member& each : members) {
    out += quote;
    append_value(out, key, each.key);
    out += quote;
    out += ':';
    append_value(out, field.message->fields.back(), each.value);
    out += ',';
  }
  close(out, '}');
}

void append_field(std::string& out, const field_plan& field, std::span<const token> values) {
  if (field.map) return append_map(out, field, values);
  if (field.list) return append_list(out, field, values);
  if (field.message == nullptr || values.size() == 1) {
    return append_value(out, field, values.back());
  }
  std::string merged;
  for (const token& value : values) merged += value.bytes;
  append_message(out, *field.message, merged);
}

void append_record(std::string& out, const message_plan& plan, std::span<const token> found) {
  out += '{';
  for (int position = 0; const field_plan& field : plan.fields) {
    std::size_t count = 0;
    while (count < found.size() && found[count].position == position) ++count;
    ++position;
    if (count == 0) {
      out += field.absent;
      continue;
    }
    out += field.key;
    append_field(out, field, found.first(count));
    out += ',';
    found = found.subspan(count);
  }
  close(out, '}');
}

void append_message(std::string& out, const message_plan& plan, std::string_view bytes) {
  tokens found;
  split(plan, bytes, found);
  const std::span<const token> all(found.data(), found.size());
  if (plan.form == shape::record) return append_record(out, plan, all);
  if (plan.form != shape::any_value) return append_field(out, plan.fields.front(), all);
  // The only enum among a Value's kinds is null.
  if (all.empty() || plan.fields[all.back().position].type == FieldDescriptor::TYPE_ENUM) {
    out += "null";
  } else {
    append_value(out, plan.fields[all.back().position], all.back());
  }
}

constexpr bool needs_escape(char c) {
  return static_cast<unsigned char>(c) < ' ' || c == '"' || c == '\\';
}

void append_escaped(std::string& out, std::string_view text) {
  constexpr std::string_view special = "\"\\\n\r\t";
  constexpr std::string_view letters = "\"\\nrt";
  while (true) {
    const std::size_t plain = std::ranges::find_if(text, needs_escape) - text.begin();
    out += text.substr(0, plain);
    if (plain == text.size()) return;
    if (const auto known = special.find(text[plain]); known != std::string_view::npos) {
      out += {'\\', letters[known]};
    } else {
      fmt::format_to(std::back_inserter(out), "\\u{:04x}", int(text[plain]));
    }
    text.remove_prefix(plain + 1);
  }
}

}  // namespace

void append_string(std::string& out, std::string_view text) {
  out += '"';
  if (is_utf8(text)) {
    append_escaped(out, text);
  } else {
    append_escaped(out, mend_utf8(text));
  }
  out += '"';
}

void append(std::string& out, const google::protobuf::Descriptor& type, std::string_view bytes) {
  append_message(out, plan_of(type), bytes);
}

void append(std::string& out, const google::protobuf::Message& message) {
  append(out, *message.GetDescriptor(), message.SerializeAsString());
}

std::string encode(const google::protobuf::Message& message) {
  std::string out;
  append(out, message);
  return out;
}

}  // namespace troupe::json
