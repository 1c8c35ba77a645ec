// What a task with a view of its own finds in /etc/hosts and /etc/resolv.conf.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "drivers/task/launch.hpp"

namespace troupe::drivers {

// `extra` entries are NAME:ADDRESS.
std::string hosts_text(const group_network& network, std::span<const std::string> extra = {});

// The group's `dns` block, or else what its network's plugins gave. Unset if neither says anything.
std::optional<pb::DnsConfig> dns_for(const launch& given);
// `of_node` is the node's own resolv.conf, which gives whatever `dns` leaves out.
std::string resolv_conf_text(const pb::DnsConfig& dns, std::string_view of_node);
// Reads it. With `own_network`, in which a resolver on the node's loopback is out of reach, it
// prefers the file that lists systemd-resolved's own servers.
std::string node_resolv_conf(bool own_network);

}  // namespace troupe::drivers
