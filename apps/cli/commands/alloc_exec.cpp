// Running a command inside a task.
#include <unistd.h>
#include <iostream>

#include "apps/cli/commands/tables.hpp"
#include "apps/cli/keyboard.hpp"
#include "apps/cli/lookup.hpp"
#include "net/exec.pb.h"

namespace troupe::cli {
namespace {

keyboard::options session_options(const arguments& args) {
  keyboard::options chosen{.input = args.on("i", true)};
  const bool on_screen = ::isatty(STDIN_FILENO) == 1 && ::isatty(STDOUT_FILENO) == 1;
  chosen.terminal = args.on("t", chosen.input && on_screen);
  if (chosen.terminal && !chosen.input) throw misuse("A terminal needs input: -t needs -i");
  const auto escape = args.text("e", "~");
  if (escape.size() != 1 && escape != "none") throw misuse("-e takes one character, or none");
  if (escape.size() == 1) chosen.escape = escape.front();
  return chosen;
}

std::string as_json(std::span<const std::string> words) {
  std::string list;
  for (const auto& word : words) json::append_string(list += list.empty() ? '[' : ',', word);
  return list + ']';
}

void show(context& call, const pb::ExecOutput& frame, bool terminal) {
  // Whoever asks for a terminal hands theirs to the command, escape codes and all.
  if (terminal) {
    std::cout << frame.output().data();
  } else {
    call.out.data(frame.output().data());
  }
  call.out.flush();
  call.out.error_data(frame.errors().data());
}

// Returns the command's exit code.
int attend(context& call, const std::string& path, query parameters, keyboard::options chosen) {
  parameters["tty"] = chosen.terminal ? "true" : "false";
  const auto line = call.agent().converse(path, std::move(parameters));
  const keyboard typing(*line, chosen);
  std::optional<int> code;
  const auto ended = line->listen([&](std::string_view message) {
    pb::ExecOutput frame;
    must(json::decode(message, frame));
    show(call, frame, chosen.terminal);
    if (frame.exited()) code = frame.result().exit_code();
  });
  if (code) return *code;
  if (const auto own = typing.ended_with()) return *own;
  must(ended);
  throw failure("The agent hung up before the command had ended");
}

int exec(context& call) {
  const auto chosen = session_options(call.args);
  auto words = std::span(call.args.operands()).subspan(1);
  if (words.size() > 1 && words.front() == "--") words = words.subspan(1);
  const auto allocation = chosen_allocation(call);
  return attend(call, "/client/allocation/" + allocation.id() + "/exec",
                {{"task", chosen_task(call, allocation, call.args.text("task"))},
                 {"command", as_json(words)}},
                chosen);
}

std::string allocation_for_action(context& call, const std::string& job) {
  if (call.args.given("alloc")) return find_allocation(call, call.args.text("alloc")).id();
  if (!call.args.given("group")) throw misuse("Give -alloc or -group");
  const auto group = call.args.text("group");
  for (const auto& each : call.agent().list<pb::Allocation>(job_path(job) + "/allocations")) {
    if (each.task_group() == group && each.client_status() == pb::CLIENT_RUNNING) return each.id();
  }
  throw failure(R"(Job "{}" has no running allocation in group "{}")", job, group);
}

int action(context& call) {
  const auto chosen = session_options(call.args);
  if (!call.args.given("job")) throw misuse("Name the job with -job");
  const auto job = find_job(call, call.args.text("job")).id();
  return attend(call, job_path(job) + "/action",
                {{"action", call.args.operand(0)},
                 {"allocID", allocation_for_action(call, job)},
                 {"task", call.args.text("task")}},
                chosen);
}

std::vector<flag> with_session_flags(std::vector<flag> flags) {
  flags.insert(flags.end(),
               {{"task", "name", "The task, if there are several."},
                {"i", "", "Pass standard input on, which is the default."},
                {"t", "", "Give the command a terminal, which is the default on one."},
                {"e", "character",
                 "With a terminal, this and a dot at the start of a line end the session: ~ by "
                 "default, or none."}});
  return flags;
}

}  // namespace

commands alloc_exec_commands() {
  return {
      {"alloc exec", "<allocation> <command> [argument]...", "Run a command inside a task",
       "It has the task's environment, user and view of the node, and its exit code becomes this "
       "one's. No shell is added.",
       with_session_flags(
           {{"job", "", "The first argument is a job: use one of its allocations."}}),
       exec},
      {"job action", "<action>", "Run one of a task's actions",
       "Like `alloc exec`, with the command of the job's action block.",
       with_session_flags({{"job", "job", "The job."},
                           {"alloc", "allocation", "The allocation to run it in."},
                           {"group", "name", "Run it in any running allocation of this group."}}),
       action},
  };
}

}  // namespace troupe::cli
