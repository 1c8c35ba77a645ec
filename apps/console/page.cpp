#include "apps/console/page.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "apps/console/wording.hpp"

namespace troupe::console {

bool scroller::press(key pressed, bool whole) {
  int by = 0;
  if (pressed == keys::up || pressed == 'k') by = -1;
  if (pressed == keys::down || pressed == 'j') by = 1;
  if (pressed == keys::page_up) by = -height;
  if (pressed == keys::page_down) by = height;
  if (pressed == keys::home || pressed == 'g') by = -total;
  if (pressed == keys::end || pressed == 'G') by = total;
  if (by == 0) return false;
  if (whole || std::abs(by) > 1) top = std::clamp(top + by, 0, std::max(total - height, 0));
  cursor = whole ? top : cursor + by;
  settle();
  return true;
}

void scroller::settle() {
  height = std::max(height, 1);
  cursor = std::clamp(cursor, 0, std::max(total - 1, 0));
  top = std::clamp(top, cursor - height + 1, cursor);
  top = std::clamp(top, 0, std::max(total - height, 0));
}

line scroller::position() const {
  if (total <= height) return {};
  return line(fmt::format(" {}-{} of {} ", grouped(top + 1), grouped(top + height), grouped(total)),
              tone::faint);
}

tone tone_of_state(std::string_view state) {
  const auto is_among = [&](std::initializer_list<std::string_view> states) {
    return std::ranges::find(states, state) != states.end();
  };
  if (is_among({"running", "ready", "connected", "successful", "complete"})) return tone::good;
  if (is_among({"hung", "quarantined", "crashed", "failed", "lost", "down"})) return tone::bad;
  if (is_among({"idle", "dead", "finished", "retired", "gone", "released"})) return tone::faint;
  return state.ends_with("actor") || state.ends_with("actors") ? tone::faint : tone::notice;
}

}  // namespace troupe::console
