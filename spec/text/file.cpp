#include "spec/text/file.hpp"

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

namespace troupe::spec {

result<std::string> read_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 16384> buffer{};
  while (file && text.size() <= max_file_bytes) {
    file.read(buffer.data(), buffer.size());
    text.append(buffer.data(), static_cast<std::size_t>(file.gcount()));
  }
  if (text.size() > max_file_bytes) {
    return fail(fault::invalid, "cannot read {:?}: it is larger than {} MiB", path.string(),
                max_file_bytes >> 20U);
  }
  if (!file.eof()) {
    return fail(fault::invalid, "cannot read {:?}: {}", path.string(),
                std::generic_category().message(errno));
  }
  return text;
}

}  // namespace troupe::spec
