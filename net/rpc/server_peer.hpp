#pragma once

#include <memory>

#include "actors/runtime/system.hpp"
#include "drivers/http/peer.hpp"
#include "net/http/exchange.hpp"

namespace troupe::rpc {

// The servers' API as a node's own code calls it. `forward` takes a request to a server.
std::shared_ptr<drivers::http::peer> make_server_peer(runtime::system& timers,
                                                      http::handler forward);

}  // namespace troupe::rpc
