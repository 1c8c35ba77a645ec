// Writing the user's own files. Each throws `failure` if it cannot.
#pragma once

#include <sys/stat.h>
#include <string>
#include <string_view>

namespace troupe::cli {

// Refuses a file that exists, and leaves none if it fails.
void write_new_file(const std::string& path, std::string_view text, mode_t mode = DEFFILEMODE);
// A full disk or a crash leaves the old text or the new, whole. The mode, the owner and any
// symbolic link to the file stay.
void replace_file(const std::string& path, std::string_view text);

}  // namespace troupe::cli
