#include "drivers/task/paths.hpp"

namespace troupe::drivers {

result<std::filesystem::path> path_in_allocation(std::string_view written, task_context context) {
  context.isolated = isolation::none;
  const std::filesystem::path given = interpolate(written, context, task_environment(context, {}));
  const auto& task = context.task->name();
  const bool on_node = given.native().starts_with(context.allocation_folder.native() + "/");
  auto found =
      (on_node ? given.lexically_relative(context.allocation_folder) : task / given.relative_path())
          .lexically_normal();
  if (!found.has_filename()) found = found.parent_path();
  if (found.empty() || (*found.begin() != task && *found.begin() != "alloc")) {
    return fail(fault::forbidden, "{:?} leads out of the task's folders", written);
  }
  return found;
}

}  // namespace troupe::drivers
