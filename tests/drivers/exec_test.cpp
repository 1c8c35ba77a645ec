// tests/cgroups_v2.sh also runs these, with BusyBox for every program.
#include "drivers/exec/exec.hpp"

#include "tests/drivers/bench.hpp"

namespace troupe::drivers {
namespace {

using namespace testing;

struct cell : bench {
  exec_settings isolated{.cgroup_parent = "troupe-test-" + mark, .hidden = {path}};

  cell() {
    given.user = must(find_account("nobody"));
    const owner user{.user = given.user->user, .group = given.user->group};
    must(files.make_task("main", user));
    must(files.shelter_secrets("main", {.megabytes = 1, .given = user}));
    given.granted.set_cpu(500);
    given.granted.set_memory_mb(32);
    make = [this](process_settings settings) { return make_exec(std::move(settings), isolated); };
    restart_agent();
  }
  cell(const cell&) = delete;
  cell& operator=(const cell&) = delete;
  ~cell() {
    subject->stop(run, SIGKILL, 1s, deadline_in(20s), [](auto) {});
    wait();
    for (const auto& parent : parents()) {
      for (const auto& folder : {parent / "shared", parent / "reserved", parent}) {
        BOOST_TEST(rmdir(folder.c_str()) == 0, folder << " is left");
      }
    }
  }

