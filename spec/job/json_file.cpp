#include "spec/job/json_file.hpp"

#include <algorithm>
#include <cstdio>

#include "spec/job/envelope.pb.h"
#include "spec/schema/fields.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"
#include "state/json/request.hpp"

namespace troupe::spec {
namespace {

// The codec ends a message with its line and column.
[[noreturn]] void reject_at_its_place(const hcl::source& file, const std::string& message) {
  const std::size_t suffix = std::min(message.rfind(" (line "), message.size());
  std::size_t line = 1;
  std::size_t column = 1;
  std::sscanf(message.c_str() + suffix, " (line %zu, column %zu)", &line, &column);
  std::string_view rest = file.text;
  for (; line > 1; --line) rest.remove_prefix(rest.find('\n') + 1);
  const std::size_t begin =
      file.text.size() - rest.size() + to_utf8(to_code_points(rest).substr(0, column - 1)).size();
  hcl::reject({&file, begin, begin}, "{}", message.substr(0, suffix));
}

bool holds_something(const hcl::outline& part) {
  return std::ranges::any_of(part.parts, holds_something) ||
         std::ranges::any_of(part.values, [](const std::string& text) {
           return !text.empty() && !is_one_of(text, "0 false");
         });
}

void rename_keys(hcl::outline& block, const Descriptor& type, hcl::diagnostics& problems) {
  const auto& fields = schema_of(type).fields;
  std::vector<std::string_view> keys;
  keys.reserve(fields.size());
  for (const field& each : fields) keys.emplace_back(json::name_of(*each.descriptor));
  for (hcl::outline& part : block.parts) {
    const auto key = std::ranges::find(keys, to_lower(part.name), to_lower);
    if (key == keys.end()) {
      if (!holds_something(part) || type.IsReservedName(to_lower(part.name))) continue;
      problems.report(part.where, fmt::format("{} has no field {:?}{}", type.name(), part.name,
                                              suggestion(part.name, keys)));
      continue;
    }
    const field& known = fields[key - keys.begin()];
    part.name = known.name == "reserved_ports" ? "port" : known.name;
    const Descriptor* inner = known.descriptor->message_type();
    if (known.shape == field_shape::block) rename_keys(part, *inner, problems);
    if (known.shape != field_shape::block_map) continue;
    for (hcl::outline& entry : part.parts) {
      rename_keys(entry, *inner->map_value()->message_type(), problems);
    }
  }
}

}  // namespace

void read_json_job(const hcl::source& file, hcl::diagnostics& problems, pb::Job& job) {
  const auto read = [&](Message& into, json::unknown_keys unknown = json::unknown_keys::ignore) {
    return json::decode_request(file.text, into, unknown);
  };
  pb::JobEnvelope wrapped;
  const bool is_wrapped = !read(wrapped) || wrapped.has_job();
  wrapped.Clear();
  Message& whole = is_wrapped ? static_cast<Message&>(wrapped) : job;
  if (const auto strict = read(whole, json::unknown_keys::refuse); !strict) {
    whole.Clear();
    if (const auto lenient = read(whole); !lenient) {
      reject_at_its_place(file, lenient.error().message);
    }
    // The codec stops at the first unknown key, and suggests nothing.
    outline_of_json_job(file, problems);
    problems.stop_if_failed();
    reject_at_its_place(file, strict.error().message);
  }
  if (is_wrapped) job = std::move(*wrapped.mutable_job());
}

hcl::outline outline_of_json_job(const hcl::source& file, hcl::diagnostics& problems) {
  hcl::outline whole{.where = {&file}, .is_block = true};
  hcl::evaluator values(problems);
  hcl::add_parts(hcl::parse_body(file, hcl::dialect::hcl1, problems), values, whole);
  const auto wrapped = std::ranges::find(
      whole.parts, "job", [](const hcl::outline& each) { return to_lower(each.name); });
  hcl::outline job = std::move(wrapped == whole.parts.end() ? whole : *wrapped);
  rename_keys(job, *pb::Job::descriptor(), problems);
  return job;
}

}  // namespace troupe::spec
