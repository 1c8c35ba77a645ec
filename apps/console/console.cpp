// Connects a session to the terminal and the agent. Each request has a thread of its own, so that
// no key ever waits for the network.
#include "apps/console/console.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <array>
#include <csignal>
#include <mutex>
#include <thread>

#include "apps/cli/format.hpp"
#include "apps/console/screen.hpp"
#include "apps/console/session.hpp"
#include "apps/console/wording.hpp"

namespace troupe::console {
namespace {

constexpr int tick_milliseconds = 100;

class threaded_courier final : public courier {
 public:
  explicit threaded_courier(cli::api::settings agent) : agent_(std::move(agent)) {}

  int bell() const { return bell_; }

  void deliver() {
    eventfd_t rings = 0;
    eventfd_read(bell_, &rings);
    std::unique_lock lock(mutex_);
    const auto arrived = std::exchange(arrived_, {});
    lock.unlock();
    for (const auto& each : arrived) each();
  }

  void fetch(request asked, answer then) override {
    in_background([this, asked = std::move(asked), then = std::move(then)] {
      result<cli::http_reply> reply;
      try {
        auto connection = borrow();
        reply = asked.writes ? connection->put(asked.path, asked.parameters)
                             : connection->fetch(asked.path, asked.parameters);
        const std::lock_guard lock(mutex_);
        idle_.push_back(std::move(connection));
      } catch (const std::exception& problem) {
        reply = fail(fault::unavailable, "{}", problem.what());
      }
      post([then, reply = std::move(reply)] { then(reply); });
    });
  }

  std::shared_ptr<void> trace(const std::string& path,
                              std::function<void(pb::TraceStep)> take) override {
    auto wanted = std::make_shared<bool>();
    in_background([this, path, take = std::move(take), still = std::weak_ptr(wanted)] {
      // The agent sends something every second, which is when a closed page is noticed.
      const auto pass_on = [&](pb::TraceStep step) {
        if (still.expired()) throw cli::failure("its page is closed");
        post([take, step = std::move(step)] { take(step); });
      };
      pb::TraceStep last;
      try {
        cli::api(agent_).fetch("/actor/trace", {{"path", path}}, steps_to(pass_on));
        last.set_end("the agent has ended it");
      } catch (const std::exception& problem) {
        last.set_end(problem.what());
      }
      post([take, last] { take(last); });
    });
    return wanted;
  }

 private:
  static void in_background(std::function<void()> work) {
    std::thread([work = std::move(work)] {
      // A resize must wake the thread that draws.
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_BLOCK, &all, nullptr);
      work();
    }).detach();
  }

  std::unique_ptr<cli::api> borrow() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return std::make_unique<cli::api>(agent_);
    auto last = std::move(idle_.back());
    idle_.pop_back();
    return last;
  }

  void post(std::function<void()> then) {
    const std::lock_guard lock(mutex_);
    arrived_.push_back(std::move(then));
    eventfd_write(bell_, 1);
  }

  const cli::api::settings agent_;
  const int bell_ = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
  std::mutex mutex_;
  std::vector<std::unique_ptr<cli::api>> idle_;
  std::vector<std::function<void()>> arrived_;
};

void converse(threaded_courier& agent, const options& chosen) {
  screen terminal(chosen.colour);
  session pages(agent, chosen.root, chosen.read_only);
  std::array<pollfd, 2> sources{{{STDIN_FILENO, POLLIN}, {agent.bell(), POLLIN}}};
  while (!pages.has_ended() && (sources[0].revents & (POLLHUP | POLLERR)) == 0) {
    terminal.show(pages.draw(terminal.size(), cli::now()));
    pages.refresh(cli::now());
    poll(sources.data(), sources.size(), tick_milliseconds);
    // Keys come first, so that they act on what their user saw.
    while (const auto pressed = terminal.next_key()) pages.press(*pressed);
    agent.deliver();
  }
}

}  // namespace

void run(const options& chosen) {
  // Threads may still be waiting for the agent, so nothing that they use is ever destroyed.
  static auto& agent = *new threaded_courier(chosen.agent);
  converse(agent, chosen);
  std::fflush(stdout);
  std::_Exit(0);
}

}  // namespace troupe::console
