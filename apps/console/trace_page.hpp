// A live trace, with each step beneath the one that caused it.
#pragma once

#include <unordered_map>

#include "apps/console/page.hpp"

namespace troupe::console {

class trace_page final : public page {
 public:
  explicit trace_page(choice subject) : subject_(std::move(subject)) {}

  void add(pb::TraceStep step);
  void end(std::string why);

  line heading() const override { return line("trace of " + subject_.title); }
  lines draw(extent room) override;
  line footing() const override;
  line position() const override { return view_.position(); }
  hints keys() const override;
  bool press(key pressed) override;
  std::optional<choice> chosen() const override;

 private:
  struct node {
    pb::TraceStep step;
    int cause = -1;
    std::vector<int> effects;
    bool matters = false;  // It or one of its effects changed a state or stored something.
  };
  struct row {
    int node = 0;
    int depth = 0;
    int note = -1;  // Which of the step's notes it is, if it is not the step.
    int times = 1;
    std::int64_t chain_began = 0;
  };

  void arrange();
  line show(const row& shown, int columns) const;

  choice subject_;
  std::vector<node> nodes_;
  std::unordered_map<std::uint64_t, int> by_number_;
  bool is_on_ = false;
  std::string ended_;
  bool shows_all_ = false;
  bool follows_ = true;
  bool is_arranged_ = true;
  std::vector<row> rows_;
  scroller view_;
};

}  // namespace troupe::console
