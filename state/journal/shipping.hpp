// How an image of the leader's store reaches a server for which the log no longer goes back far
// enough. Both ends are for one thread at a time, and leave the disk to their callers.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "state/base/time.hpp"
#include "state/journal/raft_log.hpp"
#include "state/store/layout.hpp"

namespace troupe::state {

// A file with no name, so that a crash leaves nothing behind. Failures throw std::system_error.
class spool {
 public:
  explicit spool(const std::filesystem::path& folder);
  spool(const spool&) = delete;
  spool& operator=(const spool&) = delete;
  ~spool();

  void add(std::string_view chunk);
  std::string read(std::size_t number) const;
  std::size_t count() const { return ends_.size(); }

 private:
  int file_ = -1;
  std::vector<std::uint64_t> ends_;
};

bool has_room(const std::filesystem::path& folder);

// The leader's end.
class shipments {
 public:
  // The image is spooled whole first, so that no read transaction waits for the network.
  struct image {
    pb::RaftBase base;
    std::shared_ptr<const spool> chunks;
  };

  // One chunk to be read, after the image is made if it is not there yet.
  struct errand {
    std::uint64_t to = 0;
    image source;
    pb::RaftMessage::Chunk chunk;

    // Needs no lock. It throws on a failure, or once `abandoned` is set.
    void perform(const store::tables& file, const std::atomic<bool>& abandoned);
  };

  explicit shipments(duration patience) : patience_(patience) {}

  // Does nothing if one is on its way. The log is kept from `applied` until the peer has caught up.
  void begin(std::uint64_t to, std::uint64_t image_id, std::uint64_t applied);
  void end(std::uint64_t to) { under_way_.erase(to); }
  void clear() { under_way_.clear(); }

  bool due(duration now) const;
  std::optional<errand> next(duration now);
  // False if the shipment has ended meanwhile.
  bool performed(const errand& done, duration now);
  void acknowledge(std::uint64_t from, const pb::RaftMessage::Receipt& receipt, duration now);

  bool delivered(std::uint64_t to) const;
  // The entry from which this peer will need the log, if it is being sent an image.
  std::optional<std::uint64_t> needs_from(std::uint64_t to) const;

 private:
  struct shipment {
    std::uint64_t id = 0;
    std::uint64_t needs_from = 0;
    image source;
    std::uint64_t sent = 0;
    std::uint64_t staged = 0;
    duration moved_at{};
    bool delivered = false;
  };

  bool due(const shipment& each, duration now) const;

  duration patience_;
  std::map<std::uint64_t, shipment> under_way_;
};

// The follower's end. It takes chunks only in order.
class intake {
 public:
  // Returns false for a chunk that is out of turn.
  bool add(pb::RaftMessage& message);
  void abandon();

  bool has_work() const { return littered_ || !waiting_.empty(); }
  // Moves what waits into `work`. With the last chunk, that becomes the installation.
  void plan(disk_work& work);
  void performed(const disk_work& work);

  bool under_way() const { return image_ != 0; }
  bool installing() const { return installing_; }
  const pb::RaftBase& base() const { return base_; }
  const pb::RaftLineage& lineage() const { return lineage_; }
  pb::RaftMessage::Receipt receipt_for(std::uint64_t image) const;
  std::uint64_t image() const { return image_; }

 private:
  std::uint64_t image_ = 0;
  pb::RaftBase base_;
  pb::RaftLineage lineage_;
  std::uint64_t count_ = 0;
  std::uint64_t received_ = 0;
  std::uint64_t staged_ = 0;
  std::vector<std::string> waiting_;
  bool littered_ = true;  // The file may hold chunks of another image, as after a crash.
  bool installing_ = false;
};

}  // namespace troupe::state
