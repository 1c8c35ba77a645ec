#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "actors/client/attendants/attendant.hpp"
#include "actors/runtime/directory.hpp"

namespace troupe::client {

// With no `then`, or one for an attendant that has ended, it only asks for a look.
struct errand {
  std::uint64_t attendant = 0;
  std::function<void()> then;
};

// A node's attendants. Their keys are "node", an allocation's ID, or a task runner's key.
class staff {
 public:
  void hire(const std::shared_ptr<premises>& home, duty kind, attendant_factory make);

  // Each has attendants look, and starts those that are missing.
  void nudge_node(duty kind) const;
  void nudge_allocation(const entry& own) const;
  void nudge_task(const entry& own, const pb::Task& task) const;
  void nudge_those_with_notes(const entry& own) const;
  void send(duty kind, const std::string& key, errand given) const;

  const std::shared_ptr<runtime::directory<errand>>& directory_for(duty kind) const {
    return directories_.at(kind);
  }
  std::vector<std::shared_ptr<runtime::roster>> rosters() const;

 private:
  std::map<duty, std::shared_ptr<runtime::directory<errand>>> directories_;
};

// Hires the attendants for every duty, and starts the node's own.
void hire_staff(const std::shared_ptr<premises>& home);

}  // namespace troupe::client
