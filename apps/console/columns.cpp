#include "apps/console/columns.hpp"

#include <fmt/format.h>
#include <array>

#include "apps/console/page.hpp"
#include "apps/console/wording.hpp"

namespace troupe::console {
namespace {

using pb::Actor;

struct column {
  std::string_view heading;
  std::string_view order;
  int width;  // With the space before it.
  int shown_from;
  line (*cell)(const Actor&);
  bool is_text = false;
};

// Zeros recede, so that the rest stands out.
line figure(const std::string& text, tone look = tone::plain) {
  return line(text, text == "0" ? tone::faint : look);
}

line count(std::uint64_t number) {
  return figure(amount(static_cast<double>(number)), tone::notice);
}

// A supervisor has only sums.
line if_up(const Actor& actor, const std::string& text) {
  return actor.uptime() > 0 ? figure(text) : line();
}

constexpr std::array columns{
    column{"STATE", "", 13, 0,
           [](const Actor& of) { return line(of.state(), tone_of_state(of.state())); }, true},
    column{"MAIL", "mailbox", 6, 50, [](const Actor& of) { return count(of.mailbox()); }},
    column{"MSG/S", "rate", 7, 72, [](const Actor& of) { return if_up(of, amount(of.rate())); }},
    column{"BUSY", "busy", 6, 78, [](const Actor& of) { return figure(span_of(of.busy())); }},
    column{"LOAD", "", 6, 130,
           [](const Actor& of) { return if_up(of, fmt::format("{:.0f}%", of.load() * 100)); }},
    column{"QUEUED", "", 7, 130, [](const Actor& of) { return if_up(of, span_of(of.queued())); }},
    column{"IDLE", "", 6, 130, [](const Actor& of) { return if_up(of, span_of(of.idle_for())); }},
    column{"RST", "restarts", 5, 64, [](const Actor& of) { return count(of.restarts()); }},
    column{"WAIT", "wait", 6, 56,
           [](const Actor& of) {
             return line(of.wait().empty() ? "" : age_of(of.waited()), tone::notice);
           }},
    column{"", "", 30, 110, [](const Actor& of) { return line(of.wait(), tone::notice); }, true},
};

constexpr int widest_name = 64;

template <class Cell>
line lay_out(line name, int width, Cell cell) {
  line rest;
  for (const auto& each : columns) {
    if (width < each.shown_from) continue;
    auto text = cell(each);
    const bool is_last = &each == &columns.back();
    if (!each.is_text) {
      rest.add(line().end_with(text, each.width));
    } else {
      rest.add(" ").add(text.fit(is_last ? std::max(each.width, width - 130) : each.width - 1));
    }
  }
  return name.fit(std::min(width - 1 - rest.width(), widest_name)).add(rest).fit(width);
}

line branches(const Actor& actor, bool can_fold) {
  line text;
  const auto& guide = actor.guide();
  for (std::size_t level = 0; level + 1 < guide.size(); ++level) {
    text.add(guide[level] == 'y' ? "│ " : "  ", tone::faint);
  }
  if (guide.empty()) return text;
  text.add(guide.back() == 'y' ? "├" : "└", tone::faint);
  if (!can_fold || !actor.has_children()) return text.add("─", tone::faint);
  return text.add(actor.open() ? "▾" : "▸", tone::accent);
}

// As the CLI has it, which leaves room for the name.
std::string short_kind(const Actor& actor) {
  constexpr std::string_view word = "allocation";
  return actor.kind().starts_with(word) ? "alloc" + actor.kind().substr(word.size()) : actor.kind();
}

}  // namespace

line column_headings(int width, std::string_view order, bool reverse) {
  const auto heading = [&](std::string_view text, std::string_view own) {
    if (own.empty() || own != order) return line(text, tone::strong);
    return line(reverse ? "▲" : "▼", tone::accent).add(text, tone::accent);
  };
  return lay_out(line(" ").add(heading("ACTOR", "path")), width,
                 [&](const column& each) { return heading(each.heading, each.order); });
}

line row_of(const Actor& actor, int width, bool selected, bool can_fold) {
  const bool warned = !actor.warnings().empty();
  auto name = line(selected ? ">" : (warned ? "!" : " "), tone::bad).add(branches(actor, can_fold));
  // Beneath its supervisor, an actor's kind goes without saying.
  if (actor.kind() != "supervisor" && actor.guide().size() != 2) {
    name.add(short_kind(actor) + " ", actor.name().empty() ? tone::plain : tone::faint);
  }
  name.add(actor.name(), warned ? tone::bad : (actor.uptime() > 0 ? tone::plain : tone::strong));
  auto text = lay_out(name, width, [&](const column& each) { return each.cell(actor); });
  text.inverse = selected;
  return text;
}

}  // namespace troupe::console
