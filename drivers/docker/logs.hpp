// Copies a container's output from the engine's log into the task's rotated files, each byte once.
#pragma once

#include <array>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "drivers/docker/errands.hpp"
#include "drivers/docker/frames.hpp"
#include "drivers/shim/rotating_log.hpp"

namespace troupe::drivers::docker {

// How far each stream has been copied. It is overwritten after the output that it counts, so
// whatever a crash leaves in the files beyond it is the start of what the engine sends next.
struct log_cursor {
  struct place {
    std::int64_t time = 0;    // Of the last message.
    std::uint64_t count = 0;  // Messages with that time.
    std::uint64_t file = 0;
    std::uint64_t size = 0;
  };
  std::uint64_t run = 0;
  std::array<place, 2> streams;
};

class log_copier : public std::enable_shared_from_this<log_copier> {
 public:
  // `name` is the container's.
  log_copier(site& home, std::string name, const api::Inspected& container);

  // Goes on from where any earlier agent stopped.
  result<> open(const api::Notes& notes);
  void follow();
  // Blocks until all that an exited container wrote is in the files.
  result<> finish();

  static void forget(const site& home, const std::string& name);

 private:
  struct stream_state {
    std::optional<shim::rotating_log> files;
    std::uint64_t written_ahead = 0;
    std::uint64_t repeats = 0;  // Messages seen again that have the cursor's time.
    bool caught_up = false;
  };

  errands<log_copier> later();
  void read(bool follows);
  void take(std::uint64_t reading, const std::string* piece);
  void take_message(output_stream stream, std::string_view message,
                    std::array<std::string, 2>& fresh);
  void ended(std::uint64_t reading, bool follows, const result<>& outcome);
  void store_cursor();

  site& home_;
  const std::string name_;
  const std::string id_;
  const std::string task_;
  const framing form_;
  const attempt life_ = new_attempt();
  descriptor folder_;
  descriptor cursor_file_;

  std::mutex mutex_;
  std::condition_variable news_;
  log_cursor cursor_;
  std::array<stream_state, 2> streams_;
  frame_reader frames_;
  std::unique_ptr<http::stream> stream_;
  std::uint64_t reading_ = 0;
  int attempts_to_finish_ = 0;
  bool finished_ = false;
};

}  // namespace troupe::drivers::docker
