#include "spec/job/locate.hpp"

#include <algorithm>

#include "spec/hcl/outline.hpp"
#include "spec/job/variables.hpp"
#include "spec/schema/fields.hpp"
#include "spec/text/utf8.hpp"
#include "state/json/codec.hpp"

namespace troupe::spec {
namespace {

// Checks speak of fields by their HCL names.
void rename_from_json(hcl::outline& block, const Descriptor& type) {
  const auto& fields = schema_of(type).fields;
  for (hcl::outline& part : block.parts) {
    const std::string key = to_lower(part.name);
    const auto known = std::ranges::find(
        fields, key, [](const field& each) { return to_lower(json::name_of(*each.descriptor)); });
    if (known == fields.end()) continue;
    part.name = known->name == "reserved_ports" ? "port" : known->name;
    const Descriptor* inner = known->descriptor->message_type();
    if (known->shape == field_shape::block) rename_from_json(part, *inner);
    if (known->shape != field_shape::block_map) continue;
    for (hcl::outline& entry : part.parts) {
      rename_from_json(entry, *inner->map_value()->message_type());
    }
  }
}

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
  hcl::body content = hcl::parse_body(
      file, format == job_format::hcl2 ? hcl::dialect::hcl2 : hcl::dialect::hcl1, problems);
  hcl::evaluator values(problems, input.sandboxed);
  if (format == job_format::hcl2) define_variables(content, input, values);

  const auto written = std::ranges::find(content.blocks, "job",
                                         [](const auto& each) { return to_lower(each.type); });
  const bool is_bare = written == content.blocks.end();
  hcl::outline job{.where = is_bare ? hcl::span{&file} : written->where, .is_block = true};
  hcl::add_parts(is_bare ? content : written->content, values, job);
  if (format == job_format::json) rename_from_json(job, *pb::Job::descriptor());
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
