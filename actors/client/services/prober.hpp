// The checks that need more of the network than HTTP. net/ implements it.
#pragma once

#include <functional>
#include <string>

#include "state/base/result.hpp"
#include "state/base/time.hpp"

namespace troupe::client::services {

struct grpc_question {
  std::string address;  // "host:port"
  std::string service;  // Empty for the server as a whole.
  bool use_tls = false;
  bool verify = true;
  std::string server_name;
  duration timeout{};
};

// Each call returns at once, and answers once on another thread, by its timeout. A failure to reach
// the address is fault::unavailable.
class prober {
 public:
  using answer = std::function<void(result<>)>;

  virtual ~prober() = default;
  virtual void connect(const std::string& host, int port, duration timeout, answer done) = 0;
  // By gRPC's standard health service. Anything but SERVING is a failure.
  virtual void ask_health(const grpc_question& asked, answer done) = 0;
};

}  // namespace troupe::client::services
