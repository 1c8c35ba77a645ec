// Scans that decode nothing. The bytes that they give are valid for as long as the snapshot.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "state/store/snapshot.hpp"

namespace troupe::state {

struct territory {
  std::optional<std::string> space;                   // Unset for every namespace.
  std::string job;                                    // Empty for every job.
  std::function<bool(std::string_view space)> shows;  // Asked once for each run of a namespace.
};

// For JobHead, Evaluation and Deployment, in order of namespace and job.
template <class Record>
void survey(const snapshot& records, const territory& within,
            const std::function<void(std::string_view)>& visit);

void survey_nodes(const snapshot& records, const std::function<void(std::string_view)>& visit);

// The observation is empty until there is one.
using allocation_visitor =
    std::function<void(std::string_view placement, std::string_view observation)>;

// In order of namespace and job.
void survey_allocations(const snapshot& records, const territory& within,
                        const allocation_visitor& visit);
// In order of ID.
void survey_allocations_on(const snapshot& records, std::string_view node_id,
                           const territory& within, const allocation_visitor& visit);

}  // namespace troupe::state
