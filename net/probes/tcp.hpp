#pragma once

#include <memory>
#include <string>

#include "actors/client/services/prober.hpp"

namespace troupe::probes {

class tcp_prober {
 public:
  tcp_prober();
  ~tcp_prober();

  void connect(const std::string& host, int port, duration timeout,
               client::services::prober::answer done);

 private:
  struct engine;
  std::unique_ptr<engine> engine_;
};

}  // namespace troupe::probes
