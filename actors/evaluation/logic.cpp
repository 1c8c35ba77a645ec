#include "actors/evaluation/logic.hpp"

#include "actors/evaluation/reconcile.hpp"
#include "state/base/overloaded.hpp"

namespace troupe::evaluation {
namespace {

placer::request request_for(const evaluation& self, const std::string& key) {
  const auto& given = self.task->given;
  placer::request asked{.evaluation = key,
                        .job = given.job,
                        .attempt = given.attempt,
                        .dry_run = self.task->preview.has_value(),
                        .follow_nodes = given.current->job().type() == "system"};
  for (const auto& each : self.wanted.batches) {
    auto& group = asked.groups.emplace_back(placer::group_request{
        .version = each.version,
        .group = each.group,
        .everywhere = each.everywhere.has_value(),
        .covered_nodes = each.covered_nodes,
    });
    for (const auto& wanted : each.openings) group.asks.push_back(wanted.ask);
  }
  for (const auto& [id, change] : self.wanted.edits) {
    if (change.after.desired_status() != pb::DESIRED_RUN) asked.stopping.push_back(id);
  }
  return asked;
}

opening opening_on(const batch& wanted, const std::string& node_id) {
  const auto before = wanted.predecessors.find(node_id);
  return {.draft = wanted.everywhere.value(),
          .predecessor = before == wanted.predecessors.end() ? nullptr : before->second};
}

pb::Placement fulfil(intent& wanted, const opening& filled, pb::Placement granted) {
  granted.MergeFrom(filled.draft);
  if (filled.predecessor == nullptr) return granted;
  granted.set_previous_allocation(filled.predecessor->id());
  if (filled.fate == succession::stop) wanted.halt(*filled.predecessor, filled.why);
  auto& before = wanted.amend(*filled.predecessor);
  before.set_next_allocation(granted.id());
  if (filled.fate == succession::set_aside) before.set_role(pb::ROLE_UNREACHABLE);
  return granted;
}

plan assemble(intent& wanted, const std::string& key, placer::answer* given, instant now) {
  plan made{.evaluation = key, .paced = wanted.paced};
  if (given != nullptr) made.placer_epoch = given->epoch;
  for (std::size_t i = 0; i < wanted.batches.size(); ++i) {
    const auto& asked = wanted.batches[i];
    auto& heard = given->groups.at(i);
    for (auto& grant : heard.grants) {
      const auto node_id = grant.placement.node_id();
      made.node_generations[node_id] = grant.node_generation;
      auto& placed = made.placed.emplace_back(
          grant.ask < 0 ? fulfil(wanted, opening_on(asked, node_id), std::move(grant.placement))
                        : fulfil(wanted, asked.openings.at(grant.ask), std::move(grant.placement)));
      placed.set_create_time(to_nanos(now));
      placed.set_modify_time(to_nanos(now));
    }
    if (heard.unplaced == 0) continue;
    made.queued[asked.group] += heard.unplaced;
    made.failures[asked.group] = std::move(heard.failure);
  }
  for (auto& [id, change] : wanted.edits) made.edits.push_back(std::move(change));
  made.delays = std::move(wanted.delays);
  made.deployment = std::move(wanted.deployment);
  return made;
}

step conclude(evaluation& self, const std::string& key, placer::answer* given, instant now) {
  auto& preview = self.task->preview;
  // Counted before grants stop their predecessors, which would make each update a stop as well.
  if (preview) preview->updates = self.wanted.updates;
  auto made = assemble(self.wanted, key, given, now);
  if (!preview) return {.to_job = std::move(made)};

  const bool everywhere = state::runs_everywhere(self.task->given.current->job().type());
  for (const auto& placed : made.placed) {
    auto& counts = preview->updates[placed.task_group()];
    counts.preemptions += placed.preempts_size();
    if (everywhere) ++counts.place;
    preview->preempted.insert(preview->preempted.end(), placed.preempts().begin(),
                              placed.preempts().end());
  }
  for (auto& [group, counts] : preview->updates) {
    if (everywhere)
      counts.place = std::max(0, counts.place + made.queued[group] - counts.destructive);
  }
  preview->failures = std::move(made.failures);
  return {.preview = std::move(preview), .finished = true};
}

step compare(evaluation& self, const std::string& key, const std::vector<std::string>& misfits,
             instant now, entropy& random) {
  self.wanted = reconcile(self.task->given, {misfits.begin(), misfits.end()}, now, random);
  if (self.wanted.batches.empty()) return conclude(self, key, nullptr, now);
  return {.to_placer = request_for(self, key)};
}

}  // namespace

step decide(evaluation& self, const std::string& key, message event, instant now, entropy& random) {
  return std::visit(
      overloaded{
          [&](begin& task) -> step {
            const auto& given = self.task.emplace(std::move(task)).given;
            auto doubtful = to_survey(given);
            if (doubtful.empty()) return compare(self, key, {}, now, random);
            return {.to_placer = placer::survey{key, given.current, std::move(doubtful)}};
          },
          [&](placer::findings& found) {
            return self.task ? compare(self, key, found.misfits, now, random) : step{};
          },
          [&](placer::answer& given) {
            return self.task ? conclude(self, key, &given, now) : step{};
          },
          // The release follows this actor's own request, so no hold can outlive it.
          [&](dismiss) { return step{.to_placer = placer::release{key}, .finished = true}; },
      },
      event);
}

}  // namespace troupe::evaluation
