#include "actors/client/templates/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "actors/client/premises.hpp"
#include "drivers/task/paths.hpp"
#include "spec/text/file.hpp"
#include "spec/text/words.hpp"

namespace troupe::client::templates {
namespace {

namespace fs = std::filesystem;
using drivers::links;

// What a container's config names as the source of a mount.
std::vector<std::string> mount_sources(const pb::Task& task) {
  std::vector<std::string> sources;
  for (const auto& [key, setting] : task.config().fields()) {
    if (!spec::is_one_of(key, "volumes mount mounts")) continue;
    for (const auto& item : setting.list_value().values()) {
      const auto& fields = item.struct_value().fields();
      const auto source = fields.find("source");
      sources.push_back(source != fields.end()
                            ? source->second.string_value()
                            : item.string_value().substr(0, item.string_value().find(':')));
    }
  }
  return sources;
}

bool is_plain_file(const drivers::descriptor& file, nlink_t most_links = ~nlink_t{0}) {
  struct stat found{};
  return fstat(file.get(), &found) == 0 && S_ISREG(found.st_mode) && found.st_nlink <= most_links;
}

}  // namespace

result<fs::path> task_files::place_of(std::string_view written) const {
  auto place = drivers::path_in_allocation(written, context_);
  if (!place) return place;
  // An isolated task sees the shared folder within its own.
  const fs::path inner = place->lexically_relative(context_.task->name());
  const bool sees_it = context_.isolated == drivers::isolation::system_folders ||
                       (context_.isolated == drivers::isolation::image && written.starts_with('/'));
  return sees_it && *inner.begin() == "alloc" ? inner : *place;
}

// Links may not lead from one task's folder to another's.
result<drivers::descriptor> task_files::open(const fs::path& place, int flags, links rule) const {
  return home_.allocations.enter((context_.placement->id() / *place.begin()).native())
      .and_then([&](const drivers::folder& top) {
        return top.open_file(place.lexically_relative(*place.begin()).native(), flags, rule);
      });
}

result<std::string> task_files::read_at(const fs::path& place) const {
  const auto file = open(place, O_PATH, links::follow);
  if (!file) return fail(file);
  if (!is_plain_file(*file)) return fail(fault::invalid, "{:?} is no plain file", place.native());
  return spec::read_file(drivers::path_through_proc(file->get())).map_error([&](error why) {
    why.message = fmt::format("{:?} cannot be read, or is over {} MiB", place.native(),
                              spec::max_file_bytes >> 20U);
    return why;
  });
}

result<std::string> task_files::read(std::string_view written) const {
  const std::string path = fs::path(written).lexically_normal();
  const bool is_on_node = path.starts_with('/') &&
                          !path.starts_with(context_.allocation_folder.native() + '/') &&
                          (context_.isolated == drivers::isolation::none ||
                           !spec::is_one_of(spec::split(path, "/").at(1), "alloc local secrets"));
  if (!is_on_node) return place_of(written).and_then([&](const auto& at) { return read_at(at); });
  if (!home_.configured.agent.client().templates().disable_file_sandbox()) {
    return fail(
        fault::forbidden,
        "{:?} is outside the task's folders, and this node does not set disable_file_sandbox",
        path);
  }
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return fail(fault::not_found, "{:?} is no file", path);
  return spec::read_file(path);
}

bool task_files::has_destination(const pb::Template& file) const {
  const auto place = place_of(file.destination());
  return place && open(*place, O_PATH, links::follow);
}

result<std::string> task_files::read_destination(const pb::Template& file) const {
  return place_of(file.destination()).and_then([&](const auto& at) { return read_at(at); });
}

bool task_files::is_mounted_alone(const fs::path& place) const {
  drivers::task_context other = context_;
  for (const pb::Task& task : context_.group->tasks()) {
    other.task = {context_.group, &task};
    for (const std::string& source : mount_sources(task)) {
      if (drivers::path_in_allocation(source, other).value_or("") == place) return true;
    }
  }
  return false;
}

// A file with a second link could be one that the task may not write to.
bool task_files::overwrite(const fs::path& place, std::string_view text) const {
  const auto found = open(place, O_PATH, links::refuse);
  if (!found || !is_plain_file(*found, 1)) return false;
  const drivers::descriptor file(
      ::open(drivers::path_through_proc(found->get()).c_str(), O_WRONLY | O_CLOEXEC | O_NONBLOCK));
  return file && drivers::write_all(file, text) && ftruncate(file.get(), std::ssize(text)) == 0;
}

result<> task_files::replace(const fs::path& place, std::string_view bytes, mode_t mode,
                             std::optional<drivers::owner> given) const {
  return home_.allocations.enter(context_.placement->id()).and_then([&](const auto& top) {
    return top.replace(place, bytes, mode, given);
  });
}

result<> task_files::write_destination(const pb::Template& file, std::string_view text) const {
  const auto place = place_of(file.destination());
  if (!place) return fail(place);
  // A mount holds on to the file that it was made from, so a new one would never be seen.
  if (is_mounted_alone(*place) && overwrite(*place, text)) return {};

  const auto user = drivers::owner_of(context_, home_.policy);
  if (!user) return fail(user);
  auto given = user->value_or(drivers::owner{.user = geteuid(), .group = getegid()});
  if (file.has_uid() && file.uid() >= 0) given.user = file.uid();
  if (file.has_gid() && file.gid() >= 0) given.group = file.gid();
  return replace(*place, text, spec::parse_integer<mode_t>(file.perms(), 8).value_or(0644) & 0777U,
                 given);
}

result<> task_files::write_private(std::string_view written, std::string_view bytes) const {
  return place_of(written).and_then([&](const auto& at) { return replace(at, bytes, 0600, {}); });
}

}  // namespace troupe::client::templates
