// Takes the connections to ports that use TLS, and looks at how each begins before gRPC gets it.
// gRPC 1.51 cannot set a least version of TLS, serve a port both with and without it, or say who
// came in plain text.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "state/base/result.hpp"
#include "state/base/time.hpp"

namespace troupe::rpc {

enum class greeting { plain_text, older_tls, tls13 };

class doorman {
 public:
  // Runs on the doorman's thread. If it returns true, the descriptor is its own.
  using usher = std::function<bool(greeting, int descriptor, const std::string& address)>;

  // A caller that has not shown its greeting within `patience` is dropped.
  static std::unique_ptr<doorman> hire(duration patience, usher admit);
  virtual ~doorman() = default;

  // Before start(). `address` is "host:port". Returns the port.
  virtual result<int> open(const std::string& address) = 0;
  virtual void start() = 0;
};

}  // namespace troupe::rpc
