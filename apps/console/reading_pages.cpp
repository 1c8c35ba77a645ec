// The pages that are text to scroll through: one actor, its "why", and help.
#include <algorithm>
#include <array>
#include <deque>
#include <sstream>

#include "apps/cli/api.hpp"
#include "apps/cli/explanation.hpp"
#include "apps/console/page.hpp"
#include "apps/console/wording.hpp"

namespace troupe::console {
namespace {

class reading_page : public page {
 public:
  lines draw(extent room) final {
    auto all = compose(room.columns);
    view_.total = static_cast<int>(all.size());
    view_.height = room.rows;
    view_.settle();
    all.erase(all.begin(), all.begin() + view_.top);
    return all;
  }
  line position() const final { return view_.position(); }
  bool press(key pressed) final { return view_.press(pressed, true); }

 protected:
  virtual lines compose(int columns) const = 0;

  static void append(lines& to, const line& long_line, int columns, int hanging) {
    std::ranges::move(long_line.wrapped(columns - 1, hanging), std::back_inserter(to));
  }

 private:
  scroller view_;
};

// What a figure has been at each of the last refreshes.
class trend {
 public:
  void add(double value) {
    values_.push_back(value);
    if (values_.size() > length) values_.pop_front();
  }

  std::string bars() const {
    constexpr std::array steps{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const double highest = values_.empty() ? 0 : std::ranges::max(values_);
    std::string text;
    if (highest <= 0) return text;
    for (const auto value : values_) {
      text +=
          steps.at(static_cast<std::size_t>(std::max(value, 0.0) / highest * (steps.size() - 1)));
    }
    return text;
  }

 private:
  static constexpr std::size_t length = 24;
  std::deque<double> values_;
};

class actor_page final : public reading_page {
 public:
  explicit actor_page(choice shown) : shown_(std::move(shown)) {}

  line heading() const override { return line(shown_.title); }
  std::optional<choice> chosen() const override { return shown_; }
  hints keys() const override {
    return {{"w", "why"}, {"t", "trace"}, {"r", "restart"}, {"esc", "back"}};
  }
  std::optional<request> wanted() const override {
    return request{"/actor", {{"path", shown_.path}, {"retired", "true"}}};
  }

  void take(const request& /*asked*/, const cli::http_reply& reply) override {
    const auto before = std::exchange(actor_, cli::decode<pb::Actor>(reply));
    shown_.title = title_of(*actor_);
    if (!before) return;
    trends_["Mailbox"].add(static_cast<double>(actor_->mailbox()));
    trends_["Messages"].add(static_cast<double>(actor_->messages()) -
                            static_cast<double>(before->messages()));
    trends_["Busy"].add(static_cast<double>(actor_->busy() - before->busy()));
  }

 private:
  static constexpr int margin = 11;

  static line labelled(std::string_view name) {
    return line(" ").add(name, tone::faint).fit(margin);
  }

  lines compose(int columns) const override {
    if (!actor_) return {};
    lines all(1);
    for (const auto& warning : actor_->warnings()) {
      append(all, line(" ! It " + warning, tone::bad), columns, 3);
    }
    for (const auto& [name, value] : facts_of(*actor_)) {
      auto text = labelled(name).add(value, name == "State" ? tone_of_state(value) : tone::plain);
      if (name == "State" && value == "retired") text.add(": it " + doing(*actor_), tone::faint);
      if (const auto past = trends_.find(name); past != trends_.end() && text.width() < 50) {
        const line bars(past->second.bars(), tone::accent);
        if (bars.width() > 0 && columns > 50 + bars.width()) text.fit(50).add(bars);
      }
      append(all, text, columns, margin);
    }
    all.emplace_back();
    add_links(all);
    if (actor_->recent().empty()) return all;
    all.emplace_back();
    all.emplace_back(" Recent messages and transitions", tone::strong);
    for (const auto& each : actor_->recent()) {
      auto& text = all.emplace_back(" " + time_of_day(each.time()) + "  ", tone::faint);
      text.add(message_in(each));
      if (each.became().empty()) continue;
      text.fit(std::max(text.width() + 1, 36))
          .add("→ " + each.became(), tone_of_state(each.became()));
    }
    return all;
  }

