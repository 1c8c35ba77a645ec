#include "actors/client/templates/changes.hpp"

#include "actors/client/launch.hpp"
#include "actors/client/premises.hpp"

namespace troupe::client::templates {
namespace {

void demand(post& self, pb::DemandKind kind, const std::string& reason, const std::string& signal) {
  pb::LocalDemand asked;
  asked.set_kind(kind);
  asked.set_reason(reason);
  asked.set_signal(signal);
  self.demand(self.task()->name(), std::move(asked));
}

// The script's output stays out of the event, as it may show what was rendered.
void report(post& self, const pb::Template::ChangeScript& script,
            const result<script_outcome>& outcome) {
  const bool has_failed = !outcome || outcome->exit_code != 0;
  const std::string how =
      outcome ? fmt::format("Exit code: {}", outcome->exit_code) : outcome.error().message;
  tell(self, has_failed ? "Task hook failed" : "Task hook message",
       fmt::format("Template {} script {} with arguments: [{}]. {}",
                   has_failed ? "failed to run" : "successfully ran", script.command(),
                   fmt::join(script.args(), " "), how));
  if (has_failed && script.fail_on_error()) {
    give_up(self, "Template script failed, task is being killed");
  }
}

}  // namespace

void change_actions::look(post& self) {
  std::vector<int> owed;
  std::int64_t splay = 0;
  for (int place = 0; place < note_.files_size(); ++place) {
    const auto& file = note_.files(place);
    if (!file.owed() || file.unwritten() || running_scripts_.contains(place)) continue;
    owed.push_back(place);
    splay = std::max(splay, self.task()->templates(place).splay());
  }
  // A start or an adoption ends in another look.
  const auto& known = self.own()->task(self.task()->name());
  if (owed.empty() || known.record().step() == pb::STEP_STARTING || !known.adopted) return;

  if (!due_) {
    const bool waits = splay > 0 && known.record().step() == pb::STEP_RUNNING;
    due_ = self.now() + duration(waits ? self.home().system.random().next() % splay : 0);
  }
  if (self.now() < *due_) {
    self.wake_by(*due_);
    return;
  }
  due_.reset();
  act(self, owed);
}

// A restart does for all. A demand lapses unless the task runs, and then it starts with new files.
void change_actions::act(post& self, const std::vector<int>& owed) {
  const auto& all = self.task()->templates();
  const bool restarts =
      std::ranges::any_of(owed, [&](int place) { return all[place].change_mode() == "restart"; });
  const bool runs = self.task_step() == pb::STEP_RUNNING;
  if (restarts)
    demand(self, pb::DEMAND_RESTART, "Template with change_mode restart re-rendered", "");
  std::set<std::string> signals;
  for (const int place : owed) {
    const pb::Template& file = all[place];
    if (!restarts && runs && file.change_mode() == "script") {
      start_script(self, place);
      continue;
    }
    note_.mutable_files(place)->set_owed(false);
    if (!restarts && file.change_mode() == "signal") signals.insert(file.change_signal());
  }
  for (const auto& signal : signals)
    demand(self, pb::DEMAND_SIGNAL, "Template re-rendered", signal);
}

void change_actions::start_script(post& self, int place) {
  const auto& script = self.task()->templates(place).change_script();
  std::vector<std::string> words{script.command()};
  words.insert(words.end(), script.args().begin(), script.args().end());
  running_scripts_.insert(place);
  const auto ended = [this, &self, place, script, run = self.run(),
                      output = note_.files(place).output()](const result<script_outcome>& outcome) {
    running_scripts_.erase(place);
    if (self.run() != run) return;
    if (note_.files(place).output() == output) note_.mutable_files(place)->set_owed(false);
    // One that ends along with its task has not failed.
    if (self.task_step() == pb::STEP_RUNNING) {
      report(self, script, outcome);
    }
  };
  run_script(self.home(), self.own(), self.task()->name(), std::move(words),
             duration(script.timeout()), self.later<result<script_outcome>>(ended));
}

void tell(post& self, const std::string& type, const std::string& text) {
  pb::LocalDemand asked;
  asked.set_event_type(type);
  asked.set_reason(text);
  self.demand(self.task()->name(), std::move(asked));
}

void give_up(post& self, const std::string& why) {
  self.fail({.event_type = "Killing", .message = why});
}

}  // namespace troupe::client::templates
