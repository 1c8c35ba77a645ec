#include "apps/console/session.hpp"

#include <algorithm>
#include <array>

#include "apps/cli/api.hpp"
#include "apps/console/list_page.hpp"
#include "apps/console/trace_page.hpp"
#include "apps/console/wording.hpp"

namespace troupe::console {
namespace {

using namespace std::chrono_literals;
using form = list_page::form;

constexpr duration refresh_interval = 1s;
// Typing asks once for each answer, not for each key, but a silent agent must not hold up the rest.
constexpr duration overtake_after = 400ms;
constexpr int most_in_flight = 16;
constexpr duration slow_answer = 2s;
constexpr std::size_t most_pages = 50;

// In the order of `form`, and of the keys 1 to 4.
constexpr std::array view_names{"tree", "table", "warnings", "agents"};

}  // namespace

session::session(courier& agent, const std::string& root, bool read_only)
    : agent_(agent), read_only_(read_only) {
  push(std::make_shared<list_page>(root, form::tree));
}

list_page* session::top_list() const { return dynamic_cast<list_page*>(&top()); }

void session::push(std::shared_ptr<page> next, std::shared_ptr<void> trace) {
  if (stack_.size() == most_pages) stack_.erase(stack_.begin() + 1);
  stack_.push_back({std::move(next), std::move(trace)});
  asked_.reset();
  trouble_.clear();
}

void session::refresh(instant now) {
  const auto wanted = top().wanted();
  if (!wanted || in_flight_ >= most_in_flight) return;
  const bool is_open = answered_ < sent_;
  const auto passed = now - asked_at_;
  const bool is_due = wanted == asked_ ? !is_open && !paused_ && passed >= refresh_interval
                                       : !is_open || !asked_ || passed >= overtake_after;
  if (!is_due) return;
  asked_ = wanted;
  asked_at_ = now;
  ++in_flight_;
  agent_.fetch(*wanted, [this, asked = *wanted, number = ++sent_,
                         asker = std::weak_ptr(stack_.back().shown)](const auto& reply) {
    --in_flight_;
    if (number < answered_) return;
    answered_ = number;
    if (asker.lock() != stack_.back().shown) return;
    try {
      top().take(asked, cli::must(reply));
      trouble_.clear();
    } catch (const cli::failure& problem) {
      trouble_ = problem.what();
    }
  });
}

void session::press(key pressed) {
  ++presses_;
  notice_ = {};
  if (const auto chosen = std::exchange(to_restart_, std::nullopt)) {
    return pressed == 'y' || pressed == 'Y' ? restart(*chosen)
                                            : say("Nothing was restarted.", tone::faint);
  }
  if (top().press(pressed) || change_view(pressed)) return;
  if (pressed == 'q') {
    ended_ = true;
  } else if (pressed == 'p') {
    paused_ = !paused_;
  } else if (pressed == '?' && help_.expired()) {
    push(make_help_page());
    help_ = stack_.back().shown;
  } else if (pressed == '?' || pressed == keys::escape || pressed == keys::erase) {
    if (stack_.size() == 1) return;
    stack_.pop_back();
    asked_.reset();
    trouble_.clear();
  } else if (const auto chosen = top().chosen()) {
    act_on(*chosen, pressed);
  }
}

bool session::change_view(key pressed) {
  if (pressed < '1' || pressed >= '1' + std::ssize(view_names)) return false;
  const auto shape = static_cast<form>(pressed - '1');
  if (top_list() != nullptr && top_list()->shape() == shape) return true;
  if (shape == form::agents) {
    if (!help_.expired()) stack_.pop_back();
    push(std::make_shared<list_page>("leader", shape));
    return true;
  }
  while (top_list() == nullptr || top_list()->shape() == form::agents) stack_.pop_back();
  if (top_list()->shape() != shape) top_list()->change_to(shape);
  asked_.reset();
  trouble_.clear();
  return true;
}

void session::act_on(const choice& chosen, key pressed) {
  const auto jump = [&](std::string_view relation) {
    look_up(chosen, [this, relation](const auto& actor) { follow(actor, relation); });
  };
  switch (pressed) {
    case keys::enter:
      if (top_list() != nullptr && top_list()->shape() == form::agents) {
        constexpr std::string_view nodes = "leader/node/";
        const bool is_node = chosen.path.starts_with(nodes);
        const auto root = is_node ? "client/" + chosen.path.substr(nodes.size()) : "leader";
        stack_.pop_back();
        return push(std::make_shared<list_page>(root, form::tree));
      }
      if (auto next = make_actor_page(chosen); next->wanted() != top().wanted()) {
        push(std::move(next));
      }
      return;
    case 'w':
      return look_up(chosen, [this, chosen](const pb::Actor& actor) {
        if (actor.has_subject()) return push(make_why_page(chosen, actor.subject()));
        say("Only jobs, nodes and what belongs to them have a why.", tone::notice);
      });
    case 't':
      return trace(chosen);
    case 'r':
      if (read_only_) return say("This console is read-only.", tone::notice);
      to_restart_ = chosen;
      return;
    case 'C': {
      const auto tree = std::make_shared<list_page>(root_of(chosen.path), form::tree);
      tree->reveal(chosen.path);
      return push(tree);
    }
    case 'A':
      return look_up(chosen, [this](const auto& actor) { show_job_of(actor); });
    case 'J':
      return jump("job");
    case 'N':
      return jump("node");
    case 'P':
      return jump("parent");
    case 'O':
      return jump(chosen.path.starts_with("leader") ? "client" : "leader");
    default:
      return;
  }
}

void session::look_up(const choice& chosen, std::function<void(const pb::Actor&)> then) {
  say("…", tone::faint);
  agent_.fetch({"/actor", {{"path", chosen.path}, {"retired", "true"}}},
               [this, then = std::move(then), press = presses_](const auto& reply) {
                 if (press != presses_) return;
                 notice_ = {};
                 try {
                   then(cli::decode<pb::Actor>(cli::must(reply)));
                 } catch (const cli::failure& problem) {
                   say(problem.what(), tone::bad);
                 }
               });
}

void session::follow(const pb::Actor& from, std::string_view relation) {
  const auto link = std::ranges::find(from.links(), relation, &pb::Actor::Link::relation);
  if (link == from.links().end()) {
    if (relation == "leader") return push(std::make_shared<list_page>("leader", form::tree));
    return say(fmt::format("The {} has no {} to go to.", title_of(from), relation), tone::notice);
  }
  if (link->path() == root_of(link->path()) && relation != "parent") {
    return push(std::make_shared<list_page>(link->path(), form::tree));
  }
  push(make_actor_page({link->path(), link->name()}));
}

void session::show_job_of(const pb::Actor& actor) {
  const auto link = std::ranges::find(actor.links(), "job", &pb::Actor::Link::relation);
  if (actor.kind() != "job" && link == actor.links().end()) return follow(actor, "job");
  const auto& space = actor.subject().namespace_();
  const auto& path = actor.kind() == "job" ? actor.path() : link->path();
  const auto table = std::make_shared<list_page>(root_of(actor.path()), form::table);
  table->only_job(space, path.substr(fmt::formatted_size("leader/job/{}/", space)));
  push(table);
}

void session::trace(const choice& chosen) {
  const auto shown = std::make_shared<trace_page>(chosen);
  push(shown, agent_.trace(chosen.path, [weak = std::weak_ptr(shown)](pb::TraceStep step) {
    if (const auto open = weak.lock()) open->add(std::move(step));
  }));
}

void session::restart(const choice& chosen) {
  agent_.fetch({"/actor/restart", {{"path", chosen.path}}, true},
               [this, chosen](const auto& reply) {
                 if (!reply) return say(reply.error().message, tone::bad);
                 say(fmt::format("Told {} to restart.", chosen.title), tone::good);
                 asked_.reset();
               });
}

line session::title_bar(int columns) const {
  line modes;
  if (paused_) modes.add(" PAUSED", tone::strong);
  if (read_only_) modes.add(" read-only", tone::strong);
  line views(" ");
  if (const auto* list = top_list()) {
    for (std::size_t i = 0; i < view_names.size(); ++i) {
      const bool is_current = static_cast<form>(i) == list->shape();
      views.add(fmt::format(fmt::runtime(is_current ? "[{} {}]" : " {} {} "), i + 1, view_names[i]),
                is_current ? tone::strong : tone::plain);
    }
  }
  auto bar = line(" ").add(top().heading());
  if (columns - views.width() - modes.width() >= std::min(bar.width(), 24)) modes.add(views);
  bar.end_with(modes, columns).inverse = true;
  return bar;
}

line session::announcement(instant now) const {
  if (to_restart_) return line(" Restart " + to_restart_->title + "? [y/N]", tone::notice);
  if (notice_.width() > 0) return notice_;
  if (!trouble_.empty()) return line(" " + trouble_.substr(0, trouble_.find('\n')), tone::bad);
  if (asked_ && answered_ < sent_ && now - asked_at_ >= slow_answer) {
    return line(" No answer for " + span_of((now - asked_at_).count()), tone::bad);
  }
  return {};
}

line session::hint_line(int columns) const {
  if (to_restart_) {
    return line(" It loses its mailbox and loads its records again. Tasks keep running.",
                tone::faint);
  }
  const auto hint = [](std::string_view pressed, std::string_view effect) {
    return line(" ").add(pressed, tone::accent).add(fmt::format(" {} ", effect), tone::faint);
  };
  const bool is_typing = top_list() != nullptr && top_list()->is_typing();
  const auto help = is_typing ? line() : hint("?", "help");
  line text;
  for (const auto& [pressed, effect] : top().keys()) {
    const auto next = hint(pressed, effect);
    if (pressed == "r" && read_only_) continue;
    if (text.width() + next.width() + help.width() <= columns) text.add(next);
  }
  return text.end_with(help, columns);
}

lines session::draw(extent screen, instant now) {
  auto status = announcement(now).wrapped(screen.columns, 1);
  const int rows = std::max(screen.rows - 2 - static_cast<int>(status.size()), 0);
  auto all = top().draw({screen.columns, rows});
  all.resize(rows);
  all.insert(all.begin(), title_bar(screen.columns));
  if (status.front().width() == 0) {
    status.front() = top().footing().end_with(top().position(), screen.columns);
  }
  all.insert(all.end(), status.begin(), status.end());
  all.push_back(hint_line(screen.columns));
  all.resize(std::max(screen.rows, 0));
  for (auto& each : all) each.fit(screen.columns);
  return all;
}

}  // namespace troupe::console
