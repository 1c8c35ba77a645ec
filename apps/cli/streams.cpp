#include "apps/cli/streams.hpp"

#include "apps/cli/failure.hpp"
#include "net/api.pb.h"
#include "state/json/codec.hpp"

namespace troupe::cli {

std::string last_lines(const end_reader& read_end, std::int64_t count) {
  if (count == 0) return "";
  for (std::int64_t window = 4096;; window *= 4) {
    std::string text = read_end(window);
    std::int64_t found = 0;
    // A newline at the very end starts no line.
    for (auto start = std::ssize(text) - 1; start > 0; --start) {
      if (text[start - 1] == '\n' && ++found == count) return text.substr(start);
    }
    if (std::ssize(text) < window) return text;
  }
}

byte_sink unframe(byte_sink sink) {
  return [sink = std::move(sink), frame = std::string(), quoted = false,
          escaped = false](std::string_view bytes) mutable {
    for (const char byte : bytes) {
      frame += byte;
      if (byte == '"' && !escaped) quoted = !quoted;
      escaped = byte == '\\' && !escaped;
      // Frames hold no nested object, so any brace outside a string ends one.
      if (byte != '}' || quoted) continue;
      pb::FileFrame decoded;
      must(json::decode(std::exchange(frame, {}), decoded));
      sink(decoded.data());
    }
  };
}

}  // namespace troupe::cli
