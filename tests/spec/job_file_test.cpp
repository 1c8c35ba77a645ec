#include <boost/test/unit_test.hpp>

#include "spec/hcl/read.hpp"
#include "spec/text/words.hpp"
#include "state/json/codec.hpp"
#include "state/schema/records.pb.h"
#include "tests/spec/jobs.hpp"

namespace troupe::spec::testing {
namespace {

constexpr std::int64_t second = 1'000'000'000;

const pb::Task& first_task(const pb::Job& job) { return job.task_groups(0).tasks(0); }

BOOST_AUTO_TEST_SUITE(job_files)

BOOST_AUTO_TEST_CASE(unset_stays_unset_and_values_are_converted) {
  const pb::Job job = lines{.group = "count = 0", .task = R"(
    kill_timeout = "1m30s"
    user = null
    env = { "a.b" = 1.50, c = true }
    resources { cpu = "100" })"}
                          .parsed();
  BOOST_CHECK_EQUAL(job.name(), "web");
  BOOST_CHECK(!job.has_priority());
  BOOST_CHECK(job.task_groups(0).has_count());
  const pb::Task& task = first_task(job);
  BOOST_CHECK_EQUAL(task.kill_timeout(), 90 * second);
  BOOST_CHECK_EQUAL(task.env().at("a.b"), "1.5");
  BOOST_CHECK_EQUAL(task.env().at("c"), "true");
  BOOST_CHECK_EQUAL(task.resources().cpu(), 100);
  BOOST_CHECK(!task.resources().has_memory());
}

BOOST_AUTO_TEST_CASE(driver_config_takes_nomads_shape) {
  const pb::Job job = lines{.config = R"(
    gone = null
    map = { a = { b = 1 } }
    list = [{ c = 2 }]
    mount "x" { d = 3 }
    mount "y" {})"}
                          .parsed();
  BOOST_CHECK_EQUAL(
      json::encode(first_task(job).config()),
      R"({"list":[{"c":2}],"map":[{"a":{"b":1}}],"mount":[{"x":[{"d":3}]},{"y":[{}]}]})");
}

BOOST_AUTO_TEST_CASE(shorthands_are_expanded) {
  const pb::Job job =
      lines{.job = R"(
    id = "other"
    constraint { distinct_hosts = true }
    constraint {
      version = ">= 1"
      attribute = "a"
    }
    affinity { value = "v" }
    vault { role = "r" }
    task "lone" {})",
            .group = R"(
    network {
      port "free" {}
      port "fixed" { static = 80 }
    })",
            .task = "template {}\nidentity { env = true }\nidentity { name = \"b\" }"}
          .parsed();
  BOOST_CHECK_EQUAL(job.id() + " " + job.name(), "other web");
  BOOST_CHECK_EQUAL(json::encode(job.constraints(0)),
                    R"({"LTarget":"","RTarget":"true","Operand":"distinct_hosts"})");
  BOOST_CHECK_EQUAL(json::encode(job.constraints(1)),
                    R"({"LTarget":"a","RTarget":">= 1","Operand":"version"})");
  BOOST_CHECK_EQUAL(job.affinities(0).operand(), "=");
  BOOST_CHECK_EQUAL(job.task_groups(0).name(), "lone");
  const pb::TaskGroup& group = job.task_groups(1);
  BOOST_CHECK_EQUAL(group.networks(0).dynamic_ports_size(), 1);
  BOOST_CHECK_EQUAL(group.networks(0).reserved_ports(0).label(), "fixed");
  const pb::Task& task = group.tasks(0);
  BOOST_CHECK(!job.has_vault() && task.vault().role() == "r" && task.vault().env());
  BOOST_CHECK_EQUAL(task.templates(0).perms(), "0644");
  BOOST_CHECK(task.identity().env() && task.identities_size() == 1);
}

