#pragma once

#include <mutex>

#include "actors/client/disk_source.hpp"
#include "actors/runtime/system.hpp"
#include "net/http/exchange.hpp"
#include "net/workers.hpp"

namespace troupe::rpc {

// Downloads another node's ephemeral disk from the API, like any other caller.
class disk_fetcher final : public client::disk_source {
 public:
  // `ask` takes a request to the servers.
  disk_fetcher(runtime::system& timers, http::handler ask);

  // The node's own, which lets it have the disks that its allocations take over.
  void present(std::string token);
  void fetch(request wanted, runtime::reply<void> done) override;
  // Call it once the transport has stopped. Afterwards no earlier fetch answers.
  void stop();

 private:
  runtime::system& timers_;
  http::handler ask_;
  std::mutex mutex_;
  std::string token_;
  bool stopped_ = false;
  net::workers writer_{1};
};

}  // namespace troupe::rpc
