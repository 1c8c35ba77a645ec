#include "state/store/survey.hpp"

#include <utility>
#include <vector>

#include "state/store/layout.hpp"

namespace troupe::state {
namespace {

// Tells whether a key that begins with a namespace and a job lies in a territory.
class border {
 public:
  explicit border(const territory& within) : within_(within) {}

  bool admits(std::string_view key) {
    const auto space = key.substr(0, key.find('\0'));
    if (space != last_space_) {
      last_space_ = space;
      shows_last_ = (!within_.space || space == *within_.space) && within_.shows(space);
    }
    if (!shows_last_ || within_.job.empty()) return shows_last_;
    const auto rest = layout::second_part(key);
    return rest.substr(0, rest.find('\0')) == within_.job;
  }

 private:
  const territory& within_;
  std::optional<std::string_view> last_space_;
  bool shows_last_ = false;
};

template <class Record, class Visit>
void scan_within(const snapshot& records, const territory& within, const Visit& visit) {
  constexpr auto home = layout::home_of<Record>;
  auto prefix = within.space ? layout::join(*within.space, within.job) : "";
  // Or a parent's records would be followed by those of all its children.
  if (within.space && !within.job.empty() && home.key == layout::keyed::by_job_and_id) {
    prefix += '\0';
  }
  border edge(within);
  records.internals().scan(home.records, {.prefix = prefix},
                           [&](std::string_view key, std::string_view bytes) {
                             if (edge.admits(key)) visit(key, bytes);
                             return true;
                           });
}

}  // namespace

template <class Record>
void survey(const snapshot& records, const territory& within,
            const std::function<void(std::string_view)>& visit) {
  scan_within<Record>(records, within, [&](auto /*key*/, auto bytes) { visit(bytes); });
}

template void survey<pb::JobHead>(const snapshot&, const territory&,
                                  const std::function<void(std::string_view)>&);
template void survey<pb::Evaluation>(const snapshot&, const territory&,
                                     const std::function<void(std::string_view)>&);
template void survey<pb::Deployment>(const snapshot&, const territory&,
                                     const std::function<void(std::string_view)>&);

void survey_nodes(const snapshot& records, const std::function<void(std::string_view)>& visit) {
  records.internals().scan(layout::nodes, {}, [&](auto /*key*/, std::string_view bytes) {
    visit(bytes);
    return true;
  });
}

// The two tables have the same keys, and walking both costs far less than a lookup for each.
void survey_allocations(const snapshot& records, const territory& within,
                        const allocation_visitor& visit) {
  std::vector<std::pair<std::string_view, std::string_view>> observed;
  scan_within<pb::Observation>(records, within,
                               [&](auto key, auto bytes) { observed.emplace_back(key, bytes); });
  auto next = observed.begin();
  scan_within<pb::Placement>(records, within, [&](auto key, auto bytes) {
    while (next != observed.end() && next->first < key) ++next;
    const bool paired = next != observed.end() && next->first == key;
    visit(bytes, paired ? (next++)->second : std::string_view());
  });
}

void survey_allocations_on(const snapshot& records, std::string_view node_id,
                           const territory& within, const allocation_visitor& visit) {
  const auto& tables = records.internals();
  border edge(within);
  tables.scan(layout::allocations_by_node, {.prefix = layout::join(node_id, "")},
              [&](std::string_view entry, std::string_view job) {
                if (!edge.admits(job)) return true;
                const auto key = layout::join(job, layout::second_part(entry));
                if (const auto placement = tables.get(layout::placements, key)) {
                  visit(*placement, tables.get(layout::observations, key).value_or(""));
                }
                return true;
              });
}

}  // namespace troupe::state
