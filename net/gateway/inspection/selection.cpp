#include "net/gateway/inspection/selection.hpp"

#include <algorithm>
#include <unordered_set>

#include "net/gateway/inspection/description.hpp"

namespace troupe::gateway::inspection {
namespace {

using runtime::actor_status;
using key_set = std::unordered_set<std::string>;

key_set set_of(std::vector<std::string> keys) {
  return {std::make_move_iterator(keys.begin()), std::make_move_iterator(keys.end()), keys.size()};
}

class sieve {
 public:
  sieve(const scope& actors, const criteria& wanted) : actors_(actors), wanted_(wanted) {
    if (!wanted.search.empty()) named_ = set_of(actors.keys_named(wanted.search));
    if (!wanted.job.empty()) of_job_ = set_of(actors.keys_of_job(wanted.space, wanted.job));
    if (wanted.parent) children_ = children_of(actors, *wanted.parent);
    std::ranges::sort(children_);
  }

  bool passes(const address& where, const actor_status& status) const {
    return (wanted_.kind.empty() || wanted_.kind == actors_.kind_of(where)) &&
           actors_.id_of(where).starts_with(wanted_.prefix) &&
           (wanted_.job.empty() || of_job_.contains(where.key)) &&
           (!wanted_.parent || std::ranges::binary_search(children_, where)) &&
           (!wanted_.waiting || waiting_since(where, status)) &&
           (wanted_.search.empty() || is_found(where, status));
  }

  double rank_of(const address& where, const actor_status& status) const {
    switch (wanted_.by) {
      case order::mailbox:
        return -static_cast<double>(status.mailbox);
      case order::rate:
        return -status.rate;
      case order::busy:
        return -static_cast<double>(status.busy.count());
      case order::restarts:
        return -static_cast<double>(status.restarts);
      case order::wait:
        return static_cast<double>(to_nanos(waiting_since(where, status).value_or(instant::max())));
      case order::path:
        break;
    }
    return 0;
  }

 private:
  std::optional<instant> waiting_since(const address& where, const actor_status& status) const {
    if (status.restart_at) return status.failed_at;
    const auto wait = actors_.wait_of(where.kind, status);
    return wait ? std::optional(wait->since) : std::nullopt;
  }

  // An ID is random, so only its start counts: "db" is somewhere in one of every nine.
  bool is_found(const address& where, const actor_status& status) const {
    const auto& text = wanted_.search;
    const auto id = actors_.id_of(where);
    const bool is_uuid = id.size() >= 36 && id[8] == '-' && id[23] == '-';
    return named_.contains(where.key) || id.starts_with(text) ||
           mentions(is_uuid ? std::string_view(where.key).substr(0, where.key.find(id)) : where.key,
                    text) ||
           mentions(actors_.kind_of(where), text) || mentions(state_of(status, actors_.now), text);
  }

  const scope& actors_;
  const criteria& wanted_;
  key_set named_;
  key_set of_job_;
  std::vector<address> children_;
};

}  // namespace

selection::selection(const scope& actors, const criteria& wanted, bool keep)
    : reverse_(wanted.reverse) {
  const sieve filter(actors, wanted);
  auto worst_so_far = trouble::none;
  for (address where{.kind = 0}; where.kind < std::ssize(actors.rosters); ++where.kind) {
    actors.rosters[where.kind]->visit([&](const actor_status& status) {
      where.key = status.key;
      const auto troubled = worst_trouble(status, actors.now);
      if (troubled != trouble::none) ++warned;
      if (troubled > worst_so_far) {
        worst_so_far = troubled;
        worst = where;
      }
      if (!keep || (wanted.warned && troubled == trouble::none)) return;
      if (filter.passes(where, status)) matches_.push_back({filter.rank_of(where, status), where});
    });
  }
}

void selection::drop_before(const ranked& first) {
  std::erase_if(matches_, [&](const ranked& each) { return before(each, first); });
}

std::span<const ranked> selection::window(std::size_t offset, std::size_t count) {
  const std::span all(matches_);
  const auto rest = all.subspan(std::min(offset, all.size()));
  const auto wanted = rest.first(std::min(count, rest.size()));
  const auto less = [this](const ranked& left, const ranked& right) { return before(left, right); };
  if (offset > 0) std::nth_element(all.begin(), rest.begin(), all.end(), less);
  std::nth_element(rest.begin(), wanted.end(), rest.end(), less);
  std::sort(wanted.begin(), wanted.end(), less);
  return wanted;
}

std::vector<address> children_of(const scope& actors, const address& parent) {
  std::vector<address> children;
  if (parent.is_actor()) {
    children = actors.owned_by(parent);
    std::erase_if(children, [&](const address& each) { return !actors.status_of(each); });
  } else if (!parent.is_root()) {
    actors.rosters[parent.kind]->visit(
        [&](const actor_status& each) { children.push_back({parent.kind, each.key}); });
  } else {
    for (int kind = 0; kind < std::ssize(actors.rosters); ++kind) {
      if (address only{kind, actors.only_key}; actors.status_of(only)) {
        children.push_back(std::move(only));
      } else if (!actors.is_owned(kind) || !actors.owned_by({kind}).empty()) {
        children.push_back({kind});
      }
    }
  }
  return children;
}

}  // namespace troupe::gateway::inspection
