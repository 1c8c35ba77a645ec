// Expected values are what Nomad 1.6.3 gives for the same text.
#include <openssl/pem.h>
#include <boost/test/unit_test.hpp>
#include <fstream>
#include <random>

#include "spec/hcl/evaluator.hpp"
#include "spec/hcl/functions/function.hpp"
#include "tests/spec/jobs.hpp"
#include "tests/state/fixture.hpp"

namespace troupe::spec::testing {
namespace {

// As JSON, or the error.
std::string evaluated(std::string_view text, bool sandboxed = true) {
  hcl::diagnostics problems;
  std::string json;
  const result<> outcome = problems.run([&] {
    const hcl::expression parsed = hcl::parse_expression(problems.add_file("x", text), problems);
    json = hcl::to_json(hcl::evaluator(problems, sandboxed).evaluate(parsed, nullptr));
  });
  return outcome ? json : outcome.error().message;
}

using cases = std::initializer_list<std::pair<const char*, const char*>>;

void expect_values(cases all) {
  for (const auto& [text, json] : all) {
    BOOST_TEST_INFO(text);
    BOOST_CHECK_EQUAL(evaluated(text), json);
  }
}

std::string repeated(std::string_view text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

BOOST_AUTO_TEST_SUITE(expressions)

BOOST_AUTO_TEST_CASE(operators) {
  expect_values({{"1 + 2 * 3 - 1 - 1", "5"},
                 {"(1 + 2) / 4", "0.75"},
                 {"-7 % 3", "-1"},
                 {"0.1 + 0.2", "0.3"},
                 {"1.50", "1.5"},
                 {"1e21", "1000000000000000000000"},
                 {"9007199254740993", "9007199254740993"},
                 {R"("5" + 1)", "6"},
                 {R"("1" == 1)", "false"},
                 {"[1, {a = 2}] == [1, {a = 2}]", "true"},
                 {"1 < 2 && 2 <= 2 || !true", "true"},
                 {R"(true ? 1 : "a")", R"("1")"},
                 {"false ? {}.missing : 2", "2"},
                 {"false ? 1 : true ? 2 : 3", "2"}});
}

BOOST_AUTO_TEST_CASE(collections_loops_and_splats) {
  expect_values({{"{\"a b\": 1, (upper(\"k\")) = 2\n null = 3, for = 4,}",
                  R"({"K":2,"a b":1,"for":4,"null":3})"},
                 {"[\n1, # one\n2 /* two */,\n]", "[1,2]"},
                 {R"([for k, v in {b = 1, a = 2, c = 0} : "${k}${v}" if v > 0])", R"(["a2","b1"])"},
                 {R"({for i, v in ["a", "b", "a"] : v => i...})", R"({"a":[0,2],"b":[1]})"},
                 {"[for x in [1] : [for x in [x + 1] : x]]", "[[2]]"},
                 {"[{a = [1]}, {a = [2]}][*].a[0]", "[1,2]"},
                 {"[{a = [1]}, {a = [2]}].*.a[0]", "[1]"},
                 {"{a = 1}[*].a", "[1]"},
                 {"null[*]", "[]"},
                 {"[[1, 2]].0[1]", "2"},
                 {"min([4, 2]...)", "2"}});
}

BOOST_AUTO_TEST_CASE(templates) {
  expect_values({{R"("${true}")", "true"},
                 {R"("a${1}\u00e9\t")", R"("a1é\t")"},
                 {R"("$$a $${b} %% %%{c} $")", R"("$$a ${b} %% %{c} $")"},
                 {R"("a ${~ "b" ~} c")", R"("abc")"},
                 {R"("%{if false}a%{else}b%{endif}")", R"("b")"},
                 {R"("%{for i, x in ["a", "b"]}${i}${x}%{endfor}")", R"("0a1b")"},
                 {"<<E\n a \\n \"${1}\"\n  E\n", R"(" a \\n \"1\"\n")"},
                 {"<<-E\n    a\n\n  \n      ${\"b\"}\n  E\n", R"("a\n\n  \n  b\n")"},
                 {"<<E\n%{ for x in [1, 2] ~}\n  ${x}\n%{ endfor ~}\nE\n", R"("  1\n  2\n")"},
                 {"<<E\nE\n", R"("")"}});
}

BOOST_AUTO_TEST_CASE(runtime_names_survive_as_written) {
  expect_values({{"NOMAD_X", R"("${NOMAD_X}")"},
                 {R"("a${ meta.a-b.c }b")", R"("a${ meta.a-b.c }b")"},
                 {R"("${env["a.b"]}")", R"("${env[\"a.b\"]}")"},
                 {"[for x in [node.class] : x]", R"(["${node.class}"])"}});
}

BOOST_AUTO_TEST_CASE(number_and_network_functions) {
  expect_values(
      {{R"([abs(-1.5), ceil(-1.5), floor(2.7), signum(-3), max(1, "5")])", "[1.5,-1,2,-1,5]"},
       {R"([log(8, 2), pow(2, 10), parseint("ff", 16)])", "[3,1024,255]"},
       {R"(cidrhost("10.12.127.0/20", 268))", R"("10.12.113.12")"},
       {R"(cidrhost("10.0.0.0/24", -1))", R"("10.0.0.255")"},
       {R"(cidrhost("fd00::/72", 34))", R"("fd00::22")"},
       {R"(cidrnetmask("172.16.0.0/12"))", R"("255.240.0.0")"},
       {R"(cidrsubnet("10.1.2.0/24", 4, 15))", R"("10.1.2.240/28")"},
       {R"(cidrsubnets("10.1.0.0/16", 4, 8, 4))",
        R"(["10.1.0.0/20","10.1.16.0/24","10.1.32.0/20"])"}});
}

BOOST_AUTO_TEST_CASE(text_functions) {
  expect_values(
      {{R"([upper("é"), lower("ÉA"), title("a b-c"), strrev("hé"), strlen("héé")])",
        R"(["É","éa","A B-C","éh",3])"},
       {R"([chomp("a\r\n"), trim("?a!", "!?"), trimspace(" a ")])", R"(["a","a","a"])"},
       {R"([trimprefix("ab", "a"), trimsuffix("ab", "b"), substr("hello", -3, 2)])",
        R"(["b","a","ll"])"},
       {R"([split(",", "a,,b"), join("-", ["a", 1], ["c"])])", R"([["a","","b"],"a-1-c"])"},
       {R"([replace("a.b", ".", "-"), indent(2, "a\nb")])", R"(["a-b","a\n  b"])"},
       {R"x(regex_replace("hello", "(?P<f>l+)o", "[$${f}$1$$]"))x", R"("he[llll$]")"},
       {R"(regex_replace("baaac", "a*", "X"))", R"("XbXcX")"},
       {R"(format("%3s|%-3s|%04d|%.1f|%x|%v|%[1]q%%", "a", "b", -3, 1.26, 255, [1]))",
        R"("  a|b  |-003|1.3|ff|[1]|\"a\"%")"},
       {R"(formatlist("%s=%s", ["a", "b"], "x"))", R"(["a=x","b=x"])"},
       {R"(formatdate("EEE D MMM YYYY 'at' H:mmaa ZZZ", "2018-01-02T23:02:01Z"))",
        R"("Tue 2 Jan 2018 at 11:02pm UTC")"},
       {R"(timeadd("2017-11-22T00:00:00+01:00", "-10m"))", R"("2017-11-21T23:50:00+01:00")"},
       {R"([basename("a/b/"), dirname("a/b/c"), dirname("a")])", R"(["b","a/b","."])"}});
}

BOOST_AUTO_TEST_CASE(collection_functions) {
  expect_values(
      {{"[chunklist([1, 2, 3], 2), flatten([[1, [2]], 3])]", "[[[1,2],[3]],[1,2,3]]"},
       {R"([coalesce(null, "a"), coalescelist([], [1]), compact(["a", ""])])",
        R"(["a",[1],["a"]])"},
       {"[concat([1], [2]), distinct([2, 1, 2]), slice([1, 2, 3], 1, 2)]", "[[1,2],[2,1],[2]]"},
       {R"([contains([1], 1), element([1, 2], 3), length([1]), lookup({}, "a", 7)])",
        "[true,2,1,7]"},
       {"[keys({b = 1, a = 2}), values({b = 1, a = 2})]", R"([["a","b"],[2,1]])"},
       {R"(merge({a = 1}, null, zipmap(["a", "b"], [2, 3])))", R"({"a":2,"b":3})"},
       {"[range(2), range(3, 1), range(0, 1, 0.5)]", "[[0,1],[3,2],[0,0.5]]"},
       {"[setunion([10], [9, 10]), setintersection([1, 2], [2, 3])]", "[[9,10],[2]]"},
       {R"(setproduct(["a", "b"], [1]))", R"([["a",1],["b",1]])"},
       {R"(sort(["b", 10, 9]))", R"(["10","9","b"])"},
       {R"([try({}.a, 2), can(1 / "a"), convert([2, 1, 2], set(string))])",
        R"([2,false,["1","2"]])"}});
}

BOOST_AUTO_TEST_CASE(encoding_and_crypto_functions) {
  expect_values(
      {{R"([base64encode("é"), base64decode("aGk="), urlencode("a b/é")])",
        R"(["w6k=","hi","a+b%2F%C3%A9"])"},
       {R"(jsonencode("<&"))", R"("\"\\u003c\\u0026\"")"},
       {R"(jsondecode("{\"a\": [0.1, null]}"))", R"({"a":[0.1,null]})"},
       {R"(jsondecode("[-12, 1e3, 9007199254740993, {}, [], true]"))",
        "[-12,1000,9007199254740993,{},[],true]"},
       {R"(jsondecode("7"))", "7"},
       {R"(csvdecode("a,b\r\n1,\"x,\"\"y\"\n"))", R"([{"a":"1","b":"x,\"y"}])"},
       {R"(yamldecode("a: [1, yes, '2', ~]\nb: &x {c: d}\ne: *x"))",
        R"({"a":[1,true,"2",null],"b":{"c":"d"},"e":{"c":"d"}})"},
       {R"(yamlencode({a = [1, "x"], b = "1\n2\n"}))",
        R"("\"a\":\n- 1\n- \"x\"\n\"b\": |\n  1\n  2\n")"},
       {R"(md5("a"))", R"("0cc175b9c0f1b6a831c399e269772661")"},
       {R"(sha1("a"))", R"("86f7e437faa5a7fce15d1ddcb9eaeaea377667b8")"},
       {R"([substr(sha256("a"), 0, 8), substr(sha512("a"), 0, 8)])", R"(["ca978112","1f40fc92"])"},
       {R"(uuidv5("dns", "python.org"))", R"("886313e1-3b8a-5372-9b90-0c9aee199e5d")"},
       {"uuidv4() == uuidv4()", "false"},
       {R"(substr(bcrypt("a", 4), 0, 7))", R"("$2a$04$")"}});
}

BOOST_AUTO_TEST_CASE(results_share_a_type_where_nomad_needs_one) {
  expect_values({{R"(true ? ["-p", 80] : [])", R"(["-p","80"])"},
                 {R"(true ? ["-p", 80] : ["-q", 81])", R"(["-p",80])"},
                 {R"(true ? {a = 1, b = 2} : {a = "x", b = 3})", R"({"a":"1","b":2})"},
                 {R"(distinct([1, "1"]))", R"(["1"])"},
                 {R"(setunion(["b", 1], ["a"]))", R"(["1","a","b"])"},
                 {R"(lookup(convert({a = "b"}, map(string)), "c", 1))", R"("1")"},
                 {"convert([], list(string)) == []", "false"}});
}

BOOST_AUTO_TEST_CASE(rare_forms_of_numbers_and_text) {
  expect_values({{"0123456789012345678901234567890.50", "123456789012345678901234567890.5"},
                 {R"(jsondecode("123456789012345678901"))", "123456789012345678901"},
                 {"[pow(2, 0.5), log(10, 3)]", "[1.4142135623730951,2.095903274289385]"},
                 {R"(format("%v %v %g %.f", 100000, 1234567, 1e-7, 1.5))",
                  R"("100000 1.234567e+06 1e-07 2")"},
                 {R"(parseint("+10", 10))", "10"},
                 {R"(yamldecode("[1_000, -0x1F, 0o17, 2020-01-02, 1.2.3]"))",
                  R"([1000,-31,15,"2020-01-02T00:00:00Z","1.2.3"])"},
                 {R"(trimspace("\u00a0 a\n\u2003"))", R"("a")"},
                 {R"(reverse("ab"))", R"("ba")"},
                 {R"("${"${NOMAD_X}"}")", R"("${NOMAD_X}")"}});
  // As Nomad's docs have it.
  expect_values({{R"(index(["a", "b"], "b"))", "1"}});
}

BOOST_AUTO_TEST_CASE(rsadecrypt_takes_keys_in_both_forms) {
  const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key(EVP_RSA_gen(1024), EVP_PKEY_free);
  const std::unique_ptr<EVP_PKEY_CTX, void (*)(EVP_PKEY_CTX*)> context(
      EVP_PKEY_CTX_new(key.get(), nullptr), EVP_PKEY_CTX_free);
  const std::array<unsigned char, 2> plain{'h', 'i'};
  std::array<unsigned char, 128> sealed{};
  std::size_t size = sealed.size();
  BOOST_REQUIRE(EVP_PKEY_encrypt_init(context.get()) == 1 &&
                EVP_PKEY_encrypt(context.get(), sealed.data(), &size, plain.data(), 2) == 1);
  const std::string secret = hcl::base64_of(std::string(sealed.begin(), sealed.end())).to_text();
  for (const auto write : {PEM_write_bio_PrivateKey, PEM_write_bio_PrivateKey_traditional}) {
    const std::unique_ptr<BIO, int (*)(BIO*)> out(BIO_new(BIO_s_mem()), BIO_free);
    write(out.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
    std::string pem(BIO_ctrl_pending(out.get()), ' ');
    BIO_read(out.get(), pem.data(), static_cast<int>(pem.size()));
    BOOST_CHECK_EQUAL(evaluated(fmt::format("rsadecrypt({:?}, {:?})", secret, pem)), R"("hi")");
    expect_text(evaluated(fmt::format("rsadecrypt({:?}, {:?})", std::string(200, 'B'), pem)),
                "does not decrypt");
  }
  expect_text(evaluated(R"(rsadecrypt("", "key"))"), "not an unencrypted private RSA key");
}

BOOST_FIXTURE_TEST_CASE(files_are_read_only_outside_the_sandbox, state::testing::scratch_folder) {
  std::filesystem::create_directories(folder / "deep");
  std::ofstream(folder / "a.conf") << "hi";
  std::ofstream(folder / "deep" / "b.conf") << "\xff";
  const auto with_folder = [&](std::string_view call, bool sandboxed) {
    return evaluated(fmt::format(fmt::runtime(call), folder.string()), sandboxed);
  };
  BOOST_CHECK_EQUAL(with_folder(R"(file("{}/a.conf"))", false), R"("hi")");
  BOOST_CHECK_EQUAL(with_folder(R"(fileexists("{}/none"))", false), "false");
  BOOST_CHECK_EQUAL(with_folder(R"(fileset("{}", "*.conf"))", false), R"(["a.conf"])");
  BOOST_CHECK_EQUAL(with_folder(R"(fileset("{}", "**/*.conf"))", false),
                    R"(["a.conf","deep/b.conf"])");
  expect_text(with_folder(R"(file("{}/deep/b.conf"))", false), "not UTF-8");
  expect_text(with_folder(R"(file("{}/none"))", false), "No such file");
  for (const char* call :
       {R"(file("{}/a.conf"))", R"(filebase64("{}/a.conf"))", R"(fileexists("{}"))",
        R"(fileset("{}", "*"))", R"(abspath("{}"))", R"(pathexpand("~{}"))"}) {
    expect_text(with_folder(call, true), "is not available here");
  }
}

BOOST_AUTO_TEST_CASE(errors_name_the_cause_and_column) {
  for (const auto& [text, message] :
       cases{{"1 + NOMAD_X",
              "x:1:5: error: expected a number, found the string \"${NOMAD_X}\", a name"},
             {"1 / 0", "divides by zero"},
             {"uper(1)", R"(no function "uper"; did you mean "upper"?)"},
             {"upper()", "upper() takes 1 argument, not 0"},
             {"{name = 1}.nmae", R"(did you mean "name"?)"},
             {"[1][1]", "index 1 is outside a list of 1"},
             {"{for x in [1, 1] : x => x}", "comes twice"},
             {"{a.b = 1}", "ambiguous"},
             {R"("${X:-d}")", "x:1:5: error: expected \"}\""},
             {R"("\d")", "x:1:2: error: this is not an escape"},
             {R"("a)", "no closing quote"},
             {R"("%{if true}a")", "has no %{ endif }"},
             {R"("a${null}")", "found null"},
             {"<<E\na\n", "never ends"},
             {"'a'", "straight double quotes"},
             {"“a”", "straight double quotes"},
             {"5s", "takes quotes"}}) {
    expect_text(evaluated(text), message);
  }
}

BOOST_AUTO_TEST_CASE(excess_is_refused) {
  for (const char* opening : {"(", "[", "{a=", "-", "\"${", "f(", "true?", "1+"}) {
    expect_text(evaluated(repeated(opening, 10'000) + "1"), "nested more than 200 deep");
  }
  expect_text(evaluated("a" + repeated("[*]", 10'000)), "nested more than");
  expect_text(evaluated('"' + repeated("%{if true}", 1000) + '"'), "nested more than");
  expect_text(evaluated("jsondecode(\"" + repeated("[", 999) + repeated("]", 999) + "\")"),
              "nested more than");
  expect_text(evaluated("range(1e9)"), "too large");
  expect_text(evaluated(R"(indent(1e9, "\n"))"), "too large");
  expect_text(evaluated("setproduct(range(999), range(999), range(999))"), "too large");
  expect_text(
      evaluated(R"([for s in [indent(1e7, "\n")] : [for i in range(999) : try(s == s, 0)]])"),
      "too much work");
}

// Each has a small result, or none, and would take minutes or gigabytes.
BOOST_AUTO_TEST_CASE(work_within_a_function_counts) {
  const auto on = [](int spaces, std::string_view call) {
    return evaluated(fmt::format(R"([for s in [indent({}, "\n")] : {}])", spaces, call));
  };
  expect_text(on(1'000'000, R"(regex_replace(s, " {1,900}x", ""))"), "too much work");
  expect_text(on(400'000, R"(regex_replace(s, " *x| ", ""))"), "too much work");
  expect_text(on(1'000'000, fmt::format(R"(format("{}", s))", repeated("%.0[1]s", 100'000))),
              "too much work");
  expect_text(on(10'000'000, "[for i in range(99999) : lookup({}, s, 0)]"), "too much work");
  expect_text(on(100'000, R"(yamldecode(replace(s, " ", "%TAG ! a\n")))"), "too much work");
  expect_text(on(100'000, R"(join("", [for i in range(99999) : 1e-4000]))"), "too large");
  // Many matches in a long text are no such case.
  BOOST_CHECK_EQUAL(on(100'000, R"(strlen(regex_replace(replace(s, " ", "a  "), "\\s+", " ")))"),
                    "[200001]");
}

BOOST_AUTO_TEST_CASE(any_text_gives_a_value_or_an_error) {
  const std::vector<std::string_view> parts{
      "\"",   "${",  "%{",    "}", "{",     "[",     "]",  "(",       ")",  "for ",
      " in ", "if ", "endif", "~", "<<E\n", "\nE\n", "\\", "\\u",     "1",  ".",
      "*",    ",",   ":",     "=", "?",     "a",     "é",  "format(", "/*", "..."};
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string text;
    for (auto length = random() % 9; length > 0; --length) text += parts[random() % parts.size()];
    BOOST_TEST_INFO(text);
    BOOST_CHECK(!evaluated(text).empty());
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::spec::testing
