// Renders templates for tests.
#pragma once

#include "spec/template/formats.hpp"
#include "spec/template/template.hpp"
#include "tests/spec/jobs.hpp"

namespace troupe::templating::testing {

using spec::testing::error_of;
using spec::testing::expect_text;
using spec::testing::value_of;
using cases = std::vector<std::pair<std::string, std::string>>;

// Answers from `replies`, by path. An empty reply means that there is no such thing.
struct world : surroundings {
  std::optional<value> read(const dependency& needed) override {
    asked.push_back(needed);
    const auto found = replies.find(needed.path);
    if (found == replies.end()) return {};
    const auto meant =
        needed.from == dependency::origin::vault ? json_as::digits : json_as::structs;
    return needed.shape(found->second.empty() ? value() : from_json(found->second, meant));
  }
  void lack(const dependency& needed) override { lacking.push_back(needed.name); }
  std::optional<bool> has_builtin_services() override { return is_builtin; }

  // The text, or the error.
  std::string shown(std::string_view source) {
    const auto text = parse(source, options).and_then([this](const auto& parsed) {
      return render(*parsed, from_json(dot, json_as::structs), *this, missing);
    });
    return text ? *text : text.error().message;
  }

  void expect(const cases& all) {
    for (const auto& [source, expected] : all) {
      BOOST_TEST_CONTEXT(source.substr(0, 200)) { BOOST_CHECK_EQUAL(shown(source), expected); }
    }
  }

  syntax_options options{.name = "t"};
  missing_key missing = missing_key::zero;
  std::string dot = R"({"n": 3, "s": "hi", "l": ["a", "b", "c"], "m": {"y": 2, "x": 1}, "e": []})";
  bool is_builtin = false;
  std::map<std::string, std::string> replies;
  std::vector<dependency> asked;
  std::vector<std::string> lacking;
};

}  // namespace troupe::templating::testing
