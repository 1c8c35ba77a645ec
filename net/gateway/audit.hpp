// Records who asked for what, when, from where, and how it ended. See docs/audit.md.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "net/gateway/call.hpp"

namespace troupe::gateway {

// Takes one whole line at a time.
using audit_sink = std::function<result<>(std::string_view)>;

// An `enforced` log fails a request that it cannot record.
std::shared_ptr<audit_log> make_audit_log(const pb::AgentConfig::Audit& config, audit_sink append,
                                          bool enforced);

// As admit(), and the request is recorded whether it is admitted or not.
void admit_audited(call& asked, std::function<void(call&)> then);

// Records one of the reads that /v1/watch makes as a request of its own. Refuses if it must not
// be answered without that.
void audit_view(call& asked, int status);

}  // namespace troupe::gateway
