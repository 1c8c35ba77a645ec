#include "actors/client/task_runner/logic.hpp"

#include "actors/client/task_runner/restart_policy.hpp"
#include "spec/text/duration.hpp"
#include "state/base/overloaded.hpp"
#include "state/base/utf8.hpp"

namespace troupe::client::task_runner {
namespace {

using namespace std::chrono_literals;
using drivers::run_phase;
using drivers::run_state;
using spec::format_duration;

constexpr int kept_events = 10;
constexpr duration usual_kill_timeout = 5s;
// A full disk must not keep a task from being stopped.
constexpr duration stop_store_patience = 2s;
constexpr duration retry_delay = 1s;
constexpr duration stop_patience = 10s;
constexpr duration recheck_delay = 5s;

class decision {
 public:
  decision(runner& self, const situation& around)
      : self_(self), record_(self.record), around_(around), ordered_(around.ordered) {}

  step take(const event& happened) && {
    if (record_.state().events().empty()) note("Received", "Task received by client");
    std::visit(overloaded{[](const look&) {}, [this](const auto& news) { hear(news); }}, happened);
    meet_demands();
    // Each step asks what should be true now, and may hand over to another.
    for (std::optional<pb::TaskStep> before; before != record_.step();) {
      before = record_.step();
      step_.waiting.reset();
      step_.wake_at.reset();
      settle();
    }
    return std::move(step_);
  }

 private:
  void hear(const signalled& news) {
    note("Signaling", fmt::format("Task being sent signal {}", news.name));
  }

  void hear(const stored& news) {
    if (news.ticket != self_.store_ticket) return;
    self_.store_ticket = 0;
    if (record_.step() != pb::STEP_STARTING) return;
    if (ordered_.wanted == want::stop) {
      enter(pb::STEP_WAITING);
    } else {
      ask(call::start);
    }
  }

  void hear(const answered& news) {
    if (news.ticket != self_.driver_ticket) return;
    self_.driver_ticket = 0;
    if (record_.step() == pb::STEP_PREPARING) {
      self_.has_folder = news.state && news.state->phase != run_phase::refused;
      if (news.state && !self_.has_folder) refused(*news.state, true);
      return;
    }
    if (!news.state) {
      self_.trouble = news.state.error().message;
      self_.ask_again_at = around_.now + retry_delay;
      return;
    }
    self_.trouble.clear();
    self_.adopted = true;
    const auto& found = *news.state;
    const auto progress = std::exchange(self_.progress, "");
    if (found.phase == run_phase::starting) {
      self_.progress = found.message;
      if (found.message != progress) note_progress();
      ask(call::follow);
    } else if (found.phase == run_phase::absent) {
      found_nothing();
    } else if (found.phase == run_phase::refused) {
      refused(found, news.in_setup);
    } else {
      if (record_.step() == pb::STEP_STARTING) started(found);
      if (found.phase == run_phase::exited) {
        exited(found);
      } else {
        ask(call::wait);
      }
    }
  }

  // A long start keeps its first and its latest news, so that it crowds out no other events.
  void note_progress() {
    auto& events = *state().mutable_events();
    const auto size = events.size();
    if (size >= 2 && events[size - 1].type() == "Driver" && events[size - 2].type() == "Driver") {
      events.RemoveLast();
    }
    auto& noted = note("Driver", self_.progress);
    noted.set_driver_message(noted.display_message());
  }

  void meet_demands() {
    for (const auto& asked : around_.demands.open()) {
      if (asked.number() <= record_.demands_met()) continue;
      const bool is_settled = self_.adopted && record_.step() != pb::STEP_STARTING;
      if (asked.kind() != pb::DEMAND_NOTE && !is_settled) return;
      record_.set_demands_met(asked.number());
      step_.changed = true;
      if (record_.step() != pb::STEP_DEAD) meet(asked);
    }
  }

