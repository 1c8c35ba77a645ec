#include "net/http/outbox.hpp"

#include <atomic>
#include <mutex>
#include <unordered_map>

namespace troupe::http::outbox {
namespace {

constexpr std::size_t max_bytes = std::size_t{256} << 20U;

std::mutex mutex;
std::unordered_map<const std::string*, int> readers;
std::atomic<std::size_t> bytes = 0;

}  // namespace

body admit(body whole) {
  const auto* text = whole.get();
  if (text->size() <= large_bytes) return whole;
  {
    const std::scoped_lock lock(mutex);
    if (!readers.contains(text)) {
      if (is_full()) return nullptr;
      bytes += text->size();
    }
    ++readers[text];
  }
  return {text, [whole = std::move(whole)](const std::string* sent) {
            const std::scoped_lock lock(mutex);
            if (--readers[sent] > 0) return;
            readers.erase(sent);
            bytes -= sent->size();
          }};
}

bool is_full() { return bytes >= max_bytes; }

}  // namespace troupe::http::outbox
