// Commands that run inside a task, over a WebSocket.
#include <spdlog/spdlog.h>
#include <algorithm>
#include <mutex>

#include "drivers/http/client.hpp"
#include "net/exec.pb.h"
#include "net/gateway/gateway.hpp"
#include "net/gateway/routes.hpp"
#include "net/gateway/shapes.hpp"

namespace troupe::gateway {
namespace {

// Each agent on the way needs a write or two to find that the caller has gone.
constexpr duration probe_interval = std::chrono::seconds(2);
// A WebSocket cuts the reason for closing to this many bytes.
constexpr std::size_t longest_farewell = 123;

using running = std::shared_ptr<drivers::running_command>;

// The conversation owns it, so the command ends when the caller leaves.
class exec_session : public std::enable_shared_from_this<exec_session> {
 public:
  explicit exec_session(call& asked) : out_(asked.out), timers_(*asked.agent.timers) {}

  drivers::command command(std::vector<std::string> words, bool terminal) {
    const auto weak = weak_from_this();
    return {.words = std::move(words),
            .terminal = terminal,
            .output =
                [weak](drivers::output_stream from, std::string piece, std::function<void()> more) {
                  if (const auto self = weak.lock()) self->show(from, std::move(piece), more);
                },
            .ended =
                [weak](const result<int>& code) {
                  if (const auto self = weak.lock()) self->conclude(code);
                }};
  }

  // Before the command starts: Nomad's CLI shows an error as text only if it ends a conversation.
  void converse() {
    out_->converse([self = shared_from_this()](const std::string& message, const auto& more) {
      std::unique_lock lock(self->mutex_);
      if (!self->command_) {
        self->early_ = [&same = *self, message, more] { same.take(message, more); };
        return;
      }
      lock.unlock();
      self->take(message, more);
    });
    beat_later();
  }

  void began(result<running> command) {
    if (!command) return conclude(fail(command));
    std::unique_lock lock(mutex_);
    command_ = std::move(*command);
    const auto early = std::exchange(early_, nullptr);
    lock.unlock();
    if (early) early();
  }

 private:
  void take(const std::string& message, const std::function<void()>& more) {
    pb::ExecInput given;
    if (const auto read = json::decode(message, given); !read) return conclude(fail(read));
    if (given.has_tty_size()) command_->resize(given.tty_size().height(), given.tty_size().width());
    auto then = [weak = weak_from_this(), closes = given.input().close(), more] {
      if (const auto self = weak.lock(); self && closes) self->command_->close_input();
      more();
    };
    if (given.input().data().empty()) return then();
    command_->write(given.input().data(), std::move(then));
  }

  void show(drivers::output_stream from, std::string piece, const std::function<void()>& more) {
    pb::ExecOutput frame;
    (from == drivers::output_stream::out ? frame.mutable_output() : frame.mutable_errors())
        ->set_data(std::move(piece));
    out_->write(json::encode(frame), more);
  }

  void conclude(const result<int>& code) {
    if (!code) {
      const auto& why = code.error().message;
      if (why.size() > longest_farewell) show(drivers::output_stream::error, why + '\n', {});
      return out_->send_error(code.error());
    }
    pb::ExecOutput frame;
    frame.set_exited(true);
    frame.mutable_result()->set_exit_code(*code);
    out_->write(json::encode(frame), {});
    out_->end();
  }

  // While the command takes no input, only a failed write shows that the caller has gone.
  void beat_later() {
    timers_.after(probe_interval, [weak = weak_from_this()] {
      const auto self = weak.lock();
      if (!self) return;
      self->out_->write("{}", [weak] {
        if (const auto same = weak.lock()) same->beat_later();
      });
    });
  }

