#include "state/change.hpp"

namespace troupe::state {
namespace {

template <class Record>
void stamp_record(const shared<Record>& kept, std::uint64_t index) {
  // put() made it mutable, and nobody but its writer has seen it yet.
  auto& value = *std::const_pointer_cast<Record>(kept);
  value.set_modify_index(index);
  if (value.create_index() == 0) value.set_create_index(index);
  if constexpr (requires { value.job_modify_index(); }) {
    if (value.job_modify_index() == 0) value.set_job_modify_index(index);
  }
}

}  // namespace

void change::stamp(std::uint64_t index) {
  index_ = index;
  for (const auto& each : facts_) {
    if (!each.erased) std::visit([&](const auto& kept) { stamp_record(kept, index); }, each.value);
  }
}

}  // namespace troupe::state
