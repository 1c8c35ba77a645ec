// Jobs for tests, from the text that a user would write.
#pragma once

#include <boost/test/unit_test.hpp>
#include <string>

#include "spec/job/admit.hpp"
#include "spec/job/parse.hpp"

namespace troupe::spec::testing {

template <class T>
T value_of(result<T> outcome) {
  BOOST_REQUIRE_MESSAGE(outcome, (outcome ? "" : outcome.error().message));
  return std::move(*outcome);
}

template <class T>
std::string error_of(const result<T>& outcome) {
  return outcome ? "no error" : outcome.error().message;
}

inline void expect_text(const std::string& text, std::string_view part) {
  BOOST_CHECK_MESSAGE(text.find(part) != std::string::npos, "no <" << part << "> in: " << text);
}

inline result<parsed_job> parse(std::string text) {
  return parse_job({.file = {"test.hcl", std::move(text)}});
}

// A valid job, with more lines in each of its blocks.
struct lines {
  std::string job;
  std::string group;
  std::string task;
  std::string config = R"(command = "/bin/true")";
  std::string driver = "raw_exec";

  [[nodiscard]] pb::Job parsed() const {
    return value_of(parse("job \"web\" {\n" + job + "\ngroup \"app\" {\n" + group +
                          "\ntask \"main\" {\ndriver = \"" + driver + "\"\nconfig {\n" + config +
                          "\n}\n" + task + "\n}\n}\n}\n"))
        .job;
  }

  [[nodiscard]] pb::Job admitted() const {
    pb::Job made = parsed();
    value_of(admit(made));
    return made;
  }

  [[nodiscard]] std::string refusal() const {
    pb::Job made = parsed();
    return error_of(admit(made));
  }
};

}  // namespace troupe::spec::testing