  std::vector<fs::path> parents() const {
    std::vector<fs::path> found;
    for (const char* mount : {"", "memory", "cpu", "cpuacct", "cpuset"}) {
      std::error_code missing;
      const auto parent =
          fs::canonical(fs::path("/sys/fs/cgroup") / mount / isolated.cgroup_parent, missing);
      if (!missing && std::ranges::count(found, parent) == 0) found.push_back(parent);
    }
    return found;
  }
  // From whichever hierarchy has the file.
  std::string control(const std::string& file) const {
    std::string text;
    for (const auto& top : parents())
      text += read_text(top / "shared" / (run.allocation + ".main") / file);
    return text;
  }
  // Runs a script to its end, as a new run, and gives all that it said.
  std::string output_of(const std::string& script) {
    ++run.number;
    const auto before = log().size();
    const auto started = start("exec 2>&1; " + script);
    if (started.phase == run_phase::refused) return started.message;
    wait();
    return log().substr(before);
  }
  void list(const std::string& name, const std::string& item) {
    setting(name).mutable_list_value()->add_values()->set_string_value(item);
  }
};

BOOST_FIXTURE_TEST_SUITE(exec_driver, cell, *boost::unit_test::precondition(as_root))

BOOST_AUTO_TEST_CASE(a_task_has_its_own_folders_and_cannot_change_the_nodes) {
  BOOST_TEST(subject->fingerprint().healthy());
  BOOST_TEST(output_of("id -un; pwd; for f in /local /secrets /alloc /tmp '' /dev/shm; do "
                       "echo x > $f/mine; done; echo x > /dev/null; ls /dev | xargs") ==
             "nobody\n/\nfd full null ptmx pts random shm stderr stdin stdout tty urandom zero\n");
  for (const char* file : {"main/local", "main/secrets", "alloc", "main/tmp", "main"}) {
    BOOST_TEST(has(fs::path(run.allocation) / file / "mine"), file);
  }
  BOOST_TEST(mentions(output_of(fmt::format("ls {}", path.native())), "No such file"));
  given.user = must(find_account("root"));
  for (const char* file : {"/usr/new", "/etc/new", "/bin/new", "/proc/self/comm"}) {
    BOOST_TEST(mentions(output_of(fmt::format("echo > {}", file)), "Read-only"), file);
  }
  BOOST_TEST(
      !mentions(read_text("/proc/self/mounts"), (given.allocation_folder / "main/usr").native()));
}

BOOST_AUTO_TEST_CASE(it_has_namespaces_of_its_own_unless_it_asks_for_the_nodes) {
  const auto own = [](const char* kind) {
    return fs::read_symlink(fs::path("/proc/self/ns") / kind).native();
  };
  const std::string script = "for n in pid ipc mnt; do readlink /proc/self/ns/$n; done";
  const auto apart = output_of(script + "; echo /proc/[0-9]*");
  for (const char* kind : {"pid", "ipc", "mnt"}) BOOST_TEST(!mentions(apart, own(kind)), kind);
  BOOST_TEST(apart.ends_with("\n/proc/1 /proc/2\n"), apart);
  for (const char* mode : {"pid_mode", "ipc_mode"}) setting(mode).set_string_value("host");
  BOOST_TEST(output_of(daemonise + script).starts_with(own("pid") + "\n" + own("ipc")));
  BOOST_TEST(daemons() == 0);
}

BOOST_AUTO_TEST_CASE(capabilities_are_only_those_that_the_node_allows) {
  const std::string script = "grep -E 'CapEff|CapBnd|NoNew' /proc/self/status | cut -f2 | xargs";
  BOOST_TEST(output_of(script) == "0000000000000400 0000000000000400 1\n");
  list("cap_add", "setuid");
  BOOST_TEST(mentions(output_of(script), "allow_caps lacks SETUID"));
  isolated.rules.allowed = spec::all_capabilities;
  restart_agent();
  BOOST_TEST(output_of(script) == "0000000000000480 0000000000000480 1\n");
  given.user = must(find_account("root"));
  BOOST_TEST(output_of(script) == "00000000a80405fb 00000000a80405fb 1\n");
  list("cap_drop", "all");
  BOOST_TEST(output_of(script) == "0000000000000080 0000000000000080 1\n");
}

BOOST_AUTO_TEST_CASE(the_agents_folder_is_hidden_even_where_chroot_env_holds_it) {
  const scratch shown;
  shown.write("tool", "seen\n");
  shown.write("data/client/token", "private\n");
  isolated.rules.system_folders[shown.path] = "/opt/kit";
  isolated.rules.system_folders["/no/such"] = "/such";
  isolated.hidden = {shown.path / "data", shown.path / "data/client"};
  restart_agent();
  BOOST_TEST(output_of("cat /opt/kit/tool; ls /opt/kit/data") == "seen\n");

  setting("work_dir").set_string_value("/proc/self/fd/6");
  BOOST_TEST(mentions(output_of("pwd"), "cannot enter the task's working folder"));
  setting("work_dir").set_string_value("/local");
  BOOST_TEST(output_of("pwd") == "/local\n");
  fs::remove(given.allocation_folder / "main/usr");
  fs::create_symlink("/local", given.allocation_folder / "main/usr");
  BOOST_TEST(mentions(output_of("pwd"), "cannot mount \"/usr\""));
}

BOOST_AUTO_TEST_CASE(volumes_and_the_tasks_own_files_may_lie_in_system_folders) {
  const scratch volume;
  volume.write("file", "stored\n");
  write(fs::path(run.allocation) / "main/etc/app.d/app.conf", "rendered\n");
  write(fs::path(run.allocation) / "main/bin/own-tool", "#!/bin/sh\necho tool\n");
  given.volumes = {
      {.source = volume.path / "file", .destination = "/data/inner"},
      {.source = volume.path, .destination = "data/"},
      {.source = volume.path, .destination = "/usr/share/new/here", .read_only = true}};
  BOOST_TEST(output_of("cat /data/inner /usr/share/new/here/file /etc/app.d/app.conf; "
                       "sh /bin/own-tool; echo kept > /data/made; grep -c ^root: /etc/passwd") ==
             "stored\nstored\nrendered\ntool\n1\n");
  BOOST_TEST(volume.read("made") == "kept\n");
  BOOST_TEST((!fs::exists("/usr/share/new") && !fs::exists("/etc/app.d")));
  given.user = must(find_account("root"));
  for (const char* file : {"/usr/share/new/here/made", "/usr/share/new/beside", "/etc/new"}) {
    BOOST_TEST(mentions(output_of(fmt::format("echo > {}", file)), "Read-only"), file);
  }
  given.volumes = {{.source = volume.path / "gone", .destination = "/data"}};
  BOOST_TEST(mentions(output_of("true"), "gone"));
}

BOOST_AUTO_TEST_CASE(a_group_network_brings_its_names) {
  const auto name = join_new_network();
  given.dns.emplace().add_servers("10.9.8.7");
  BOOST_TEST(output_of("readlink /proc/self/ns/net; uname -n; grep cabin /etc/hosts; "
                       "grep nameserver /etc/resolv.conf") ==
             name + "\ncabin\n172.26.64.9 cabin\nnameserver 10.9.8.7\n");
  BOOST_TEST(!mentions(read_text("/etc/resolv.conf"), "10.9.8.7"));
}

BOOST_AUTO_TEST_CASE(a_program_is_found_as_the_task_sees_it) {
  write(fs::path(run.allocation) / "main/local/tool", "#!/bin/sh\nexit 9\n");
  write(fs::path(run.allocation) / "alloc/tool", "#!/bin/sh\nexit 9\n");
  for (const char* name : {"/local/tool", "tool", "local/tool", "/alloc/tool"}) {
    ++run.number;
    setting("command").set_string_value(name);
    start();
    BOOST_TEST(wait().exit_code == 9, name);
  }
  ++run.number;
  setting("command").set_string_value("/opt/absent");
  const auto refused = start();
  BOOST_TEST((refused.phase == run_phase::refused && !refused.recoverable));
  BOOST_TEST(mentions(refused.message, "cannot run \"/opt/absent\": No such file"));
  BOOST_TEST(control("cgroup.procs").empty());
}

BOOST_AUTO_TEST_CASE(running_out_of_memory_is_reported_even_to_a_later_agent) {
  const std::string hog = "dd if=/dev/zero of=/dev/null bs=48M count=1";
  start("until [ -e go ]; do sleep 0.01; done; exec " + hog);
  BOOST_TEST(control("memory.max") + control("memory.limit_in_bytes") == "33554432\n");
  const auto share = control("cpu.weight") + control("cpu.shares");
  BOOST_TEST((share == "50\n" || share == "500\n"), share);
  subject.reset();
  open_gate("go");
  BOOST_REQUIRE(eventually([&] { return processes_with(run.allocation, "cmdline").empty(); }));
  restart_agent();
  for (int time = 0; time < 2; ++time) {
    const auto ended = adopt();
    BOOST_TEST((ended.out_of_memory && ended.exit_code == 137));
  }

  given.granted.set_memory_max_mb(96);
  ++run.number;
  start(hog + " && exit 3");
  BOOST_TEST((wait().exit_code == 3 && !wait().out_of_memory));
}

BOOST_AUTO_TEST_CASE(reserved_cores_are_the_tasks_alone) {
  const std::string script = "grep Cpus_allowed_list /proc/self/status | cut -f2";
  const auto all = output_of(script);
  const auto first = leading_number(all);
  const auto shared = [&] {
    std::string text;
    for (const auto& top : parents()) text += read_text(top / "shared/cpuset.cpus");
    return text;
  };
  given.granted.add_cores(static_cast<int>(first));
  ++run.number;
  start(script + "; exec sleep 600");
  BOOST_TEST(logs_soon(fmt::format("{}{}\n", all, first)));
  BOOST_TEST((leading_number(shared()) != first) == (all != fmt::format("{}\n", first)));
  stop(SIGKILL, 1s);
  wait();
  BOOST_TEST(shared() == all);
}

BOOST_AUTO_TEST_CASE(signals_stats_and_commands_reach_a_task_that_was_adopted) {
  start("(while :; do :; done) & exec sleep 600");
  restart_agent();
  BOOST_TEST(eventually([&] {
    const auto usage = stats();
    return usage.memory_stats().rss() > 0 && usage.memory_stats().usage() > 0 &&
           usage.cpu_stats().total_ticks() > 0;
  }));
  const auto command = shell(
      "id -un; tty; cat /proc/2/comm; grep NoNew /proc/self/status; "
      "cmp /proc/self/cgroup /proc/2/cgroup && ls -d /local",
      true);
  BOOST_TEST(command.exit_code() == 0);
  BOOST_TEST(command.text() == "nobody\r\n/dev/pts/0\r\nsleep\r\nNoNewPrivs:\t1\r\n/local\r\n");
  const auto lasting = shell("sleep 600");
  // The first process of a PID namespace would ignore it.
  stop(SIGTERM, 1h);
  BOOST_TEST(wait().signal == SIGTERM);
  BOOST_TEST(lasting.exit_code() == 137);
}

BOOST_AUTO_TEST_CASE(a_killed_shim_leaves_no_process_or_cgroup) {
  for (const char* mode : {"private", "host"}) {
    ++run.number;
    setting("pid_mode").set_string_value(mode);
    start(std::string(daemonise) + "sleep 600 & wait");
    BOOST_REQUIRE(eventually([&] { return daemons() > 0; }));
    subject.reset();
    const pid_t pid = shim();
    kill(pid, SIGKILL);
    restart_agent();
    BOOST_TEST(wait().exit_code == -1);
    BOOST_TEST((daemons() == 0 && processes_with(mark).empty()));
    BOOST_TEST(control("memory.stat").empty());
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::drivers
