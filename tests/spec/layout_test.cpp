// Expected texts are what `nomad fmt` 1.6.3 makes of the same.
#include "spec/hcl/layout.hpp"

#include <boost/test/unit_test.hpp>

#include "tests/spec/jobs.hpp"

namespace troupe::spec::testing {
namespace {

BOOST_AUTO_TEST_SUITE(layout)

BOOST_AUTO_TEST_CASE(the_canonical_style) {
  for (const auto& [written, wanted] : std::initializer_list<std::pair<const char*, const char*>>{
           {"", ""},
           {"a=1", "a = 1"},
           {"job \"a\"{\n\tx{y=1}\n \n      z {   }\n }\n",
            "job \"a\" {\n  x { y = 1 }\n\n  z {}\n}\n"},
           {"a=1 # x\nété=22// y\nlong={\nb:2\n}\nc=3\n",
            "a   = 1  # x\nété = 22 // y\nlong = {\n  b : 2\n}\nc = 3\n"},
           {"a=[{\nb=[[\n1]\n]\n},{\n}]\n", "a = [{\n  b = [[\n    1]\n  ]\n  }, {\n}]\n"},
           {"a=f (b ...)- - 1*( - c)+! d [ * ] . e\n", "a = f(b...) - -1 * (-c) + !d[*].e\n"},
           {"a=[for x in[1]:x if x>=1]\n", "a = [for x in [1] : x if x >= 1]\n"},
           {R"(a="  ${ b }$${ c }\"%{ if d ~} ${{e=1}}%{endif}")",
            R"(a = "  ${b}$${ c }\"%{if d~} ${ { e = 1 } }%{endif}")"},
           {"x {\na=<<-E\n   b=${ c }  # d\n     E\nlong=1\n}\n",
            "x {\n  a    = <<-E\n   b=${c}  # d\n     E\n  long = 1\n}\n"},
           {"/*  a\n   b */\n   # c  \na=/* d */1\n", "/*  a\n   b */\n# c  \na = /* d */ 1\n"},
           {"\xef\xbb\xbf\xef\xbb\xbfx=1\n", "x = 1\n"},
           {"\xef\xbb\xbfx {\r\na=<<E\r\n b\r\nE\r\n}  \r\n",
            "x {\r\n  a = <<E\r\n b\r\nE\r\n}\r\n"}}) {
    BOOST_CHECK_EQUAL(value_of(hcl::lay_out("f", written)), wanted);
    BOOST_CHECK_EQUAL(value_of(hcl::lay_out("f", wanted)), wanted);
  }
}

BOOST_AUTO_TEST_CASE(what_cannot_be_laid_out_safely_is_refused) {
  expect_text(error_of(hcl::lay_out("f", "a = 1\nb =\n")), "f:2:4: error: expected a value");
  expect_text(error_of(hcl::lay_out("f", "a = 1 . 2\n")), "would join");
  std::string wide = std::string(1'000'000, 'a') + " = 1\n";
  for (int i = 0; i < 100; ++i) wide += fmt::format("b{} = 1\n", i);
  expect_text(error_of(hcl::lay_out("f", wide)), "larger than 64 MiB");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::spec::testing
