// A screen of the console. Pages do no I/O: they say what they want fetched, and are handed it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "apps/cli/http.hpp"
#include "apps/console/text.hpp"
#include "net/actors.pb.h"

namespace troupe::console {

// A character, or one of these.
using key = int;
namespace keys {
enum : key { up = -100, down, left, right, page_up, page_down, home, end, enter, erase, escape };
}

struct request {
  std::string path;  // After /v1.
  cli::query parameters;
  bool writes = false;
  bool operator==(const request&) const = default;
};

struct extent {
  int columns = 0;
  int rows = 0;
};

// Keys, and what they do.
using hints = std::vector<std::pair<std::string_view, std::string_view>>;

// What the keys that are the same on every page act on.
struct choice {
  std::string path;
  std::string title;
};

class page {
 public:
  virtual ~page() = default;

  virtual line heading() const = 0;
  // Exactly as the keys will find it. Lines may be too long or too few.
  virtual lines draw(extent room) = 0;
  // One line about what is selected.
  virtual line footing() const { return {}; }
  virtual line position() const = 0;
  virtual hints keys() const = 0;
  // False if the key means nothing here.
  virtual bool press(key pressed) = 0;
  virtual std::optional<choice> chosen() const { return std::nullopt; }

  // Fetched each second while the page shows, and at once when it changes.
  virtual std::optional<request> wanted() const { return std::nullopt; }
  // Throws if the reply is not what was asked for.
  virtual void take(const request& /*asked*/, const cli::http_reply& /*reply*/) {}
};

// Which rows show, and which one is selected.
struct scroller {
  int top = 0;
  int cursor = 0;
  int total = 0;
  int height = 1;

  // Moves the cursor, or with `whole` the text. False for any other key.
  bool press(key pressed, bool whole = false);
  // Brings the cursor within the rows, and into view.
  void settle();
  // Such as "21-40 of 100,000"; empty if all rows show.
  line position() const;
};

tone tone_of_state(std::string_view state);

std::unique_ptr<page> make_actor_page(choice shown);
std::unique_ptr<page> make_why_page(choice shown, const pb::Actor::Subject& subject);
std::unique_ptr<page> make_help_page();

}  // namespace troupe::console
