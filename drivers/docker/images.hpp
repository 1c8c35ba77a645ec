// Brings images to the engine, and takes away those that it brought once nothing uses them.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "drivers/docker/site.hpp"

namespace troupe::drivers::docker {

struct image_source {
  std::string reference;
  std::string credentials;
  bool may_go_without = false;          // If the credentials are refused.
  std::shared_ptr<descriptor> archive;  // Loaded in place of a pull.
};

// Each is called on any thread, and must not block.
struct image_listener {
  std::function<void(std::string)> progress;
  std::function<void()> stalled;  // An attempt has failed, and another will follow.
  std::function<void(result<>)> done;
};

class transfer;

// A transfer goes on, through trouble that may pass, for as long as it has a claim.
struct image_claim {
  std::shared_ptr<transfer> shared;
  std::shared_ptr<image_listener> listener;
};

class image_store {
 public:
  explicit image_store(site& home) : home_(home) {}

  // Claims with one reference and the same credentials share a pull.
  image_claim fetch(image_source source, image_listener listener);
  // Blocks.
  bool engine_has(const std::string& reference) const;
  // Notes that the image that has this reference now was brought by Troupe.
  void remember(const std::string& reference);
  // Blocks. Removes those that have been out of use for the node's image_delay, and says how long
  // until the next is due.
  std::optional<duration> clean(const std::set<std::string>& used_ids);

 private:
  result<> remove(const std::string& id);

  site& home_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::weak_ptr<transfer>> pulls_;
  std::map<std::string, deadline> unused_since_;  // Only for `clean`.
};

}  // namespace troupe::drivers::docker
