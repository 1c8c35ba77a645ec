#include "net/gateway/listing.hpp"

#include <absl/strings/escaping.h>

namespace troupe::gateway {

listing::listing(const call& asked, const google::protobuf::Descriptor& shown,
                 const google::protobuf::Descriptor* whole)
    : shown_(shown),
      range_{.space = asked.only_space(),
             .prefix = asked.text("prefix"),
             .reverse = asked.flag("reverse")},
      per_page_(asked.number("per_page").value_or(0)) {
  if (!absl::WebSafeBase64Unescape(asked.text("next_token"), &range_.from)) {
    refuse(fault::invalid, "?next_token must be the X-Nomad-NextToken of an earlier reply");
  }
  const auto& expression = asked.text("filter");
  if (expression.empty()) return;
  auto compiled = spec::filter::compile(expression, whole != nullptr ? *whole : shown);
  filters_whole_ = whole != nullptr && compiled.has_value();
  if (whole != nullptr && !compiled) {
    if (auto on_shown = spec::filter::compile(expression, shown)) compiled = std::move(on_shown);
  }
  filter_ = require(std::move(compiled));
}

bool listing::matches(const google::protobuf::Message& row) const {
  return !filter_ || filter_->matches(row);
}

bool listing::add(std::string_view position, const google::protobuf::Message& row) {
  if (!has_room_for(position)) return false;
  rows_.add(row);
  return true;
}

bool listing::add(std::string_view position, std::string_view bytes) {
  if (!has_room_for(position)) return false;
  rows_.add(shown_, bytes);
  return true;
}

bool listing::has_room_for(std::string_view position) {
  if (per_page_ == 0 || rows_.size() < per_page_) return true;
  next_token_ = absl::WebSafeBase64Escape(std::string(position));
  return false;
}

}  // namespace troupe::gateway
