// Tells a task that its templates have changed, in the ways that they ask for.
#pragma once

#include <optional>
#include <set>

#include "actors/client/attendants/attendant.hpp"
#include "actors/client/templates/note.pb.h"

namespace troupe::client::templates {

// Works off what the note says is owed. A demand and the end of its debt are stored together, so
// each happens once. A script runs again if the client ends while it runs.
class change_actions {
 public:
  explicit change_actions(pb::TemplatesNote& note) : note_(note) {}

  void look(post& self);
  void forget_plans() { due_.reset(); }

 private:
  void act(post& self, const std::vector<int>& owed);
  void start_script(post& self, int place);

  pb::TemplatesNote& note_;
  std::optional<instant> due_;  // When the splay ends.
  std::set<int> running_scripts_;
};

// Adds an event to the task's.
void tell(post& self, const std::string& type, const std::string& text);
// Stops the task for good.
void give_up(post& self, const std::string& why);

}  // namespace troupe::client::templates
