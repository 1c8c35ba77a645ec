// What needs no engine. tests/e2e/scenarios/docker.py has the rest.
#include <absl/strings/escaping.h>

#include "drivers/docker/blueprint.hpp"
#include "drivers/docker/frames.hpp"
#include "drivers/docker/reference.hpp"
#include "tests/drivers/scratch.hpp"

namespace troupe::testing {
namespace {

using namespace std::string_literals;
namespace docker = drivers::docker;

std::string frames_in(docker::framing form, std::string_view bytes, std::size_t piece_size) {
  std::string seen;
  const auto visit = [&](drivers::output_stream stream, std::string_view frame) {
    seen += fmt::format("{}<{}>", static_cast<int>(stream), frame);
  };
  docker::frame_reader reader(form);
  for (std::size_t at = 0; at < bytes.size(); at += piece_size)
    reader.read(bytes.substr(at, piece_size), visit);
  reader.finish(visit);
  return seen;
}

BOOST_AUTO_TEST_SUITE(containers)

BOOST_AUTO_TEST_CASE(frames_are_whole_however_they_arrive) {
  const std::string full(16384, 'x');
  for (const std::size_t size : {1, 7, 100'000}) {
    BOOST_TEST(frames_in(docker::framing::headers,
                         "\1\0\0\0\0\0\0\2ab\3\0\0\0\0\0\0\1!\2\0\0\0\0\0\0\1c"s,
                         size) == "0<ab>1<c>");
    BOOST_TEST(frames_in(docker::framing::lines, "T a b\r\nT " + full + "T rest", size) ==
               "0<T a b\r\n>0<T " + full + ">0<T rest>");
  }
}

BOOST_AUTO_TEST_CASE(a_reference_always_names_one_image) {
  const auto read = [](std::string_view image) {
    const auto found = docker::read_reference(image);
    return fmt::format("{} {} {}", found.text, found.registry, found.is_latest);
  };
  BOOST_TEST(read("redis") == "redis:latest docker.io true");
  BOOST_TEST(read("team/app:7") == "team/app:7 docker.io false");
  BOOST_TEST(read("https://hub.internal:5000/app") ==
             "hub.internal:5000/app:latest hub.internal:5000 true");
  BOOST_TEST(read("localhost/app@sha256:ab") == "localhost/app@sha256:ab localhost false");
}

BOOST_AUTO_TEST_CASE(credentials_go_only_to_their_own_registry) {
  const scratch files;
  files.write("auth.json",
              "\xef\xbb\xbf"
              R"({"auths": {"https://index.docker.io/v1/": {"auth": "YWRhOmE6Yg=="}}})");
  pb::DockerPlugin::Auth of_node;
  of_node.set_config(files.path / "auth.json");
  const auto sent_for = [&](std::string_view image) {
    std::string text;
    BOOST_TEST(absl::WebSafeBase64Unescape(
        must(docker::credentials_for(docker::read_reference(image), {}, of_node)), &text));
    return text;
  };
  BOOST_TEST(mentions(sent_for("team/app"), R"("username":"ada","password":"a:b")"));
  BOOST_TEST(sent_for("docker.io.example/app").empty());
}

BOOST_AUTO_TEST_CASE(any_task_name_makes_a_container_name) {
  BOOST_TEST(docker::container_name("id", "web_1.a") == "web_1.a-id");
  BOOST_TEST(docker::container_name("id", "_a b?") == "x5fax20bx3f-id");
  BOOST_TEST(docker::container_name("id", std::string(200, ' ')).size() < 210U);
}

BOOST_AUTO_TEST_CASE(a_bind_whose_path_holds_a_colon_loses_no_option) {
  const scratch files;
  const docker::site home{.state = drivers::folder::open(files.path).value()};
  docker::task_plan plan;
  plan.given.volumes = {{"/a:b", "/data", true, "host-to-task"}};
  // These take the place of the task's own folders.
  for (const char* target : {"/alloc", "/local", "/secrets"}) {
    plan.given.volumes.push_back({"/c", target});
  }
  docker::api::HostConfig host;
  BOOST_REQUIRE(docker::add_mounts(home, plan, host));
  BOOST_REQUIRE(host.mounts_size() == 1);
  BOOST_TEST(host.mounts(0).read_only());
  BOOST_TEST(host.mounts(0).bind_options().propagation() == "rslave");

  plan.given.volumes[0].selinux_label = "Z";
  const auto labelled = docker::add_mounts(home, plan, host);
  BOOST_REQUIRE(!labelled);
  BOOST_TEST(mentions(labelled.error().message, R"(the option "Z")"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::testing