  void add_links(lines& all) const {
    const auto add = [&](char pressed, const std::string& relation, const std::string& name) {
      all.push_back(line({&pressed, 1}, tone::accent).add(" " + relation, tone::faint));
      all.back() = line(" ").add(all.back()).fit(margin + 1).add(name);
    };
    for (const auto& link : actor_->links()) {
      const auto& relation = link.relation();
      const bool crosses = relation == "client" || relation == "leader";
      add(crosses ? 'O' : static_cast<char>(std::toupper(relation.front())), relation, link.name());
    }
    if (actor_->has_children()) add('C', "children", "");
  }

  choice shown_;
  std::optional<pb::Actor> actor_;
  std::map<std::string, trend> trends_;
};

class why_page final : public reading_page {
 public:
  why_page(choice shown, const pb::Actor::Subject& subject)
      : shown_(std::move(shown)),
        question_{
            "/why",
            {{"id", subject.id()}, {"kind", subject.kind()}, {"namespace", subject.namespace_()}}} {
  }

  line heading() const override { return line("why " + shown_.title); }
  std::optional<choice> chosen() const override { return shown_; }
  hints keys() const override { return {{"enter", "actor"}, {"t", "trace"}, {"esc", "back"}}; }
  std::optional<request> wanted() const override { return question_; }
  void take(const request& /*asked*/, const cli::http_reply& reply) override {
    answer_ = cli::decode<pb::Explanation>(reply);
  }

 private:
  lines compose(int columns) const override {
    if (!answer_) return {};
    lines all(1);
    std::istringstream text(cli::explanation_text(*answer_, std::max(columns - 2, 20)));
    auto look = tone::strong;  // For the summary.
    for (std::string each; std::getline(text, each);) {
      append(all, line(" " + each, std::exchange(look, tone::plain)), columns, 1);
    }
    return all;
  }

  choice shown_;
  request question_;
  std::optional<pb::Explanation> answer_;
};

class help_page final : public reading_page {
 public:
  line heading() const override { return line("help"); }
  hints keys() const override { return {{"esc", "back"}}; }

 private:
  struct section {
    std::string_view title;
    hints keys;
  };

  static lines lay_out(const std::vector<section>& sections) {
    lines all;
    for (const auto& [title, keys] : sections) {
      all.emplace_back();
      all.push_back(line(" ").add(title, tone::strong));
      for (const auto& [pressed, effect] : keys) {
        all.push_back(line("  ").add(pressed, tone::accent).fit(12).add(effect));
      }
    }
    return all;
  }

  lines compose(int columns) const override {
    constexpr int half = 40;
    auto all = lay_out({{"Views",
                         {{"1", "the supervision tree"},
                          {"2", "a table of all actors"},
                          {"3", "those with warnings"},
                          {"4", "the leader, or a client"}}},
                        {"Finding",
                         {{"/", "search names, IDs, states"},
                          {"f F", "next or previous kind"},
                          {"W", "only those that wait"},
                          {"s S", "next order, or reverse it"},
                          {"esc", "clear these, or go back"}}},
                        {"Moving",
                         {{"j k", "down and up, as the arrows"},
                          {"g G", "first and last"},
                          {"space", "open or close a branch"},
                          {"h l", "close and open, as arrows"}}}});
    const auto right = lay_out({{"The selected actor",
                                 {{"enter", "all about it"},
                                  {"w", "why it waits, or ended"},
                                  {"t", "trace what it causes"},
                                  {"r", "restart it, after asking"}}},
                                {"Jumping from it",
                                 {{"J N", "its job, its node"},
                                  {"P C", "its parent, its children"},
                                  {"A", "all actors of its job"},
                                  {"O", "over to the client, or"},
                                  {"", "back to the leader"}}},
                                {"Anywhere",
                                 {{"p", "pause the figures"},
                                  {"v", "in a trace, every step"},
                                  {"?", "this help"},
                                  {"q", "quit"}}}});
    for (std::size_t i = 0; i < right.size(); ++i) {
      columns >= 2 * half ? void(all.at(i).fit(half).add(right[i])) : all.push_back(right[i]);
    }
    return all;
  }
};

}  // namespace

std::unique_ptr<page> make_actor_page(choice shown) {
  return std::make_unique<actor_page>(std::move(shown));
}

std::unique_ptr<page> make_why_page(choice shown, const pb::Actor::Subject& subject) {
  return std::make_unique<why_page>(std::move(shown), subject);
}

std::unique_ptr<page> make_help_page() { return std::make_unique<help_page>(); }

}  // namespace troupe::console
