// The terminal, through ncurses, whose macros stay behind this header.
#pragma once

#include <optional>

#include "apps/console/page.hpp"

namespace troupe::console {

class screen {
 public:
  // Throws cli::failure if there is no terminal that it can use.
  explicit screen(bool colour);
  screen(const screen&) = delete;
  screen& operator=(const screen&) = delete;
  ~screen();

  extent size() const;
  void show(const lines& all) const;
  // Does not wait. A change of size is taken in here too.
  std::optional<key> next_key();

 private:
  bool colour_;
};

}  // namespace troupe::console
