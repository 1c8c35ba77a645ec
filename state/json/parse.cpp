// The one file that includes RapidJSON.
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/prettywriter.h>
#include <rapidjson/reader.h>
#include <rapidjson/stringbuffer.h>
#include <algorithm>

#include "state/json/builder.hpp"
#include "state/json/request.hpp"

namespace troupe::json {
namespace {

using rapidjson::SizeType;

class building_handler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, building_handler> {
 public:
  explicit building_handler(builder& target) : target_(&target) {}

  bool Null() { return target_->take({item::kind::null, "null"}); }
  bool Bool(bool value) { return target_->take({item::kind::boolean, value ? "true" : "false"}); }
  bool RawNumber(const char* text, SizeType size, bool /*copy*/) {
    return target_->take({item::kind::number, {text, size}});
  }
  bool String(const char* text, SizeType size, bool /*copy*/) {
    return target_->take({item::kind::string, {text, size}});
  }
  bool Key(const char* text, SizeType size, bool /*copy*/) {
    return target_->take_key({text, size});
  }
  bool StartObject() { return target_->take({item::kind::object, ""}); }
  bool StartArray() { return target_->take({item::kind::list, ""}); }
  bool EndObject(SizeType /*count*/) { return target_->close(); }
  bool EndArray(SizeType /*count*/) { return target_->close(); }

  std::string problem() const { return target_->problem(); }

 private:
  builder* target_;
};

// Copies numbers digit for digit, where RapidJSON's own writer would quote them.
class laying_out_handler : public rapidjson::PrettyWriter<rapidjson::StringBuffer> {
 public:
  explicit laying_out_handler(rapidjson::StringBuffer& out) : PrettyWriter(out) {}

  bool RawNumber(const char* text, SizeType size, bool /*copy*/) {
    return RawValue(text, size, rapidjson::kNumberType);
  }
  bool StartObject() { return may_nest() && PrettyWriter::StartObject(); }
  bool StartArray() { return may_nest() && PrettyWriter::StartArray(); }

  static std::string problem() { return fmt::format("nested more than {} levels deep", max_depth); }

 private:
  static constexpr std::size_t max_depth = 200;
  bool may_nest() const { return level_stack_.GetSize() / sizeof(Level) < max_depth; }
};

tl::unexpected<error> fail_at(std::string_view text, std::size_t offset, std::string_view why) {
  const auto before = text.substr(0, offset);
  const auto line = before.substr(before.rfind('\n') + 1);
  const auto starts_character = [](char c) { return (static_cast<unsigned char>(c) >> 6U) != 2U; };
  return fail(fault::invalid, "{} (line {}, column {})", why, std::ranges::count(before, '\n') + 1,
              std::ranges::count_if(line, starts_character) + 1);
}

template <class Handler>
result<> parse(std::string_view text, Handler& handler) {
  constexpr std::string_view byte_order_mark = "\uFEFF";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  rapidjson::MemoryStream in(text.data(), text.size());
  const auto outcome =
      rapidjson::Reader().Parse<rapidjson::kParseNumbersAsStringsFlag>(in, handler);
  if (outcome.Code() == rapidjson::kParseErrorTermination) {
    return fail_at(text, outcome.Offset(), handler.problem());
  }
  if (outcome.IsError()) {
    std::string_view why = rapidjson::GetParseError_En(outcome.Code());
    if (why.ends_with('.')) why.remove_suffix(1);
    return fail_at(text, outcome.Offset(), fmt::format("invalid JSON: {}", why));
  }
  if (in.Tell() != text.size()) return fail_at(text, in.Tell(), "invalid JSON: a NUL byte");
  return {};
}

result<> build(std::string_view text, builder target) {
  building_handler handler(target);
  return parse(text, handler);
}

}  // namespace

result<> decode(std::string_view text, google::protobuf::Message& into, unknown_keys unknown) {
  return build(text, builder([&into] { return &into; }, false, unknown));
}

result<> decode_request(std::string_view text, google::protobuf::Message& into,
                        unknown_keys unknown) {
  builder target([&into] { return &into; }, false, unknown);
  target.bound({.objects = 200'000, .elements = 1'000'000});
  return build(text, std::move(target));
}

result<> decode_list(std::string_view text, const std::function<google::protobuf::Message*()>& add,
                     unknown_keys unknown) {
  return build(text, builder(add, true, unknown));
}

result<std::string> pretty(std::string_view text) {
  rapidjson::StringBuffer out;
  laying_out_handler handler(out);
  if (const auto parsed = parse(text, handler); !parsed) return fail(parsed);
  return std::string(out.GetString(), out.GetSize());
}

}  // namespace troupe::json
