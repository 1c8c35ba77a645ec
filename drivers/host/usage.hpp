#pragma once

#include <chrono>
#include <filesystem>
#include <mutex>
#include <string>
#include <vector>

#include "drivers/views.pb.h"
#include "state/base/result.hpp"

namespace troupe::drivers {

pb::HostMemory memory_usage();

result<pb::HostDisk> disk_holding(const std::filesystem::path& path);

// Measures the machine only when asked. Safe from any thread.
class host_meter {
 public:
  host_meter(std::filesystem::path alloc_dir, double core_mhz);

  // Processor use is the average since an earlier call at least a second ago, or since the start.
  result<pb::HostUsage> measure();

 private:
  struct core_ticks {
    std::string name;
    double user = 0;
    double system = 0;
    double idle = 0;
    double total = 0;
  };
  struct sample {
    std::vector<core_ticks> cores;
    std::chrono::steady_clock::time_point taken;
  };

  static sample take_sample();
  void add_cpu(pb::HostUsage& usage);

  std::filesystem::path alloc_dir_;
  double core_mhz_;
  std::mutex mutex_;
  sample older_;
  sample newer_;
};

}  // namespace troupe::drivers
