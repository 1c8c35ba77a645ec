// The tree and the table. The agent filters, sorts and flattens, and this holds only the rows near
// those that show.
#pragma once

#include "apps/console/page.hpp"

namespace troupe::console {

class list_page final : public page {
 public:
  enum class form : std::uint8_t { tree, table, warnings, agents };

  // `root` is "leader" or "client/NODE".
  list_page(std::string root, form shape);

  form shape() const { return shape_; }
  // Keeps the search and the filters, where they mean the same.
  void change_to(form shape);
  // Selects that actor in the tree, and opens it.
  void reveal(const std::string& path);
  void only_job(const std::string& space, const std::string& job);
  bool is_typing() const { return typing_; }

  line heading() const override;
  lines draw(extent room) override;
  line footing() const override;
  line position() const override { return view_.position(); }
  hints keys() const override;
  bool press(key pressed) override;
  std::optional<choice> chosen() const override;
  std::optional<request> wanted() const override;
  void take(const request& asked, const cli::http_reply& reply) override;

 private:
  bool is_tree() const { return shape_ == form::tree || shape_ == form::agents; }
  bool is_narrowed() const {
    return !search_.empty() || !kind_.empty() || !job_.empty() || waiting_;
  }
  bool can_fold() const { return shape_ == form::tree && !is_narrowed(); }
  // Null if it is not held.
  const pb::Actor* row(int index) const;
  bool type(key pressed);
  bool narrow(key pressed);
  bool fold(key pressed);
  void next_kind(int step);
  void start_over();
  void keep_rows_near();
  line banner(int columns) const;
  std::string_view nothing_found() const;

  std::string root_;
  form shape_;
  std::string search_;
  bool typing_ = false;
  std::string kind_;
  std::string space_;
  std::string job_;
  bool waiting_ = false;
  std::size_t order_ = 0;
  bool reverse_ = false;
  std::vector<std::string> open_;
  std::string around_;

  int first_wanted_ = 0;
  std::optional<pb::ActorView> held_;
  bool is_outdated_ = false;  // `held_` answers an earlier question.
  scroller view_;
};

}  // namespace troupe::console
