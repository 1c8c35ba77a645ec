#include "apps/console/screen.hpp"

#include <unistd.h>
#include <array>
#include <clocale>

#include "apps/cli/failure.hpp"

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>

namespace troupe::console {
namespace {

// How long an escape waits to turn out to be an arrow.
constexpr int escape_milliseconds = 25;
constexpr key redraw = 'L' & 0x1f;

struct style {
  attr_t attributes;
  short colour = -1;
};

// In the order of `tone`. Each is also the number of its colour pair.
const std::array<style, 7> styles{{{A_NORMAL},
                                   {A_DIM},
                                   {A_BOLD},
                                   {A_NORMAL, COLOR_CYAN},
                                   {A_NORMAL, COLOR_GREEN},
                                   {A_NORMAL, COLOR_YELLOW},
                                   {A_BOLD, COLOR_RED}}};

const std::map<wint_t, key>& function_keys() {
  static const std::map<wint_t, key> all{{KEY_UP, keys::up},         {KEY_DOWN, keys::down},
                                         {KEY_LEFT, keys::left},     {KEY_RIGHT, keys::right},
                                         {KEY_PPAGE, keys::page_up}, {KEY_NPAGE, keys::page_down},
                                         {KEY_HOME, keys::home},     {KEY_END, keys::end},
                                         {KEY_ENTER, keys::enter},   {KEY_BACKSPACE, keys::erase}};
  return all;
}

key key_for(wint_t character) {
  if (character == '\r' || character == '\n') return keys::enter;
  if (character == '\b' || character == '\x7f') return keys::erase;
  return character == '\x1b' ? keys::escape : static_cast<key>(character);
}

}  // namespace

screen::screen(bool colour) {
  if (isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0) {
    throw cli::failure("The console needs a terminal. For scripts, there is `troupe actor list`.");
  }
  std::setlocale(LC_CTYPE, "");
  if (newterm(nullptr, stdout, stdin) == nullptr) {
    throw cli::failure("TERM names no terminal that this machine knows. Try TERM=xterm.");
  }
  if (tigetstr("cup") == nullptr) {
    endwin();
    throw cli::failure("TERM names a terminal that cannot move its cursor. Try TERM=xterm.");
  }
  cbreak();
  noecho();
  curs_set(0);
  keypad(stdscr, true);
  nodelay(stdscr, true);
  set_escdelay(escape_milliseconds);
  colour_ = colour && has_colors() && start_color() == OK && use_default_colors() == OK;
  for (short pair = 1; colour_ && pair < std::ssize(styles); ++pair) {
    init_pair(pair, styles.at(pair).colour, -1);
  }
}

screen::~screen() { endwin(); }

extent screen::size() const { return {COLS, LINES}; }

void screen::show(const lines& all) const {
  for (int row = 0; const auto& each : all) {
    move(row++, 0);
    for (const auto& [text, look] : each.spans()) {
      const auto pair = static_cast<short>(look);
      auto attributes = styles.at(pair).attributes;
      // A bar is one colour from end to end.
      if (each.inverse) attributes = (attributes & ~A_DIM) | A_REVERSE;
      attr_set(attributes, colour_ && !each.inverse ? pair : short{0}, nullptr);
      addwstr(text.c_str());
    }
  }
  refresh();
}

std::optional<key> screen::next_key() {
  wint_t read = 0;
  for (int sort = get_wch(&read); sort != ERR; sort = get_wch(&read)) {
    if (sort == OK && read != redraw) return key_for(read);
    const auto known = function_keys().find(read);
    if (known != function_keys().end()) return known->second;
    if (sort == OK || read == KEY_RESIZE) clearok(curscr, true);
  }
  return std::nullopt;
}

}  // namespace troupe::console
