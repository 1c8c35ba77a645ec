#include "net/gateway/inspection/trace_stream.hpp"

#include <spdlog/spdlog.h>

#include "actors/runtime/trace.hpp"
#include "net/gateway/call.hpp"

namespace troupe::gateway::inspection {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t usual_limit = 10'000;
constexpr std::uint64_t highest_limit = 1'000'000;
constexpr std::size_t most_unsent = 10'000;
// Steps are held this long. By then the records that one wrote, and with them their names, can be
// read.
constexpr duration batch_interval = 50ms;
constexpr duration longest_silence = 1s;
constexpr duration longest_write = 30s;

// All that the actors' threads touch.
struct backlog {
  std::mutex mutex;
  std::vector<runtime::trace_step> steps;
  std::uint64_t left = 0;
  bool overflowed = false;
  std::atomic<bool> writing = false;
  std::atomic<bool> reader_gone = false;

  void add(const runtime::trace_step& step) {
    const std::lock_guard lock(mutex);
    if (left == 0) return;
    overflowed = overflowed || steps.size() == most_unsent;
    if (overflowed) return;
    --left;
    steps.push_back(step);
  }

  // Call it with the lock held.
  std::vector<runtime::trace_step> take_until(instant latest) {
    const auto young =
        std::ranges::find_if(steps, [&](const auto& step) { return step.at > latest; });
    std::vector taken(std::make_move_iterator(steps.begin()), std::make_move_iterator(young));
    steps.erase(steps.begin(), young);
    return taken;
  }
};

std::string lines_for(const scope& actors, const std::vector<runtime::trace_step>& steps) {
  std::string lines;
  for (const auto& step : steps) {
    const address where{actors.kind_named(step.kind), step.key};
    pb::TraceStep shown;
    shown.set_number(step.number);
    shown.set_cause(step.cause);
    shown.set_time(to_nanos(step.at));
    shown.set_took(step.took.count());
    shown.set_kind(step.kind);
    // In an agent that is both, a step on the leader can cause one on the client.
    if (!where.is_root()) {
      shown.set_path(actors.path_of(where));
      shown.set_name(actors.name_of(where));
    }
    shown.set_message(std::string(step.message));
    shown.set_was(std::string(step.was));
    shown.set_became(std::string(step.became));
    shown.mutable_notes()->Add(step.notes.begin(), step.notes.end());
    json::append(lines, shown);
    lines += '\n';
  }
  return lines;
}

// Each turn hands itself on to the next. When one does not, the trace and the reply are dropped.
struct pump {
  std::shared_ptr<backlog> queue;
  std::shared_ptr<void> following;
  instant written_at;

  void operator()(call& asked) const {
    if (queue->reader_gone) return;
    const auto now = asked.agent.timers->now();
    const auto quiet = now - written_at;
    if (queue->writing) {
      if (quiet < longest_write) return asked.after(batch_interval, *this);
      return spdlog::warn("a trace of {:?} is cut off: its reader has stopped", asked.text("path"));
    }
    std::unique_lock lock(queue->mutex);
    std::string_view end;
    if (queue->left == 0) end = "it has reached its limit of steps";
    if (queue->overflowed) end = "its reader could not keep up";
    const auto steps = queue->take_until(end.empty() ? now - batch_interval : instant::max());
    lock.unlock();
    if (steps.empty() && end.empty() && quiet < longest_silence) {
      return asked.after(batch_interval, *this);
    }
    if (asked.text("node_id").empty() && !asked.agent.leader->leading()) {
      return finish(asked, "", "this server is no longer the leader");
    }
    auto lines = steps.empty() ? std::string("{}\n") : lines_for(*scope_for(asked), steps);
    if (!end.empty()) return finish(asked, lines, end);
    queue->writing = true;
    asked.out->write(std::move(lines), [shared = queue] { shared->writing = false; });
    asked.after(batch_interval, pump{queue, following, now});
  }

  static void finish(call& asked, const std::string& lines, std::string_view end) {
    asked.out->write(fmt::format("{}{{\"End\":\"{}\"}}\n", lines, end),
                     [out = asked.out] { out->end(); });
  }
};

// On a client, an allocation's runner stands for its tasks too, whose drivers it never hears from.
runtime::tracer::subject matcher_for(const scope& actors, const address& subject) {
  std::vector<std::string> kinds;
  const bool whole_family = subject.is_actor() && actors.kind_of(subject) == "allocation-runner";
  for (const auto& roster : actors.rosters) {
    if (subject.is_root() || whole_family || roster->kind() == actors.kind_of(subject)) {
      kinds.push_back(roster->kind());
    }
  }
  return [kinds, whole_family, wanted = subject.key](std::string_view kind, std::string_view key) {
    return (wanted.empty() || (whole_family ? key.substr(0, key.find('/')) : key) == wanted) &&
           std::ranges::find(kinds, kind) != kinds.end();
  };
}

}  // namespace

void stream_trace(call& asked, const scope& actors, const address& subject) {
  const auto queue = std::make_shared<backlog>();
  queue->left = asked.number("limit").value_or(usual_limit);
  if (queue->left == 0 || queue->left > highest_limit) {
    refuse(fault::invalid, "?limit must be from 1 to {}", highest_limit);
  }
  auto following = asked.agent.timers->traces().follow(
      matcher_for(actors, subject), [queue](const auto& step) { queue->add(step); });
  if (!following) {
    refuse(fault::overloaded, "this agent has {} traces on already", runtime::tracer::most_traces);
  }
  asked.out->on_gone([queue] { queue->reader_gone = true; });
  asked.out->begin({200, {{"Content-Type", "application/x-ndjson"}}});
  pump{queue, std::move(following)}(asked);
}

}  // namespace troupe::gateway::inspection
