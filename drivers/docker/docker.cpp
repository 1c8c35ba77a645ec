#include "drivers/docker/docker.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <condition_variable>

#include "drivers/docker/blueprint.hpp"
#include "drivers/docker/commands.hpp"
#include "drivers/docker/container.hpp"
#include "drivers/docker/janitor.hpp"
#include "drivers/docker/probe.hpp"
#include "drivers/docker/reference.hpp"
#include "spec/drivers/containers.hpp"
#include "spec/text/duration.hpp"

namespace troupe::drivers {
namespace docker {
namespace {

using namespace std::chrono_literals;
using steady = std::chrono::steady_clock;

// A slow start or search is reported this early, so that `why` can name the engine. It goes on.
constexpr auto time_to_complain = 5s;
constexpr auto farewell_patience = 3s;
constexpr int network_attempts = 3;

result<std::shared_ptr<descriptor>> open_archive(const task_plan& plan) {
  auto file = folder::open(plan.given.allocation_folder).and_then([&](const folder& top) {
    return top.open_file(fmt::format("{}/local/{}", plan.run.task, plan.config.load()),
                         O_RDONLY | O_NONBLOCK, links::follow);
  });
  if (!file) return fail(file.error().kind, "load: {}", file.error().message);
  return std::make_shared<descriptor>(std::move(*file));
}

result<image_source> source_of(const site& home, const pb::DockerTask& config) {
  const auto image = read_reference(config.image());
  const auto credentials = credentials_for(image, config.auth(), home.allowed.auth());
  if (!credentials && !config.auth_soft_fail()) return fail(credentials);
  return image_source{.reference = image.text,
                      .credentials = credentials.value_or(""),
                      .may_go_without = config.auth_soft_fail()};
}

recipe task_recipe(const site& home, const std::shared_ptr<const task_plan>& plan) {
  const auto& config = plan->config;
  return {.blueprint = [&home, plan] { return task_blueprint(home, *plan); },
          .source = [&home, plan]() -> result<image_source> {
            if (plan->config.load().empty()) return source_of(home, plan->config);
            return open_archive(*plan).map([&](const auto& archive) {
              return image_source{.reference = read_reference(plan->config.image()).text,
                                  .archive = archive};
            });
          },
          .always_fetch = config.force_pull() || read_reference(config.image()).is_latest,
          .fetch_timeout =
              duration(config.has_image_pull_timeout() ? config.image_pull_timeout()
                                                       : home.allowed.image_pull_timeout())};
}

recipe network_recipe(const site& home, const std::string& allocation,
                      const std::string& hostname) {
  pb::DockerTask config;
  config.set_image(home.allowed.infra_image());
  config.set_auth_soft_fail(true);
  return {.blueprint = [=, &home] { return network_blueprint(home, allocation, hostname); },
          .source = [=, &home] { return source_of(home, config); },
          .always_fetch = read_reference(config.image()).is_latest,
          .fetch_timeout = duration(home.allowed.infra_image_pull_timeout())};
}

class container_driver final : public driver {
 public:
  explicit container_driver(std::unique_ptr<site> home)
      : home_(std::move(home)),
        images_(*home_),
        probe_(*home_),
        janitor_(*home_, images_,
                 [this](const run_id& run, const auto& work) { with(run, work); }) {}
  container_driver(const container_driver&) = delete;
  container_driver& operator=(const container_driver&) = delete;
  ~container_driver() override { close(); }

  // An agent that will not return, as under -dev, should not leave the containers that it stopped.
  void close() override {
    {
      std::unique_lock lock(mutex_);
      removed_.wait_for(lock, farewell_patience, [this] { return removals_ <= 0; });
      removals_ = 0;
    }
    home_->timers.stop();
    home_->daemon->close();
    for (auto* pool : {&home_->chores, &home_->callers, &home_->copiers}) pool->stop();
  }

  pb::DriverInfo fingerprint() const override { return probe_.fingerprint(); }
  void watch_fingerprint(const std::function<void()>& changed) override {
    probe_.begin(changed, [this] { janitor_.engine_reached(); });
  }
  isolation isolates() const override { return isolation::image; }

