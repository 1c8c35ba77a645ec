#pragma once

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

  void fetch(request wanted, runtime::reply<void> done) override;

 private:
  runtime::system& timers_;
  http::handler ask_;
  net::workers writer_{1};
};

}  // namespace troupe::rpc
