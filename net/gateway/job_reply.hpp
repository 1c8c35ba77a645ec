// What the resources that send commands to a job share.
#pragma once

#include <string>

#include "net/gateway/call.hpp"

namespace troupe::gateway {

// Answers the call with a JobReply.
runtime::reply<runtime::receipt> job_reply(call& asked, std::string warnings = {});

}  // namespace troupe::gateway
