// Actors whose messages are scripts, in a simulated system.
#pragma once

#include "actors/runtime/supervise.hpp"

namespace troupe::runtime::testing {

using namespace std::chrono_literals;
using script = std::function<void(context&)>;
using lines = std::vector<std::string>;

// Runs each message as a script, and notes when it starts and when its timer fires.
class scripted final : public shell<script> {
 public:
  explicit scripted(lines& seen) : seen_(seen) {}
  void start(context& self) override { seen_.push_back("start " + self.key()); }
  void receive(context& self, script& message) override { message(self); }
  void timer_fired(context& self) override { seen_.push_back("timer " + self.key()); }

 private:
  lines& seen_;
};

struct stage {
  lines seen;
  bool gate_closed = false;
  std::vector<std::function<void()>> at_gate;
  system actors{1, instant(1000h)};
  std::shared_ptr<directory<script>> all = supervise<script>(
      actors,
      {.kind = "test",
       .gate = [this](auto then) { gate_closed ? at_gate.push_back(std::move(then)) : then(); }},
      [this] { return std::make_unique<scripted>(seen); });

  void run(duration time = 0s) {
    const auto end = actors.now() + time;
    while (actors.run_one() || actors.fire_next(end)) {
    }
  }
  void open_gate() {
    gate_closed = false;
    for (const auto& then : std::exchange(at_gate, {})) then();
    run();
  }
  void say(const std::string& key, const std::string& word) {
    all->send(key, [this, word](context&) { seen.push_back(word); });
  }
  void crash(const std::string& key) {
    all->send(key, [](context&) { throw std::runtime_error("broken"); });
  }
};

}  // namespace troupe::runtime::testing
