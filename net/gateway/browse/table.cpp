#include "net/gateway/browse/table.hpp"

#include <fmt/ranges.h>
#include <limits>

#include "net/gateway/access/bearer.hpp"
#include "net/gateway/route_lists.hpp"
#include "net/gateway/shapes.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::gateway::browse {
namespace {

constexpr std::size_t most_words = 16;

// Most texts are ASCII, and a search folds every row's.
void append_folded(std::string& out, std::string_view text) {
  if (std::ranges::any_of(text, [](unsigned char each) { return each >= 0x80; })) {
    out += spec::to_lower(text);
    return;
  }
  const auto start = out.append(text).end() - static_cast<std::ptrdiff_t>(text.size());
  std::transform(start, out.end(), start, [](char each) {
    return each >= 'A' && each <= 'Z' ? static_cast<char>(each - 'A' + 'a') : each;
  });
}

}  // namespace

state::territory territory_of(const call& asked, acl::capabilities needed) {
  return {.space = asked.only_space(),
          .shows = [&who = *asked.who, needed](auto space) { return who.may(needed, space); }};
}

job_scope::job_scope(const call& asked, const state::snapshot& records)
    : within(territory_of(asked, acl::can::read_job)) {
  within.job = asked.text("job");
  if (!within.space || within.job.empty()) return;
  const auto head = live_head(records, {*within.space, within.job});
  first_ = head ? head->first_revision() : std::numeric_limits<std::uint64_t>::max();
}

std::vector<std::string_view> choices(const call& asked, std::string_view name,
                                      std::string_view allowed) {
  if (asked.text(name).empty()) return {};
  auto given = spec::split(asked.text(name), ",");
  for (const auto each : given) {
    if (spec::is_one_of(each, allowed)) continue;
    refuse(
        fault::invalid, "?{} cannot be {:?}: it takes {}", name, each,
        allowed.empty() ? "nothing here" : fmt::to_string(fmt::join(spec::words(allowed), ", ")));
  }
  std::ranges::sort(given);
  given.erase(std::ranges::unique(given).begin(), given.end());
  return given;
}

table::table(const call& asked, const form& chosen)
    : statuses_(choices(asked, "status", chosen.statuses)),
      reverse_(asked.flag("reverse")),
      offset_(asked.number("offset").value_or(0)),
      size_(asked.number("per_page").value_or(chosen.usual_size)) {
  const auto orders = choices(asked, "sort", chosen.orders);
  if (orders.size() > 1) refuse(fault::invalid, "?sort takes one word");
  order_ = orders.empty() ? spec::words(chosen.orders).front() : orders.front();
  if (size_ > chosen.largest_size) {
    refuse(fault::invalid, "?per_page may be {} at most: go on with ?offset", chosen.largest_size);
  }
  for (const auto word : spec::words(asked.text("search"))) {
    append_folded(words_.emplace_back(), word);
  }
  if (words_.size() > most_words) refuse(fault::invalid, "?search takes {} words", most_words);
}

bool table::finds(std::initializer_list<std::string_view> texts) const {
  if (words_.empty()) return true;
  thread_local std::string folded;
  folded.clear();
  for (const auto text : texts) append_folded(folded += ' ', text);
  return std::ranges::all_of(words_,
                             [](const auto& word) { return folded.find(word) != folded.npos; });
}

bool table::takes(std::string_view status) {
  ++counts_[status];
  if (!statuses_.empty() && std::ranges::count(statuses_, status) == 0) return false;
  ++total_;
  return true;
}

}  // namespace troupe::gateway::browse

namespace troupe::gateway {

void add_browse_routes(route_table& routes) {
  routes.read("/v1/browse/allocations", browse::allocations_view).slow().reusable();
  routes.read("/v1/browse/deployments", browse::deployments_view).slow().reusable();
  routes.read("/v1/browse/evaluations", browse::evaluations_view).slow().reusable();
  routes.read("/v1/browse/jobs", browse::jobs_view).slow().reusable();
  routes.read("/v1/browse/map", browse::map_view).slow().reusable();
  routes.read("/v1/browse/nodes", browse::nodes_view).slow().reusable();
  routes.read("/v1/browse/services", browse::services_view).slow().reusable();
  routes.read("/v1/browse/variables", browse::variables_view).slow().reusable();
  // What waits too long changes with the time alone.
  routes.read("/v1/browse/overview", browse::overview).slow();
}

}  // namespace troupe::gateway
