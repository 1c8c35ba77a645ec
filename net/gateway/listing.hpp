#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "net/gateway/call.hpp"
#include "net/gateway/view.hpp"
#include "spec/filter/filter.hpp"
#include "state/store/snapshot.hpp"

namespace troupe::gateway {

// One page of a list, by the request's namespace, prefix, filter, per_page, next_token and reverse.
class listing {
 public:
  // Where rows are shown in short, a filter may name the fields of the `whole` record instead.
  listing(const call& asked, const google::protobuf::Descriptor& shown,
          const google::protobuf::Descriptor* whole = nullptr);

  [[nodiscard]] const state::range& range() const { return range_; }
  [[nodiscard]] bool filters() const { return filter_.has_value(); }
  [[nodiscard]] bool filters_whole() const { return filters_whole_; }
  // The whole record if filters_whole(), and otherwise the shown one.
  [[nodiscard]] bool matches(const google::protobuf::Message& row) const;

  // Each adds a row without filtering it, and says whether the scan should go on.
  bool add(std::string_view position, const google::protobuf::Message& row);
  bool add(std::string_view position, std::string_view bytes);

  // Lists stored records as they are: those that pass the filter, and `wanted` if it is given.
  template <class Record>
  page of_records(const state::snapshot& records,
                  const std::function<bool(const Record&)>& wanted = {}) {
    records.scan<Record>(range_, [&](const state::row<Record>& row) {
      if (filters() || wanted) {
        const auto record = row.parse();
        if (!matches(*record) || (wanted && !wanted(*record))) return true;
      }
      return add(row.position, row.bytes);
    });
    return finish();
  }

  page finish() { return {rows_.finish(), std::move(next_token_)}; }

 private:
  bool has_room_for(std::string_view position);

  const google::protobuf::Descriptor& shown_;
  state::range range_;
  std::optional<spec::filter> filter_;
  bool filters_whole_ = false;
  std::size_t per_page_ = 0;
  json_list rows_;
  std::string next_token_;
};

}  // namespace troupe::gateway
