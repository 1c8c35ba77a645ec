// The console without its terminal or its network: the pages, and the keys that all of them share.
#pragma once

#include "apps/console/page.hpp"
#include "state/base/result.hpp"
#include "state/base/time.hpp"

namespace troupe::console {

class list_page;

// No method waits. Answers come later, on the session's thread.
class courier {
 public:
  using answer = std::function<void(result<cli::http_reply>)>;
  virtual ~courier() = default;
  virtual void fetch(request asked, answer then) = 0;
  // The trace lasts as long as what this returns. Its last step has `end` set.
  virtual std::shared_ptr<void> trace(const std::string& path,
                                      std::function<void(pb::TraceStep)> take) = 0;
};

class session {
 public:
  // `root` is "leader" or "client/NODE". The courier must not answer once this is destroyed.
  session(courier& agent, const std::string& root, bool read_only);

  void press(key pressed);
  // Asks for what the page wants, if that is due. Call it after each draw().
  void refresh(instant now);
  // Every line is exactly as wide as the screen.
  lines draw(extent screen, instant now);
  bool has_ended() const { return ended_; }

 private:
  struct layer {
    std::shared_ptr<page> shown;
    std::shared_ptr<void> trace;
  };

  page& top() const { return *stack_.back().shown; }
  list_page* top_list() const;
  void push(std::shared_ptr<page> next, std::shared_ptr<void> trace = nullptr);
  bool change_view(key pressed);
  void act_on(const choice& chosen, key pressed);
  // Calls `then` with all about the actor, unless a key is pressed first.
  void look_up(const choice& chosen, std::function<void(const pb::Actor&)> then);
  void follow(const pb::Actor& from, std::string_view relation);
  void show_job_of(const pb::Actor& actor);
  void trace(const choice& chosen);
  void restart(const choice& chosen);
  void say(const std::string& text, tone look) { notice_ = line(" " + text, look); }

  line title_bar(int columns) const;
  // Empty unless the session has something to say in place of the page.
  line announcement(instant now) const;
  line hint_line(int columns) const;

  courier& agent_;
  const bool read_only_;
  std::vector<layer> stack_;
  std::weak_ptr<page> help_;  // It is on top, while it lasts.
  bool ended_ = false;
  bool paused_ = false;
  std::uint64_t presses_ = 0;
  std::optional<choice> to_restart_;
  line notice_;  // Until the next key.

  // Of the requests that pages want. Only the latest counts.
  std::optional<request> asked_;
  instant asked_at_;
  std::uint64_t sent_ = 0;
  std::uint64_t answered_ = 0;
  int in_flight_ = 0;
  std::string trouble_;
};

}  // namespace troupe::console
