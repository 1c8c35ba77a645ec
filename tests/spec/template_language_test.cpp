// Go's template language, address templates and `template` blocks.
#include <linux/if.h>

#include "spec/template/env_file.hpp"
#include "tests/spec/configs.hpp"
#include "tests/spec/templates.hpp"

namespace troupe::templating::testing {
namespace {

std::string repeated(std::string_view text, int count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

std::vector<interface_address> machine() {
  const auto own = [](const char* name, const char* address, int prefix) {
    const bool is_loopback = std::string_view(name) == "lo";
    return interface_address{name, is_loopback ? IFF_UP | IFF_LOOPBACK : IFF_UP | 0U,
                             *spec::parse_address(address), prefix,
                             std::string_view(name) == "eth0"};
  };
  return {own("lo", "127.0.0.1", 8),   own("eth1", "192.168.1.9", 28),
          own("eth1", "8.8.4.4", 8),   own("eth1", "fd00::5", 64),
          own("eth0", "10.1.2.3", 24), own("eth0", "172.16.5.4", 16)};
}

BOOST_FIXTURE_TEST_SUITE(template_language, world)

BOOST_AUTO_TEST_CASE(actions) {
  expect(
      {{"a{{.s}}b{{ .m.x }}{{ $.n }}{{ (.m).y }}", "ahib132"},
       {"a \r\n\t{{- 1 -}}\r\n b {{-3}} {{- /* }} */ -}} c{{/* d\n*/}}", "a1b -3c"},
       {"{{ if .e }}1{{ else if .n }}2{{ else }}3{{ end }}", "2"},
       {"{{ with .e }}1{{ else with .s }}{{ . }}{{ end }}{{ with 0 }}{{ else }}{{ .n }}{{ end }}",
        "hi3"},
       {"{{ range $k, $v := .m }}{{ $k }}{{ $v }}{{ . }}{{ end }}", "x11y22"},
       {"{{ range .e }}1{{ else }}2{{ end }}{{ range .none }}3{{ end }}{{ range 2 }}{{.}}{{end}}",
        "201"},
       {R"({{ range $i, $_ := .l }}{{ if eq $i 0 }}{{ continue }}{{ end }}{{ . }}{{ break }}{{ end }})",
        "b"},
       {"{{ $x := 1 }}{{ if 1 }}{{ $x := add 1 $x }}{{ $x }}{{ end }}{{ $x }}"
        "{{ range .l }}{{ $x = . }}{{ end }}{{ $x }}",
        "21c"},
       {R"({{ template "a" 2 }}{{ define "a" }}{{ $ }}{{ if . }}{{ template "a" subtract 1 . }})"
        R"({{ end }}{{ end }}{{ block "b" .s }}<{{ . }}>{{ end }})",
        "210<hi>"},
       {R"({{ .s | printf "%s-%s" "a" | len }}{{ and 0 (index .l 9) }}{{ or "" .s (index .l 9) }})",
        "40hi"},
       {"{{ 'a' }} {{ 0x1F }} {{ 0o17 }} {{ 017 }} {{ 1_000 }} {{ 1e3 }} {{ -.5 }} "
        "{{ \"\\u00e9\\x41\\101\\\"\" }} {{ `}}\\n\r\n` }}",
        "97 31 15 15 1000 1000 -0.5 éAA\" }}\\n\n"},
       {"{{ .l }} {{ .m }} {{ .none }} {{ eq .n 1 3 }} {{ lt \"a\" .s }} {{ slice .l 1 2 }}",
        "[a b c] map[x:1 y:2] <no value> true true [b]"}});
  options.left = "[[";
  options.right = "]]";
  expect({{"{{ a }} [[- .n -]] \n", "{{ a }}3"}});
}

// As Nomad 1.6.3 prints them.
BOOST_AUTO_TEST_CASE(printing) {
  expect(
      {{R"({{ printf "%5d|%-5d|%05d|%+d|%x|%#x|%o|%b|%c|%q|%U|%.3d" 42 42 -42 42 255 255 8 5 65 65 233 7 }})",
        "   42|42   |-0042|+42|ff|0xff|10|101|A|'A'|U+00E9|007"},
       {R"({{ printf "%08.3f|%e|%g|%v|%v|%6.2v" 3.14159 1234.5 1e21 1000000.0 0.00001 3.14159 }})",
        "0003.142|1.234500e+03|1e+21|1e+06|1e-05|   3.1"},
       {R"({{ printf "%5s|%.2s|%q|% x|%+q|%05s" "é" "héllo" "a\tb\x00é" "hi" "é" "a" }})",
        R"(    é|hé|"a\tb\x00é"|68 69|"\u00e9"|0000a)"},
       {R"({{ printf "%t|%v|%T|%d|%%|%[1]v|%[9]d" true nil 1.5 "s" }}|{{ printf "%*d" 3 1 }})",
        "true|<nil>|float64|%!d(string=s)|%|true|%!d(BADINDEX)|  1"},
       {R"({{ printf "%d" 1 2 "a" }}|{{ printf "%s" }}|{{ printf "%" }})",
        "1%!(EXTRA int=2, string=a)|%!s(MISSING)|%!(NOVERB)"},
       {R"({{ print 1 2 "a" 3 "b" nil }}|{{ println 1 "a" }})", "1 2a3b<nil>|1 a\n"},
       {R"({{ html "<a'&\">" }}|{{ js "a<'=\n\"é" }}|{{ urlquery "a b/é" 1 }})",
        R"(&lt;a&#39;&amp;&#34;&gt;|a\u003C\'\u003D\u000A\"é|a+b%2F%C3%A91)"}});
}

