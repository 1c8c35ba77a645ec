#include "apps/console/trace_page.hpp"

#include <fmt/format.h>
#include <ranges>

#include "apps/console/wording.hpp"

namespace troupe::console {
namespace {

constexpr int time_columns = 10;
constexpr int deepest_indent = 12;

}  // namespace

void trace_page::add(pb::TraceStep step) {
  is_on_ = true;
  if (!step.end().empty()) end(step.end());
  if (step.number() == 0) return;
  const int added = static_cast<int>(nodes_.size());
  const auto cause = by_number_.find(step.cause());
  const bool matters = step.was() != step.became() || !step.notes().empty();
  nodes_.push_back({std::move(step), cause == by_number_.end() ? -1 : cause->second});
  by_number_[nodes_.back().step.number()] = added;
  if (nodes_.back().cause >= 0) nodes_[nodes_.back().cause].effects.push_back(added);
  for (int at = added; matters && at >= 0 && !nodes_[at].matters; at = nodes_[at].cause) {
    nodes_[at].matters = true;
  }
  is_arranged_ = false;
}

void trace_page::end(std::string why) {
  if (ended_.empty()) ended_ = std::move(why);
}

void trace_page::arrange() {
  const int selected = rows_.empty() ? -1 : rows_[view_.cursor].node;
  rows_.clear();
  for (int first = 0; first < std::ssize(nodes_); ++first) {
    if (nodes_[first].cause >= 0) continue;
    const auto& step = nodes_[first].step;
    // Heartbeats would otherwise push all else off the screen.
    if (!shows_all_ && !nodes_[first].matters && !rows_.empty()) {
      const auto& last = nodes_[rows_.back().node];
      if (!last.matters && last.step.message() == step.message() &&
          last.step.path() == step.path()) {
        rows_.back() = {.node = first, .times = rows_.back().times + 1};
        continue;
      }
    }
    for (std::vector<row> next{{.node = first, .chain_began = step.time()}}; !next.empty();) {
      auto shown = next.back();
      next.pop_back();
      const auto& own = nodes_[shown.node];
      if (shown.node == selected) view_.cursor = static_cast<int>(rows_.size());
      for (; shown.note < own.step.notes_size(); ++shown.note) rows_.push_back(shown);
      for (const int effect : own.effects | std::views::reverse) {
        if (!shows_all_ && !nodes_[effect].matters) continue;
        next.push_back(
            {.node = effect, .depth = shown.depth + 1, .chain_began = shown.chain_began});
      }
    }
  }
  view_.total = static_cast<int>(rows_.size());
  view_.settle();
  is_arranged_ = true;
}

line trace_page::show(const row& shown, int columns) const {
  const auto& step = nodes_[shown.node].step;
  const int margin = time_columns + std::min(shown.depth, deepest_indent);
  if (shown.note >= 0) return line().fit(margin + 2).add(step.notes(shown.note), tone::accent);

  const auto when = shown.depth == 0 ? time_of_day(step.time()).substr(0, 8)
                                     : "+" + span_of(step.time() - shown.chain_began);
  line text(fmt::format("{:>9}", when), tone::faint);
  text.fit(margin - (shown.depth > 0 ? 1 : 0)).add(shown.depth > 0 ? "↳ " : "", tone::faint);
  line event(": " + step.message());
  if (shown.times > 1) event.add(fmt::format(" ×{}", shown.times), tone::faint);
  if (step.was() != step.became())
    event.add("  " + transition_in(step), tone_of_state(step.became()));
  text.add(step.kind(), step.name().empty() ? tone::strong : tone::faint);
  if (!step.name().empty()) text.add(" " + step.name(), tone::strong);
  // What happened says more than the end of a long name.
  return text.fit(std::min(text.width(), std::max(columns - event.width(), columns / 2)))
      .add(event);
}

lines trace_page::draw(extent room) {
  if (!is_arranged_) arrange();
  view_.height = room.rows;
  if (follows_) view_.cursor = view_.total;
  view_.settle();
  if (rows_.empty() && is_on_ && ended_.empty()) {
    return {line(), line(" Each message that it handles will show here, with all that it causes.",
                         tone::faint)};
  }
  lines all;
  for (int at = view_.top; at < std::min(view_.top + view_.height, view_.total); ++at) {
    all.push_back(show(rows_[at], room.columns));
    all.back().inverse = at == view_.cursor && !follows_;
  }
  return all;
}

line trace_page::footing() const {
  if (!ended_.empty()) return line(" The trace has ended: " + ended_, tone::notice);
  if (!is_on_) return line(" starting…", tone::faint);
  line text(" live", tone::good);
  text.add(fmt::format(" · {} step{}{}", grouped(nodes_.size()), nodes_.size() == 1 ? "" : "s",
                       shows_all_ ? "" : ", showing those that change something"),
           tone::faint);
  return text;
}

hints trace_page::keys() const {
  return {{"v", shows_all_ ? "fewer steps" : "every step"},
          {"G", "follow"},
          {"enter", "actor"},
          {"w", "why"},
          {"esc", "back"}};
}

bool trace_page::press(key pressed) {
  if (pressed == 'v') {
    shows_all_ = !shows_all_;
    arrange();
    return true;
  }
  if (!view_.press(pressed)) return false;
  follows_ = pressed == 'G' || pressed == keys::end;
  return true;
}

std::optional<choice> trace_page::chosen() const {
  if (follows_ || rows_.empty()) return subject_;
  const auto& step = nodes_[rows_[view_.cursor].node].step;
  return step.path().empty() ? subject_ : choice{step.path(), title_of(step)};
}

}  // namespace troupe::console