  void start(run_id run, launch given, deadline limit, callback<run_state> done) override {
    auto config = spec::container_config(home_->node.driver, given.config);
    if (!config)
      return done(run_state{.phase = run_phase::refused, .message = config.error().message});
    const auto plan = std::make_shared<const task_plan>(
        task_plan{.run = run, .given = std::move(given), .config = std::move(*config)});
    call<run_state>(run, limit, done, [=, this](container& own, const auto& answer) {
      const auto state = own.look(run.number, limit);
      const bool is_new = state && state->phase == run_phase::absent;
      answer(is_new ? own.start(run.number, task_recipe(*home_, plan)) : state);
    });
  }

  void adopt(run_id run, deadline limit, callback<run_state> done) override {
    call<run_state>(run, limit, done, [=](container& own, const auto& answer) {
      answer(own.look(run.number, limit));
    });
  }

  void follow(run_id run, deadline limit, callback<run_state> done) override {
    call<run_state>(
        run, limit, done,
        [=](container& own, const auto& answer) { own.follow(run.number, limit, answer); },
        limit - steady::now());
  }

  void wait(run_id run, deadline limit, callback<run_state> done) override {
    with(run, [=](container& own) {
      const auto state = own.look(run.number, limit);
      if (!state || state->phase != run_phase::running) return done(state);
      own.await_exit(done);
    });
  }

  void signal(run_id run, int number, deadline limit, callback<void> done) override {
    while_running<void>(
        run, limit, done,
        [=](container& own, const auto& answer) {
          answer(own.send(std::to_string(number), limit));
        },
        limit - steady::now());
  }

  void stop(run_id run, int /*number*/, duration grace, deadline limit,
            callback<void> done) override {
    call<void>(run, limit, done, [=](container& own, const auto& answer) {
      answer(own.stop(run.number, grace, limit));
    });
  }

  void stats(run_id run, deadline limit, callback<pb::ResourceUsage> done) override {
    while_running<pb::ResourceUsage>(
        run, limit, done, [](container& own, const auto& answer) { own.measure(answer); },
        time_to_complain);
  }

  void exec(run_id run, launch /*given*/, command asked, deadline limit,
            callback<std::shared_ptr<running_command>> done) override {
    while_running<std::shared_ptr<running_command>>(
        run, limit, done,
        [=, this](container& own, const auto& answer) {
          start_command(*home_, own.id(), asked, limit, answer);
        },
        limit - steady::now());
  }

  // What cannot be removed now is the janitor's, so an allocation's folder never waits for it.
  void destroy(run_id run, deadline limit, callback<void> done) override {
    const bool is_swept = home_->allowed.gc().dangling_containers().enabled();
    remove(run, limit, [=](const result<>& outcome) { done(is_swept ? result<>() : outcome); });
  }

  // Podman can join any namespace by its path.
  bool makes_networks() const override { return !home_->is_podman(); }

  void make_network(std::string allocation, std::string hostname, deadline limit,
                    callback<std::filesystem::path> done) override {
    call<std::filesystem::path>(
        {.allocation = allocation}, limit, done, [=, this](container& own, const auto& answer) {
          auto state = own.look(0, limit);
          if (state && (state->phase == run_phase::absent || state->phase == run_phase::exited)) {
            state = own.start(0, network_recipe(*home_, allocation, hostname));
          }
          if (!state) return answer(fail(fault::unavailable, "{}", state.error().message));
          if (state->phase == run_phase::running)
            return answer(fmt::format("/proc/{}/ns/net", own.pid()));
          if (state->phase == run_phase::starting)
            return answer(fail(fault::unavailable, "{}", state->message));
          own.let_go();
          answer(fail(
              count_network_failure(allocation) ? fault::unavailable : fault::internal,
              "the container for its network, from infra_image, {}",
              state->phase == run_phase::refused ? "failed: " + state->message : "has exited"));
        });
  }

  void remove_network(std::string allocation, deadline limit, callback<void> done) override {
    {
      const std::scoped_lock lock(mutex_);
      network_failures_.erase(allocation);
    }
    remove({.allocation = std::move(allocation)}, limit, done);
  }

 private:
  template <class T>
  using work = std::function<void(container&, const callback<T>&)>;

