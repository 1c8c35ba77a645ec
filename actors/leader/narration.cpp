#include "actors/leader/narration.hpp"

#include "actors/runtime/trace.hpp"
#include "state/json/codec.hpp"

namespace troupe::leader {
namespace {

using json::text_of;
using state::short_id;

// One plan can place thousands.
constexpr std::size_t most_notes = 10;

std::string sentence(const state::fact& fact, const pb::Placement& record) {
  const auto name = fmt::format("{} ({})", state::name_of(record), short_id(record.id()));
  if (record.create_index() == record.modify_index()) {
    const auto& previous = record.previous_allocation();
    return fmt::format("placed {} on {}{}{}", name, record.node_name(),
                       previous.empty() ? "" : " to replace ", short_id(previous));
  }
  if (record.desired_status() == pb::DESIRED_RUN) return "updated " + name;
  const auto before = fact.before<pb::Placement>();
  if (before && before->desired_status() == record.desired_status()) return {};
  return fmt::format("stopped {}: {}", state::name_of(record), record.desired_description());
}

std::string sentence(const state::fact& /*fact*/, const pb::Evaluation& record) {
  return fmt::format("evaluation {} ({}) is {}", short_id(record.id()), record.triggered_by(),
                     text_of(record.status()));
}

std::string sentence(const state::fact& /*fact*/, const pb::Deployment& record) {
  return fmt::format("deployment {} is {}", short_id(record.id()), text_of(record.status()));
}

std::string sentence(const state::fact& /*fact*/, const pb::JobVersion& record) {
  return fmt::format("stored version {} of {}", record.job().version(), record.job_id());
}

// The other records mirror their actor's state, which the step shows anyway, or may hold secrets.
template <class Record>
std::string sentence(const state::fact& /*fact*/, const Record& /*record*/) {
  return {};
}

}  // namespace

void narrate(const state::change& appended) {
  std::size_t told = 0;
  std::size_t untold = 0;
  std::size_t erased = 0;
  for (const auto& fact : appended.facts()) {
    if (fact.erased) {
      ++erased;
    } else if (told == most_notes) {
      ++untold;
    } else if (auto text =
                   std::visit([&](const auto& held) { return sentence(fact, *held); }, fact.value);
               !text.empty()) {
      runtime::note_in_trace(std::move(text));
      ++told;
    }
  }
  if (untold > 0) runtime::note_in_trace(fmt::format("and stored {} more", untold));
  if (erased > 0) runtime::note_in_trace(fmt::format("collected records: {}", erased));
}

}  // namespace troupe::leader
