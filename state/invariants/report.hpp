// What the checks behind state/invariants.hpp share.
#pragma once

#include <fmt/format.h>
#include <string>
#include <vector>

#include "state/invariants.hpp"

namespace troupe::state::invariants {

// Numbered as in docs/guarantees.md.
enum class rule {
  waits_are_explained = 1,
  nothing_on_dead_nodes = 2,
  counts_are_exact = 3,
  one_holder_per_slot = 4,
  scores_are_finite = 5,
  no_overcommit = 6,
  nothing_dangles = 7,
  one_deployment = 9,
};

// Takes the violations of one record.
class report {
 public:
  report(std::vector<violation>& found, std::string record)
      : found_(&found), record_(std::move(record)) {}
  report(std::vector<violation>& found, const job_key& job)
      : report(found, fmt::format("job {}/{}", job.space, job.id)) {}

  template <class... Args>
  void add(rule broken, fmt::format_string<Args...> format, Args&&... args) const {
    found_->push_back({static_cast<int>(broken), record_,
                       record_ + ": " + fmt::format(format, std::forward<Args>(args)...)});
  }

 private:
  std::vector<violation>* found_;
  std::string record_;
};

template <class Record, class Visitor>
void for_each(const snapshot& records, const Visitor& visit) {
  records.scan<Record>({}, [&](const row<Record>& each) {
    visit(*each.parse());
    return true;
  });
}

void check_jobs(const snapshot& records, settled mailboxes, std::vector<violation>& found);
void check_capacity(const snapshot& records, std::vector<violation>& found);

}  // namespace troupe::state::invariants
