// Bounds the memory that large replies take while they wait for their readers, in all of a process.
#pragma once

#include <cstddef>
#include <string_view>

#include "net/http/exchange.hpp"

namespace troupe::http::outbox {

// Smaller replies are never refused. The limit on connections bounds them.
inline constexpr std::size_t large_bytes = std::size_t{64} << 10U;
inline constexpr int refusal_status = 429;
inline constexpr std::string_view refusal = "too many large replies are waiting for their readers";

// The same text, which counts for as long as it is held, and once however many readers share it.
// Null if there is no room.
body admit(body whole);
bool is_full();

}  // namespace troupe::http::outbox
