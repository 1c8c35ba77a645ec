#include "apps/console/list_page.hpp"

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>

#include "apps/cli/api.hpp"
#include "apps/cli/format.hpp"
#include "apps/console/columns.hpp"
#include "apps/console/wording.hpp"

namespace troupe::console {
namespace {

constexpr std::array orders{"rate", "busy", "restarts", "wait", "path", "mailbox"};
// Rows held above and below those that show, so that scrolling does not wait for the agent.
constexpr int spare_rows = 60;
constexpr int most_rows = 1000;
constexpr std::size_t most_open = 80;
constexpr std::size_t longest_with_title = 40;  // The selected row has the title too.
constexpr std::size_t longest_search = 200;

}  // namespace

list_page::list_page(std::string root, form shape) : root_(std::move(root)), shape_(shape) {
  if (root_ == "leader") {
    open_ = {"leader/job", "leader/node"};
  } else {
    open_ = {root_ + "/allocation-runner"};
  }
}

void list_page::change_to(form shape) {
  shape_ = shape;
  if (held_) held_->clear_rows();
  start_over();
}

void list_page::reveal(const std::string& path) {
  around_ = path;
  open_.push_back(path);
}

void list_page::only_job(const std::string& space, const std::string& job) {
  space_ = space;
  job_ = job;
}

void list_page::start_over() {
  view_.top = view_.cursor = first_wanted_ = 0;
  is_outdated_ = true;
}

const pb::Actor* list_page::row(int index) const {
  if (!held_) return nullptr;
  const int at = index - static_cast<int>(held_->offset());
  return at >= 0 && at < held_->rows_size() ? &held_->rows(at) : nullptr;
}

std::optional<choice> list_page::chosen() const {
  const auto* selected = row(view_.cursor);
  if (selected == nullptr) return std::nullopt;
  return choice{selected->path(), title_of(*selected)};
}

std::optional<request> list_page::wanted() const {
  cli::query asked{{"node", root_ == "leader" ? "" : root_.substr(root_.find('/') + 1)},
                   {"offset", std::to_string(first_wanted_)},
                   {"rows", std::to_string(std::min(view_.height + 2 * spare_rows, most_rows))},
                   {"search", search_},
                   {"kind", shape_ == form::agents ? "node" : kind_},
                   {"job", job_},
                   {"namespace", space_},
                   {"waiting", cli::if_on(waiting_)},
                   {"warned", cli::if_on(shape_ == form::warnings)}};
  if (is_tree()) {
    std::vector<std::string> escaped;
    std::ranges::transform(open_, std::back_inserter(escaped), cli::escape);
    asked.insert({{"tree", "true"}, {"open", cli::joined(escaped)}, {"around", around_}});
  } else {
    asked.insert({{"sort", orders.at(order_)}, {"reverse", cli::if_on(reverse_)}});
  }
  return request{"/actors/view", std::move(asked)};
}

void list_page::take(const request& asked, const cli::http_reply& reply) {
  // Rows from elsewhere in the same list are still worth having, but no others are.
  auto same_list = *wanted();
  same_list.parameters["offset"] = asked.parameters.at("offset");
  same_list.parameters["rows"] = asked.parameters.at("rows");
  if (asked != same_list) return;

  const auto before = is_outdated_ ? std::nullopt : chosen();
  held_ = cli::decode<pb::ActorView>(reply);
  is_outdated_ = false;
  view_.total = static_cast<int>(held_->total_rows());
  const auto index_of = [&](const std::string& path) -> std::optional<int> {
    const auto found = std::ranges::find(held_->rows(), path, &pb::Actor::path);
    if (found == held_->rows().end()) return std::nullopt;
    return held_->offset() + (found - held_->rows().begin());
  };
  if (!around_.empty()) {
    open_.assign(held_->open().begin(), held_->open().end());
    view_.cursor = index_of(std::exchange(around_, {})).value_or(0);
    view_.top = view_.cursor - view_.height / 4;
    first_wanted_ = static_cast<int>(held_->offset());
  } else if (const auto moved = before ? index_of(before->path) : std::nullopt) {
    // The cursor stays with its actor, but a ranking that keeps changing must not drag the view.
    const bool shows = *moved >= view_.top && *moved < view_.top + view_.height;
    if (is_tree() && view_.top > 0) view_.top += *moved - view_.cursor;
    if (is_tree() || (shows && view_.cursor > 0)) view_.cursor = *moved;
  } else if (!before && is_tree() && is_narrowed() && view_.cursor == 0) {
    const auto match = std::ranges::find(held_->rows(), false, &pb::Actor::open);
    if (match != held_->rows().end()) view_.cursor = index_of(match->path()).value_or(0);
  }
  view_.settle();
  keep_rows_near();
}

void list_page::keep_rows_near() {
  const int above = view_.top - first_wanted_;
  if (above < spare_rows / 2 || above > spare_rows * 3 / 2) {
    first_wanted_ = std::max(view_.top - spare_rows, 0);
  }
}

bool list_page::press(key pressed) {
  if (typing_ && type(pressed)) return true;
  if (!view_.press(pressed) && !narrow(pressed) && !fold(pressed)) return false;
  keep_rows_near();
  return true;
}

bool list_page::type(key pressed) {
  using boost::locale::conv::utf_to_utf;
  constexpr key erase_all = 'U' & 0x1f;
  auto text = utf_to_utf<wchar_t>(search_);
  if (pressed == keys::enter || pressed == keys::escape) typing_ = false;
  if (pressed == keys::escape || pressed == erase_all) text.clear();
  if (pressed == keys::erase && !text.empty()) text.pop_back();
  if (pressed >= ' ' && text.size() < longest_search) text += static_cast<wchar_t>(pressed);
  if (auto typed = utf_to_utf<char>(text); typed != search_) {
    search_ = std::move(typed);
    start_over();
  }
  return pressed >= keys::enter;
}

bool list_page::narrow(key pressed) {
  if (pressed == '/') return typing_ = true;
  if (pressed == keys::escape && is_narrowed() && job_.empty()) {
    // Having found something in the tree, one wants to stay with it.
    if (const auto found = chosen(); found && shape_ == form::tree) around_ = found->path;
    search_ = kind_ = std::string();
    waiting_ = false;
  } else if (pressed == 'W') {
    waiting_ = !waiting_;
  } else if ((pressed == 'f' || pressed == 'F') && held_ && shape_ != form::agents) {
    next_kind(pressed == 'f' ? 1 : -1);
  } else if ((pressed == 's' || pressed == 'S') && shape_ != form::agents) {
    if (shape_ == form::tree) {
      change_to(form::table);
    } else if (pressed == 's') {
      order_ = (order_ + 1) % orders.size();
    }
    reverse_ = pressed == 'S' && !reverse_;
  } else {
    return false;
  }
  start_over();
  return true;
}

void list_page::next_kind(int step) {
  const auto& kinds = held_->kinds();
  const int choices = kinds.size() + 1;  // The last is all kinds.
  const int next = (std::ranges::find(kinds, kind_) - kinds.begin() + step + choices) % choices;
  kind_ = next < kinds.size() ? kinds[next] : std::string();
}

bool list_page::fold(key pressed) {
  const bool opens = pressed == keys::right || pressed == 'l';
  const bool closes = pressed == keys::left || pressed == 'h';
  const auto* selected = row(view_.cursor);
  if (!is_tree() || selected == nullptr || !(opens || closes || pressed == ' ')) return false;
  const bool is_branch = selected->has_children() && !selected->guide().empty();
  if (can_fold() && is_branch && (selected->open() ? !opens : !closes)) {
    if (std::erase(open_, selected->path()) == 0) open_.push_back(selected->path());
    if (open_.size() > most_open) open_.erase(open_.begin());
    held_->mutable_rows(view_.cursor - static_cast<int>(held_->offset()))
        ->set_open(!selected->open());
  } else if (opens && selected->open()) {
    view_.press(keys::down);
  } else if (closes) {
    int above = view_.cursor;
    while (row(above) != nullptr && row(above)->guide().size() >= selected->guide().size()) --above;
    view_.cursor = above;
    view_.settle();
  }
  return true;
}

line list_page::heading() const {
  if (!held_) return line(root_.substr(0, std::string_view("client/01234567").size()));
  return line(fmt::format("{} · {} actors", title_of(held_->root()), grouped(held_->actors())));
}

line list_page::banner(int columns) const {
  line text(" ");
  if (shape_ == form::agents) {
    text.add("Choose whose actors to see. ", tone::strong);
  } else if (held_ && held_->warned() > 0 && shape_ != form::warnings && !is_narrowed() &&
             !typing_) {
    text.add(fmt::format("! {} {}", title_of(held_->worst()), doing(held_->worst())), tone::bad);
  }
  if (typing_ || !search_.empty()) {
    text.add("/" + search_, tone::accent).add(typing_ ? "█ " : " ", tone::accent);
  }
  if (!kind_.empty() && shape_ != form::agents) text.add("kind " + kind_ + " ", tone::accent);
  if (!job_.empty()) text.add("job " + job_ + " ", tone::accent);
  if (waiting_) text.add("waiting ", tone::accent);
  if (!held_) return text;
  if (is_narrowed() && !is_outdated_) text.add(grouped(held_->matched()) + " found", tone::faint);
  if (held_->left_out() > 0) {
    text.add(fmt::format(", {} of them only in the table", grouped(held_->left_out())),
             tone::faint);
  }
  const auto warned = static_cast<std::int64_t>(held_->warned());
  return text.end_with(warned == 0 ? line("no warnings ", tone::faint)
                                   : line(" " + cli::counted(warned, "warning") + " ", tone::bad),
                       columns);
}

std::string_view list_page::nothing_found() const {
  if (is_narrowed()) return "Nothing matches.";
  return "No actor is stuck, falling behind, restarting again and again, or quarantined.";
}

lines list_page::draw(extent room) {
  // A warning's words take a line of their own.
  const int per_row = shape_ == form::warnings ? 2 : 1;
  view_.height = (room.rows - 2) / per_row;
  view_.settle();
  lines all{banner(room.columns),
            column_headings(room.columns, is_tree() ? "" : orders.at(order_), reverse_)};
  if (held_ && !is_outdated_ && view_.total == 0) {
    all.emplace_back();
    all.push_back(line(" ").add(nothing_found(), tone::faint));
  }
  for (int at = view_.top; at < std::min(view_.top + view_.height, view_.total); ++at) {
    const auto* actor = row(at);
    if (actor == nullptr) {
      all.emplace_back(" …", tone::faint);
      continue;
    }
    all.push_back(row_of(*actor, room.columns, at == view_.cursor, can_fold()));
    if (per_row == 2) all.emplace_back("     " + doing(*actor), tone::bad);
  }
  return all;
}

line list_page::footing() const {
  const auto* selected = row(view_.cursor);
  line text;
  if (selected != nullptr) {
    const auto news = doing(*selected);
    text.add(" ").add(news.size() > longest_with_title ? "It" : title_of(*selected), tone::strong);
    text.add(" ").add(news, selected->warnings().empty() ? tone::plain : tone::bad);
  }
  return text;
}

hints list_page::keys() const {
  if (typing_) return {{"enter", "keep"}, {"esc", "clear"}};
  if (shape_ == form::agents)
    return {{"enter", "see its actors"}, {"/", "search"}, {"esc", "back"}};
  return {{"enter", "actor"},
          is_tree() ? hints::value_type{"space", "open"} : hints::value_type{"s", "sort"},
          {"/", "search"},
          {"f", "kind"},
          {"w", "why"},
          {"t", "trace"},
          {"r", "restart"}};
}

}  // namespace troupe::console
