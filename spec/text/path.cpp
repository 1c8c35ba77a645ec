#include "spec/text/path.hpp"

#include <filesystem>

namespace troupe::spec {

std::string clean_path(const std::string& path) {
  std::string text = std::filesystem::path(path).lexically_normal();
  if (text.size() > 1 && text.ends_with('/')) text.pop_back();
  return text.empty() ? "." : text;
}

std::string base_name(std::string path) {
  if (path.empty()) return ".";
  path.erase(path.find_last_not_of('/') + 1);
  return path.empty() ? "/" : path.substr(path.rfind('/') + 1);
}

}  // namespace troupe::spec
