#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "net/http/exchange.hpp"

namespace troupe::gateway {

// Recent renderings, so that many readers of the same state cost one. Safe from any thread.
class reply_cache {
 public:
  struct entry {
    std::uint64_t index = 0;       // Of what was read: it is good for as long as that stays.
    std::uint64_t checked_at = 0;  // The whole store's index when that was last found to hold.
    http::body json;
    std::string next_token;
  };

  [[nodiscard]] std::optional<entry> find(const std::string& key) const {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(key);
    if (found == entries_.end()) return std::nullopt;
    return found->second;
  }

  // When full it starts afresh, which costs each reader one rendering.
  void keep(const std::string& key, entry fresh) {
    const auto size = weight(key, fresh);
    if (size > max_bytes / 2) return;
    const std::scoped_lock lock(mutex_);
    if (const auto old = entries_.extract(key)) bytes_ -= weight(key, old.mapped());
    if (bytes_ + size > max_bytes) {
      entries_.clear();
      bytes_ = 0;
    }
    bytes_ += size;
    entries_.emplace(key, std::move(fresh));
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    entries_.clear();
    bytes_ = 0;
  }

 private:
  static constexpr std::size_t max_bytes = std::size_t{32} << 20U;

  static std::size_t weight(const std::string& key, const entry& kept) {
    return key.size() + kept.json->capacity() + (2 * sizeof(entry));
  }

  mutable std::mutex mutex_;
  std::unordered_map<std::string, entry> entries_;
  std::size_t bytes_ = 0;
};

}  // namespace troupe::gateway
