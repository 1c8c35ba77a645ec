#include "spec/job/locate.hpp"

#include <algorithm>

#include "spec/job/json_file.hpp"
#include "spec/job/variables.hpp"

namespace troupe::spec {
namespace {

// Checks see a group around a task that stands in the job.
void wrap_lone_tasks(hcl::outline& job) {
  for (hcl::outline& part : job.parts) {
    if (part.name != "task") continue;
    hcl::outline group{.name = "group", .label = part.label, .where = part.where, .is_block = true};
    group.parts.push_back(std::move(part));
    part = std::move(group);
  }
}

hcl::outline outline_of(const job_file& input, hcl::diagnostics& problems) {
  const job_format format = input.settled_format();
  const hcl::source& file = problems.add_file(input.file.name, input.file.text);
  if (format == job_format::json) return outline_of_json_job(file, problems);
  const hcl::body content = hcl::parse_body(
      file, format == job_format::hcl2 ? hcl::dialect::hcl2 : hcl::dialect::hcl1, problems);
  hcl::evaluator values(problems, input.sandboxed);
  if (format == job_format::hcl2) define_variables(content, input, values);

  const auto written = std::ranges::find(content.blocks, "job", &hcl::block::type);
  if (written == content.blocks.end()) return {};
  hcl::outline job{.where = written->where, .is_block = true};
  hcl::add_parts(written->content, values, job);
  wrap_lone_tasks(job);
  return job;
}

}  // namespace

std::string locate(const job_file& input, std::string_view faults, std::string_view severity) {
  std::string shown(faults);
  hcl::diagnostics problems;
  // If it cannot be read again, the faults stand as they are.
  problems.run([&] {
    shown = hcl::locate(
        outline_of(input, problems), faults,
        {.severity = severity, .inherited = "update migrate reschedule restart vault consul"});
  });
  return shown;
}

}  // namespace troupe::spec