  void meet(const pb::LocalDemand& asked) {
    const bool is_running = record_.step() == pb::STEP_RUNNING;
    if (asked.kind() == pb::DEMAND_NOTE) {
      note(asked.event_type(), asked.reason()).set_message(asked.reason());
    } else if (asked.kind() == pb::DEMAND_FAIL) {
      auto& noted = note_setback({.event_type = asked.event_type(), .message = asked.reason()});
      noted.set_fails_task(true);
      (*noted.mutable_details())["fails_task"] = "true";
      state().set_failed(true);
      record_.set_final_stop(true);
      if (!is_running && record_.step() != pb::STEP_STOPPING) die(around_.now);
    } else if (is_running && asked.run() == record_.run() && !record_.final_stop()) {
      interrupt(asked);
    }
  }

  void interrupt(const pb::LocalDemand& asked) {
    if (asked.kind() == pb::DEMAND_SIGNAL) {
      auto& noted = note("Signaling", fmt::format("Task being sent signal {}: {}", asked.signal(),
                                                  asked.reason()));
      noted.set_task_signal(asked.signal());
      noted.set_task_signal_reason(asked.reason());
      step_.requests.push_back({.kind = call::signal, .signal = asked.signal()});
    } else {
      const auto type = asked.event_type().empty() ? "Restart Signaled" : asked.event_type();
      note(type, asked.reason()).set_restart_reason(asked.reason());
      record_.set_restart_reason(asked.reason());
      record_.set_counts_as_failure(asked.kind() == pb::DEMAND_RESTART_AS_FAILURE);
      begin_stop();
    }
  }

  void found_nothing() {
    // A driver's notes may not have reached the disk if the machine itself went down.
    if (record_.step() == pb::STEP_STARTING && record_.boot_id() == around_.boot_id) {
      enter(pb::STEP_WAITING);
      return;
    }
    exited({.phase = run_phase::exited,
            .finished_at = around_.now,
            .exit_code = -1,
            .message = "it is gone without a trace, as after a restart of the machine"});
  }

  void refused(const run_state& found, bool in_setup) {
    suffer({.event_type = in_setup ? "Setup Failure" : "Driver Failure",
            .message = found.message,
            .recoverable = found.recoverable});
  }

  pb::TaskEvent& note_setback(const setback& cause) {
    auto& noted = note(cause.event_type, cause.message);
    auto [field, detail] = std::pair(&pb::TaskEvent::mutable_setup_error, "setup_error");
    if (cause.event_type == "Driver Failure") {
      std::tie(field, detail) = std::pair(&pb::TaskEvent::mutable_driver_error, "driver_error");
    } else if (cause.event_type == "Failed Artifact Download") {
      std::tie(field, detail) = std::pair(&pb::TaskEvent::mutable_download_error, "download_error");
    }
    *(noted.*field)() = noted.display_message();
    (*noted.mutable_details())[detail] = noted.display_message();
    return noted;
  }

  void suffer(const setback& cause) {
    note_setback(cause);
    if (ordered_.wanted == want::stop) {
      enter(pb::STEP_WAITING);
    } else if (cause.recoverable) {
      apply_policy();
    } else {
      give_up("Trying again cannot mend this error");
    }
  }

  void started(const run_state& found) {
    const auto when = found.started_at;
    record_.set_address(found.address);
    *record_.mutable_port_map() = {found.port_map.begin(), found.port_map.end()};
    record_.set_advertise_address(found.advertise_address);
    note("Started", "Task started by client").set_time(to_nanos(when));
    state().set_started_at(to_nanos(when));
    record_.set_started(true);
    enter(pb::STEP_RUNNING);
  }

  void note_exit(const run_state& found) {
    auto text = fmt::format("Exit Code: {}", found.exit_code);
    if (found.signal != 0) text += fmt::format(", Signal: {}", found.signal);
    if (!found.message.empty()) text += fmt::format(", Exit Message: \"{}\"", found.message);
    auto& noted = note("Terminated", text);
    noted.set_time(to_nanos(found.finished_at));
    noted.set_exit_code(found.exit_code);
    noted.set_signal(found.signal);
    noted.set_message(mend_utf8(found.message));
    auto& details = *noted.mutable_details();
    details["exit_code"] = std::to_string(found.exit_code);
    details["signal"] = std::to_string(found.signal);
    details["oom_killed"] = found.out_of_memory ? "true" : "false";
  }

