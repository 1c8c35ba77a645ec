// What the reconciler wants done, before the placer has said what is possible.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actors/evaluation/protocol.hpp"
#include "actors/evaluation/reasons.hpp"

namespace troupe::evaluation {

// What becomes of the allocation that a new one follows, if the new one is granted a node.
enum class succession {
  link,       // It is stopping anyway.
  stop,       // It goes on as it is unless replaced.
  set_aside,  // It is unreachable, and may come back.
};

struct opening {
  pb::Placement draft;
  placer::ask ask;
  const state::allocation* predecessor = nullptr;
  succession fate = succession::link;
  const char* why = "";
};

// The openings of one group at one version.
struct batch {
  state::shared<pb::JobVersion> version;
  std::string group;
  std::vector<opening> openings;
  // For system jobs: the pattern for each node that has no holder, and whom it follows there.
  std::optional<pb::Placement> everywhere;
  std::vector<std::string> covered_nodes;
  std::map<std::string, const state::allocation*> predecessors;
};

struct intent {
  std::vector<batch> batches;
  std::map<std::string, edit> edits;
  std::vector<delay> delays;
  std::optional<pb::Deployment> deployment;
  std::map<std::string, job::group_updates> updates;
  bool paced = false;

  pb::Placement& amend(const state::allocation& member);
  void halt(const state::allocation& member, const char* why);
  batch& batch_for(const state::shared<pb::JobVersion>& version, const std::string& group);
};

// Answers what both reconcilers ask about one group of the current version.
class group_view {
 public:
  group_view(const brief& given, const pb::TaskGroup& group, const std::set<std::string>& misfits,
             instant now, intent& out);

  bool outdated(const state::allocation& member) const;
  // Whether it cannot move to the current version in place.
  bool must_be_replaced(const state::allocation& member);
  bool misfit(const state::allocation& member) const { return misfits_.contains(member.id()); }

  // Stops an allocation that has to leave whatever else happens: preempted, lost, asked to stop
  // or forced off its node. False if it may stay.
  bool vacate(const state::allocation& member);
  void migrate(const state::allocation& member);

  pb::Placement draft(const pb::JobVersion& version) const;
  // Leaves it running, and moves it to the current version if it is not there: true if so.
  bool keep(const state::allocation& member);

  const brief& given;
  const pb::TaskGroup& group;
  const instant now;
  intent& out;
  job::group_updates& counts;

 private:
  void describe(pb::Placement& placement, const pb::JobVersion& version) const;

  const std::set<std::string>& misfits_;
  std::map<std::uint64_t, bool> destructive_;  // By revision.
};

}  // namespace troupe::evaluation
