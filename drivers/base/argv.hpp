#pragma once

#include <string>
#include <vector>

namespace troupe::drivers {

// As execve(2) takes arguments or an environment. They point into `texts`.
inline std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> all;
  all.reserve(texts.size() + 1);
  for (auto& text : texts) all.push_back(text.data());
  all.push_back(nullptr);
  return all;
}

}  // namespace troupe::drivers
