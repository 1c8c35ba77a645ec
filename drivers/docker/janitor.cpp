#include "drivers/docker/janitor.hpp"

#include <spdlog/spdlog.h>
#include <deque>

#include "state/json/codec.hpp"

namespace troupe::drivers::docker {

using namespace std::chrono_literals;

// The engine may still be at work on what an earlier agent asked of it.
void janitor::engine_reached() {
  for (const duration delay : {0s, 3s, 30s}) {
    home_.timers.watch(-1, deadline_in(delay), [this](bool) { sweep_in({}); });
  }
}

void janitor::sweep_soon() { sweep_in(1s); }

void janitor::sweep_in(duration delay) {
  const auto due = deadline_in(delay);
  const std::scoped_lock lock(mutex_);
  if (due >= due_) return;
  due_ = due;
  home_.after(delay, home_.chores, "janitor", [this, due] {
    {
      const std::scoped_lock inner(mutex_);
      if (due_ != due) return;
      due_ = deadline::max();
    }
    sweep();
  });
}

void janitor::sweep() {
  const auto& rules = home_.allowed.gc().dangling_containers();
  const auto filter = fmt::format(R"({{"label":["{}={}"]}})", node_label, home_.node.node_id);
  std::deque<api::Listed> all;
  const auto listed =
      home_.daemon
          ->call(get("/containers/json?all=1&filters=" + http::escape(filter)), in_good_time())
          .and_then([&](const std::string& body) {
            return json::decode_list(body, [&] { return &all.emplace_back(); });
          });
  if (!listed) {
    spdlog::debug("cannot list the containers: {}", listed.error().message);
    return sweep_in(10s);
  }
  std::set<std::string> used_images;
  for (const auto& each : all) {
    used_images.insert(each.image_id());
    if (rules.enabled()) tidy(each);
  }
  const duration period(rules.period());
  sweep_in(std::min(images_.clean(used_images).value_or(period), period));
}

void janitor::tidy(const api::Listed& listed) {
  const run_id run{.allocation = label_in(listed.labels(), allocation_label),
                   .task = label_in(listed.labels(), task_label)};
  const auto is_wanted = [this, run] { return home_.node.is_wanted(run.allocation, run.task); };
  if (label_in(listed.labels(), node_label) != home_.node.node_id) return;
  if (listed.state() != "created" && is_wanted()) return;
  visit_(run, [=, this, id = listed.id()](container& own) {
    const auto removed = own.tidy(id, is_wanted);
    if (!removed) spdlog::warn("cannot remove the container {}: {}", id, removed.error().message);
    // Its image may be unused now.
    if (!removed || *removed) sweep_in(removed ? 1s : 30s);
  });
}

}  // namespace troupe::drivers::docker
