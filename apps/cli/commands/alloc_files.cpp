// The commands that read an allocation's logs and files.
#include <algorithm>
#include <future>
#include <mutex>

#include "apps/cli/commands/commands.hpp"
#include "apps/cli/lookup.hpp"
#include "apps/cli/streams.hpp"
#include "apps/cli/views.hpp"
#include "drivers/views.pb.h"

namespace troupe::cli {
namespace {

constexpr std::int64_t default_lines = 10;

bool wants_tail(const arguments& args) {
  if (args.given("n") && args.given("c")) throw misuse("Give -n or -c, but not both");
  return args.on("tail") || args.given("n") || args.given("c");
}

// The end that -n or -c asks for.
std::string tail(const arguments& args, const end_reader& read_end) {
  if (const auto bytes = args.number("c")) return *bytes == 0 ? "" : read_end(*bytes);
  return last_lines(read_end, args.number("n").value_or(default_lines));
}

// Nomad's way when following with no stream chosen: each goes to the CLI's own of that name.
int follow_both_logs(context& call, const std::string& path, query parameters) {
  parameters.insert({{"origin", "start"}, {"follow", "true"}});
  std::mutex one_writer;
  std::string complaint;
  const auto follow = [&](const std::string& type, void (terminal::*show)(std::string_view)) {
    query own = parameters;
    own["type"] = type;
    try {
      api(call.agent().chosen()).fetch(path, own, [&](std::string_view bytes) {
        const std::scoped_lock lock(one_writer);
        (call.out.*show)(bytes);
        call.out.flush();
      });
    } catch (const failure& problem) {
      // It is said at once, as the other stream may go on for ever.
      const std::scoped_lock lock(one_writer);
      if (std::exchange(complaint, problem.what()) != problem.what()) call.out.complain(complaint);
    }
  };
  auto errors = std::async(std::launch::async, follow, "stderr", &terminal::error_data);
  follow("stdout", &terminal::data);
  errors.get();
  return complaint.empty() ? 0 : 1;
}

int logs(context& call) {
  const auto& args = call.args;
  if (args.on("stdout") && args.on("stderr")) throw misuse("Give -stdout or -stderr, but not both");
  const bool tails = wants_tail(args);
  const auto allocation = chosen_allocation(call);
  const auto path = "/client/fs/logs/" + allocation.id();
  const query log{{"task", chosen_task(call, allocation, args.text("task", args.operand(1)))},
                  {"type", args.on("stderr") ? "stderr" : "stdout"},
                  {"plain", "true"}};
  if (args.on("f") && !tails && !args.on("stdout") && !args.on("stderr")) {
    return follow_both_logs(call, path, log);
  }
  const auto from = [&](const char* origin, std::int64_t offset, bool follow) {
    query parameters{
        {"origin", origin}, {"offset", std::to_string(offset)}, {"follow", if_on(follow)}};
    parameters.insert(log.begin(), log.end());
    return parameters;
  };
  if (!tails) {
    call.agent().fetch(path, from("start", 0, args.on("f")), call.to_output());
    return 0;
  }
  const auto end = tail(args, [&](std::int64_t bytes) {
    return call.agent().fetch(path, from("end", bytes, false)).body;
  });
  if (args.on("f")) {
    call.agent().fetch(path, from("end", std::ssize(end), true), call.to_output());
  } else {
    call.out.data(end);
  }
  return 0;
}

std::string file_table(const context& call, const std::vector<pb::FileInfo>& files, bool types) {
  rows lines{{"Mode", "Size", "Modified Time", "Content Type", "Name"}};
  for (const auto& file : files) {
    lines.push_back(
        {file.file_mode(), call.args.on("H") ? cell(file.size()) : cell(size(file.size())),
         date(file.mod_time()), file.content_type(), file.name() + (file.is_dir() ? "/" : "")});
  }
  if (!types) hide(lines, {"Content Type"});
  return table(lines);
}

void print_file(context& call, const std::string& id, const std::string& path,
                std::int64_t length) {
  const auto at = [&](std::int64_t offset) {
    return query{{"path", path}, {"origin", "start"}, {"offset", std::to_string(offset)}};
  };
  const bool tails = wants_tail(call.args);
  if (tails) {
    call.out.data(tail(call.args, [&](std::int64_t bytes) {
      const auto start = std::max<std::int64_t>(0, length - bytes);
      // The file may have grown, and following goes on from `length`.
      return call.agent()
          .fetch("/client/fs/readat/" + id, at(start))
          .body.substr(0, length - start);
    }));
  } else if (!call.args.on("f")) {
    call.agent().fetch("/client/fs/cat/" + id, {{"path", path}}, call.to_output());
  }
  if (!call.args.on("f")) return;
  call.out.flush();
  call.agent().fetch("/client/fs/stream/" + id, at(tails ? length : 0), unframe(call.to_output()));
}

int files(context& call) {
  const auto id = chosen_allocation(call).id();
  const auto path = call.args.operands().size() == 2 ? call.args.operand(1) : "/";
  const auto file = call.agent().get<pb::FileInfo>("/client/fs/stat/" + id, {{"path", path}});
  if (call.args.on("stat")) {
    call.out.write(file_table(call, {file}, true));
  } else if (file.is_dir()) {
    const auto content = call.agent().list<pb::FileInfo>("/client/fs/ls/" + id, {{"path", path}});
    call.out.write(file_table(call, content, false));
  } else {
    print_file(call, id, path, file.size());
  }
  return 0;
}

std::vector<flag> with_reading_flags(std::vector<flag> flags) {
  flags.insert(flags.end(),
               {{"job", "", "The first argument is a job: read from one of its allocations."},
                {"f", "", "Keep printing as more is written."},
                {"tail", "", "Print only the end: ten lines, unless -n or -c is given."},
                {"n", "n", "Print only this many lines at the end."},
                {"c", "n", "Print only this many bytes at the end."},
                verbose_flag});
  return flags;
}

}  // namespace

commands alloc_file_commands() {
  return {
      {"alloc logs", "<allocation> [task]", "Print a task's output",
       "An allocation with one task needs no task named. With -f alone, both streams are followed.",
       with_reading_flags({{"stdout", "", "Print standard output, which is the default."},
                           {"stderr", "", "Print standard error."},
                           task_flag}),
       logs},
      {"alloc fs", "<allocation> [path-within]", "List a folder or print a file of an allocation",
       "The path starts from the allocation's own folder.",
       with_reading_flags({{"stat", "", "Describe the file instead of printing it."},
                           {"H", "", "Show sizes in bytes."}}),
       files},
  };
}

}  // namespace troupe::cli