BOOST_AUTO_TEST_CASE(dynamic_blocks_nest_and_keep_their_place) {
  const pb::Job job = value_of(parse(R"(
    locals {
      groups = { for name in local.names : name => strlen(name) }
      names = ["bb", "a"]
    }
    job "j" {
      group "first" {}
      dynamic "group" {
        for_each = local.groups
        labels = [group.key]
        content {
          dynamic "task" {
            for_each = range(group.value)
            iterator = each
            labels = ["${group.key}${each.value}"]
            content {}
          }
        }
      }
      group "last" {}
    })"))
                          .job;
  std::string names;
  for (const pb::TaskGroup& group : job.task_groups()) {
    names += " " + group.name();
    for (const pb::Task& task : group.tasks()) names += ":" + task.name();
  }
  BOOST_CHECK_EQUAL(names, " first a:a0 bb:bb0:bb1 last");
}

constexpr const char* with_variables = R"(
variable "text" { default = "default" }
variable "list" {
  type = list(object({ port = number }))
  default = []
}
variable "count" {
  default = 1
  validation {
    condition = var.count < 10
    error_message = "Too many."
  }
}
job "j" {
  meta { all = jsonencode([var.text, var.list, var.count]) }
})";

BOOST_AUTO_TEST_CASE(flags_beat_files_which_beat_the_environment) {
  job_file input{.file = {"j.hcl", with_variables}};
  const auto seen = [&] { return value_of(parse_job(input)).job.meta().at("all"); };
  BOOST_CHECK_EQUAL(seen(), R"(["default",[],1])");
  input.environment = {{"text", "[env]"}, {"count", "2"}, {"unrelated", "secret"}};
  BOOST_CHECK_EQUAL(seen(), R"(["[env]",[],2])");
  input.variable_files = {{"a.vars", "text = \"file\""},
                          {"b.json", R"({"list": [{"port": "1"}]})"}};
  BOOST_CHECK_EQUAL(seen(), R"(["file",[{"port":1}],2])");
  input.variables = {{"list", "[{ port = 2 }]"}};
  BOOST_CHECK_EQUAL(seen(), R"(["file",[{"port":2}],2])");

  const pb::JobSubmission kept = value_of(parse_job(input)).submission;
  BOOST_CHECK_EQUAL(kept.source(), with_variables);
  BOOST_CHECK_EQUAL(kept.format(), "hcl2");
  BOOST_CHECK_EQUAL(kept.variable_flags().size(), 2);
  BOOST_CHECK_EQUAL(kept.variable_flags().at("count"), "2");
}

BOOST_AUTO_TEST_CASE(text_in_a_variable_file_needs_quotes) {
  const auto with = [](const char* text) {
    return parse_job({.file = {"job.hcl", with_variables}, .variable_files = {{"a.vars", text}}});
  };
  for (const char* text : {"text = one", "text = example.com", "list = [{ port = one }]"}) {
    const auto parsed = with(text);
    BOOST_REQUIRE(!parsed);
    BOOST_TEST(parsed.error().message.starts_with("a.vars:1:"));
    BOOST_TEST(parsed.error().message.find("text needs quotes") != std::string::npos);
  }
  BOOST_TEST(with(R"(text = "${ attr.kernel.name }")").has_value());
}

BOOST_AUTO_TEST_CASE(bad_variables_are_named) {
  const auto with = [](const char* name, const char* text, bool strict = true) {
    return error_of(parse_job(
        {.file = {"j.hcl", with_variables}, .variables = {{name, text}}, .strict = strict}));
  };
  expect_text(with("count", "many"), "-var count:1:1: error: expected a number");
  expect_text(with("count", "10"),
              R"(j.hcl:10:17: error: the variable "count" is not valid: Too many.)");
  expect_text(with("list", "[{}]"), R"(needs the attribute "port")");
  expect_text(with("txet", "a"), R"(does not declare; did you mean "text"?)");
  BOOST_CHECK_EQUAL(with("txet", "a", false), "no error");
  expect_text(error_of(parse("variable \"unused\" {}\njob \"j\" {}")), "has no value");
  expect_text(error_of(parse("locals {\na = local.b\nb = local.a\n}\njob \"j\" {}")),
              "local.a depends on itself");
}

