// Keeps a driver's fingerprint in step with its engine.
#pragma once

#include <functional>
#include <mutex>

#include "drivers/docker/site.hpp"

namespace troupe::drivers::docker {

class probe {
 public:
  // Until the engine answers, it gives what the last agent found, so that a restart changes
  // nothing.
  explicit probe(site& home);

  pb::DriverInfo fingerprint() const;
  void begin(std::function<void()> changed, std::function<void()> reached);

 private:
  void look();
  void ask();
  result<pb::DriverInfo> describe() const;
  void report(const result<pb::DriverInfo>& found);

  site& home_;
  std::function<void()> changed_;
  std::function<void()> reached_;  // Each time that the engine comes within reach.
  bool was_reached_ = false;
  bool is_reached_ = false;
  mutable std::mutex mutex_;
  pb::DriverInfo known_;
};

}  // namespace troupe::drivers::docker
