// Reads of the store, which may wait for a change: Nomad's blocking queries.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "net/gateway/call.hpp"
#include "net/gateway/topics.hpp"
#include "state/store/snapshot.hpp"

namespace troupe::gateway {

struct page {
  std::string json;
  std::string next_token;
};

// What a request would read. It lasts no longer than the call and snapshot that it came from.
struct view {
  std::uint64_t index = 0;       // Grows whenever the reply changes.
  std::vector<topic> topics;     // One of these is published whenever it does.
  std::function<page()> render;  // Refuses if there is nothing to show.
};

using reader = view (*)(const call&, const state::snapshot&);

// A view that any record of these kinds may change.
template <class... Records>
view table_view(const state::snapshot& records, std::function<page()> render) {
  return {
      std::max({records.index_of<Records>()...}), {table_topic<Records>()...}, std::move(render)};
}

// A view of one record, which may be missing.
template <class Record>
view record_view(const state::snapshot& records, const state::shared<Record>& found, topic watched,
                 std::function<page()> render) {
  return {found ? found->modify_index() : records.index_of<Record>(), {watched}, std::move(render)};
}

inline page page_of(const google::protobuf::Message& message) { return {json::encode(message)}; }

// Answers at once, or when the view's index passes ?index, or when ?wait is over. With `reusable`
// the rendering is kept for the next request like it.
void serve_view(call& asked, reader read, bool reusable);

// Answers if the store has not changed since the last request like it.
bool serve_unchanged(const call& asked);

}  // namespace troupe::gateway
