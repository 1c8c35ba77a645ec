// What an `artifact` block's source and options come to.
#pragma once

#include <map>
#include <string>

#include "spec/schema/findings.hpp"
#include "state/schema/job.pb.h"

namespace troupe::spec {

struct artifact_source {
  bool is_git = false;
  std::string url;        // With no getter, subfolder or options of Troupe's own.
  std::string subfolder;  // The only part of an archive or a repository that is wanted.
  std::string file_name;
  std::string archive;        // Its format, such as "tar.gz"; empty if it is not to be unpacked.
  std::string checksum_type;  // md5, sha1, sha256, sha512, or "file" if `checksum` is a URL.
  std::string checksum;
  std::string ref;
  std::string depth;
  std::string ssh_key;  // In base64.
};

// No error repeats a password or a query, which may be secret.
result<artifact_source> parse_artifact_source(std::string_view source,
                                              std::map<std::string, std::string> options);

// With no user, password or query.
std::string public_url(std::string_view url);

void canonicalize_artifacts(pb::Task& task);
void check_artifacts(const pb::Task& task, findings& found);

}  // namespace troupe::spec
