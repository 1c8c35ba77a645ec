// The input is a job file. After a form feed may come a variable file, and after another, faults to
// find the places of.
#include "spec/hcl/layout.hpp"
#include "spec/job/locate.hpp"
#include "spec/job/parse.hpp"
#include "spec/text/words.hpp"
#include "state/json/codec.hpp"
#include "tests/fuzz/target.hpp"

namespace troupe::fuzz {
namespace {

void try_layout(std::string_view text, bool is_job) {
  const auto once = hcl::lay_out("job.hcl", text);
  if (!once) {
    // Its one refusal of valid syntax.
    expect(!is_job || once.error().message.find("would join") != std::string::npos,
           "a job that parses can be formatted");
    return;
  }
  const auto twice = hcl::lay_out("job.hcl", *once);
  expect(twice.has_value(), "a formatted file parses");
  expect(*twice == *once, "formatting again changes nothing");
}

}  // namespace

void try_input(std::string_view input) {
  const std::vector<std::string_view> parts = spec::split(input, "\f");
  spec::job_file file{.file = {"job.hcl", std::string(parts[0])}, .sandboxed = true};
  if (parts.size() > 1 && !parts[1].empty()) {
    file.variable_files.push_back({"job.vars", std::string(parts[1])});
  }
  const bool is_json = file.settled_format() == spec::job_format::json;
  auto parsed = spec::parse_job(file);
  try_layout(parts[0], parsed && !is_json);
  if (!parsed) {
    file.format = spec::job_format::hcl1;
    parsed = spec::parse_job(file);
  }
  if (!parsed) return;

  pb::Job read_back;
  expect(json::decode(json::encode(parsed->job), read_back).has_value(),
         "a server can read the job's JSON");
  if (parts.size() > 2) spec::locate(file, parts[2], "error");
}

}  // namespace troupe::fuzz