  void exited(const run_state& found) {
    note_exit(found);
    const bool was_stopping = record_.step() == pb::STEP_STOPPING;
    const bool runs_once =
        hook_of(around_.task) == hook::main ? around_.runs_once : !is_sidecar(around_.task);
    const bool is_failure = was_stopping && record_.counts_as_failure();
    if (record_.final_stop() || ordered_.wanted == want::stop) {
      if (was_stopping) note("Killed", "Task successfully killed");
      die(found.finished_at);
    } else if (!is_failure && (was_stopping || restart_requested())) {
      const auto reason = record_.restart_reason();
      restart_in({}, reason.empty() ? "Restart was requested" : reason);
    } else if (!is_failure && found.exit_code == 0 && runs_once) {
      die(found.finished_at);
    } else {
      apply_policy();
    }
  }

  void apply_policy() {
    const auto verdict = count_attempt(record_, around_.policy, around_.now, around_.random);
    if (verdict.delay) {
      restart_in(*verdict.delay, verdict.reason);
    } else {
      give_up(verdict.reason);
    }
  }

  void restart_in(duration delay, const std::string& reason) {
    auto& noted = note("Restarting", fmt::format("Task restarting in {}", format_duration(delay)));
    noted.set_restart_reason(reason);
    noted.set_start_delay(delay.count());
    (*noted.mutable_details())["restart_reason"] = reason;
    (*noted.mutable_details())["start_delay"] = std::to_string(delay.count());
    state().set_restarts(state().restarts() + 1);
    state().set_last_restart(to_nanos(around_.now));
    state().set_failed(false);
    state().clear_finished_at();
    record_.set_start_at(to_nanos(around_.now + delay));
    record_.clear_restart_reason();
    record_.clear_counts_as_failure();
    enter(pb::STEP_WAITING);
  }

  void give_up(const std::string& reason) {
    auto& noted = note("Not Restarting", reason);
    noted.set_restart_reason(reason);
    noted.set_fails_task(true);
    (*noted.mutable_details())["restart_reason"] = reason;
    (*noted.mutable_details())["fails_task"] = "true";
    state().set_failed(true);
    die(around_.now);
  }

  void die(instant when) {
    state().set_finished_at(to_nanos(when));
    enter(pb::STEP_DEAD);
    if (record_.run() > 0) step_.requests.push_back({.kind = call::destroy});
  }

  void settle() {
    const auto current = record_.step();
    if (current == pb::STEP_WAITING || current == pb::STEP_DEAD) take_round();
    if (record_.step() == pb::STEP_WAITING) {
      settle_waiting();
    } else if (record_.step() == pb::STEP_PREPARING) {
      settle_preparing();
    } else if (record_.step() == pb::STEP_STARTING && self_.store_ticket != 0) {
      wait_for("its start is being recorded on disk");
      if (ordered_.wanted == want::stop) enter(pb::STEP_WAITING);
    } else if (record_.step() != pb::STEP_DEAD) {
      if (self_.adopted && current == pb::STEP_RUNNING) settle_running();
      if (self_.adopted && current == pb::STEP_STOPPING) settle_stopping();
      if (!self_.progress.empty() && ordered_.wanted == want::stop) call_off_start();
      keep_asking();
    }
  }

  void call_off_start() {
    if (!self_.stop_again_at || around_.now >= *self_.stop_again_at) {
      step_.requests.push_back({.kind = call::stop, .grace = kill_timeout()});
      self_.stop_again_at = around_.now + stop_patience;
    }
    bring_forward(step_.wake_at, self_.stop_again_at);
  }

  void take_round() {
    if (!restart_requested()) return;
    record_.set_round(ordered_.round);
    step_.changed = true;
    if (ordered_.wanted == want::stop) return;
    record_.set_started(false);
    record_.clear_start_at();
    if (record_.step() == pb::STEP_DEAD) restart_in({}, "Restart was requested");
  }

