// What a machine is, under Nomad's attribute names. It reads only local files and sends no packet.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "drivers/host/settings.hpp"
#include "state/base/result.hpp"

namespace troupe::drivers {

// Fills a node's attributes, resources and host networks, and its name if that is empty.
// `wanted` says whether to give the attributes of one of Nomad's fingerprinters, such as "cpu".
result<> fingerprint(pb::Node& node, const host_settings& settings,
                     const std::filesystem::path& alloc_dir,
                     const std::function<bool(const std::string&)>& wanted);

// The part of that which concerns addresses. Gives the first one of the default network.
result<std::string> fingerprint_networks(pb::Node& node, const host_settings& settings);

// Changes when the machine restarts.
std::string boot_id();

}  // namespace troupe::drivers
