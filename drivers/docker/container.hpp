// The one container that a task, or an allocation's network, has at a time. The engine holds all
// that must outlast the agent. Only jobs under the container's name, among the callers, may use it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "drivers/docker/errands.hpp"
#include "drivers/docker/images.hpp"
#include "drivers/process/usage_meter.hpp"

namespace troupe::drivers::docker {

class log_copier;

struct recipe {
  // Called just before each attempt to make the container.
  std::function<result<api::Blueprint>()> blueprint;
  std::function<result<image_source>()> source;
  bool always_fetch = false;
  duration fetch_timeout{};
};

class container : public std::enable_shared_from_this<container> {
 public:
  container(site& home, image_store& images, std::string name)
      : home_(home), images_(images), name_(std::move(name)) {}

  // A container of this run that was made but never started is removed, and so is absent.
  result<run_state> look(std::uint64_t run, deadline limit);
  // After `look`, in place of whatever that found. It may block for longer than any deadline.
  result<run_state> start(std::uint64_t run, recipe wanted);
  // Answers at its next news while it is starting, and otherwise as `look` does.
  void follow(std::uint64_t run, deadline limit, const callback<run_state>& done);
  // Once `look` has found it running.
  void await_exit(const callback<run_state>& done);
  void measure(const callback<pb::ResourceUsage>& done);
  // `signal` is a name or a number.
  result<> send(const std::string& signal, deadline limit);
  result<> stop(std::uint64_t run, duration grace, deadline limit);
  // Leaves a later run alone.
  result<> destroy(std::uint64_t run, deadline limit);
  // Removes one with this ID, if it was never started or `is_wanted` says no. True if it did.
  result<bool> tidy(const std::string& id, const std::function<bool()>& is_wanted);
  // Forgets its run, and calls off any start.
  void let_go();

  // Whether it holds nothing that the engine could not tell again.
  bool is_idle() const { return !unborn_ && id_.empty(); }
  // As `look` last found them.
  const std::string& id() const { return id_; }
  int pid() const { return pid_; }

 private:
  result<std::optional<api::Inspected>> inspect(const std::string& name, deadline limit) const;
  result<> remove(const std::string& id, bool by_force, deadline limit) const;
  result<run_state> take_on(const api::Inspected& found, const api::Notes& notes);

  result<run_state> make();
  result<run_state> fetch();
  result<run_state> refuse(std::string why, bool recoverable);
  void hear_progress(const std::string& news);
  void look_for_image();
  void fetched(const result<>& outcome);
  void tell_followers(const result<run_state>& state);
  void watch_exit();
  void exit_heard(const result<http::response>& reply);
  errands<container> later() { return {home_, home_.callers, name_, weak_from_this(), attempt_}; }

  site& home_;
  image_store& images_;
  const std::string name_;
  std::uint64_t run_ = 0;
  attempt attempt_ = new_attempt();

  std::optional<run_state> unborn_;  // Starting or refused.
  bool is_news_ = false;
  std::optional<recipe> recipe_;
  std::string reference_;
  image_claim claim_;
  int fetches_ = 0;
  std::vector<callback<run_state>> followers_;
  std::uint64_t times_told_ = 0;

  std::string predecessor_;  // The ID of another run's container that has the name.
  std::string id_;
  int pid_ = 0;
  usage_meter meter_;
  std::string stop_signal_;
  std::shared_ptr<log_copier> logs_;
  std::vector<callback<run_state>> waiters_;
};

}  // namespace troupe::drivers::docker
