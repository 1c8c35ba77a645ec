// How servers with no cluster agree on founding exactly one.
//
// Of those that answer each other, the one with the lowest ID proposes them all as founders. Each
// pledges itself to one proposal, and only the proposer's own word frees it. The proposer founds
// once all are pledged, and the rest follow when they hear that it has. So two foundings never
// share a server. One that has heard of a cluster in its region waits to be added to that.
#pragma once

#include <string>
#include <vector>

#include "net/cluster/cluster.pb.h"
#include "state/base/entropy.hpp"

namespace troupe::cluster {

struct intent {
  // As in a greeting.
  std::string proposal;
  google::protobuf::RepeatedPtrField<pb::Seat::Founder> founders;
  std::string backs;
  std::string proposer;  // The RPC address of the server whose proposal it backs.

  std::string joins;    // The cluster that it will take messages from.
  bool founds = false;  // It is time to become one of the `founders` of that cluster.
  std::string waits_for;
};

struct neighbour {
  const pb::Greeting* said = nullptr;  // The latest.
  bool answers = false;
};

// `others` are of this region. Until `all_tried`, some address has neither answered nor failed.
intent decide_founding(intent last, const pb::ServerRecord& self, int expect,
                       const std::vector<neighbour>& others, bool all_tried, entropy& ids);

}  // namespace troupe::cluster