BOOST_AUTO_TEST_CASE(errors_name_the_line_and_column) {
  expect(
      {{"é\n é{{ toUper 1 }}", R"(t:2:6: there is no function "toUper"; did you mean "toUpper"?)"},
       {"a\n{{ if 1 }}", "t:2:1: this if has no {{end}}"},
       {"a {{ .s", "t:1:3: this action is never closed with }}"},
       {"{{ end }}", "t:1:4: this end belongs to no if, with, range or define"},
       {"{{ if $x := 1 }}{{ end }}{{ $x }}", "t:1:29: the variable $x is not defined here"},
       {"{{ break }}", "t:1:4: break and continue belong in a range"},
       {"{{ }}", "t:1:4: a value is missing here"},
       {"{{ .s:1 }}", R"(t:1:6: ":" is not expected here)"},
       {"{{ 1 | len }}", "t:1:8: len: it needs a list, a map or a string, but got int"},
       {"\n{{ print (index .l 3) }}", "t:2:11: index: the index is out of range"},
       {"{{ not 1 2 }}", "t:1:4: not: it takes 1 argument, but got 2"},
       {"{{ eq .n .s }}", "t:1:4: eq: int cannot be compared with string"},
       {R"({{ template "x" }})", R"(t:1:4: no template "x" is defined)"}});
}

BOOST_AUTO_TEST_CASE(missing_keys) {
  expect({{"{{ .m.z.a }}", "t:1:4: there is no value to take .a from"}});
  missing = missing_key::no_value;
  expect({{"{{ .m.z.a }}", "<no value>"}});
  missing = missing_key::error;
  expect({{"{{ .m.z }}", R"(t:1:4: map has no entry for key "z")"}});
}