  void settle_waiting() {
    const auto start_at = from_nanos(record_.start_at());
    if (ordered_.wanted == want::stop) {
      note_cause();
      note("Killed", "Task was stopped while it was not running");
      die(around_.now);
    } else if (around_.now < start_at) {
      wait_for("its restart policy sets a delay", start_at);
    } else if (ordered_.wanted == want::hold) {
      wait_for(ordered_.reason);
    } else {
      if (record_.run() == 0) {
        note("Task Setup", "Building Task Directory").set_message("Building Task Directory");
        if (!ordered_.reason.empty()) note("Task Setup", ordered_.reason);
        record_.set_interval_began_at(to_nanos(around_.now));
      }
      record_.set_run(record_.run() + 1);
      if (around_.prepared.needed) {
        enter(pb::STEP_PREPARING);
        store();
      } else {
        begin_start();
      }
    }
  }

  void settle_preparing() {
    const auto& prepared = around_.prepared;
    if (ordered_.wanted == want::stop) {
      enter(pb::STEP_WAITING);
    } else if (self_.store_ticket != 0) {
      wait_for("its start is being recorded on disk");
    } else if (!self_.has_folder) {
      // Its attendants begin once it has a folder, and a restarted client may have missed a stop.
      const bool is_held = ordered_.wanted == want::hold;
      if (!is_held && self_.driver_ticket == 0) ask(call::prepare);
      wait_for(is_held ? ordered_.reason : "its folder is being made");
    } else if (prepared.failed) {
      suffer(*prepared.failed);
    } else if (prepared.waiting) {
      step_.waiting = prepared.waiting;
      step_.wake_at = around_.now + recheck_delay;
    } else if (ordered_.wanted == want::hold) {
      wait_for(ordered_.reason);
    } else {
      begin_start();
    }
  }

  void begin_start() {
    record_.set_boot_id(around_.boot_id);
    enter(pb::STEP_STARTING);
    store();
  }

  void settle_running() {
    if (ordered_.wanted == want::stop && !record_.final_stop()) {
      note_cause();
      const duration delay(ordered_.skip_delay ? 0 : around_.task.shutdown_delay());
      const auto signal_at = std::max(around_.now, ordered_.not_before) + delay;
      if (signal_at > around_.now) {
        note("Waiting for shutdown delay",
             fmt::format("Task will be stopped in {}, when its shutdown_delay has passed",
                         format_duration(std::chrono::round<std::chrono::milliseconds>(
                             signal_at - around_.now))));
      }
      record_.set_signal_at(to_nanos(signal_at));
      record_.set_final_stop(true);
      step_.changed = true;
    }
    if (record_.final_stop()) {
      const auto signal_at = from_nanos(record_.signal_at());
      if (around_.now < signal_at && !ordered_.skip_delay) {
        wait_for("its shutdown_delay has not passed", signal_at);
        return;
      }
      auto& noted = note("Killing", fmt::format("Sent its kill signal, and will kill it in {}",
                                                format_duration(kill_timeout())));
      noted.set_kill_timeout(kill_timeout().count());
      (*noted.mutable_details())["kill_timeout"] = format_duration(kill_timeout());
    } else if (restart_requested()) {
      note("Restart Signaled", "An operator asked for a restart");
    } else {
      return;
    }
    begin_stop();
  }

  void begin_stop() {
    enter(pb::STEP_STOPPING);
    record_.set_kill_at(to_nanos(around_.now + kill_timeout()));
    store();
  }

  void settle_stopping() {
    if (ordered_.wanted == want::stop && !record_.final_stop()) {
      note_cause();
      record_.set_final_stop(true);
      step_.changed = true;
    }
    if (self_.store_ticket != 0 && around_.now < self_.store_due) {
      wait_for("its stop is being recorded on disk", self_.store_due);
      return;
    }
    // The first signal of this stop gets the whole timeout, however long the disk took.
    const bool first = self_.store_due != instant() && !self_.stop_again_at;
    if (!self_.stop_again_at || around_.now >= *self_.stop_again_at) {
      const auto left = from_nanos(record_.kill_at()) - around_.now;
      const auto grace = first ? kill_timeout() : std::clamp(left, duration(), kill_timeout());
      step_.requests.push_back({.kind = call::stop, .grace = grace});
      self_.stop_again_at = around_.now + grace + stop_patience;
    }
    wait_for("it has been signalled, and has not exited", self_.stop_again_at);
  }

