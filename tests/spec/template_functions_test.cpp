// Where a case needs no Consul or Vault, its text is what Nomad 1.6.3 renders.
#include "tests/spec/templates.hpp"

namespace troupe::templating::testing {
namespace {

BOOST_FIXTURE_TEST_SUITE(template_functions, world)

BOOST_AUTO_TEST_CASE(text_and_numbers) {
  expect(
      {{R"({{ indent 2 "a\n\nb\n" }}|{{ split "," " a,,b " }}|{{ splitToMap " " ":" "a:b c:d:e f" }})",
        "  a\n\n  b\n|[a  b]|map[a:b c:d:e]"},
       {R"({{ toTitle "ab cd-ef_gh i'j" }}|{{ "!!a!" | trim "!" }}|{{ replaceAll "" "-" "ab" }})",
        "Ab Cd-Ef_gh I'j|a|-a-b-"},
       {R"x({{ regexReplaceAll "(a)(x*)" "[$1|${1}b|$1b|$$]" "a b" }}|{{ regexReplaceAll "x*" "-" "axb" }})x",
        "[a|ab||$] b|-a-b-"},
       {"{{ subtract 2 5 }} {{ divide 2 5 }} {{ divide 2.0 5 }} {{ modulo 2 5 }} {{ add 1 1.5 }} "
        "{{ range loop 2 4 }}{{ . }}{{ end }}",
        "3 2 2.5 1 2.5 23"},
       {R"({{ base64URLEncode "??>>" }}|{{ md5sum "a" }})",
        "Pz8-Pg==|0cc175b9c0f1b6a831c399e269772661"},
       {R"({{ scratch.Set "a" 1 }}{{ scratch.SetX "a" 2 }}{{ scratch.Get "a" }})"
        R"({{ scratch.MapSet "m" "z" 1 }}{{ scratch.MapSet "m" "b" 2 }}{{ scratch.MapValues "m" }})"
        R"({{ define "d" }}<{{ . }}>{{ end }}{{ executeTemplate "d" "x" | toUpper }})",
        "1[2 1]<X>"},
       {R"({{ explodeMap (sprig_dict "a/b" 1) }}{{ mergeMap (sprig_dict "a" 1) (sprig_dict "a" 2 "b" 3) }})",
        "map[a:map[b:1]]map[a:1 b:3]"}});
}

BOOST_AUTO_TEST_CASE(formats) {
  const std::string data =
      R"({{ $x := parseJSON `{"n":1,"t":"true","m":"1\n2","o":{"p":{"q":"<"},"z":[]},"l":[{"a":1.5}]}` }})";
  expect({{R"({{ parseJSON `{"a":1000000,"b":[1.5,null]}` }}|{{ parseYAML "a: [1, 2.5, yes]" }})",
           "map[a:1e+06 b:[1.5 <nil>]]|map[a:[1 2.5 true]]"},
          {data + "{{ toJSONPretty $x.o }}{{ toUnescapedJSON $x.o.p }}",
           "{\n  \"p\": {\n    \"q\": \"\\u003c\"\n  },\n  \"z\": []\n}{\"q\":\"<\"}"},
          {data + "{{ toYAML $x }}",
           "l:\n- a: 1.5\nm: |-\n  1\n  2\n\"n\": 1\no:\n  p:\n    q: <\n  z: []\nt: \"true\""},
          {data + "{{ toTOML $x }}",
           "m = \"1\\n2\"\nn = 1.0\nt = \"true\"\n\n[[l]]\n  a = 1.5\n\n[o]\n  z = []\n  [o.p]\n"
           "    q = \"<\""}});
}

BOOST_AUTO_TEST_CASE(sprig) {
  expect(
      {{R"({{ sprig_snakecase "HTTPServer fooBar" }}|{{ sprig_camelcase "http_server" }}|)"
        R"({{ sprig_trunc -3 "hello" }}|{{ sprig_quote 1 "a" nil }}|{{ sprig_nindent 2 "a\nb" }})",
        "http_server_foo_bar|HttpServer|llo|\"1\" \"a\"|\n  a\n  b"},
       {R"({{ sprig_splitn "," 2 "a,b,c" }}{{ sprig_mustRegexSplit "z+" "pizza" -1 }})",
        "map[_0:a _1:b,c][pi a]"},
       {R"({{ sprig_add 1 "2" 3.7 }} {{ sprig_addf 0.1 0.2 }} {{ sprig_seq 5 -2 0 }} {{ sprig_int "2.0" }})",
        "6 0.3 5 3 1 2"},
       {R"({{ sprig_list 1 2 1 | sprig_uniq }}{{ sprig_append .l 1 | sprig_last }})"
        R"({{ sprig_default "d" "" }}{{ sprig_dig "m" "x" 0 . }})",
        "[1 2]1d1"},
       {R"({{ sprig_dateInZone "Mon Jan _2 15:04:05.000 MST 2006 Z07:00 1/2 3pm" 86400 "UTC" }})",
        "Fri Jan  2 00:00:00.000 UTC 1970 Z 1/2 12am"}});
}

BOOST_AUTO_TEST_CASE(variables) {
  replies = {{"var/a/b", R"({"Path": "a/b", "Items": {"x": "1", "y": "<"}})"}, {"var/gone", ""}};
  expect(
      {{R"({{ with nomadVar "a/b" }}{{ . }}|{{ .x }}|{{ .z }}|{{ .y.Key }}|{{ .Keys }}|{{ .Tuples }}|)"
        "{{ toJSON . }}|{{ .Parent.Path }}{{ end }}",
        R"(map[x:1 y:<]|1||y|[x y]|[{x 1} {y <}]|{"x":"1","y":"\u003c"}|a/b)"},
       {R"({{ nomadVarExists "gone" }})", "false"}});
  BOOST_CHECK(lacking.empty());
  expect({{R"({{ with nomadVar "gone@other" }}x{{ end }})", ""}});
  BOOST_CHECK_EQUAL(lacking.at(0), "nomad.var.block(gone@other.global)");
}

BOOST_AUTO_TEST_CASE(services_come_from_consul_or_from_the_servers) {
  replies = {
      {"health/service/db",
       R"([{"Node": {"Node": "b", "Address": "10.0.0.2"}, "Service": {"Port": 2}, "Checks": []},
                  {"Node": {"Node": "a"}, "Service": {"Address": "10.0.0.1", "Port": 1},
                   "Checks": [{"Status": "warning"}]}])"},
      {"service/db", R"([{"Address": "10.0.0.3", "Port": 3, "Failing": true},
                                {"Address": "10.0.0.4", "Port": 4}])"}};
  const std::string each = "}}{{ .Address }}:{{ .Port }} {{ end }}";
  expect({{R"({{ range service "db|passing,warning")" + each, "10.0.0.1:1 10.0.0.2:2 "},
          {R"({{ range service "v1.2.db@east")" + each, "10.0.0.2:2 "}});
  BOOST_CHECK_EQUAL(asked.back().query["tag"] + asked.back().query["dc"], "v1.2east");
  is_builtin = true;
  expect({{R"({{ range service "db")" + each, "10.0.0.4:4 "},
          {R"({{ range nomadService 2 "key" "db")" + each, "10.0.0.3:3 10.0.0.4:4 "}});
  BOOST_CHECK_EQUAL(asked.back().query["choose"], "2|key");
}

BOOST_AUTO_TEST_CASE(errors_show_no_secret) {
  replies = {{"kv/a", R"({"data": {"p": "hunter2", "n": 1.50}})"}};
  expect({{R"({{ with secret "kv/a" }}{{ .Data.n }} {{ toJSON .Data }}{{ end }})",
           R"(1.50 {"n":1.50,"p":"hunter2"})"}});
  for (const std::string use :
       {"parseInt", "parseBool", "parseJSON", "add 1", "index .l", R"(printf "%s: [" | parseYAML)",
        R"(printf "%s!" | base64Decode)"}) {
    const std::string error = shown(R"({{ (secret "kv/a").Data.p | )" + use + " }}");
    BOOST_CHECK_MESSAGE(error.starts_with("t:1:") && error.find("hunter2") == error.npos, error);
  }
  shown(R"({{ secret "pki/issue/a" "password=hunter2" }})");
  BOOST_CHECK_EQUAL(asked.back().name, "vault.write(pki/issue/a)");
}

BOOST_AUTO_TEST_CASE(denied_functions_fail_only_when_called) {
  denied = {"toUpper", "sprig_*"};
  expect({{R"({{ if false }}{{ toUpper "a" }}{{ end }}{{ toLower "A" }})", "a"},
          {R"({{ sprig_list }})", "t:1:4: this node's function_denylist names sprig_list"}});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::templating::testing
