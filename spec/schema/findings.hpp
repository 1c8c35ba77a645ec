// Collects what is wrong with a record, each line saying in which block.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "state/base/result.hpp"
#include "state/base/time.hpp"

namespace troupe::spec {

class findings {
 public:
  // Names a block while it lives. It costs nothing until something is found.
  class within {
   public:
    within(findings& found, std::string_view type, const std::string* label = nullptr)
        : found_(&found), outer_(found.place_), type_(type), label_(label) {
      found.place_ = this;
    }
    within(const within&) = delete;
    within& operator=(const within&) = delete;
    ~within() { found_->place_ = outer_; }

   private:
    friend class findings;
    findings* found_;
    const within* outer_;
    std::string_view type_;
    const std::string* label_;
  };

  template <class... Args>
  void error(fmt::format_string<Args...> format, Args&&... args) {
    add(errors_, format, fmt::make_format_args(args...));
  }

  template <class... Args>
  void require(bool holds, fmt::format_string<Args...> format, Args&&... args) {
    if (!holds) add(errors_, format, fmt::make_format_args(args...));
  }

  template <class... Args>
  void warn(fmt::format_string<Args...> format, Args&&... args) {
    add(warnings_, format, fmt::make_format_args(args...));
  }

  // `choices` are separated by spaces.
  void require_one_of(std::string_view name, std::string_view given, std::string_view choices);
  void require_between(std::string_view name, std::int64_t given, std::int64_t least,
                       std::int64_t most);
  void require_at_least(std::string_view name, std::int64_t given, std::int64_t least);
  // Also bounds it above, so that adding it to an instant cannot overflow.
  void require_duration(std::string_view name, std::int64_t nanos, duration least = {});

  // The errors, one to a line, or else the warnings.
  result<std::vector<std::string>> outcome();

 private:
  void add(std::vector<std::string>& to, fmt::string_view format, fmt::format_args args);

  const within* place_ = nullptr;
  std::vector<std::string> errors_;
  std::vector<std::string> warnings_;
};

}  // namespace troupe::spec
