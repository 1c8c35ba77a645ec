#pragma once

#include <spdlog/common.h>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace troupe::gateway {

// The agent's log, as /v1/agent/monitor reads it. Safe from any thread.
class log_tap {
 public:
  struct listener {
    spdlog::level::level_enum least = spdlog::level::info;  // It may be below the log's own.
    bool as_json = false;
    // Called with the log locked, so it must neither log nor block.
    std::function<void(std::string_view line)> hear;
  };

  // Listens until the result is dropped.
  [[nodiscard]] virtual std::shared_ptr<void> listen(listener added) = 0;
  // The log_level that is in force.
  [[nodiscard]] virtual std::string level_name() = 0;

 protected:
  ~log_tap() = default;
};

}  // namespace troupe::gateway
