#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "actors/client/coordinator/logic.hpp"
#include "actors/client/premises.hpp"

namespace troupe::client::coordinator {

// The part of the client actor that removes the folders of finished allocations.
class collector {
 public:
  collector(premises& home, holdings& held);

  // Begins the removals that are due, and says when to call again.
  std::optional<instant> settle(instant now);

  void note_new_work(instant now) { note_arrival(burst_, now); }
  void hear(const collect& command);
  void hear(const removed& news);
  void hear(const disk_measured& news);

 private:
  void remove(const std::string& id);
  void measure_disk();
  void answer(const std::string& id, const result<>& outcome);

  premises& home_;
  holdings& held_;
  collection_rules rules_;
  std::set<std::string> retries_;  // Removals that failed, or that an earlier actor began.
  std::multimap<std::string, std::function<void(result<>)>> askers_;
  burst burst_;
  instant review_at_;
};

}  // namespace troupe::client::coordinator
