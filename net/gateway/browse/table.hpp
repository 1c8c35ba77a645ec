// What the tables under /v1/browse share: searching, counting by status, sorting and paging.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "net/gateway/view.hpp"
#include "spec/acl/policy.hpp"
#include "state/store/survey.hpp"

namespace troupe::gateway::browse {

// The namespaces that ?namespace names and in which the bearer has the capability.
state::territory territory_of(const call& asked, acl::capabilities needed);

// Where the evaluations, deployments or allocations lie that ?namespace and ?job ask for.
class job_scope {
 public:
  job_scope(const call& asked, const state::snapshot& records);
  // With ?job in one namespace, false for what a purged job of the same name has left.
  [[nodiscard]] bool has_revision(std::uint64_t revision) const { return revision >= first_; }

  state::territory within;

 private:
  std::uint64_t first_ = 0;
};

// A view of a job_scope. With ?job in one namespace, only that job's changes wake it.
template <class... Records>
view work_view(const call& asked, const state::snapshot& records, std::function<page()> render) {
  auto seen = table_view<Records...>(records, std::move(render));
  const state::job_key job{asked.space(), asked.text("job")};
  if (job.space == "*" || job.id.empty()) return seen;
  seen.index = std::max(seen.index, records.index_of<pb::JobHead>());
  seen.topics = {job_topic(job), work_topic(job)};
  return seen;
}

// Refuses a list, such as "a,b", that has other words than those `allowed`. Empty if none is given.
std::vector<std::string_view> choices(const call& asked, std::string_view name,
                                      std::string_view allowed);

// An empty wish is met by anything.
inline bool meets(std::string_view wish, std::string_view value) {
  return wish.empty() || wish == value;
}

using tally = std::map<std::string_view, std::uint64_t>;

inline void copy(const tally& counts, google::protobuf::Map<std::string, std::uint64_t>& into) {
  for (const auto& [name, count] : counts) into[std::string(name)] = count;
}

class table {
 public:
  // The lists are separated by spaces.
  struct form {
    std::string_view statuses;
    std::string_view orders;  // The first is the default.
    std::size_t usual_size = 50;
    std::size_t largest_size = 200;
  };
  table(const call& asked, const form& chosen);

  // Whether each word of ?search is in one of the texts.
  [[nodiscard]] bool finds(std::initializer_list<std::string_view> texts) const;
  // Counts a row that passes all else, and says whether ?status wants it. The text must last.
  bool takes(std::string_view status);
  [[nodiscard]] std::string_view order() const { return order_; }

  // The rows of the page, in the order of their keys. It sorts only those.
  template <class Row, class Key>
  std::span<Row> page(std::vector<Row>& rows, const Key& key_of) const {
    const auto before = [&](const Row& left, const Row& right) {
      return reverse_ ? key_of(right) < key_of(left) : key_of(left) < key_of(right);
    };
    const auto skipped = std::min(offset_, rows.size());
    const auto first = rows.begin() + skipped;
    const auto last = first + std::min(size_, rows.size() - skipped);
    std::nth_element(rows.begin(), last, rows.end(), before);
    std::nth_element(rows.begin(), first, last, before);
    std::sort(first, last, before);
    return {first, last};
  }

  template <class Reply>
  [[nodiscard]] Reply reply() const {
    Reply made;
    made.set_total(total_);
    copy(counts_, *made.mutable_counts());
    return made;
  }

 private:
  std::vector<std::string> words_;
  std::vector<std::string_view> statuses_;
  std::string_view order_;
  bool reverse_;
  std::size_t offset_;
  std::size_t size_;
  tally counts_;
  std::uint64_t total_ = 0;
};

// The readers of the routes.
view allocations_view(const call& asked, const state::snapshot& records);
view deployments_view(const call& asked, const state::snapshot& records);
view evaluations_view(const call& asked, const state::snapshot& records);
view jobs_view(const call& asked, const state::snapshot& records);
view map_view(const call& asked, const state::snapshot& records);
view nodes_view(const call& asked, const state::snapshot& records);
view overview(const call& asked, const state::snapshot& records);
view services_view(const call& asked, const state::snapshot& records);
view variables_view(const call& asked, const state::snapshot& records);

}  // namespace troupe::gateway::browse
