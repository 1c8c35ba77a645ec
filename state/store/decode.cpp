#include "state/store/decode.hpp"

#include "state/store/layout.hpp"
#include "state/store/writes.hpp"

namespace troupe::state {
namespace {

template <class Record>
bool take(const raw_write& written, bool with_records, decoded_writes& into) {
  if (written.table != layout::home_of<Record>.records) return false;
  if (written.erased) {
    into.erases = true;
  } else if (with_records) {
    Record parsed;
    parsed.ParseFromArray(written.value.data(), static_cast<int>(written.value.size()));
    into.puts.put(std::move(parsed));
  }
  return true;
}

template <class... Records>
void take_any(std::type_identity<std::variant<shared<Records>...>> /*kinds*/,
              const raw_write& written, bool with_records, decoded_writes& into) {
  (take<Records>(written, with_records, into) || ...);
}

}  // namespace

decoded_writes decode_writes(std::string_view encoded, bool with_records) {
  decoded_writes decoded;
  visit_writes(encoded, [&](const raw_write& written) {
    if (written.erased && written.table == layout::services) decoded.erases = true;
    if (written.erased && written.table == layout::placements) decoded.erases_allocations = true;
    take_any(std::type_identity<record>(), written, with_records, decoded);
  });
  return decoded;
}

}  // namespace troupe::state
