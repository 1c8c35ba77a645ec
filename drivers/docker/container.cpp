#include "drivers/docker/container.hpp"

#include <spdlog/spdlog.h>

#include "drivers/docker/logs.hpp"
#include "drivers/docker/usage.hpp"
#include "spec/text/duration.hpp"
#include "spec/text/words.hpp"
#include "state/json/codec.hpp"

namespace troupe::drivers::docker {
namespace {

using namespace std::chrono_literals;

// A loaded engine is slow to make a container, and giving up would only add to its work.
constexpr auto making_patience = 5min;
constexpr auto exit_recheck_interval = 5min;
// Clean-up may take an image between its pull and its use.
constexpr int most_fetches = 2;

api::Notes notes_of(const api::Inspected& found) {
  api::Notes notes;
  if (!json::decode(label_in(found.config().labels(), notes_label), notes)) notes.Clear();
  return notes;
}

bool never_started(const api::Inspected& found) {
  return spec::is_one_of(found.state().status(), "created configured initialized");
}

void add_address(const api::Inspected& found, const api::Notes& notes, run_state& state) {
  const auto& networks = found.network_settings().networks();
  for (const auto& [name, network] : std::map(networks.begin(), networks.end())) {
    state.address = notes.advertise_ipv6() ? network.global_ipv6_address() : network.ip_address();
    if (state.address.empty()) continue;
    // The engine's own bridge cannot be reached from other nodes.
    state.advertise_address = notes.advertise_ipv6() || !spec::is_one_of(name, "bridge podman");
    return;
  }
}

run_state state_of(const api::Inspected& found, const api::Notes& notes) {
  const auto& known = found.state();
  run_state state{.phase = run_phase::running,
                  .started_at = from_nanos(known.started_at()),
                  .port_map = {notes.port_map().begin(), notes.port_map().end()}};
  add_address(found, notes, state);
  if (known.running() || spec::is_one_of(known.status(), "paused stopping")) return state;
  state.phase = run_phase::exited;
  state.finished_at = from_nanos(std::max(known.finished_at(), known.started_at()));
  state.exit_code = known.exit_code();
  // The flag is also set when the kernel chose a child, and the task went on.
  state.out_of_memory = known.oom_killed() && known.exit_code() != 0;
  if (state.out_of_memory) state.message = "OOM Killed";
  return state;
}

}  // namespace

result<std::optional<api::Inspected>> container::inspect(const std::string& name,
                                                         deadline limit) const {
  api::Inspected found;
  const auto called =
      home_.daemon->call(get(fmt::format("/containers/{}/json", name)), limit, found);
  if (called) return found;
  if (failed_with(called, fault::not_found)) return std::nullopt;
  return fail(called);
}

result<> container::remove(const std::string& id, bool by_force, deadline limit) const {
  const auto removed =
      home_.daemon->call(erase(fmt::format("/containers/{}?v=1&force={}", id, by_force)), limit);
  if (removed || failed_with(removed, fault::not_found)) return {};
  return fail(removed);
}

result<run_state> container::look(std::uint64_t run, deadline limit) {
  if (unborn_ && run == run_) {
    is_news_ = false;
    return *unborn_;
  }
  const auto seen = inspect(name_, limit);
  if (!seen) return fail(seen);
  predecessor_ = *seen ? (*seen)->id() : "";
  if (!*seen) return run_state{};
  const auto& found = **seen;
  const auto notes = notes_of(found);
  if (notes.run() != run) return run_state{};
  if (!never_started(found)) return take_on(found, notes);
  // An earlier request to start it may still be on its way, and must not run it a second time.
  return remove(found.id(), false, limit).map([] { return run_state{}; });
}

result<run_state> container::take_on(const api::Inspected& found, const api::Notes& notes) {
  const auto state = state_of(found, notes);
  if (found.id() != id_) {
    let_go();
    run_ = notes.run();
    id_ = found.id();
    if (notes.max_log_files() > 0) {
      logs_ = std::make_shared<log_copier>(home_, name_, found);
      if (const auto opened = logs_->open(notes); !opened) {
        spdlog::warn("the output of {} is not kept: {}", name_, opened.error().message);
        logs_ = nullptr;
      } else if (state.phase == run_phase::running) {
        logs_->follow();
      }
    }
  }
  pid_ = found.state().pid();
  stop_signal_ = found.config().stop_signal();
  if (state.phase == run_phase::running || !logs_) return state;
  return logs_->finish().map([&] { return state; });
}

void container::let_go() {
  attempt_ = new_attempt();
  unborn_.reset();
  recipe_.reset();
  claim_ = {};
  id_.clear();
  logs_ = nullptr;
  meter_ = {};
  for (const auto& waiter : std::exchange(waiters_, {})) waiter(run_state{});
}

result<run_state> container::start(std::uint64_t run, recipe wanted) {
  let_go();
  run_ = run;
  fetches_ = 0;
  recipe_ = std::move(wanted);
  if (!predecessor_.empty()) {
    const auto removed = remove(predecessor_, true, deadline_in(making_patience));
    if (!removed) return fail(removed);
  }
  return make();
}

result<run_state> container::refuse(std::string why, bool recoverable) {
  let_go();
  unborn_ = {.phase = run_phase::refused, .message = std::move(why), .recoverable = recoverable};
  return *unborn_;
}

result<run_state> container::make() {
  const auto blueprint = recipe_->blueprint();
  if (!blueprint)
    return refuse(blueprint.error().message, failed_with(blueprint, fault::unavailable));
  if (recipe_->always_fetch && fetches_ == 0) return fetch();

  const auto limit = deadline_in(making_patience);
  api::Created made;
  auto outcome =
      home_.daemon->call(post("/containers/create?name=" + name_, &*blueprint), limit, made);
  const bool lacks_image = failed_with(outcome, fault::not_found) &&
                           outcome.error().message.find("image") != std::string::npos;
  if (lacks_image && fetches_ < most_fetches) return fetch();
  if (outcome) {
    outcome = home_.daemon->order(post(fmt::format("/containers/{}/start", made.id())), limit);
  }
  // A name that is taken shows that an earlier request took effect after all.
  const bool is_unknown = failed_with(outcome, fault::unavailable) ||
                          (failed_with(outcome, fault::conflict) && made.id().empty()) ||
                          (!outcome && home_.daemon->has_stopped_listening());
  if (outcome || is_unknown) {
    let_go();
    return outcome.and_then([&] { return look(run_, in_good_time()); });
  }
  if (!made.id().empty() && !remove(made.id(), true, limit))
    spdlog::debug("{} is left for later", name_);
  const auto& cause = outcome.error();
  return refuse(fmt::format("{} cannot start it: {}", home_.daemon->name(), cause.message),
                cause.kind != fault::invalid && cause.kind != fault::forbidden);
}

result<run_state> container::fetch() {
  auto source = recipe_->source();
  if (!source) return refuse(source.error().message, failed_with(source, fault::unavailable));
  ++fetches_;
  attempt_ = new_attempt();
  reference_ = source->reference;
  unborn_ = {.phase = run_phase::starting,
             .message = fmt::format("{} image {}", source->archive ? "Loading" : "Downloading",
                                    reference_)};
  const auto progress = [next = later()](const std::string& news) {
    next.soon([news](container& self) { self.hear_progress(news); });
  };
  const auto stalled = [next = later()] { next.soon(&container::look_for_image); };
  const auto done = [next = later()](const result<>& outcome) {
    next.soon([outcome](container& self) { self.fetched(outcome); });
  };
  claim_ =
      images_.fetch(std::move(*source), {.progress = progress, .stalled = stalled, .done = done});
  later().after(recipe_->fetch_timeout, [](container& self) {
    self.fetched(fail(fault::unavailable,
                      "its image_pull_timeout of {} has passed. The last news was: {}",
                      spec::format_duration(self.recipe_->fetch_timeout), self.unborn_->message));
  });
  return *unborn_;
}

void container::hear_progress(const std::string& news) {
  if (std::exchange(unborn_->message, news) != news) tell_followers(*unborn_);
}

// While its registry is out of reach, an operator may bring it some other way.
void container::look_for_image() {
  if (!recipe_->always_fetch && images_.engine_has(reference_)) fetched({});
}

void container::fetched(const result<>& outcome) {
  claim_ = {};
  if (outcome) return tell_followers(make());
  tell_followers(
      refuse(fmt::format("cannot get image {}: {}", reference_, outcome.error().message), true));
}

void container::tell_followers(const result<run_state>& state) {
  is_news_ = followers_.empty();
  ++times_told_;
  for (const auto& follower : std::exchange(followers_, {})) follower(state);
}

void container::follow(std::uint64_t run, deadline limit, const callback<run_state>& done) {
  if (!unborn_ || unborn_->phase != run_phase::starting || run != run_ || is_news_) {
    return done(look(run, limit));
  }
  followers_.push_back(done);
  // With no news it says the same again, in time for the caller's deadline.
  later().after((limit - std::chrono::steady_clock::now()) / 2,
                [told = times_told_](container& self) {
                  if (self.times_told_ == told) self.tell_followers(*self.unborn_);
                });
}

void container::await_exit(const callback<run_state>& done) {
  waiters_.push_back(done);
  if (waiters_.size() == 1) watch_exit();
}

void container::watch_exit() {
  auto asked = post(fmt::format("/containers/{}/wait", id_));
  asked.timeout = exit_recheck_interval;
  home_.daemon->peer()->send(std::move(asked), {},
                             [next = later()](const result<http::response>& reply) {
                               next.soon([reply](container& self) { self.exit_heard(reply); });
                             });
}

void container::exit_heard(const result<http::response>& reply) {
  const auto id = id_;
  auto state = look(run_, in_good_time());
  if (state && state->phase == run_phase::running && id_ == id) {
    return later().after(reply ? 100ms : 1s, &container::watch_exit);
  }
  if (api::Exited exited; state && state->phase == run_phase::absent) {
    state = {.phase = run_phase::exited,
             .finished_at = std::chrono::system_clock::now(),
             .exit_code = decode(reply, exited) ? exited.status_code() : -1,
             .message = "its container was removed"};
  }
  for (const auto& waiter : std::exchange(waiters_, {})) waiter(state);
}

void container::measure(const callback<pb::ResourceUsage>& done) {
  const auto totals = totals_of(id_, pid_);
  if (!totals) return ask_for_usage(home_, id_, done);
  if (auto usage = meter_.take(*totals, home_.node.core_mhz)) return done(std::move(*usage));
  later().after(meter_.ready_at() - std::chrono::steady_clock::now(),
                [done](container& self) { self.measure(done); });
}

result<> container::send(const std::string& signal, deadline limit) {
  return home_.daemon->order(
      post(fmt::format("/containers/{}/kill?signal={}", id_, http::escape(signal))), limit);
}

result<> container::stop(std::uint64_t run, duration grace, deadline limit) {
  const auto state = look(run, limit);
  if (!state) return fail(state);
  if (state->phase == run_phase::starting) {
    let_go();
    tell_followers(run_state{});
  }
  if (state->phase != run_phase::running) return {};
  later().after(grace, [](container& self) {
    if (const auto sent = self.send("SIGKILL", in_good_time()); !sent) {
      spdlog::debug("{} was not killed: {}", self.name_, sent.error().message);
    }
  });
  // The task's kill_signal was given to the engine, where it takes the place of the image's own.
  return send(stop_signal_.empty() ? "SIGTERM" : stop_signal_, limit);
}

result<> container::destroy(std::uint64_t run, deadline limit) {
  if (run_ > run) return {};
  let_go();
  tell_followers(run_state{});
  log_copier::forget(home_, name_);
  const auto seen = inspect(name_, limit);
  if (!seen) return fail(seen);
  if (!*seen || notes_of(**seen).run() > run) return {};
  if (!home_.allowed.gc().container() && !(*seen)->state().running()) return {};
  return remove((*seen)->id(), true, limit);
}

result<bool> container::tidy(const std::string& id, const std::function<bool()>& is_wanted) {
  if (id == id_) return false;
  const auto seen = inspect(id, in_good_time());
  if (!seen) return fail(seen);
  if (!*seen) return false;
  const bool is_unborn = never_started(**seen);
  if (!is_unborn &&
      (is_wanted() || (!home_.allowed.gc().container() && !(*seen)->state().running())))
    return false;
  const bool only_tells = home_.allowed.gc().dangling_containers().dry_run();
  spdlog::info("{} the container {}, which was left behind",
               only_tells ? "would remove" : "removing", name_);
  if (only_tells) return false;
  if (is_idle()) log_copier::forget(home_, name_);
  return remove(id, !is_unborn, in_good_time()).map([] { return true; });
}

}  // namespace troupe::drivers::docker
