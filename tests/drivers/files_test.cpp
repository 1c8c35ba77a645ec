#include <fcntl.h>

#include "drivers/files/drafts.hpp"
#include "drivers/files/ephemeral_disk.hpp"
#include "tests/drivers/scratch.hpp"

namespace troupe::drivers {
namespace {

using namespace testing;

struct laid_out : scratch {
  folder all = must(folder::open(path));
  allocation_folder files = must(allocation_folder::make(all, "a"));
  folder local = must(files.make_task("main", std::nullopt));

  std::string packed() const {
    std::string tar;
    must(pack_disk(files.top(), {"main", "absent"}, [&](std::string_view bytes) {
      tar += bytes;
      return true;
    }));
    return tar;
  }

  result<> unpack(const std::string& tar, std::uint64_t max_bytes = 1U << 30U) const {
    write("tar", tar);
    return unpack_disk(must(all.open_file("tar", O_RDONLY)), must(all.make("b", 0755)), max_bytes);
  }
};

BOOST_FIXTURE_TEST_SUITE(files, laid_out)

BOOST_AUTO_TEST_CASE(the_layout_is_nomads) {
  std::string seen;
  for (const char* place : {"/", "alloc", "/main/"}) {
    for (const auto& info : must(files.list(place))) {
      seen += fmt::format("{} {};", info.name(), info.file_mode());
    }
  }
  BOOST_TEST(seen ==
             "alloc drwxrwxrwx;main drwxr-xr-x;data drwxrwxrwx;logs dtrwxrwxrwx;tmp dtrwxrwxrwx;"
             "local drwxrwxrwx;secrets drwx------;tmp dtrwxrwxrwx;");
}

BOOST_AUTO_TEST_CASE(a_draft_becomes_the_folder_or_is_removed) {
  for (const char* id : {"taken", "stopped", "crashed"}) {
    draft_task(all, id, "main", std::nullopt);
    BOOST_TEST(!has(id));
  }
  draft_task(all, "a", "main", std::nullopt);
  must(allocation_folder::make(all, "taken"));
  BOOST_TEST(has("taken/main/local"));
  must(allocation_folder::remove(all, "stopped"));
  BOOST_TEST(must(all.names()).size() == 3);
  must(remove_drafts(all));
  BOOST_TEST(must(all.names()) == (std::vector<std::string>{"a", "taken"}));
}

BOOST_AUTO_TEST_CASE(a_file_is_replaced_whole_or_not_at_all) {
  write("outside", "private");
  fs::create_symlink(path / "outside", path / "a/main/local/link");
  for (const char* name : {"link", "deep/er", "deep/er"}) must(local.replace(name, name, 0640));
  BOOST_TEST(read("outside") == "private");
  BOOST_TEST(read("a/main/local/link") == "link");
  BOOST_TEST(must(files.describe("main/local/deep/er")).file_mode() == "-rw-r-----");
  BOOST_TEST(!local.replace("deep", "a folder is there", 0644));
  BOOST_TEST(must(local.names()).size() == 2);
}

BOOST_AUTO_TEST_CASE(secrets_are_in_memory_until_the_allocation_is_removed,
                     *boost::unit_test::precondition(as_root)) {
  const auto mounts = [&] { return mentions(read_text("/proc/self/mounts"), path.native()); };
  const secrets_plan plan{.megabytes = 1, .given = owner{.user = 7, .group = 8}};
  must(files.shelter_secrets("main", plan));
  must(files.top().replace("main/secrets/key", "kept", 0600));
  must(files.make_task("main", plan.given));
  must(files.shelter_secrets("main", plan));
  const auto status = must(must(files.top().enter("main")).status("secrets"));
  BOOST_TEST((mounts() && status.st_uid == 7 && (status.st_mode & 07777) == 0700));
  const auto refused = files.top().replace("main/secrets/key", std::string(2 << 20U, 'x'), 0600);
  BOOST_TEST(mentions(refused.error().message, "No space left"));
  BOOST_TEST(read("a/main/secrets/key") == "kept");
  must(allocation_folder::remove(all, "a"));
  BOOST_TEST((!mounts() && !has("a")));
}

BOOST_AUTO_TEST_CASE(secrets_that_are_on_disk_stay_and_a_containers_are_closed_from_above) {
  write("a/main/secrets/key", "kept");
  must(files.shelter_secrets("main", {.megabytes = 1, .for_any_user = true}));
  must(files.make_task("main", std::nullopt));
  BOOST_TEST(read("a/main/secrets/key") == "kept");
  BOOST_TEST(must(files.describe("main")).file_mode() == "dtrwx------");
  BOOST_TEST((fs::status(path / "a/main/secrets").permissions() == fs::perms::all));
}

BOOST_AUTO_TEST_CASE(no_path_leads_out) {
  write("outside", "private");
  fs::create_symlink(path / "outside", path / "a/main/local/absolute");
  fs::create_symlink("../../../outside", path / "a/main/local/relative");
  fs::create_symlink("../../..", path / "a/main/local/up");
  for (const char* escape : {"../outside", "/main/../../outside", "main/local/absolute",
                             "main/local/relative", "main/local/up/outside"}) {
    BOOST_TEST(fails_with(fault::forbidden, files.read(escape)), escape);
    BOOST_TEST(fails_with(fault::forbidden, files.describe(escape)), escape);
  }
  BOOST_TEST(!local.create("../../../outside", 0644));
  BOOST_TEST(!local.create("up/outside", 0644));
  must(local.create("relative", 0644));
  BOOST_TEST(read("outside") == "private");
  BOOST_TEST(fails_with(fault::invalid, files.read(std::string("main\0/x", 7))));
}

BOOST_AUTO_TEST_CASE(secrets_cannot_be_read_by_any_name) {
  write("a/main/secrets/key", "hush");
  write("a/main/local/secrets/note", "open");
  fs::create_symlink("../secrets/key", path / "a/main/local/link");
  for (const char* name :
       {"main/secrets/key", "//main/./local/../secrets/key", "main/local/link"}) {
    BOOST_TEST(fails_with(fault::forbidden, files.read(name)), name);
  }
  BOOST_TEST(fails_with(fault::forbidden, files.list("main/secrets")));
  BOOST_TEST(must(files.describe("main/local/secrets/note")).size() == 4);
}

BOOST_AUTO_TEST_CASE(only_regular_files_open_so_that_no_read_hangs) {
  mkfifo((path / "a/main/local/pipe").c_str(), 0644);
  BOOST_TEST(fails_with(fault::invalid, files.read("main/local/pipe")));
  BOOST_TEST(fails_with(fault::invalid, files.read("main")));
  BOOST_TEST(fails_with(fault::not_found, files.read("main/nothing")));
}

BOOST_AUTO_TEST_CASE(logs_are_ordered_by_number) {
  for (const char* name : {"main.stdout.10", "main.stdout.9", "main.stderr.0", "main.stdout.x",
                           "main.stdout.1.stdout.0"}) {
    write(fs::path("a/alloc/logs") / name, "12345");
  }
  const auto logs = must(files.logs("main", "stdout"));
  BOOST_REQUIRE(logs.size() == 2);
  BOOST_TEST(logs[0].path == "alloc/logs/main.stdout.9");
  BOOST_TEST(logs[1].index == 10);
  BOOST_TEST(logs[1].size == 5);
}

BOOST_AUTO_TEST_CASE(removal_follows_no_link_and_takes_any_depth) {
  write("kept/file", "safe");
  fs::create_symlink(path / "kept", path / "a/main/local/link");
  auto deep = must(local.enter("."));
  for (int depth = 0; depth < 100; ++depth) deep = must(deep.make("deeper", 0755));
  fchmod(deep.number(), 0);
  must(all.remove("a"));
  BOOST_TEST(!has("a"));
  BOOST_TEST(read("kept/file") == "safe");
  must(all.remove("a"));
}

BOOST_AUTO_TEST_CASE(a_disk_moves_and_moving_again_is_harmless) {
  write("a/alloc/data/history", "one");
  write("a/main/local/cache", "two");
  write("a/main/secrets/key", "hush");
  const auto next = must(allocation_folder::make(all, "b"));
  for (int time = 0; time < 2; ++time) must(move_disk(files.top(), next, {"main", "new"}));
  BOOST_TEST(read("b/alloc/data/history") + read("b/main/local/cache") == "onetwo");
  BOOST_TEST(!has("b/main/secrets/key"));
}

BOOST_AUTO_TEST_CASE(a_disk_travels_as_a_tar_stream) {
  const auto long_name = fs::path("alloc/data") / std::string(200, 'n') / "naïve \xff";
  write("a" / long_name, std::string(200'000, 'x'));
  write("a/main/local/run", "#!");
  write("a/main/secrets/key", "hush");
  chmod((path / "a/main/local/run").c_str(), 04750);
  fs::create_symlink("/etc/passwd", path / "a/main/local/link");
  const auto tar = packed();
  BOOST_TEST(!mentions(tar, "hush"));
  BOOST_TEST(!mentions(tar, "root:x"));

  must(unpack(tar));
  BOOST_TEST(read("b" / long_name).size() == 200'000);
  BOOST_TEST((fs::status(path / "b/main/local/run").permissions() == fs::perms(0750)));
  BOOST_TEST(fs::read_symlink(path / "b/main/local/link") == "/etc/passwd");
}

BOOST_AUTO_TEST_CASE(unpacking_refuses_what_is_cut_short_too_large_or_led_out) {
  write("a/alloc/data/big", std::string(200'000, 'x'));
  const auto tar = packed();
  BOOST_TEST(fails_with(fault::unavailable, unpack(tar.substr(0, 100'000))));
  BOOST_TEST(fails_with(fault::overloaded, unpack(tar, 100'000)));

  fs::remove_all(path / "b/alloc/data");
  fs::create_directory(path / "target");
  fs::create_symlink(path / "target", path / "b/alloc/data");
  BOOST_TEST(!unpack(tar));
  BOOST_TEST(!has("target/big"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace troupe::drivers