BOOST_AUTO_TEST_CASE(limits) {
  const std::string big = R"({{ $s := sprig_repeat 30000000 "x" }})";
  for (const auto& [source, limit] :
       cases{{std::string(max_source_bytes + 1, ' '), "limit of 4 MiB"},
             {"{{" + repeated("(", 100'000), "deeper than the limit"},
             {repeated("{{if 1}}", 100'000), "deeper than the limit"},
             {R"({{ define "a" }}{{ executeTemplate "a" }}{{ end }}{{ template "a" }})",
              "deeper than"},
             {"{{ $a := 1 }}{{ range 9999 }}{{ $a = sprig_list $a }}{{ end }}", "deeper than"},
             {R"({{ $d := sprig_dict }}{{ sprig_set $d "a" $d }})", "deeper than"},
             {big + "{{ range 99999 }}{{ $_ := sprig_trim $s }}{{ end }}", "16777216 steps"},
             {big + "{{ $s }}{{ $s }}", "limit of 32 MiB"},
             {big + R"({{ replaceAll "a" $s "aaaaaaaa" }})", "limit of 32 MiB"},
             {R"({{ sprig_indent 99999999999 "a" }})", "limit of 32 MiB"}}) {
    expect_text(shown(source).substr(0, 200), limit);
  }
  // Freed one link at a time, or it would overflow the stack.
  expect({{R"({{ $top := sprig_dict }}{{ $at := $top }}{{ range 100000 }}{{ $next := sprig_dict }})"
           R"({{ $_ := sprig_set $at "n" $next }}{{ $at = $next }}{{ end }}{{ len $top }})",
           "1"}});
}

// As Nomad 1.6.3 gives them on such a machine.
BOOST_AUTO_TEST_CASE(addresses) {
  const std::string all = "GetAllInterfaces | ";
  const std::string listed = R"( | join "string" " ")";
  for (const auto& [source, expected] :
       cases{{"GetPrivateIPs", "172.16.5.4 10.1.2.3 192.168.1.9 fd00::5"},
             {"GetPrivateIP", "172.16.5.4"},
             {"GetPublicIP", "8.8.4.4"},
             {R"(GetInterfaceIP "eth")", "8.8.4.4"},
             {R"(GetInterfaceIP "lo")", ""},
             {R"(GetDefaultInterfaces | attr "name")", "eth0"},
             {R"(GetPrivateInterfaces | attr "last_usable")", "172.16.255.254"},
             {all + R"(include "rfc" "1918" | sort "-address" | limit 2)" + listed,
              "192.168.1.9/28 172.16.5.4/16"},
             {all + R"(exclude "flags" "loopback|up" | unique "name")" + listed,
              "192.168.1.9/28 10.1.2.3/24"},
             {all + R"(sort "-size" | join "address" " ")",
              "192.168.1.9 127.0.0.1 8.8.4.4 fd00::5 10.1.2.3 172.16.5.4"},
             {all + R"(include "network" "10.0.0.0/8|192.168.1.9")" + listed, "10.1.2.3/24"},
             {all + R"(offset -2 | math "network" "-2")" + listed,
              "10.1.2.254/24 172.16.255.254/16"}}) {
    BOOST_CHECK_EQUAL(value_of(render_address("a", "{{" + source + "}}", machine())), expected);
  }
}

BOOST_FIXTURE_TEST_CASE(configs_take_address_templates, spec::testing::config_folder) {
  const std::string open = "acl { enabled = false }\ntls { rpc = false }\n";
  const std::string bind = spec::testing::a_server + R"(bind_addr = "{{ GetInterfaceIP `eth0` }}")"
                                                     "\n";
  sources.interfaces = machine();
  const auto config = value_of(load(bind + open + R"(
    advertise { http = "{{ GetPublicIP }}:80" }
    client {
      enabled = true
      servers = ["{{ GetInterfaceIPs `eth0` }}"]
      network_interface = "{{ GetDefaultInterfaces | attr `name` }}"
      host_network "out" { interface = "{{ GetPublicInterfaces | attr `name` }}" }
    })"))
                          .config;
  BOOST_CHECK_EQUAL(config.addresses().rpc(), "172.16.5.4");
  BOOST_CHECK_EQUAL(config.advertise().http(), "8.8.4.4:80");
  BOOST_CHECK_EQUAL(fmt::to_string(fmt::join(config.client().servers(), " ")),
                    "172.16.5.4:4647 10.1.2.3:4647");
  BOOST_CHECK_EQUAL(config.client().network_interface(), "eth0");
  BOOST_CHECK_EQUAL(config.client().host_networks(0).interface(), "eth1");

  expect_text(error_of(load(bind)), "would listen on 172.16.5.4 without ACLs");
  const auto bound = [&](const std::string& source) {
    return error_of(load(spec::testing::a_server + open + "bind_addr = \"{{ " + source + " }}\""));
  };
  expect_text(bound("GetInterfaceIP `wg0`"), "matches none of this machine's addresses");
  expect_text(bound("GetPrivateIPs"), "gives several");
  sources.interfaces.reset();
  BOOST_CHECK_EQUAL(bound("GetInterfaceIP `wg0`"), "no error");
  expect_text(bound("GetPrivateIp"), R"(did you mean "GetPrivateIP"?)");
}

// As Nomad 1.6.3 reads them, which refuses the BOM.
BOOST_AUTO_TEST_CASE(env_files) {
  const auto entries = value_of(parse_env_file(
      "\uFEFFA=1\r\n B = two words  \n\n# c\nC=x#y\nexport D=\"q\\n\\u00e9\\\"\" tail 'it' # z\n"
      "E='a\\nb '\nF=\nG={\"a\": 1}\nA=${B}=2"));
  const std::map<std::string, std::string> expected{
      {"A", "${B}=2"}, {"B", "two words"}, {"C", "x"},     {"D", "q\né\" tail it"},
      {"E", "a\\nb "}, {"F", ""},          {"G", "{a: 1}"}};
  BOOST_CHECK(entries == expected);
  for (const std::string bad : {"hunter2", "A=hunter2'", "A=\"hunter2\\q\"", "hunter2 x=1"}) {
    const std::string error = error_of(parse_env_file("A=1\n" + bad));
    expect_text(error, "on line 2");
    BOOST_CHECK(error.find("hunter2") == std::string::npos);
  }
}

BOOST_AUTO_TEST_CASE(template_blocks) {
  using spec::testing::lines;
  const auto block = [](const std::string& inner, const std::string& place = "local/a") {
    return fmt::format("template {{\ndestination = \"{}\"\n{}\n}}\n", place, inner);
  };
  const std::string data = "data = \"x\"\n";
  const auto job =
      lines{.task = block(data + R"(change_mode = "signal")", "../alloc/a")}.admitted();
  BOOST_CHECK_EQUAL(job.task_groups(0).tasks(0).templates(0).change_signal(), "SIGHUP");
  for (const auto& [task, refusal] : cases{
           {block(""), "set data or source"},
           {block(R"(data = "a\n{{ if }}")"), "data:2:7: a value is missing here"},
           {block(data, "../other/a"), "must lie in the task's folder"},
           {block(data) + block(data, "local//a"), "also that of another template"},
           {block(data + R"(perms = "9")"), "not an octal mode"},
           {block(data + "env = true\nchange_mode = \"signal\""), "cannot be \"signal\" with env"},
           {block(data + R"(change_mode = "script")"), "needs a change_script block"},
           {block(data + "wait {\nmin = \"2s\"\nmax = \"1s\"\n}"), "min must not be longer"}}) {
    expect_text(lines{.task = task}.refusal(), refusal);
  }
  BOOST_CHECK_EQUAL((lines{.group = "count = 0", .task = block(R"(data = "{{")")}.refusal()),
                    "no error");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::templating::testing
