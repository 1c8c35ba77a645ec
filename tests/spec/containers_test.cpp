#include "spec/drivers/containers.hpp"

#include "spec/drivers/capabilities.hpp"
#include "spec/drivers/containers.pb.h"
#include "tests/spec/configs.hpp"
#include "tests/spec/jobs.hpp"

namespace troupe::spec::testing {
namespace {

lines with_image(const std::string& config, const char* driver = "docker") {
  return {.config = "image = \"redis:7\"\n" + config, .driver = driver};
}

result<pb::DockerTask> decoded(const lines& job) {
  return container_config(job.driver, job.admitted().task_groups(0).tasks(0).config());
}

BOOST_AUTO_TEST_SUITE(container_configs)

BOOST_AUTO_TEST_CASE(blocks_objects_and_quoted_values_mean_the_same) {
  const auto as_blocks = value_of(decoded(with_image(R"(
    force_pull = true
    shm_size = 268435456
    args = ["1", "true"]
    port_map { a = 80 }
    port_map { b = 443 }
    mount {
      target = "/a"
      volume_options {
        labels { k = "v" }
      }
    })")));
  const auto as_objects = value_of(decoded(with_image(R"(
    force_pull = "true"
    shm_size = "268435456"
    args = [1, true]
    port_map = { a = "80", b = 443 }
    mounts = [{ type = "volume", target = "/a", volume_options = { labels = { k = "v" } } }])")));
  BOOST_TEST(as_blocks.DebugString() == as_objects.DebugString());
  BOOST_TEST((as_blocks.port_map().size() == 2 &&
              as_blocks.mount(0).volume_options().labels().at("k") == "v"));
}

BOOST_AUTO_TEST_CASE(mistakes_are_named_with_no_node) {
  expect_text(lines{.config = "", .driver = "docker"}.refusal(), "docker needs an image");
  for (const auto& [config, error] : std::vector<std::pair<std::string, std::string>>{
           {"volume = []", R"(docker has no setting "volume"; did you mean "volumes"?)"},
           {"tmpfs = []", R"(no setting "tmpfs")"},
           {R"(args = "a")", "args must be a list of strings"},
           {R"(privileged = "yes")", "privileged must be true or false"},
           {"image_pull_timeout = 5", "must be a duration"},
           {"shm_size = 1.5", "must be a whole number"},
           {R"(auth = "a")", "auth must be a block"},
           {R"(auth { user = "a" })", R"(auth: it has no setting "user")"},
           {R"(volumes = ["/a"])", "must be SOURCE:TARGET"},
           {R"(mounts = [{ type = "bind", target = "/a" }])", "mount: source is missing"},
           {R"(cap_add = ["net_admim"])", R"(did you mean "net_admin"?)"},
           {R"(extra_hosts = ["a:1\nb"])", "must be NAME:ADDRESS"},
           {R"(ulimit { nofile = "many" })", "ulimit: nofile"}}) {
    expect_text(with_image(config).refusal(), error);
  }
}

BOOST_AUTO_TEST_CASE(a_number_from_the_node_is_checked_there) {
  expect_text(error_of(decoded(with_image(R"(pids_limit = "${NOMAD_META_pids}")"))),
              "pids_limit must be a whole number");
}

BOOST_AUTO_TEST_CASE(podman_is_put_in_dockers_terms) {
  const auto task = value_of(decoded({.config = R"(
    image = "docker://redis"
    entrypoint = "/run it"
    working_dir = "/w"
    userns = "keep-id"
    shm_size = "2m"
    devices = ["/dev/a:r"]
    selinux_opts = ["disable"])",
                                      .driver = "podman"}));
  BOOST_TEST(task.image() == "redis");
  BOOST_TEST((task.entrypoint(0) == "/run it" && task.work_dir() == "/w" &&
              task.userns_mode() == "keep-id"));
  BOOST_TEST((task.shm_size() == 2 << 20 && task.devices(0).cgroup_permissions() == "r"));
  BOOST_TEST(task.security_opt(0) == "label=disable");
}

BOOST_FIXTURE_TEST_CASE(plugin_blocks_win_over_the_older_options, config_folder) {
  const auto agent = value_of(load(a_client + R"(
    client { options { "docker.cleanup.image.delay" = "1s", "docker.caps.whitelist" = "CHOWN, KILL"
                       "docker.volumes.enabled" = true } }
    plugin "docker" { config { volumes { enabled = false } gc { container = false } } }
    plugin "nomad-driver-podman" { config { socket_path = "unix://run/p.sock" } })"))
                         .config;
  findings found;
  const auto docker = engine_settings("docker", agent, found);
  BOOST_TEST((docker.gc().image() && !docker.gc().container() && !docker.volumes().enabled()));
  BOOST_TEST(docker.gc().image_delay() == 1'000'000'000);
  BOOST_TEST(fmt::to_string(fmt::join(docker.allow_caps(), "+")) == "CHOWN+KILL");
  BOOST_TEST(engine_settings("podman", agent, found).endpoint() == "unix:///run/p.sock");

  expect_text(error_of(load(a_client + R"(client { options { "docker.a" = 1 } })")),
              R"("docker.a": it is not supported)");
  expect_text(error_of(load(a_client + R"(plugin "docker" { config { allow_privilege = true } })")),
              "allow_privileged");
}

BOOST_AUTO_TEST_CASE(capabilities_stay_within_what_the_node_allows) {
  const auto granted = [](const char* allowed, const char* add, const char* drop) {
    const auto list = [](const char* name) {
      return capability_list(&name, &name + (*name != '\0' ? 1 : 0));
    };
    findings found;
    const auto held =
        grant_capabilities(capabilities_in("", list(allowed), found), list(add), list(drop));
    return held ? fmt::to_string(fmt::join(names_of(*held), " ")) : held.error().message;
  };
  BOOST_TEST(granted("chown", "", "") == "CHOWN");
  BOOST_TEST(granted("all", "CAP_NET_RAW", "ALL") == "NET_RAW");
  expect_text(granted("chown", "net_raw", ""), "allow_caps lacks NET_RAW");
  expect_text(granted("chown", "all", "dac_override"), "allow_caps lacks DAC_READ_SEARCH");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::spec::testing
