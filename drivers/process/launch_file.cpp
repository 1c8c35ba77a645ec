#include "drivers/process/launch_file.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>

#include "drivers/base/kernel_text.hpp"
#include "drivers/base/system_error.hpp"
#include "drivers/files/allocation_folder.hpp"
#include "drivers/task/log_limits.hpp"

namespace troupe::drivers {
namespace {

namespace fs = std::filesystem;

bool has_own_root(const shim_orders& orders) {
  return (orders.wanted.namespaces & CLONE_NEWNS) != 0;
}

// Artifacts and templates arrive without the right to be run, which Nomad's users never give them.
void make_executable(const allocation_folder& files, const fs::path& path) {
  const auto file = files.top().open_file(path.native(), O_RDONLY | O_NONBLOCK);
  struct stat status{};
  if (file && fstat(file->get(), &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1 &&
      (status.st_mode & 0111U) == 0) {
    fchmod(file->get(), (status.st_mode & 0666U) | ((status.st_mode & 0444U) >> 2U));
  }
}

result<std::string> search_path(const std::string& name, const fs::path& task_folder,
                                const launch& given) {
  const auto path = given.environment.find("PATH");
  const std::string search =
      path != given.environment.end() ? path->second : "/usr/local/bin:/usr/bin:/bin";
  std::error_code ignored;
  for (const auto folder : split(search, ":")) {
    const auto place = task_folder / folder / name;
    if (fs::is_regular_file(place, ignored) && access(place.c_str(), X_OK) == 0) {
      return place.native();
    }
  }
  return fail(fault::not_found, "there is no program \"{}\" in the task's folder or on its PATH",
              name);
}

// As in Nomad, the task's own files come before the PATH. In a root of its own, the shim searches.
result<std::string> find_program(const shim_orders& orders, const launch& given,
                                 const allocation_folder& files) {
  const fs::path name = orders.wanted.words.front();
  const auto task_folder = given.allocation_folder / orders.task;
  if (name.is_absolute() && has_own_root(orders)) {
    const auto inner = name.relative_path();
    make_executable(files, inner.native().starts_with("alloc/") ? inner : orders.task / inner);
    return name.native();
  }
  if (name.is_absolute()) {
    make_executable(files, name.lexically_relative(given.allocation_folder));
    if (access(name.c_str(), X_OK) != 0) return cannot("run", name.native());
    return name.native();
  }
  std::error_code ignored;
  for (const auto& inner : {"local" / name, name}) {
    if (!fs::is_regular_file(task_folder / inner, ignored)) continue;
    make_executable(files, orders.task / inner);
    return ((has_own_root(orders) ? "/" : task_folder) / inner).native();
  }
  if (has_own_root(orders)) return name.native();
  return search_path(name, task_folder, given);
}

result<shim::launch_header> header_for(const std::string& task, const launch& given,
                                       const allocation_folder& files) {
  shim::launch_header header;
  const auto limits = log_limits_of(given.logs);
  header.max_log_files = limits.files;
  header.max_log_bytes = limits.bytes;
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

std::string purpose_of(const step& failed) {
  using enum shim::action;
  switch (failed.kind) {
    case join_network:
      return "join the group's network";
    case join_task:
      return "enter the task";
    case unshare:
      return "make the task's namespaces";
    case name_host:
      return fmt::format("take the host name {:?}", failed.text);
    case begin_root:
    case enter_root:
      return "make the task's folder its root";
    case bind:
    case bind_volume:
    case mount:
      return fmt::format("mount {:?} at {:?}", failed.source, failed.target);
    case link:
    case write:
      return fmt::format("make {:?} in {:?}", failed.source, failed.target);
    default:
      return fmt::format("prepare {:?}", failed.target.empty() ? failed.source : failed.target);
  }
}

std::string purpose_of(const shim::start_failure& failure, const shim_orders* orders) {
  switch (failure.step) {
    case shim::start_step::logs:
      return "open the task's logs";
    case shim::start_step::fork:
      return "make a process";
    case shim::start_step::user:
      return "become the task's user";
    case shim::start_step::folder:
      return "enter the task's working folder";
    case shim::start_step::join:
      return "join the task's cgroups and namespaces";
    case shim::start_step::steps:
      if (orders == nullptr || failure.index >= orders->steps.size()) return "isolate the task";
      return purpose_of(orders->steps[failure.index]);
    case shim::start_step::program:
      break;
  }
  if (orders == nullptr) return "run the task's command";
  return fmt::format("run {:?}", orders->wanted.words.front());
}

}  // namespace

error explain(const shim::start_failure& failure, const shim_orders* orders) {
  const bool unseen = failure.step == shim::start_step::program && failure.number == ENOENT &&
                      orders != nullptr && has_own_root(*orders);
  return {
      .kind = fault_of(failure.number),
      .message = fmt::format("cannot {}: {}{}", purpose_of(failure, orders),
                             std::generic_category().message(failure.number),
                             unseen ? " (the task sees only its own files and chroot_env)" : "")};
}

std::optional<error> read_failure(const descriptor& started, const shim_orders& orders) {
  shim::start_failure failure;
  if (read(started.get(), &failure, sizeof failure) != sizeof failure) return std::nullopt;
  return explain(failure, &orders);
}

result<shim_input> prepare_input(const shim_orders& orders, const launch& given) {
  const auto all = folder::open(given.allocation_folder.parent_path());
  if (!all) return fail(all);
  const auto files = allocation_folder::open(*all, given.allocation_folder.filename());
  if (!files) return fail(files);
  const auto program = find_program(orders, given, *files);
  if (!program) return fail(program);
  auto header = header_for(orders.task, given, *files);
  if (!header) return fail(header);
  const auto& words = orders.wanted.words;
  header->arguments = static_cast<std::uint32_t>(words.size());
  header->variables = static_cast<std::uint32_t>(given.environment.size());
  header->steps = static_cast<std::uint32_t>(orders.steps.size());

  const auto home = has_own_root(orders) ? "/" : given.allocation_folder / orders.task;
  std::vector<std::string> strings{*program, home / orders.wanted.work_dir, orders.task};
  strings.insert(strings.end(), words.begin(), words.end());
  for (const auto& [name, value] : given.environment) {
    strings.push_back(fmt::format("{}={}", name, value));
  }
  for (const auto& each : orders.steps) {
    strings.insert(strings.end(),
                   {std::to_string(static_cast<int>(each.kind)), std::to_string(each.number),
                    each.source, each.target, each.text});
  }
  auto launch_file = write_launch(*header, given, strings);
  if (!launch_file) return fail(launch_file);
  auto logs = files->top().open_file("alloc/logs", O_RDONLY | O_DIRECTORY);
  if (!logs) return fail(logs);
  return shim_input{.launch_file = std::move(*launch_file), .logs_folder = std::move(*logs)};
}

}  // namespace troupe::drivers