  // Whether to try again. One failure proves little, as an engine that shuts down causes some.
  bool count_network_failure(const std::string& allocation) {
    const std::scoped_lock lock(mutex_);
    return ++network_failures_[allocation] % network_attempts != 0;
  }

  void with(const run_id& run, const std::function<void(container&)>& then) {
    const auto name = container_name(run.allocation, run.task);
    home_->callers.post(name, [=, this] {
      std::unique_lock lock(mutex_);
      auto& known = containers_[name];
      if (!known) known = std::make_shared<container>(*home_, images_, name);
      const auto own = known;
      lock.unlock();
      then(*own);
      lock.lock();
      if (own->is_idle()) containers_.erase(name);
    });
  }

  // Answers once, by `limit` at the latest, however long the engine holds up this or earlier work.
  template <class T>
  callback<T> by_deadline(deadline limit, const callback<T>& done) {
    struct question {
      std::atomic<bool> answered = false;
      callback<T> done;
    };
    const auto open = std::make_shared<question>();
    open->done = done;
    const auto answer = [open](result<T> outcome) {
      if (!open->answered.exchange(true)) std::exchange(open->done, nullptr)(std::move(outcome));
    };
    const auto patience = std::chrono::round<std::chrono::seconds>(limit - steady::now());
    home_->timers.watch(-1, limit, [=, this](bool) {
      answer(fail(fault::unavailable, "{} has not answered within {}", home_->daemon->name(),
                  spec::format_duration(patience)));
    });
    return answer;
  }

  // Work whose turn comes too late is dropped, as its caller will have asked again.
  template <class T>
  void call(const run_id& run, deadline limit, const callback<T>& done, const work<T>& then,
            duration patience = time_to_complain) {
    with(run,
         [=, answer = by_deadline(std::min(limit, deadline_in(patience)), done)](container& own) {
           if (steady::now() < limit) then(own, answer);
         });
  }

  template <class T>
  void while_running(const run_id& run, deadline limit, const callback<T>& done,
                     const work<T>& then, duration patience) {
    call<T>(
        run, limit, done,
        [=](container& own, const callback<T>& answer) {
          const auto state = own.look(run.number, limit);
          if (!state) return answer(fail(state));
          if (state->phase == run_phase::running) return then(own, answer);
          answer(fail(fault::conflict, "task \"{}\" is not running", run.task));
        },
        patience);
  }

  void remove(const run_id& run, deadline limit, const callback<void>& done) {
    {
      const std::scoped_lock lock(mutex_);
      ++removals_;
    }
    with(run, [=, this, answer = by_deadline(limit, done)](container& own) {
      const auto outcome = own.destroy(run.number, limit);
      answer(outcome);
      janitor_.sweep_soon();
      const std::scoped_lock lock(mutex_);
      --removals_;
      removed_.notify_all();
    });
  }

  const std::unique_ptr<site> home_;
  image_store images_;
  probe probe_;
  janitor janitor_;
  std::mutex mutex_;
  std::condition_variable removed_;
  int removals_ = 0;
  std::map<std::string, int> network_failures_;
  std::map<std::string, std::shared_ptr<container>> containers_;
};

}  // namespace
}  // namespace docker

result<std::unique_ptr<driver>> make_docker(docker_settings settings,
                                            const pb::AgentConfig& agent) {
  spec::findings found;
  auto allowed = spec::engine_settings(settings.driver, agent, found);
  if (const auto checked = found.outcome(); !checked) return fail(checked);
  auto daemon = docker::engine::open(settings.driver, allowed);
  if (!daemon) {
    // A DOCKER_HOST such as ssh://... was not meant for the agent.
    if (allowed.endpoint().empty()) return fail(fault::not_found, "{}", daemon.error().message);
    return fail(daemon);
  }
  auto state =
      folder::open(settings.state_folder.parent_path()).and_then([&](const folder& parent) {
        return parent.make(settings.state_folder.filename(), 0700);
      });
  if (!state) return fail(fault::internal, "{}", state.error().message);
  return std::make_unique<docker::container_driver>(
      std::unique_ptr<docker::site>(new docker::site{.node = std::move(settings),
                                                     .allowed = std::move(allowed),
                                                     .daemon = std::move(*daemon),
                                                     .state = std::move(*state)}));
}

}  // namespace troupe::drivers
