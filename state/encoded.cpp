#include "state/encoded.hpp"

#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/wire_format_lite.h>
#include <algorithm>
#include <array>
#include <bit>

#include "state/excerpt.hpp"
#include "state/store/lmdb.hpp"

namespace troupe::state {
namespace {

using google::protobuf::Message;
using wire = google::protobuf::internal::WireFormatLite;

constexpr int metrics_field = pb::Placement::kMetricsFieldNumber;

[[noreturn]] void damaged(const Message& kind) {
  throw lmdb::failure(fmt::format("a stored {} is damaged", kind.GetDescriptor()->name()));
}

// Calls `visit` with each field's number, all its bytes, and its content if it has a length.
template <class Visit>
void each_field(std::string_view bytes, const Message& kind, const Visit& visit) {
  google::protobuf::io::CodedInputStream in(std::bit_cast<const std::uint8_t*>(bytes.data()),
                                            static_cast<int>(bytes.size()));
  for (std::size_t start = 0; start < bytes.size();) {
    const std::uint32_t tag = in.ReadTagNoLastTag();
    int length = 0;
    const bool whole = wire::GetTagWireType(tag) == wire::WIRETYPE_LENGTH_DELIMITED
                           ? in.ReadVarintSizeAsInt(&length) && in.Skip(length)
                           : wire::SkipField(&in, tag);
    if (!whole) damaged(kind);
    const std::size_t end = in.CurrentPosition();
    visit(wire::GetTagFieldNumber(tag), bytes.substr(start, end - start),
          bytes.substr(end - length, length));
    start = end;
  }
}

std::string in_fixed_order(const Message& record) {
  std::string bytes(record.ByteSizeLong(), '\0');
  google::protobuf::io::ArrayOutputStream array(bytes.data(), static_cast<int>(bytes.size()));
  {
    google::protobuf::io::CodedOutputStream out(&array);
    out.SetSerializationDeterministic(true);
    record.SerializeWithCachedSizes(&out);
  }
  return bytes;
}

void copy_excerpt(std::string_view bytes, const excerpt& wanted, const Message& kind,
                  std::string& out) {
  each_field(bytes, kind, [&](int number, std::string_view all, std::string_view content) {
    const auto found = wanted.parts.find(number);
    if (found == wanted.parts.end()) return;
    if (found->second.whole) return void(out += all);
    std::string inner;
    copy_excerpt(content, found->second, kind, inner);
    std::array<std::uint8_t, 16> front{};
    auto* end = wire::WriteTagToArray(number, wire::WIRETYPE_LENGTH_DELIMITED, front.data());
    end = wire::WriteUInt32NoTagToArray(inner.size(), end);
    out.append(front.data(), end).append(inner);
  });
}

struct metrics_place {
  std::string_view field;  // Empty, at the end, if there are none.
  std::string_view content;
};

metrics_place find_metrics(std::string_view placement) {
  metrics_place found{placement.substr(placement.size())};
  each_field(placement, pb::Placement::default_instance(),
             [&](int number, std::string_view all, std::string_view content) {
               if (number == metrics_field) found = {all, content};
             });
  return found;
}

}  // namespace

void parse(std::string_view bytes, Message& into) {
  if (!into.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) damaged(into);
}

void parse(std::string_view bytes, pb::Placement& into) {
  const auto [field, metrics] = find_metrics(bytes);
  // They come last, but for those that were stored in format 2 or before.
  const auto before = bytes.substr(0, field.data() - bytes.data());
  const auto after = bytes.substr(before.size() + field.size());
  Message& record = into;
  after.empty() ? parse(before, record) : parse(std::string(before).append(after), record);
  if (!field.empty()) attach(into, metrics_field, metrics);
}

void parse_only(std::string_view bytes, std::initializer_list<int> numbers, Message& into) {
  std::string wanted;
  wanted.reserve(bytes.size());
  each_field(bytes, into, [&](int number, std::string_view all, std::string_view /*content*/) {
    if (std::ranges::find(numbers, number) != numbers.end()) wanted += all;
  });
  parse(wanted, into);
}

void parse_excerpt(std::string_view bytes, const excerpt& wanted, Message& into) {
  std::string kept;
  copy_excerpt(bytes, wanted, into, kept);
  parse(kept, into);
}

void attach(Message& to, int number, std::string_view encoded) {
  to.GetReflection()->MutableUnknownFields(&to)->AddLengthDelimited(number)->assign(encoded);
}

bool same(const Message& left, const Message& right) {
  return in_fixed_order(left) == in_fixed_order(right);
}

pb::PlacementMetrics metrics_of(const pb::Placement& placement) {
  pb::PlacementMetrics metrics = placement.metrics();
  const auto& attached = pb::Placement::GetReflection()->GetUnknownFields(placement);
  for (int i = 0; i < attached.field_count(); ++i) {
    const auto& field = attached.field(i);
    if (field.number() == metrics_field) parse(field.length_delimited(), metrics);
  }
  return metrics;
}

void attach_metrics(pb::Placement& to, const pb::PlacementMetrics& metrics) {
  attach(to, metrics_field, metrics.SerializeAsString());
}

std::string encode_without_metrics(const pb::Placement& placement) {
  auto bytes = placement.SerializeAsString();
  const auto field = find_metrics(bytes).field;
  bytes.erase(field.data() - bytes.data(), field.size());
  return bytes;
}

}  // namespace troupe::state
