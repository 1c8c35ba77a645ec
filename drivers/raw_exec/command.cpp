#include "drivers/raw_exec/command.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include "drivers/base/kernel_text.hpp"
#include "drivers/base/system_error.hpp"
#include "drivers/files/allocation_folder.hpp"
#include "drivers/shim/protocol.hpp"

namespace troupe::drivers {
namespace {

namespace fs = std::filesystem;

struct invocation {
  std::vector<std::string> words{""};
  fs::path work_dir;
};

result<std::string> as_text(const std::string& key, const google::protobuf::Value& value) {
  if (value.has_string_value()) return value.string_value();
  if (value.has_number_value()) return fmt::to_string(value.number_value());
  if (value.has_bool_value()) return fmt::to_string(value.bool_value());
  return fail(fault::invalid, "raw_exec's \"{}\" must hold text", key);
}

result<> read_setting(invocation& into, const std::string& key, const google::protobuf::Value& value) {
  if (value.has_null_value()) return {};
  if (key == "args") {
    if (!value.has_list_value()) return fail(fault::invalid, "raw_exec's \"args\" must be a list");
    for (const auto& item : value.list_value().values()) {
      auto word = as_text(key, item);
      if (!word) return fail(word);
      into.words.push_back(std::move(*word));
    }
    return {};
  }
  if (key != "command" && key != "work_dir") {
    return fail(fault::invalid, "raw_exec has no setting \"{}\"", key);
  }
  auto text = as_text(key, value);
  if (!text) return fail(text);
  if (key == "command") {
    into.words.front() = std::move(*text);
  } else {
    into.work_dir = *text;
  }
  return {};
}

// As in Nomad, the task's own files come before the PATH.
result<std::string> find_program(const std::string& name, const fs::path& task_folder,
                                 const launch& given) {
  if (name.empty()) return fail(fault::invalid, "raw_exec needs a \"command\"");
  if (name.starts_with('/')) {
    if (access(name.c_str(), X_OK) != 0) return cannot("run", name);
    return name;
  }
  std::error_code ignored;
  for (const auto& place : {task_folder / "local" / name, task_folder / name}) {
    if (fs::is_regular_file(place, ignored)) return place.native();
  }
  const auto path = given.environment.find("PATH");
  const std::string search =
      path != given.environment.end() ? path->second : "/usr/local/bin:/usr/bin:/bin";
  for (const auto folder : split(search, ":")) {
    const auto place = task_folder / folder / name;
    if (fs::is_regular_file(place, ignored) && access(place.c_str(), X_OK) == 0) {
      return place.native();
    }
  }
  return fail(fault::not_found, "there is no program \"{}\" in the task's folder or on its PATH",
              name);
}

result<shim::launch_header> header_for(const std::string& task, const launch& given,
                                       const allocation_folder& files) {
  shim::launch_header header;
  const auto& logs = given.logs;
  if (!logs.disabled() && (logs.enabled() || !logs.has_enabled())) {
    constexpr int usual = 10;
    header.max_log_files = logs.max_files() > 0 ? logs.max_files() : usual;
    header.max_log_bytes =
        static_cast<std::uint64_t>(logs.max_file_size() > 0 ? logs.max_file_size() : usual) << 20U;
  }
  for (const std::size_t stream : {0, 1}) {
    const auto kept = files.logs(task, stream == 0 ? "stdout" : "stderr");
    if (!kept) return fail(kept);
    if (!kept->empty())
      header.first_log.at(stream) = static_cast<std::uint32_t>(kept->back().index);
  }
  if (given.user && geteuid() == 0) {
    header.change_user = 1;
    header.user = given.user->user;
    header.group = given.user->group;
    header.groups = static_cast<std::uint32_t>(given.user->groups.size());
  }
  return header;
}

void append_bytes(std::string& bytes, const void* data, std::size_t size) {
  bytes.append(static_cast<const char*>(data), size);
}

result<descriptor> write_launch(const shim::launch_header& header, const launch& given,
                                const std::vector<std::string>& strings) {
  std::string bytes;
  append_bytes(bytes, &header, sizeof header);
  if (given.user) append_bytes(bytes, given.user->groups.data(), header.groups * sizeof(gid_t));
  for (const auto& text : strings) {
    if (text.find('\0') != std::string::npos) {
      return fail(fault::invalid, "a task's arguments and environment cannot hold a zero byte");
    }
    append_bytes(bytes, text.c_str(), text.size() + 1);
  }
  descriptor file(memfd_create("launch", MFD_CLOEXEC));
  if (!file) return cannot("make", "launch file");
  if (const auto written = write_all(file, bytes); !written) return fail(written);
  return file;
}

}  // namespace

result<shim_input> prepare_command(const std::string& task, const launch& given) {
  invocation wanted;
  for (const auto& [key, value] : given.config.fields()) {
    if (const auto read = read_setting(wanted, key, value); !read) return fail(read);
  }
  const auto task_folder = given.allocation_folder / task;
  const auto program = find_program(wanted.words.front(), task_folder, given);
  if (!program) return fail(program);

  const auto all = folder::open(given.allocation_folder.parent_path());
  if (!all) return fail(all);
  const auto files = allocation_folder::open(*all, given.allocation_folder.filename());
  if (!files) return fail(files);
  auto header = header_for(task, given, *files);
  if (!header) return fail(header);
  header->arguments = static_cast<std::uint32_t>(wanted.words.size());
  header->variables = static_cast<std::uint32_t>(given.environment.size());

  std::vector<std::string> strings{*program, task_folder / wanted.work_dir, task};
  strings.insert(strings.end(), wanted.words.begin(), wanted.words.end());
  for (const auto& [name, value] : given.environment) {
    strings.push_back(fmt::format("{}={}", name, value));
  }
  auto launch_file = write_launch(*header, given, strings);
  if (!launch_file) return fail(launch_file);
  auto logs = files->top().open_file("alloc/logs", O_RDONLY | O_DIRECTORY);
  if (!logs) return fail(logs);
  return shim_input{.launch_file = std::move(*launch_file), .logs_folder = std::move(*logs)};
}

}  // namespace troupe::drivers