BOOST_AUTO_TEST_CASE(every_error_is_shown_once_in_order) {
  BOOST_CHECK_EQUAL(
      error_of(parse(R"(locals { bad = var.none }
job "é" {
  group "g" {
	cuont = 2
    count = local.bad
  }
  name = "a" "b"
  /* é */ priority = 1.5
})")),
      "test.hcl:1:16: error: var.none is not defined\n"
      "    1 | locals { bad = var.none }\n"
      "      |                ^^^^^^^^\n"
      "test.hcl:4:2: error: group has no attribute \"cuont\"; did you mean \"count\"?\n"
      "    4 | \tcuont = 2\n"
      "      | \t^^^^^\n"
      "test.hcl:7:14: error: expected a new line after the value, found \"\\\"\"\n"
      "    7 |   name = \"a\" \"b\"\n"
      "      |              ^\n"
      "test.hcl:8:22: error: expected a whole number, found 1.5\n"
      "    8 |   /* é */ priority = 1.5\n"
      "      |                      ^^^");
}

BOOST_AUTO_TEST_CASE(mistakes_in_structure_say_what_to_write) {
  for (const auto& [inner, message] : std::initializer_list<std::pair<std::string, const char*>>{
           {"update = {}", "update is a block"},
           {"type {}", "type is an attribute"},
           {"group {}", "group takes one label"},
           {"update \"a\" {}", "update takes no label"},
           {"update {}\nupdate {}", "already has this update block"},
           {"meta = {}\nmeta {}", "already has this meta block"},
           {"type = 1\ntype = 2", "already set on line 2"},
           {"update { stagger = \"soon\" }", "is not a duration"},
           {"priority = 1e10", "a number from -2147483648 to 2147483647"},
           {"datacenters = \"a\"", "expected a list"},
           {"version = 1", "job has no attribute \"version\""},
           {"group \"a\" {", "test.hcl:1:1: error: this block has no closing"},
           {"type = \"\x1b[2J\" x", "\"\ufffd[2J\""},
           {"# \xe9", "test.hcl:2:3: error: this is not UTF-8"}}) {
    expect_text(error_of(parse("job \"j\" {\n" + inner + "\n}\n")), message);
  }
  expect_text(error_of(parse("")), "has no job block");
  expect_text(error_of(parse("job \"a\" {}\njob \"b\" {}")), "holds one job block");
  expect_text(error_of(parse("\xff\xfej")), "UTF-16");
}

BOOST_AUTO_TEST_CASE(files_as_people_save_them_give_the_same_job) {
  const std::string clean = "job \"j\" { # 日本\n\tmeta {\n a = <<-E\n  один\n  два\n  E\n}\n}\n";
  std::string saved = "\xef\xbb\xbf" + fmt::to_string(fmt::join(split(clean, "\n"), "\r\n"));
  saved.resize(saved.size() - 2);
  BOOST_CHECK_EQUAL(value_of(parse(saved)).job.meta().at("a"), "один\nдва\n");
  BOOST_CHECK_EQUAL(json::encode(value_of(parse(saved)).job),
                    json::encode(value_of(parse(clean)).job));
}

BOOST_AUTO_TEST_CASE(lines_that_end_with_cr_alone_are_refused_by_name) {
  const auto parsed = parse("# A comment\rjob \"j\" {}\r");
  BOOST_REQUIRE(!parsed);
  BOOST_TEST(parsed.error().message.find("CR alone") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(hcl1_needs_its_flag) {
  const std::string older = R"(job "j" { type = "batch", priority = 0x10
    meta { "a.b" = "$${x} ${f("y")}\n" }
    meta { on = true }
    group "g" { task "t" { resources = { cpu = "3" } } }
  })";
  expect_text(error_of(parse(older)), "add -hcl1");
  const pb::Job job = value_of(parse_job({.file = {"j", older}, .format = job_format::hcl1})).job;
  BOOST_CHECK_EQUAL(job.priority(), 16);
  BOOST_CHECK_EQUAL(job.meta().at("a.b"), "$${x} ${f(\"y\")}\n");
  BOOST_CHECK_EQUAL(job.meta().at("on"), "1");
  BOOST_CHECK_EQUAL(first_task(job).resources().cpu(), 3);
}

BOOST_AUTO_TEST_CASE(hcl1_converts_loosely) {
  const std::string older = R"(job "j" { priority = "", all_at_once = "True"
    constraint { distinct_hosts = false }
    constraint { operator = "distinct_hosts", value = "true" }
    task "t" { service "a" {}
      config { a = [.5] a = ["\101"] } }
  })";
  const pb::Job job = value_of(parse_job({.file = {"j", older}, .format = job_format::hcl1})).job;
  BOOST_CHECK(job.priority() == 0 && job.all_at_once());
  BOOST_REQUIRE_EQUAL(job.constraints_size(), 1);
  BOOST_CHECK_EQUAL(job.constraints(0).value(), "true");
  BOOST_CHECK_EQUAL(json::encode(first_task(job).config()), R"({"a":[0.5,"A"]})");
}

