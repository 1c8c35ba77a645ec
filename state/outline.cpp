#include "state/outline.hpp"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <bit>

#include "state/store/lmdb.hpp"

namespace troupe::state {
namespace {

using wire = google::protobuf::internal::WireFormatLite;
using span = std::array<std::uint32_t, 2>;

template <class Visit>
void each_span(std::string_view bytes, const Visit& visit) {
  const auto size = static_cast<int>(bytes.size());
  google::protobuf::io::CodedInputStream in(std::bit_cast<const std::uint8_t*>(bytes.data()), size);
  while (in.CurrentPosition() < size) {
    const std::uint32_t tag = in.ReadTagNoLastTag();
    span found{};
    bool whole = false;
    if (wire::GetTagWireType(tag) == wire::WIRETYPE_LENGTH_DELIMITED) {
      whole = in.ReadVarint32(&found[1]);
      found[0] = in.CurrentPosition();
      whole = whole && in.Skip(static_cast<int>(found[1]));
    } else if (wire::GetTagWireType(tag) == wire::WIRETYPE_VARINT) {
      std::uint64_t value = 0;
      whole = in.ReadVarint64(&value);
      found = {static_cast<std::uint32_t>(value), static_cast<std::uint32_t>(value >> 32U)};
    } else {
      whole = wire::SkipField(&in, tag);
    }
    if (!whole) throw lmdb::failure("a stored record is damaged");
    visit(wire::GetTagFieldNumber(tag), found);
  }
}

}  // namespace

outline::outline(std::string_view bytes) : bytes_(bytes) {
  each_span(bytes, [this](std::size_t field, span found) {
    if (field < spans_.size()) spans_[field] = found;
  });
}

void outline::each(int field, const std::function<void(std::string_view)>& visit) const {
  each_span(bytes_, [&](int number, span found) {
    if (number == field) visit(bytes_.substr(found[0], found[1]));
  });
}

void outline::each_value(int field, const std::function<void(const outline&)>& visit) const {
  constexpr int value_field = 2;
  each(field, [&](std::string_view entry) { visit(outline(entry).part(value_field)); });
}

}  // namespace troupe::state
