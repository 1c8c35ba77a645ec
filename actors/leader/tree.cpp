#include "actors/leader/tree.hpp"

#include <algorithm>

#include "actors/access/commands.hpp"
#include "actors/leader/namespace_gate.hpp"
#include "actors/leader/narration.hpp"
#include "actors/leader/router.hpp"
#include "actors/runtime/trace.hpp"
#include "actors/variables/commands.hpp"
#include "actors/vault/protocol.hpp"

namespace troupe::leader {
namespace {

// Above any that a node has.
constexpr auto erased_generation = std::numeric_limits<std::uint64_t>::max();

error deposed(const state::journal& log) {
  std::string trouble = log.trouble();
  return {fault::unavailable,
          trouble.empty() ? "leadership was lost: try again" : std::move(trouble)};
}

void give(const state::journal& log, std::vector<runtime::answer>& answers, std::uint64_t index,
          bool applied) {
  for (auto& [reply, outcome] : answers) {
    if (!applied) outcome = tl::unexpected(deposed(log));
    if (outcome && outcome->index == 0) outcome->index = index;
    if (outcome && outcome->job_modify_index == 0) outcome->job_modify_index = index;
    reply(std::move(outcome));
  }
}

}  // namespace

tree::tree(runtime::system& actors, state::store& records, state::journal& log, settings config)
    : actors(actors),
      records(records),
      log(log),
      config(std::move(config)),
      elected_at(actors.now()),
      term_(log.last().term) {}

void tree::start() {
  const auto self = shared_from_this();
  jobs = supervise_jobs(self);
  evaluations = supervise_evaluations(self);
  deployments = supervise_deployments(self);
  nodes = supervise_nodes(self);
  allocations = supervise_allocations(self);
  placer = supervise_placer(self);
  registry = supervise_registry(self);
  namespaces = std::make_shared<namespace_gate>();
  access = supervise_access(self);
  if (config.keys) variables = supervise_variables(self);
  if (config.vault) vault_tokens = supervise_vault_tokens(self);
  collector = supervise_collector(self);
  placer->wake(only);
  access->wake(only);
  collector->wake(only);
  if (variables) variables->wake(only);
  if (vault_tokens) vault_tokens->wake(only);
}

void tree::stop() {
  for (const auto& kind : rosters()) kind->stop();
}

std::vector<std::shared_ptr<runtime::roster>> tree::rosters() const {
  std::vector<std::shared_ptr<runtime::roster>> all{
      jobs, evaluations, deployments, nodes, allocations, placer, registry, access, collector};
  if (variables) all.push_back(variables);
  if (vault_tokens) all.push_back(vault_tokens);
  return all;
}

bool tree::grants_hold(const evaluation::plan& made, const exclusive& /*held*/) const {
  if (made.placer_epoch && *made.placer_epoch != placer_epoch_) return false;
  return std::ranges::all_of(made.node_generations, [&](const auto& granted) {
    const auto found = node_generations_.find(granted.first);
    return found == node_generations_.end() || found->second == granted.second;
  });
}

void tree::end_placer_epoch() {
  const auto held = lock();
  ++placer_epoch_;
}

void tree::note_generations(const state::change& appended) {
  for (const auto& fact : appended.facts()) {
    if (const auto* node = std::get_if<state::shared<pb::Node>>(&fact.value)) {
      node_generations_[(*node)->id()] = fact.erased ? erased_generation : (*node)->generation();
    }
  }
}

void tree::commit(runtime::context& actor, runtime::step& decided, const state::job_key* writer,
                  exclusive held) {
  std::optional<state::ticket> ticket;
  if (!decided.change.empty()) {
    if (!held) held = lock();
    ticket = log.append(decided.change, term_);
    if (ticket) {
      note_generations(decided.change);
      if (runtime::current_step() != 0) narrate(decided.change);
      route(*this, decided.change, writer);
    }
  } else if (!decided.answers.empty()) {
    ticket = state::ticket{term_, log.last().index};
  }
  if (held) held.unlock();

  if (!ticket) {
    give(log, decided.answers, 0, false);
  } else if (!decided.answers.empty()) {
    auto answer = [&log = log, answers = std::move(decided.answers), index = ticket->index](
                      bool applied) mutable { give(log, answers, index, applied); };
    if (decided.change.empty()) {
      // No entry will show that it was decided by a leader that had not been replaced.
      log.when_confirmed(
          [&log = log, awaited = *ticket, answer = std::move(answer)](bool leading) mutable {
            leading ? log.when_applied(awaited, std::move(answer)) : answer(false);
          });
    } else {
      log.when_applied(*ticket, std::move(answer));
    }
  }
  decided.finished ? actor.retire() : actor.wake_at(decided.wake_at);
}

void tree::when_durable(std::function<void()> then) {
  log.when_applied({term_, log.last().index}, [then = std::move(then)](bool applied) {
    if (applied) then();
  });
}

runtime::supervision tree::supervision_of(std::string kind) {
  return {.kind = std::move(kind),
          .gate = [self = shared_from_this()](auto then) { self->when_durable(std::move(then)); }};
}

}  // namespace troupe::leader
