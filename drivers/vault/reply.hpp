#pragma once

#include "drivers/http/peer.hpp"
#include "drivers/vault/wire.pb.h"

namespace troupe::drivers::vault {

// What Vault said of a token. It fails as invalid for status 400, as forbidden for 403, and
// otherwise as unavailable, in words that can follow a colon.
result<pb::VaultReply> read_reply(const result<http::response>& reply);

}  // namespace troupe::drivers::vault