BOOST_AUTO_TEST_CASE(config_keeps_computed_maps_and_long_numbers) {
  const pb::Job job =
      lines{.config = "a = { b = 1 }\nc = merge({ b = 1 })\nd = 9007199254740993"}.parsed();
  BOOST_CHECK_EQUAL(json::encode(first_task(job).config()),
                    R"({"a":[{"b":1}],"c":{"b":1},"d":"9007199254740993"})");
}

BOOST_AUTO_TEST_CASE(is_set_beside_an_attribute_is_a_switch) {
  const pb::Job job = lines{.job = "constraint {\nattribute = \"a\"\nis_set = false\n}"}.parsed();
  BOOST_CHECK_EQUAL(json::encode(job.constraints(0)),
                    R"({"LTarget":"a","RTarget":"","Operand":"is_not_set"})");
}

BOOST_AUTO_TEST_CASE(what_is_handed_down_cannot_multiply_without_bound) {
  const auto with_many_tasks = [](const char* block) {
    return parse(fmt::format(R"(job "j" {{
      {} = indent(1e7, "\n") }}
      dynamic "task" {{
        for_each = range(100)
        labels   = ["t${{task.key}}"]
        content {{}}
      }}
    }})",
                             block));
  };
  expect_text(error_of(with_many_tasks("vault { role")), "too much work");
  pb::Job job = value_of(with_many_tasks("update { health_check")).job;
  expect_text(error_of(admit(job)), "update is larger than");
}

BOOST_AUTO_TEST_CASE(json_with_or_without_its_wrapper) {
  const std::string bare = json::encode(lines{}.admitted());
  BOOST_CHECK_EQUAL(json::encode(value_of(parse(bare)).job), bare);
  BOOST_CHECK_EQUAL(json::encode(value_of(parse("\xef\xbb\xbf {\"job\":" + bare + "}")).job), bare);
  expect_text(error_of(parse(R"({"Job": {"Priorty": 3}})")), "Priorty");
  expect_text(error_of(parse(R"({"ID": )")), "test.hcl");
  // Nomad's servers add this to what they store.
  BOOST_CHECK(parse(R"({"TaskGroups": [{"Services": [{"Namespace": "default"}]}]})"));
}

BOOST_AUTO_TEST_CASE(locals_cannot_grow_or_nest_without_bound) {
  const auto chain = [](int length, std::string_view link) {
    std::string text = "job \"j\" {}\nlocals {\n";
    for (int i = 0; i < length; ++i) text += fmt::format(fmt::runtime(link), i, i + 1);
    return error_of(parse(text + fmt::format("a{} = 1\n}}\n", length)));
  };
  expect_text(chain(60, "a{0} = [local.a{1}, local.a{1}]\n"), "too large");
  expect_text(chain(2000, "a{0} = local.a{1}\n"), "more than 1000 deep");
}

BOOST_AUTO_TEST_CASE(any_message_can_be_read) {
  pb::NodePool pool;
  const char* text =
      "node_pool \"gpu\" {\nscheduler_config { scheduler_algorithm = \"spread\" }\n}";
  BOOST_REQUIRE(read_hcl("pool.hcl", text, pool, "node_pool"));
  BOOST_CHECK_EQUAL(pool.name(), "gpu");
  BOOST_CHECK_EQUAL(pool.scheduler_configuration().scheduler_algorithm(), "spread");
  expect_text(error_of(read_hcl("pool.hcl", "nodepool \"a\" {}", pool, "node_pool")),
              R"(did you mean "node_pool"?)");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::spec::testing