  // One question to the driver is always open, or soon to be asked again.
  void keep_asking() {
    if (self_.ask_again_at && around_.now >= *self_.ask_again_at) ask(call::adopt);
    if (!self_.ask_again_at) return;
    if (!self_.trouble.empty()) {
      wait_for("its driver cannot tell how it stands: " + self_.trouble, self_.ask_again_at);
    } else if (!self_.progress.empty()) {
      wait_for("its driver is starting it: " + self_.progress);
      bring_forward(step_.wake_at, self_.ask_again_at);
    } else {
      wait_for(self_.adopted ? "its driver is starting it" : "its driver is looking for it",
               self_.ask_again_at);
    }
  }

  void ask(call kind) {
    self_.driver_ticket = ++self_.last_ticket;
    step_.requests.push_back({.kind = kind, .ticket = self_.driver_ticket});
    self_.ask_again_at = around_.now + driver_deadline + stop_patience;
    if (kind == call::wait) self_.ask_again_at.reset();
  }

  void store() {
    self_.store_ticket = ++self_.last_ticket;
    self_.store_due = around_.now + stop_store_patience;
    step_.requests.push_back({.kind = call::store, .ticket = self_.store_ticket});
  }

  void enter(pb::TaskStep next) {
    // An answer about its folder must not pass for one about its run.
    if (record_.step() == pb::STEP_PREPARING) self_.driver_ticket = 0;
    self_.has_folder = false;
    record_.set_step(next);
    step_.changed = true;
    self_.store_ticket = 0;
    self_.store_due = {};
    self_.stop_again_at.reset();
    auto phase = next == pb::STEP_DEAD ? pb::TASK_DEAD : pb::TASK_PENDING;
    if (next == pb::STEP_RUNNING || next == pb::STEP_STOPPING) phase = pb::TASK_RUNNING;
    if (phase != record_.state().state()) state().set_state(phase);
  }

  void wait_for(std::string reason, std::optional<instant> until = std::nullopt) {
    step_.waiting = wait{.task = around_.task.name(), .reason = std::move(reason), .until = until};
    bring_forward(step_.wake_at, until);
  }

  bool restart_requested() const { return ordered_.round > record_.round(); }

  duration kill_timeout() const {
    const auto& task = around_.task;
    return std::min(task.has_kill_timeout() ? duration(task.kill_timeout()) : usual_kill_timeout,
                    around_.max_kill_timeout);
  }

  pb::TaskState& state() {
    step_.changed = true;
    record_.set_revision(record_.revision() + 1);
    return *record_.mutable_state();
  }

  void note_cause() {
    if (ordered_.event_type.empty()) return;
    auto& noted = note(ordered_.event_type, ordered_.reason);
    if (ordered_.failed_sibling.empty()) return;
    noted.set_failed_sibling(ordered_.failed_sibling);
    (*noted.mutable_details())["failed_sibling"] = ordered_.failed_sibling;
  }

  pb::TaskEvent& note(const std::string& type, const std::string& text) {
    auto& events = *state().mutable_events();
    if (events.size() == kept_events) events.DeleteSubrange(0, 1);
    auto& noted = *events.Add();
    noted.set_type(type);
    noted.set_time(to_nanos(around_.now));
    noted.set_display_message(mend_utf8(text));
    return noted;
  }

  runner& self_;
  pb::LocalTask& record_;
  const situation& around_;
  const order& ordered_;
  step step_;
};

}  // namespace

runner resume(pb::LocalTask record, std::uint64_t first_ticket) {
  const bool at_rest = record.step() == pb::STEP_WAITING || record.step() == pb::STEP_PREPARING ||
                       record.step() == pb::STEP_DEAD;
  return {.record = std::move(record),
          .adopted = at_rest,
          .last_ticket = first_ticket,
          .ask_again_at = instant()};
}

step decide(runner& self, const event& happened, const situation& around) {
  return decision(self, around).take(happened);
}

}  // namespace troupe::client::task_runner
