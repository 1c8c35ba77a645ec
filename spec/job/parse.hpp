// From a job file to a job, with only the defaults that Nomad fills when parsing.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "state/base/result.hpp"
#include "state/schema/job.pb.h"

namespace troupe::spec {

struct named_text {
  std::string name;  // As errors should call it.
  std::string text;
};

enum class job_format {
  detect,  // JSON if the text starts with "{", otherwise HCL2.
  hcl2,
  hcl1,
  json,  // With or without the "Job" wrapper.
};

struct job_file {
  named_text file;
  job_format format = job_format::detect;
  // Values of variables, from the weakest source to the strongest.
  std::map<std::string, std::string> environment;  // NOMAD_VAR_name, keyed by name alone.
  std::vector<named_text> variable_files;          // -var-file
  std::map<std::string, std::string> variables;    // -var name=value
  bool strict = true;  // -hcl2-strict: a value for an undeclared variable is an error.
  // No function may read files. Otherwise paths start at the working folder.
  bool sandboxed = false;

  [[nodiscard]] job_format settled_format() const;  // Never `detect`.
};

struct parsed_job {
  pb::Job job;
  pb::JobSubmission submission;
};

// The error shows every problem with its file, line, column and marked source line.
result<parsed_job> parse_job(const job_file& input);

}  // namespace troupe::spec