  std::shared_ptr<http::responder> out_;
  runtime::system& timers_;
  std::mutex mutex_;
  running command_;              // Set once.
  std::function<void()> early_;  // Takes a message that came before that.
};

std::vector<std::string> words_of(const call& asked) {
  pb::ExecCommand given;
  const auto has_nul = [](const std::string& word) { return word.find('\0') != word.npos; };
  if (!json::decode(fmt::format(R"({{"Words":{}}})", asked.text("command")), given) ||
      given.words().empty() || std::ranges::any_of(given.words(), has_nul)) {
    refuse(fault::invalid, R"(?command must be a JSON list of words, such as ["ls","-l"])");
  }
  return {given.words().begin(), given.words().end()};
}

void execute(call& asked) {
  if (!asked.request.wants_websocket()) refuse(fault::invalid, "this endpoint needs a WebSocket");
  const auto& task = asked.required("task");
  const auto session = std::make_shared<exec_session>(asked);
  auto command = session->command(words_of(asked), asked.flag("tty"));
  session->converse();
  if (asked.agent.config.client().disable_remote_exec()) {
    refuse(fault::forbidden, "Permission denied: this node's config sets disable_remote_exec");
  }
  // Its arguments may hold secrets.
  spdlog::info("exec of {} in task {} of allocation {}", command.words.front(), task, asked.id);
  asked.agent.client->exec(
      asked.id, task, std::move(command),
      runtime::reply<running>([session](auto started) { session->began(std::move(started)); }));
}

std::vector<pb::JobAction> actions_of(const pb::Job& job) {
  std::vector<pb::JobAction> all;
  for (const auto& group : job.task_groups()) {
    for (const auto& task : group.tasks()) {
      for (const auto& action : task.actions()) {
        auto& row = all.emplace_back();
        row.set_name(action.name());
        row.set_command(action.command());
        *row.mutable_args() = action.args();
        row.set_task_name(task.name());
        row.set_task_group_name(group.name());
      }
    }
  }
  return all;
}

view list_actions(const call& asked, const state::snapshot& records) {
  const auto head = live_head(records, asked.job());
  return record_view(records, head, job_topic(asked.job()), [head, &records] {
    const auto version = current_version(records, *require(head, "job"));
    json_list rows;
    for (const auto& each : actions_of(version->job())) rows.add(each);
    return page{rows.finish()};
  });
}

// As the version that the allocation runs has it. With no ?task, only one task may have the action.
pb::JobAction chosen_action(const call& asked) {
  const auto records = asked.agent.store->read();
  const auto placed =
      require(records.find<pb::Placement>(asked.job(), asked.required("allocID")), "allocation");
  auto found = actions_of(
      require(records.find<pb::JobVersion>(asked.job(), placed->job_revision()), "job")->job());
  const auto& name = asked.text("action");
  const auto& task = asked.text("task");
  std::erase_if(found, [&](const pb::JobAction& each) {
    return each.name() != name || each.task_group_name() != placed->task_group() ||
           (!task.empty() && each.task_name() != task);
  });
  if (found.empty()) {
    refuse(fault::not_found, "{} has no action \"{}\"",
           task.empty() ? "the allocation" : fmt::format("task \"{}\"", task), name);
  }
  if (found.size() > 1) refuse(fault::invalid, "several tasks have this action: name one");
  return found.front();
}

// Becomes a request to exec the action's command.
void run_action(call& asked) {
  const auto action = chosen_action(asked);
  json_list words;
  words.add(action.command());
  for (const auto& word : action.args()) words.add(word);
  using drivers::http::escape;
  asked.request.target =
      fmt::format("/v1/client/allocation/{}/exec?namespace={}&task={}&tty={}&command={}",
                  escape(asked.text("allocID")), escape(asked.space()), escape(action.task_name()),
                  asked.flag("tty"), escape(words.finish()));
  make_handler(asked.agent, source::caller)(std::move(asked.request), asked.out);
}

}  // namespace

void add_exec_routes(route_table& routes) {
  routes.read("/v1/job/*/actions", list_actions);
  routes.serve(method::get, "/v1/job/*/action", home::server, run_action);
  routes.serve(method::get, "/v1/client/allocation/*/exec", home::allocation, execute);
}

}  // namespace troupe::gateway
