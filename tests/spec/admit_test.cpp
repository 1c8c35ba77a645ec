#include <boost/test/unit_test.hpp>

#include "spec/job/diff.hpp"
#include "spec/job/impact.hpp"
#include "state/json/codec.hpp"
#include "tests/spec/jobs.hpp"

namespace troupe::spec::testing {
namespace {

const std::string batch = "type = \"batch\"\n";
const std::string every_node = "type = \"system\"\n";

BOOST_AUTO_TEST_SUITE(admission)

BOOST_AUTO_TEST_CASE(a_service_gets_nomads_defaults) {
  const pb::Job job = lines{}.admitted();
  BOOST_CHECK_EQUAL(fmt::format("{} {} {} {} {} {}", job.type(), job.priority(), job.region(),
                                job.namespace_(), job.node_pool(), job.datacenters(0)),
                    "service 50 global default default *");
  const pb::TaskGroup& group = job.task_groups(0);
  BOOST_CHECK_EQUAL(group.count(), 1);
  BOOST_CHECK_EQUAL(group.ephemeral_disk().size(), 300);
  BOOST_CHECK_EQUAL(
      json::encode(group.restart()),
      R"({"Interval":1800000000000,"Attempts":2,"Delay":15000000000,"Mode":"fail","RenderTemplates":false})");
  BOOST_CHECK_EQUAL(
      json::encode(group.reschedule()),
      R"({"Attempts":0,"Interval":0,"Delay":30000000000,"DelayFunction":"exponential",)"
      R"("MaxDelay":3600000000000,"Unlimited":true})");
  BOOST_CHECK_EQUAL(group.update().max_parallel(), 1);
  BOOST_CHECK_EQUAL(group.migrate().health_check(), "checks");
  const pb::Task& task = group.tasks(0);
  BOOST_CHECK(task.resources().cpu() == 100 && task.resources().memory() == 300);
  BOOST_CHECK_EQUAL(task.kill_timeout(), 5'000'000'000);
  BOOST_CHECK_EQUAL(task.logs().max_files(), 10);
}

BOOST_AUTO_TEST_CASE(defaults_depend_on_the_type) {
  const pb::TaskGroup once = lines{.job = batch}.admitted().task_groups(0);
  BOOST_CHECK(!once.has_update() && !once.has_migrate());
  BOOST_CHECK(once.restart().attempts() == 3 && once.reschedule().attempts() == 1);
  const pb::TaskGroup everywhere = lines{.job = every_node}.admitted().task_groups(0);
  BOOST_CHECK(!everywhere.has_update() && !everywhere.has_migrate() &&
              !everywhere.has_reschedule());
}

BOOST_AUTO_TEST_CASE(inner_blocks_override_outer_ones_field_by_field) {
  const pb::TaskGroup group =
      lines{.job = "update {\ncanary = 2\nauto_revert = true\n}\nreschedule { delay = \"7s\" }",
            .group =
                "update { canary = 0 }\nrestart { attempts = 5 }\nscaling {\nmin = 2\nmax = 3\n}",
            .task =
                "restart { mode = \"delay\" }\nresources { cores = 1 }\nkill_signal = \"sigterm\""}
          .admitted()
          .task_groups(0);
  BOOST_CHECK(group.update().canary() == 0 && group.update().auto_revert());
  BOOST_CHECK_EQUAL(group.reschedule().delay(), 7'000'000'000);
  BOOST_CHECK_EQUAL(group.count(), 2);
  const pb::Task& task = group.tasks(0);
  BOOST_CHECK(task.restart().attempts() == 5 && task.restart().mode() == "delay");
  BOOST_CHECK_EQUAL(task.resources().cpu(), 0);
  BOOST_CHECK_EQUAL(task.kill_signal(), "SIGTERM");
}

BOOST_AUTO_TEST_CASE(an_admitted_job_is_admitted_again_unchanged) {
  for (const lines& written :
       {lines{}, lines{.job = every_node}, lines{.group = "update { max_parallel = 0 }"},
        lines{.job = every_node + "update { max_parallel = 0 }"},
        lines{.job = batch + "periodic { crons = [\"@daily\"] }\nparameterized {}"},
        lines{.group = "disconnect {}\nscaling { max = 4 }\nnetwork {\nport \"a\" {}\n}"}}) {
    const pb::Job once = written.admitted();
    pb::Job twice = value_of(parse(json::encode(once))).job;
    value_of(admit(twice));
    BOOST_CHECK_EQUAL(json::encode(twice), json::encode(once));
    BOOST_CHECK(same_specification(once, twice));
  }
  BOOST_CHECK(
      !lines{.group = "update { max_parallel = 0 }"}.admitted().task_groups(0).has_update());
}

BOOST_AUTO_TEST_CASE(what_nomad_adds_to_a_stored_job_asks_for_nothing) {
  pb::Job job = value_of(parse(R"({"ID": "web", "Type": "batch", "VaultToken": "secret",
    "Update": {"Stagger": 0, "MaxParallel": 0, "HealthCheck": ""},
    "TaskGroups": [{"Name": "app", "Consul": {"Namespace": "", "Cluster": "default"},
      "Tasks": [{"Name": "main", "Driver": "raw_exec", "Config": {"command": "/bin/true"},
                 "Identity": {"Name": "default", "Audience": ["nomadproject.io"]}}]}]})"))
                    .job;
  value_of(admit(job));
  BOOST_CHECK_EQUAL(json::encode(job), json::encode(lines{.job = batch}.admitted()));
}

BOOST_AUTO_TEST_CASE(faults_are_named_with_their_block) {
  const auto rule = [](std::string_view name, std::string_view value) {
    return fmt::format("constraint {{\nattribute = \"a\"\noperator = \"{}\"\nvalue = \"{}\"\n}}",
                       name, value);
  };
  for (const auto& [written, message] : std::initializer_list<std::pair<lines, const char*>>{
           {{.job = R"(id = "a b")"}, "holds a space"},
           {{.job = "id = \"" + std::string(129, 'a') + '"'}, "longer than 128 bytes"},
           {{.job = R"(type = "cron")"}, R"(type is "cron", but must be one of: service, batch)"},
           {{.job = "priority = 5000"}, "priority is 5000, but must be from 1 to 100"},
           {{.job = R"(group "app" {})"}, R"(group "app": another group has this name)"},
           {{.job = R"(group "b" {})"}, R"(group "b": it has no task)"},
           {{.job = R"(group "../b" {})"}, "must suit a folder"},
           {{.job = R"(periodic { cron = "* * * * *" })"}, "periodic: only batch and sysbatch"},
           {{.job = batch + "periodic {}"}, "set cron or crons"},
           {{.job = batch + R"(periodic { cron = "61 * * * *" })"}, R"(the minute is "61")"},
           {{.job = batch + R"(parameterized { payload = "no" })"}, "parameterized: payload"},
           {{.job = batch + "update {}"}, "update: a batch job cannot have it"},
           {{.job = batch + "migrate {}"}, "migrate: a batch job cannot have it"},
           {{.job = every_node, .group = "count = 2"}, "runs once on each node"},
           {{.job = every_node + "reschedule { attempts = 1 }"}, "a system job cannot have it"},
           {{.job = every_node + R"(spread { attribute = "a" })"}, "no affinity or spread"},
           {{.job = rule("like", "b")}, R"(no operator "like")"},
           {{.job = rule("regexp", "(")}, "not a regular expression"},
           {{.job = rule("version", "new")}, "not a range of versions"},
           {{.job = rule("distinct_property", "0")}, "a count of 1 or more"},
           {{.job = "spread {\nattribute = \"a\"\ntarget \"b\" { percent = 101 }\n}"},
            "101 percent"},
           {{.group = "count = -1"}, R"(group "app": count is -1, but must be at least 0)"},
           {{.group = "count = 100001"}, "the limit is 100000"},
           {{.group = R"(task "main" {})"}, "another task of the group has this name"},
           {{.group = R"(task "alloc" {})"}, "the folder that the tasks share"},
           {{.group = R"(update { min_healthy_time = "9m" })"},
            "(9m0s) must be shorter than healthy_deadline (5m0s)"},
           {{.group = "update { auto_promote = true }"}, "needs a canary"},
           {{.group = "restart { attempts = 999 }"}, "do not fit in an interval"},
           {{.group = "reschedule { attempts = 3 }"}, "unlimited is true"},
           {{.group = R"(shutdown_delay = "2000000h")"}, "longer than 100 years"},
           {{.group = "count = 3\nscaling {\nmin = 1\nmax = 2\n}"}, "must be from 1 to 2"},
           {{.group =
                 "max_client_disconnect = \"1m\"\ndisconnect { stop_on_client_after = \"1m\" }"},
            "either keeps running"},
           {{.group = "network {\nport \"a\" { static = 70000 }\n}"},
            R"(port "a": static is 70000)"},
           {{.group = "network {\nport \"a\" { static = 1 }\n}",
             .task = "resources {\nnetwork {\nport \"b\" { static = 1 }\n}\n}"},
            "already has number 1"},
           {{.group = "ephemeral_disk { size = 50 }"}, "logs: they may take 100 MB"},
           {{.task = "constraint { distinct_hosts = true }"}, "belongs in a group or the job"},
           {{.task = "resources {\ncpu = 1\ncores = 1\n}"}, "cpu or cores, not both"},
           {{.task = "resources { memory_max = 50 }"}, "memory_max is 50"},
           {{.task = R"(kill_signal = "SIGNOPE")"}, "is not a signal"},
           {{.task = R"(kill_timeout = "20m")"}, "progress_deadline (10m0s)"},
           {{.task = R"(lifecycle { hook = "before" })"}, "lifecycle.hook"},
           {{.task = R"(env = { "a=b" = 1 })"}, "cannot be in an environment"},
           {{.task = R"(dispatch_payload { file = "../../../x" })"},
            "within the allocation's folder"},
           {{.config = R"(comand = "a")"},
            R"(task "main": config: raw_exec has no setting "comand"; did you)"},
           {{.config = "command = \"a\"\nargs = \"b\""}, "args must be a list"},
           {{.config = "command = \"a\"\nwork_dir = \"b\""}, "absolute path"}}) {
    expect_text(written.refusal(), message);
  }
}

BOOST_AUTO_TEST_CASE(likely_slips_that_nomad_takes_get_a_warning) {
  pb::Job job = lines{.task = "kill_timeout = 30"}.parsed();
  BOOST_CHECK_EQUAL(value_of(admit(job)).at(0),
                    R"(group "app": task "main": kill_timeout is 30ns: a number with no unit )"
                    R"(counts nanoseconds, so write "30s" for seconds)");
  job = lines{.job = "type = \"batch\"\nperiodic { cron = \"0 0 30 2 *\" }"}.parsed();
  BOOST_CHECK_EQUAL(value_of(admit(job)).at(0),
                    "periodic: no date matches its cron, so it launches only when forced");
}

BOOST_AUTO_TEST_CASE(all_faults_come_at_once_and_warnings_do_not_refuse) {
  BOOST_CHECK_EQUAL(
      (lines{.job = "priority = 101", .task = R"(kind = "a")", .config = ""}.refusal()),
      "group \"app\": task \"main\": kind is not supported\n"
      "priority is 101, but must be from 1 to 100\n"
      "group \"app\": task \"main\": config: raw_exec needs a command, as a string");
  pb::Job job = lines{.group = "network { mbits = 10 }"}.parsed();
  BOOST_CHECK_EQUAL(value_of(admit(job)).at(0), R"(group "app": network: mbits has no effect)");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(changes)

BOOST_AUTO_TEST_CASE(the_schema_says_what_a_change_costs) {
  const pb::Job before = lines{}.admitted();
  for (const auto& [written, destructive] : std::initializer_list<std::pair<lines, bool>>{
           {{.job = "priority = 60"}, false},
           {{.job = "update { canary = 1 }"}, false},
           {{.group = "count = 2"}, false},
           {{.group = "restart { attempts = 5 }"}, false},
           {{.task = R"(kill_timeout = "9s")"}, false},
           {{.job = "task \"other\" {\ndriver = \"raw_exec\"\nconfig { command = \"a\" }\n}"},
            false},
           {{.job = "meta { a = 1 }"}, true},
           {{.group = "network {\nport \"a\" {}\n}"}, true},
           {{.group = "task \"other\" {\ndriver = \"raw_exec\"\nconfig { command = \"a\" }\n}"},
            true},
           {{.task = "env { a = 1 }"}, true},
           {{.task = "resources { memory = 64 }"}, true},
           {{.config = R"(command = "/bin/false")"}, true}}) {
    BOOST_TEST_CONTEXT(written.job << written.group << written.task) {
      BOOST_CHECK(!same_specification(before, written.admitted()));
      BOOST_CHECK_EQUAL(is_destructive(before, written.admitted(), "app"), destructive);
    }
  }
}

BOOST_AUTO_TEST_CASE(order_and_the_servers_fields_change_nothing) {
  const pb::Job before =
      lines{.group = "network {\nport \"a\" {}\nport \"b\" {}\n}", .task = "env = { a = 1, b = 2 }"}
          .admitted();
  pb::Job after =
      lines{.group = "network {\nport \"a\" {}\nport \"b\" {}\n}", .task = "env = { b = 2, a = 1 }"}
          .admitted();
  after.set_version(7);
  after.set_status("running");
  BOOST_CHECK(same_specification(before, after));
  BOOST_CHECK_EQUAL(diff(&before, after).type(), "None");
  after.mutable_task_groups(0)->mutable_networks(0)->mutable_dynamic_ports()->SwapElements(0, 1);
  BOOST_CHECK(!is_destructive(before, after, "app"));
}

template <class Diff>
void describe(const Diff& shown, const std::string& path, std::string& out) {
  for (const pb::FieldDiff& field : shown.fields()) {
    if (field.type() == "None") continue;
    out += fmt::format("{}{} {} {}>{} {}\n", path, field.name(), field.type(), field.old_value(),
                       field.new_value(), fmt::join(field.annotations(), ""));
  }
  for (const pb::ObjectDiff& object : shown.objects())
    describe(object, path + object.name() + ".", out);
}

BOOST_AUTO_TEST_CASE(a_plan_shows_each_change_and_what_it_forces) {
  const pb::Job before = lines{.task = "env { RELEASE = \"alpha\" }"}.admitted();
  const pb::Job after = lines{.job = "datacenters = [\"a\"]\nconstraint { distinct_hosts = true }",
                              .group = "count = 2",
                              .task = "env { RELEASE = \"beta\" }\nresources { cpu = 200 }",
                              .config = "command = \"/bin/true\"\nargs = [\"x\"]"}
                            .admitted();
  const pb::JobDiff shown = diff(&before, after);
  const pb::TaskDiff& task = shown.task_groups(0).tasks(0);
  std::string text;
  describe(shown, "", text);
  describe(shown.task_groups(0), "app.", text);
  describe(task, "main.", text);
  BOOST_CHECK_EQUAL(text,
                    "Datacenters.Datacenters Deleted *> \n"
                    "Datacenters.Datacenters Added >a \n"
                    "Constraint.Operand Added >distinct_hosts \n"
                    "Constraint.RTarget Added >true \n"
                    "app.Count Edited 1>2 forces create\n"
                    "main.Env[RELEASE] Edited alpha>beta \n"
                    "main.Config.args[0] Added >x \n"
                    "main.Resources.CPU Edited 100>200 \n");
  BOOST_CHECK_EQUAL(shown.type(), "Edited");
  BOOST_CHECK_EQUAL(task.annotations(0), "forces create/destroy update");

  const pb::Job slower =
      lines{.task = "env { RELEASE = \"alpha\" }\nkill_timeout = \"9s\""}.admitted();
  BOOST_CHECK_EQUAL(diff(&before, slower).task_groups(0).tasks(0).annotations(0),
                    "forces in-place update");
  BOOST_CHECK_EQUAL(diff(nullptr, after).type(), "Added");
  BOOST_CHECK_EQUAL(diff(nullptr, after).task_groups(0).tasks(0).annotations(0), "forces create");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::spec::testing
