#include "state/store/overlay.hpp"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <span>
#include <tuple>

namespace troupe::state::lmdb {

struct overlay::run {
  std::vector<raw_write> rows;
  std::vector<std::shared_ptr<const std::string>> texts;  // What the rows point into.
};

namespace {

using rows = std::span<const raw_write>;

bool before(const raw_write& left, const raw_write& right) {
  return std::tie(left.table, left.key) < std::tie(right.table, right.key);
}

overlay::run merge(const overlay::run& older, const overlay::run& newer) {
  overlay::run both{.texts = older.texts};
  const bool shared = !older.texts.empty() && older.texts.back() == newer.texts.front();
  both.texts.insert(both.texts.end(), newer.texts.begin() + (shared ? 1 : 0), newer.texts.end());
  both.rows.reserve(older.rows.size() + newer.rows.size());
  // Of two equal elements, a union takes the first range's.
  std::ranges::set_union(newer.rows, older.rows, std::back_inserter(both.rows), before);
  return both;
}

rows starting_at(rows all, table from, std::string_view key) {
  const raw_write bound{.table = static_cast<std::uint8_t>(from), .key = key};
  return {std::ranges::lower_bound(all, bound, before), all.end()};
}

rows covered(rows all, table from, const walk& wanted) {
  const bool bounded = wanted.reverse && !wanted.from.empty();
  const rows rest =
      starting_at(all, from, wanted.reverse ? wanted.prefix : std::max(wanted.prefix, wanted.from));
  return {rest.begin(), std::ranges::partition_point(rest, [&](const raw_write& each) {
            return each.table == from && each.key.starts_with(wanted.prefix) &&
                   (!bounded || each.key <= wanted.from);
          })};
}

// Goes through several runs' rows of one table at once, and gives each key's last write.
class merging {
 public:
  // Oldest first.
  merging(std::vector<rows> parts, bool reverse) : parts_(std::move(parts)), reverse_(reverse) {
    choose();
  }

  [[nodiscard]] const raw_write* next() const { return next_; }
  [[nodiscard]] bool next_is_by(std::string_view key) const {
    return next_ != nullptr && (reverse_ ? next_->key >= key : next_->key <= key);
  }

  const raw_write& take() {
    const raw_write& taken = *next_;
    for (rows& part : parts_) {
      if (end_of(part).key != taken.key) continue;
      part = reverse_ ? part.first(part.size() - 1) : part.subspan(1);
    }
    choose();
    return taken;
  }

 private:
  [[nodiscard]] const raw_write& end_of(rows part) const {
    return reverse_ ? part.back() : part.front();
  }

  void choose() {
    std::erase_if(parts_, [](rows part) { return part.empty(); });
    next_ = nullptr;
    for (const rows part : parts_ | std::views::reverse) {
      if (!next_is_by(end_of(part).key)) next_ = &end_of(part);
    }
  }

  std::vector<rows> parts_;
  bool reverse_;
  const raw_write* next_ = nullptr;
};

}  // namespace

overlay overlay::with(std::shared_ptr<const std::string> encoded, std::size_t tables) const {
  overlay next = *this;
  std::vector<raw_write> ascending;
  const auto end_run = [&] {
    if (!ascending.empty()) {
      next.push(std::make_shared<const run>(run{std::exchange(ascending, {}), {encoded}}));
    }
  };
  visit_writes(*encoded, [&](const raw_write& each) {
    if (each.table >= tables || !(each.erased || storable(each.key))) {
      throw failure("cannot write: a row has a table or a key that the file cannot hold");
    }
    if (!ascending.empty() && !before(ascending.back(), each)) end_run();
    ascending.push_back(each);
  });
  end_run();
  return next;
}

void overlay::push(std::shared_ptr<const run> added) {
  while (runs_.size() > sealed_ && runs_.back()->rows.size() <= 2 * added->rows.size()) {
    added = std::make_shared<const run>(merge(*runs_.back(), *added));
    runs_.pop_back();
  }
  runs_.push_back(std::move(added));
}

overlay overlay::sealed() const {
  overlay next = *this;
  next.sealed_ = runs_.size();
  return next;
}

overlay overlay::without_sealed() const {
  overlay next;
  next.runs_.assign(runs_.begin() + static_cast<std::ptrdiff_t>(sealed_), runs_.end());
  return next;
}

const raw_write* overlay::find(table from, std::string_view key) const {
  for (const auto& each : runs_ | std::views::reverse) {
    const rows rest = starting_at(each->rows, from, key);
    if (!rest.empty() && rest.front().table == from && rest.front().key == key) return rest.data();
  }
  return nullptr;
}

void overlay::scan(table from, const walk& wanted, const transaction::visitor& visit,
                   const std::function<void(const transaction::visitor&)>& scan_older) const {
  std::vector<rows> parts;
  for (const auto& each : runs_) {
    if (const rows part = covered(each->rows, from, wanted); !part.empty()) parts.push_back(part);
  }
  if (parts.empty()) return scan_older(visit);

  merging newer(std::move(parts), wanted.reverse);
  bool going = true;
  const auto visit_next = [&] {
    const raw_write& each = newer.take();
    going = each.erased || visit(each.key, each.value);
    return each.key;
  };
  scan_older([&](std::string_view key, std::string_view value) {
    while (going && newer.next_is_by(key)) {
      if (visit_next() == key) return going;
    }
    return going = going && visit(key, value);
  });
  while (going && newer.next() != nullptr) visit_next();
}

// In key order, so that LMDB stays on the pages that it has just touched.
void overlay::apply(transaction& txn) const {
  run all;
  for (const auto& each : runs_ | std::views::reverse) {
    all = all.rows.empty() ? *each : merge(*each, all);
  }
  for (const raw_write& each : all.rows) apply_write(txn, each);
}

}  // namespace troupe::state::lmdb
