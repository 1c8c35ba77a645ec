#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "actors/client/link.hpp"
#include "state/base/time.hpp"
#include "state/records.hpp"

namespace troupe::client {

// A node's side of state/schema/session.proto, for real and simulated nodes alike: what to say,
// and when to say it again. It has no clock or lock of its own, and sends only in `flush`.
class session {
 public:
  explicit session(std::string region) : region_(std::move(region)) {}

  void open(link::sender send);
  void close();

  // What the node has to say. These outlive a stream.
  void describe(state::shared<pb::Node> node);
  void report(state::shared<pb::Report> latest);
  void forget(const std::string& id);
  void set_ready(bool ready) { ready_ = ready; }
  // From now on it also beats often, to hear soon when the drain has ended.
  void request_drain(pb::DrainStrategy strategy);

  // What it hears.
  void welcome(const pb::Welcome& heard, instant now);
  // False if they are older than some already read.
  bool admit(const pb::Assignments& heard);
  // True if it is for the allocation's latest report.
  bool acknowledge(const pb::Receipt& heard);

  // Sends what is due, and says when to call again.
  std::optional<instant> flush(instant now);

  bool welcomed() const { return stream_.interval.has_value(); }
  // It has read a complete set of assignments on this stream.
  bool informed() const { return stream_.informed; }
  bool announced_ready() const { return stream_.ready; }
  // When the next welcome was due. The servers have been out of reach since then, if that is past.
  std::optional<instant> contact_until() const { return contact_until_; }
  // The wall clock has been set by this much, which was no silence.
  void follow_clock(duration step) {
    if (contact_until_) *contact_until_ += step;
  }

 private:
  struct stream {
    link::sender send;
    std::optional<duration> interval;
    std::optional<instant> greeted_at;
    instant beaten_at;
    std::uint64_t index = 0;
    bool informed = false;
    bool ready = false;
    bool drain_requested = false;
  };
  struct unreceipted {
    state::shared<pb::Report> report;
    instant sent_at;
    duration patience{};
  };

  void add_reports(pb::ClientMessage& message, instant now);
  instant add_heartbeat(pb::ClientMessage& message, instant now);

  std::string region_;
  state::shared<pb::Node> node_;
  bool node_changed_ = false;
  bool ready_ = false;
  std::optional<pb::DrainStrategy> drain_;
  std::map<std::string, unreceipted> reports_;
  std::set<std::string> unsent_;
  instant reviewed_at_;  // When reports were last checked for having waited too long.
  std::optional<instant> contact_until_;
  stream stream_;
};

}  // namespace troupe::client
