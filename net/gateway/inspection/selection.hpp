// Which actors a request wants, and in what order. One pass over them all makes no description, so
// that only the rows that are sent cost much.
#pragma once

#include <span>

#include "net/gateway/inspection/scope.hpp"

namespace troupe::gateway::inspection {

// Each but `path` puts the most first.
enum class order : std::uint8_t { path, mailbox, rate, busy, restarts, wait };

struct criteria {
  std::string kind;
  std::string prefix;  // Of the ID.
  std::string search;  // Part of the kind, key, name or state.
  std::string space;
  std::string job;
  std::optional<address> parent;
  bool waiting = false;
  bool warned = false;
  order by = order::path;
  bool reverse = false;

  bool narrows() const {
    return !kind.empty() || !prefix.empty() || !search.empty() || !job.empty() || parent ||
           waiting || warned;
  }
};

struct ranked {
  double rank = 0;
  address where;
  auto operator<=>(const ranked&) const = default;
};

class selection {
 public:
  // With `keep` false it only counts.
  selection(const scope& actors, const criteria& wanted, bool keep = true);

  std::size_t size() const { return matches_.size(); }
  void drop_before(const ranked& first);
  // In order.
  std::span<const ranked> window(std::size_t offset, std::size_t count);

  // Of the whole scope, whatever is wanted.
  std::uint64_t warned = 0;
  std::optional<address> worst;

 private:
  bool before(const ranked& left, const ranked& right) const {
    return reverse_ ? right < left : left < right;
  }

  bool reverse_;
  std::vector<ranked> matches_;
};

// Those that have an actor now.
std::vector<address> children_of(const scope& actors, const address& parent);

}  // namespace troupe::gateway::inspection
