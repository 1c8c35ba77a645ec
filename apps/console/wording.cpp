#include "apps/console/wording.hpp"

#include <absl/time/time.h>

#include "apps/cli/failure.hpp"
#include "state/json/codec.hpp"

namespace troupe::console {

std::string span_of(std::int64_t nanos) {
  const auto millis = static_cast<double>(nanos) / 1e6;
  const auto seconds = nanos / 1'000'000'000;
  if (nanos < 1000) return "0";
  if (millis < 1) return fmt::format("{}us", nanos / 1000);
  if (millis < 9.95) return fmt::format("{:.1f}ms", millis);
  if (seconds < 1) return fmt::format("{}ms", nanos / 1'000'000);
  if (millis < 9950) return fmt::format("{:.1f}s", millis / 1e3);
  if (seconds < 60) return fmt::format("{}s", seconds);
  if (seconds < 600) return fmt::format("{}m{:02}s", seconds / 60, seconds % 60);
  if (seconds < 3600) return fmt::format("{}m", seconds / 60);
  if (seconds < 36'000) return fmt::format("{}h{:02}m", seconds / 3600, seconds / 60 % 60);
  if (seconds < 360'000) return fmt::format("{}h", seconds / 3600);
  return fmt::format("{}d", seconds / 86'400);
}

std::string age_of(std::int64_t nanos) {
  const auto seconds = nanos / 1'000'000'000;
  return seconds < 10 ? fmt::format("{}s", seconds) : span_of(nanos);
}

std::string amount(double number) {
  std::string_view unit;
  for (const auto* larger : {"k", "M", "G", "T"}) {
    if (number < 999.5) break;
    number /= 1000;
    unit = larger;
  }
  const bool is_whole = number >= 9.95 || std::abs(number - std::round(number)) < 0.05;
  return fmt::format("{:.{}f}{}", number, is_whole ? 0 : 1, unit);
}

std::string grouped(std::uint64_t number) {
  if (number < 1000) return std::to_string(number);
  return fmt::format("{},{:03}", grouped(number / 1000), number % 1000);
}

std::string time_of_day(std::int64_t nanos) {
  static const auto local = absl::LocalTimeZone();
  return absl::FormatTime("%H:%M:%E3S", absl::FromUnixNanos(nanos), local);
}

std::string root_of(const std::string& path) {
  constexpr std::string_view on_client = "client/";
  return path.substr(0, path.find('/', path.starts_with(on_client) ? on_client.size() : 0));
}

std::string doing(const pb::Actor& actor) {
  if (!actor.warnings().empty()) return actor.warnings(0);
  if (!actor.wait().empty()) {
    return fmt::format("has waited {} {}", age_of(actor.waited()), actor.wait());
  }
  if (actor.state() == "retired") return "has no actor: it has finished or is at rest";
  if (actor.uptime() == 0) return "has handled " + grouped(actor.messages()) + " messages in all";
  return "waits for nothing";
}

std::vector<std::pair<std::string, std::string>> facts_of(const pb::Actor& actor) {
  std::vector<std::pair<std::string, std::string>> facts{{"Path", actor.path()},
                                                         {"State", actor.state()}};
  const auto add = [&](const char* name, std::string text) {
    facts.emplace_back(name, std::move(text));
  };
  if (actor.state() == "retired") return facts;
  const bool is_up = actor.uptime() > 0;
  if (!actor.wait().empty()) {
    add("Waits", fmt::format("{} ({} so far)", actor.wait(), age_of(actor.waited())));
  }
  if (!actor.handling().empty()) {
    add("Now",
        fmt::format("handling \"{}\" for {}", actor.handling(), span_of(actor.handling_for())));
  } else if (is_up) {
    add("Now",
        fmt::format("idle for {}, up for {}", span_of(actor.idle_for()), span_of(actor.uptime())));
  }
  if (actor.has_timer_in()) {
    add("Timer", actor.timer_in() < 0 ? fmt::format("due {} ago", span_of(-actor.timer_in()))
                                      : fmt::format("due in {}", span_of(actor.timer_in())));
  }
  const auto lately = [&](const std::string& text) { return is_up ? ", " + text : ""; };
  add("Mailbox", grouped(actor.mailbox()) +
                     lately(fmt::format("queued {} on average", span_of(actor.queued()))));
  add("Messages", grouped(actor.messages()) + lately(amount(actor.rate()) + " a second lately"));
  add("Busy", span_of(actor.busy()) + lately(fmt::format("{:.1f}% lately", actor.load() * 100)));
  add("Restarts", grouped(actor.restarts()));
  if (!actor.last_failure().empty()) {
    add("Last exit", fmt::format("{} ago: {}", span_of(actor.failed_ago()), actor.last_failure()));
  }
  return facts;
}

std::string message_in(const pb::Actor::Happening& happening) {
  if (happening.times() == 1) return happening.message();
  return fmt::format("{} ×{}", happening.message(), happening.times());
}

std::string transition_in(const pb::TraceStep& step) {
  if (step.was() == step.became()) return "";
  return fmt::format("{}{}→ {}", step.was(), step.was().empty() ? "" : " ", step.became());
}

cli::byte_sink steps_to(std::function<void(pb::TraceStep)> take) {
  return [take = std::move(take), held = std::string()](std::string_view bytes) mutable {
    std::string_view rest = held.append(bytes);
    for (auto end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
      pb::TraceStep step;
      cli::must(json::decode(rest.substr(0, end), step));
      take(std::move(step));
      rest.remove_prefix(end + 1);
    }
    held.erase(0, held.size() - rest.size());
  };
}

}  // namespace troupe::console
