// The console with an agent that answers only when told. tests/e2e has it in a real terminal.
#include <boost/locale/encoding_utf.hpp>
#include <boost/test/unit_test.hpp>
#include <clocale>
#include <deque>

#include "apps/console/session.hpp"
#include "apps/console/wording.hpp"
#include "state/json/codec.hpp"

namespace troupe::console {
namespace {

using namespace std::chrono_literals;

std::string text_of(const line& shown) {
  std::string text;
  for (const auto& each : shown.spans()) text += boost::locale::conv::utf_to_utf<char>(each.text);
  return text;
}

struct operator_at_work : courier {
  operator_at_work() { BOOST_REQUIRE(std::setlocale(LC_CTYPE, "C.UTF-8") != nullptr); }
  ~operator_at_work() override { std::setlocale(LC_CTYPE, "C"); }

  void fetch(request asked, answer then) override { open.emplace_back(asked, then); }
  std::shared_ptr<void> trace(const std::string& /*path*/,
                              std::function<void(pb::TraceStep)> take) override {
    tell = std::move(take);
    auto held = std::make_shared<bool>();
    tracing = held;
    return held;
  }

  std::string screen(extent size = {80, 24}) {
    std::string text;
    for (const auto& each : pages.draw(size, now)) {
      BOOST_TEST(each.width() == size.columns);
      text += text_of(each) + '\n';
    }
    pages.refresh(now);
    return text;
  }
  void expect(const std::string& part) {
    const auto text = screen();
    BOOST_TEST(text.find(part) != std::string::npos, '"' << part << "\" in\n" << text);
  }
  void type(std::string_view pressed) {
    for (const char each : pressed) {
      pages.press(each);
      screen();
    }
  }

  // Answers the oldest request from a table of 100,000 jobs, `shift` of which have gone.
  void answer_oldest(int shift = 0) {
    const auto [asked, then] = open.front();
    open.pop_front();
    pb::ActorView view;
    view.set_total_rows(100'000);
    const int rows = std::stoi(asked.parameters.at("rows"));
    view.set_offset(std::min(std::stoi(asked.parameters.at("offset")), 100'000 - rows));
    for (int i = 0; i < rows; ++i) {
      auto& row = *view.add_rows();
      row.set_kind("job");
      row.set_name(asked.parameters.at("search") + std::to_string(view.offset() + i + shift));
      row.set_path("leader/job/default/" + row.name());
    }
    then(cli::http_reply{.body = json::encode(view)});
  }
  void settle() {
    for (screen(); !open.empty(); screen()) answer_oldest();
  }

  std::deque<std::pair<request, answer>> open;
  std::function<void(pb::TraceStep)> tell;
  std::weak_ptr<void> tracing;
  instant now{1000h};
  session pages{*this, "leader", false};
};

BOOST_FIXTURE_TEST_SUITE(actor_console, operator_at_work)

BOOST_AUTO_TEST_CASE(text_is_measured_in_columns_and_stays_text) {
  BOOST_TEST(text_of(line("日本語").fit(8)) == "日本語  ");
  BOOST_TEST(text_of(line("日本語").fit(4)) == "日… ");
  BOOST_TEST(line("e\u0301").width() == 1);
  BOOST_TEST(text_of(line("a\x1b[2J\n\xff")) == R"(a\x1b[2J\x0a\xff)");
  const auto wrapped = line("one two 日本語日本語").wrapped(9, 2);
  BOOST_TEST_REQUIRE(wrapped.size() == 3U);
  BOOST_TEST(text_of(wrapped[1]) == "  日本語");
  std::setlocale(LC_CTYPE, "C");
  BOOST_TEST(text_of(line("└▸█日")) == "`+#?");
}

BOOST_AUTO_TEST_CASE(every_figure_fits_its_column) {
  for (double value = 1; value < 1e17; value *= 1.013) {
    BOOST_TEST_REQUIRE(span_of(static_cast<std::int64_t>(value)).size() <= 5U, value);
    BOOST_TEST_REQUIRE(amount(value / 1e3).size() <= 4U, value);
  }
}

BOOST_AUTO_TEST_CASE(keys_answer_while_the_agent_does_not) {
  settle();
  now += 1s;
  type("jjj");
  BOOST_TEST(open.size() == 1U);
  expect(">job 3 ");
  now += 3s;
  expect("No answer for 3.0s");
  type("?");
  expect("the supervision tree");
}

BOOST_AUTO_TEST_CASE(only_the_rows_near_the_cursor_are_fetched) {
  settle();
  type("G");
  BOOST_TEST(std::stoi(open.at(0).first.parameters.at("rows")) < 200);
  settle();
  expect(">job 99999 ");
}

BOOST_AUTO_TEST_CASE(typing_asks_once_for_each_answer_and_drops_stale_ones) {
  settle();
  type("/web");
  BOOST_TEST(open.size() == 1U);
  answer_oldest();
  BOOST_TEST(screen().find("job w0") == std::string::npos);
  settle();
  expect("job web1 ");
}

BOOST_AUTO_TEST_CASE(a_restart_is_of_the_actor_that_was_named_and_only_after_a_yes) {
  settle();
  type("jjrn");
  BOOST_TEST(open.empty());
  now += 1s;
  type("r");
  answer_oldest(50);
  expect("Restart job 2? [y/N]");
  type("y");
  BOOST_TEST(
      (open.at(0).first == request{"/actor/restart", {{"path", "leader/job/default/2"}}, true}));
}

BOOST_AUTO_TEST_CASE(a_trace_puts_each_step_beneath_its_cause_and_ends_with_its_page) {
  settle();
  type("t");
  const auto step = [&](int number, int cause, const char* message, const char* became) {
    pb::TraceStep made;
    made.set_number(number);
    made.set_cause(cause);
    made.set_message(message);
    made.set_became(became);
    tell(made);
  };
  step(1, 0, "beat", "");
  step(2, 0, "beat", "");
  step(3, 0, "timer", "down");
  step(4, 3, "first", "");
  step(5, 3, "second", "lost");
  step(6, 4, "effect", "lost");
  step(7, 3, "idle chat", "");
  expect("beat ×2");
  BOOST_TEST(screen().find("effect") < screen().find("second"));
  BOOST_TEST(screen().find("idle chat") == std::string::npos);
  type("v");
  expect("idle chat");
  pages.press(keys::escape);
  BOOST_TEST(tracing.expired());
}

BOOST_AUTO_TEST_CASE(any_size_of_terminal_is_filled_exactly) {
  settle();
  for (const auto* view : {"1", "2", "3", "4", "t", "?"}) {
    type(view);
    settle();
    for (const auto size : {extent{1, 1}, {7, 3}, {40, 5}, {79, 24}, {135, 50}, {300, 9}}) {
      BOOST_TEST(std::ranges::count(screen(size), '\n') == size.rows);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::console
