// The input is an expression. On later lines may come a time zone, and seconds since 1970.
#include "spec/cron/schedule.hpp"
#include "spec/text/words.hpp"
#include "tests/fuzz/target.hpp"

namespace troupe::fuzz {

void try_input(std::string_view input) {
  std::vector<std::string_view> lines = spec::split(input, "\n");
  lines.resize(3);
  pb::PeriodicConfig periodic;
  periodic.set_cron(std::string(lines[0]));
  periodic.set_time_zone(std::string(lines[1]));
  instant after(std::chrono::seconds(spec::parse_integer<std::uint32_t>(lines[2]).value_or(0)));
  for (int launches = 0; launches < 3; ++launches) {
    const auto next = spec::next_launch(periodic, after);
    if (!next || !*next) return;
    expect(**next > after, "a launch comes after the last");
    expect(spec::next_launch(periodic, **next - duration(1)).value() == *next,
           "a launch does not depend on when one asks for it");
    after = **next;
  }
}

}  // namespace troupe::fuzz
