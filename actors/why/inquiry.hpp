// What the files of this folder share while they explain one subject.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "actors/why/why.hpp"
#include "spec/text/words.hpp"

namespace troupe::why {

using spec::for_shell;
using spec::namespace_flag;
using state::short_id;

// A job's records.
struct dossier {
  state::job_key key;
  state::shared<pb::JobHead> head;
  state::shared<pb::JobVersion> version;
  state::shared<pb::Deployment> deployment;    // The latest; null if there is none.
  std::vector<state::allocation> allocations;  // By group and index.
  std::vector<state::shared<pb::Evaluation>> open_evaluations;

  const pb::Job& job() const { return version ? version->job() : pb::Job::default_instance(); }
  // An empty one if the current version lacks it.
  const pb::TaskGroup& group(const std::string& name) const;
};

class inquiry {
 public:
  inquiry(const state::snapshot& stored, const testimony& given, instant present,
          const sight& allowed)
      : records(stored), heard(given), now(present), asker(allowed) {}

  const state::snapshot& records;
  const testimony& heard;
  const instant now;
  const sight& asker;
  questions open;

  const dossier& file_on(const state::job_key& job);
  // Adds a cause if the actor is failing or hung.
  void blame_actor(pb::Reason& reason, std::string_view kind, const std::string& key) const;

 private:
  std::map<state::job_key, dossier> files_;
};

// The parts of a pb::Reason.
struct saying {
  std::string_view wait;
  std::string text;
  std::int64_t since = 0;
  std::int64_t deadline = 0;
  std::string ends;
  std::string remedy;
};

pb::Reason say(std::string_view kind, const std::string& id, saying said);
inline void add_cause(pb::Reason& effect, pb::Reason cause) {
  *effect.add_causes() = std::move(cause);
}

using members = std::vector<const state::allocation*>;

// Explains the first few, and counts the others.
void add_causes(pb::Reason& effect, const members& all,
                const std::function<pb::Reason(const state::allocation&)>& explain_one);

// Such as "1 node lacks" and "2 nodes lack".
std::string counted(std::int64_t count, std::string_view one, std::string_view many);

pb::Reason explain_job(inquiry& asking, const dossier& file);
pb::Reason explain_evaluation(inquiry& asking, const pb::Evaluation& evaluation);
pb::Reason explain_deployment(inquiry& asking, const pb::Deployment& deployment);
pb::Reason explain_node(inquiry& asking, const pb::Node& node);
// How the node stands, if it is not ready.
pb::Reason explain_absence(const pb::Node& node);

// For each group that has unplaced allocations, or only for the one named.
std::vector<pb::Reason> explain_unplaced(inquiry& asking, const dossier& file,
                                         const std::string& only_group = "");
// For a system job, which leaves no blocked evaluation for the nodes that do not suit it.
void add_unsuitable_nodes(const inquiry& asking, pb::Reason& reason, const pb::Job& job,
                          const pb::TaskGroup& group);

// Whether, by the records, it has yet to start, stop, move, be judged or be replaced.
bool is_unsettled(const dossier& file, const state::allocation& member);
// With what holds it back among its siblings: a rollout or a migration.
pb::Reason explain_allocation(inquiry& asking, const state::allocation& member);
// Without that, so that no chain can come back to where it began.
pb::Reason explain_alone(inquiry& asking, const state::allocation& member);
pb::Reason explain_ending(inquiry& asking, const state::allocation& member);
// Why a task last failed or restarted.
pb::Reason explain_setback(const state::allocation& member, const std::string& name,
                           const pb::TaskState& task);

inline bool is_healthy(const state::allocation& member) {
  return member.verdict() != nullptr && member.verdict()->healthy();
}
inline bool is_live(const state::allocation& member) {
  return member.wanted() && !member.finished();
}

}  // namespace troupe::why
