// Network namespaces that outlive the agent, each kept by a mount on a file.
#pragma once

#include <filesystem>
#include <string>

#include "state/base/result.hpp"

namespace troupe::drivers {

// With only its loopback interface, which is up. It keeps one that is there.
result<> make_network_namespace(const std::filesystem::path& handle);
// It may be missing.
result<> remove_network_namespace(const std::filesystem::path& handle);

// Differs for each namespace that a path has led to. Empty if it leads to none.
std::string namespace_identity(const std::filesystem::path& handle);

}  // namespace troupe::drivers
