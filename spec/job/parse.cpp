#include "spec/job/parse.hpp"

#include "spec/job/json_file.hpp"
#include "spec/job/shorthands.hpp"
#include "spec/job/variables.hpp"
#include "spec/text/utf8.hpp"
#include "spec/text/words.hpp"

namespace troupe::spec {
namespace {

void read_hcl2(const hcl::source& file, const job_file& input, hcl::diagnostics& problems,
               parsed_job& parsed) {
  const hcl::body content = hcl::parse_body(file, hcl::dialect::hcl2, problems);
  hcl::evaluator values(problems, input.sandboxed);
  const auto flags = define_variables(content, input, values);
  hcl::decode_only_block(file, content, "job", variable_blocks, parsed.job, values,
                         {.extras = job_shorthands(hcl::dialect::hcl2)});
  expand_shorthands(parsed.job, values);

  parsed.submission.mutable_variable_flags()->insert(flags.begin(), flags.end());
  for (const named_text& each : input.variable_files) {
    parsed.submission.mutable_variables()->append(each.text).push_back('\n');
  }
}

void read_hcl1(const hcl::source& file, hcl::diagnostics& problems, pb::Job& job) {
  const hcl::body content = hcl::parse_body(file, hcl::dialect::hcl1, problems);
  hcl::evaluator values(problems);
  hcl::decode_only_block(file, content, "job", {}, job, values,
                         {.style = hcl::dialect::hcl1,
                          .is_loose = true,
                          .extras = job_shorthands(hcl::dialect::hcl1)});
  expand_shorthands(job, values);
  adjust_for_hcl1(job);
}

result<parsed_job> parse_as(const job_file& input, job_format format) {
  parsed_job parsed;
  hcl::diagnostics problems;
  const result<> outcome = problems.run([&] {
    const hcl::source& file = problems.add_file(input.file.name, input.file.text);
    if (format == job_format::hcl2) {
      parsed.submission.set_format("hcl2");
      read_hcl2(file, input, problems, parsed);
    } else if (input.strict && (!input.variables.empty() || !input.variable_files.empty())) {
      hcl::reject({}, "-var and -var-file need a job file in HCL2, and {:?} is read as {}",
                  file.name, format == job_format::json ? "JSON" : "HCL1");
    } else if (format == job_format::json) {
      parsed.submission.set_format("json");
      read_json_job(file, problems, parsed.job);
    } else {
      parsed.submission.set_format("hcl1");
      read_hcl1(file, problems, parsed.job);
    }
  });
  if (!outcome) return fail(outcome);
  parsed.submission.set_source(input.file.text);
  return parsed;
}

}  // namespace

job_format job_file::settled_format() const {
  if (format != job_format::detect) return format;
  return trim_left(without_bom(file.text)).starts_with('{') ? job_format::json : job_format::hcl2;
}

result<parsed_job> parse_job(const job_file& input) {
  const job_format format = input.settled_format();
  result<parsed_job> parsed = parse_as(input, format);
  if (!parsed && format == job_format::hcl2 && parse_as(input, job_format::hcl1)) {
    parsed.error().message +=
        "\nThis file reads as the older HCL1. If it was written so, add -hcl1.";
  }
  return parsed;
}

}  // namespace troupe::spec
