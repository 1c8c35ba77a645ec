#include "spec/schema/findings.hpp"

#include "spec/text/duration.hpp"
#include "spec/text/words.hpp"
#include "state/base/utf8.hpp"

namespace troupe::spec {
namespace {

constexpr std::size_t max_lines = 100;
constexpr std::size_t max_line_bytes = 2000;

}  // namespace

void findings::add(std::vector<std::string>& to, fmt::string_view format, fmt::format_args args) {
  if (to.size() == max_lines) to.emplace_back("and more");
  if (to.size() > max_lines) return;
  std::string line = fmt::vformat(format, args);
  for (const within* block = place_; block != nullptr; block = block->outer_) {
    line = block->label_ == nullptr
               ? fmt::format("{}: {}", block->type_, line)
               : fmt::format("{} {:?}: {}", block->type_, *block->label_, line);
  }
  if (line.size() > max_line_bytes) line = mend_utf8(line.substr(0, max_line_bytes)) + "...";
  to.push_back(std::move(line));
}

void findings::require_one_of(std::string_view name, std::string_view given,
                              std::string_view choices) {
  if (is_one_of(given, choices)) return;
  error("{} is {:?}, but must be one of: {}{}", name, given,
        fmt::to_string(fmt::join(words(choices), ", ")), suggestion(given, words(choices)));
}

void findings::require_between(std::string_view name, std::int64_t given, std::int64_t least,
                               std::int64_t most) {
  require(given >= least && given <= most, "{} is {}, but must be from {} to {}", name, given,
          least, most);
}

void findings::require_at_least(std::string_view name, std::int64_t given, std::int64_t least) {
  require(given >= least, "{} is {}, but must be at least {}", name, given, least);
}

void findings::require_duration(std::string_view name, std::int64_t nanos, duration least) {
  const duration given(nanos);
  require(given <= std::chrono::years(100), "{} is longer than 100 years", name);
  if (given >= least) {
    // Nomad reads such a job too, so it is not refused.
    if (given > duration(1) && given < std::chrono::microseconds(100)) {
      warn(R"({} is {}: a number with no unit counts nanoseconds, so write "{}s" for seconds)",
           name, format_duration(given), nanos);
    }
    return;
  }
  error("{} is {}, but must be {}", name, format_duration(given),
        least == duration(1) ? "more than 0s" : "at least " + format_duration(least));
}

result<std::vector<std::string>> findings::outcome() {
  if (!errors_.empty()) return fail(fault::invalid, "{}", fmt::join(errors_, "\n"));
  return std::move(warnings_);
}

}  // namespace troupe::spec
