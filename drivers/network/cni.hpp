// Connects network namespaces through the plugins of the Container Network Interface.
#pragma once

#include <map>
#include <stop_token>
#include <string>

#include "drivers/network/attachment.pb.h"
#include "spec/config/agent.pb.h"
#include "state/base/result.hpp"
#include "state/base/time.hpp"

namespace troupe::drivers {

class cni {
 public:
  // Reads the node's network configurations, and looks for their plugins.
  explicit cni(const pb::AgentConfig::Client& configured);

  // Adds the network modes that work here. It takes root to have any.
  void offer(pb::Node& node) const;

  // What the mode asks for the allocation. It has no handle yet.
  result<pb::Attachment> plan(const std::string& mode, const pb::Placement& placement,
                              const std::map<std::string, std::string>& arguments) const;

  // These block. Attaching takes one step, and is done once there is a status. Detaching can be
  // repeated, and also undoes a step that was cut short.
  result<pb::Attachment> attach(pb::Attachment planned, const std::stop_token& cancel) const;
  result<> detach(const pb::Attachment& known, const std::stop_token& cancel) const;

 private:
  std::string find_plugin(const std::string& type) const;
  void add(const std::string& mode, google::protobuf::Struct network);
  result<> admit_to_bridge(const std::stop_token& cancel) const;
  result<google::protobuf::Struct> call(const std::string& command, const pb::Attachment& subject,
                                        google::protobuf::Struct plugin,
                                        const std::stop_token& cancel) const;

  std::string plugin_path_;
  std::string bridge_;
  std::string subnet_;
  bool binds_all_addresses_ = true;
  std::map<std::string, google::protobuf::Struct> networks_;  // By mode.
};

}  // namespace troupe::drivers
