// The steps of troupe-fetch, which gets one artifact. It is a program of its own so that the agent
// loads no libcurl, and can end a download at any moment.
#pragma once

#include "drivers/fetch/order.pb.h"
#include "drivers/files/folder.hpp"
#include "spec/job/artifact.hpp"

namespace troupe::fetch {

// Each fills the empty folder `tree` of the staging folder, which is also the working folder.
result<> get_over_http(const pb::FetchOrder& order, const spec::artifact_source& source,
                       const drivers::folder& staging);
result<> get_with_git(const pb::FetchOrder& order, const spec::artifact_source& source,
                      const drivers::folder& staging);

}  // namespace troupe::fetch
