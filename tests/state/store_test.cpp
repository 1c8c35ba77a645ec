#include "state/store/store.hpp"

#include <boost/test/unit_test.hpp>

#include "state/store/lmdb.hpp"
#include "tests/state/fixture.hpp"

namespace troupe::state::testing {
namespace {

using names = std::vector<std::string>;

struct filled : stored {
  shared<pb::JobHead> head(std::string_view space, std::string_view id,
                           std::string_view more = "") {
    return put<pb::JobHead>(fmt::format(R"({{"Namespace":"{}","ID":"{}"{}}})", space, id, more));
  }

  template <class Record = pb::Placement>
  shared<Record> on(std::string_view node, std::string_view job, std::string_view id) {
    return put<Record>(
        fmt::format(R"({{"Namespace":"n","JobID":"{}","ID":"{}","NodeID":"{}"}})", job, id, node));
  }

  // Read a row at a time, so that each scan also tests paging.
  template <class Record>
  names ids(range wanted) const {
    names found;
    for (bool more = true; more;) {
      more = false;
      bool first = true;
      std::string next;
      records->read().scan<Record>(wanted, [&](const row<Record>& each) {
        if (first) found.push_back(each.parse()->id());
        more = !std::exchange(first, false);
        next = each.position;
        return !more;
      });
      wanted.from = next;
    }
    return found;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(store_suite, filled)

BOOST_AUTO_TEST_CASE(scans_filter_page_and_reverse) {
  for (const auto* id : {"web", "web-admin", "api"}) head("a", id);
  head("ab", "web2");
  BOOST_TEST(ids<pb::JobHead>({}) == (names{"api", "web", "web-admin", "web2"}));
  BOOST_TEST(ids<pb::JobHead>({.space = "a", .prefix = "w"}) == (names{"web", "web-admin"}));
  BOOST_TEST(ids<pb::JobHead>({.space = "a", .reverse = true}) ==
             (names{"web-admin", "web", "api"}));
  BOOST_TEST(ids<pb::JobHead>({.prefix = "w", .reverse = true}) ==
             (names{"web2", "web-admin", "web"}));
  BOOST_TEST(ids<pb::JobHead>({.space = "b", .reverse = true}).empty());

  on("x", "web", "11");
  on("x", "api", "12");
  on("x", "api", "21");
  BOOST_TEST(ids<pb::Placement>({}) == (names{"12", "21", "11"}));
  BOOST_TEST(ids<pb::Placement>({.space = "n", .prefix = "1"}) == (names{"12", "11"}));
  BOOST_TEST(ids<pb::Placement>({.prefix = "1", .reverse = true}) == (names{"11", "12"}));
  BOOST_TEST(ids<pb::Placement>({.space = "m", .prefix = "1"}).empty());
}

BOOST_AUTO_TEST_CASE(allocations_are_found_by_id_job_and_node_until_erased) {
  const auto first = on("x", "web", "1");
  on("xy", "web2", "2");
  const auto seen = on<pb::Observation>("x", "web", "1");
  {
    const auto view = records->read();
    BOOST_TEST(view.find_by_id<pb::Observation>("1")->modify_index() == seen->modify_index());
    BOOST_TEST(view.allocations_of({"n", "web"}).size() == 1U);
    BOOST_REQUIRE(view.allocations_on("x").size() == 1U);
    BOOST_TEST(view.allocations_on("x")[0].observation);
    BOOST_TEST(!view.allocations_on("xy")[0].observation);
  }
  erase(seen);
  BOOST_TEST(records->read().find_by_id<pb::Placement>("1"));
  const auto before = records->read();
  erase(first);
  BOOST_TEST(!records->read().find_by_id<pb::Placement>("1"));
  BOOST_TEST(records->read().allocations_on("x").empty());
  BOOST_TEST(before.find_by_id<pb::Placement>("1"));
}

BOOST_AUTO_TEST_CASE(versions_come_in_numeric_order) {
  for (const int revision : {256, 2, 10}) {
    put<pb::JobVersion>(fmt::format(R"({{"JobID":"web","Revision":{}}})", revision));
  }
  const auto all = records->read().all_of<pb::JobVersion>({"", "web"});
  BOOST_REQUIRE(all.size() == 3U);
  BOOST_TEST((all[0]->revision() == 2U && all[2]->revision() == 256U));
  BOOST_TEST(records->read().find<pb::JobVersion>({"", "web"}, 10U));
}

BOOST_AUTO_TEST_CASE(a_head_keeps_its_indexes_current) {
  head("n", "web", R"(,"Active":true,"CollectAt":100)");
  BOOST_TEST((records->read().active_jobs() == std::vector<job_key>{{"n", "web"}}));
  BOOST_TEST(records->read().jobs_due(from_nanos(100)).size() == 1U);
  const auto later = head("n", "web", R"(,"CollectAt":200)");
  BOOST_TEST(records->read().active_jobs().empty());
  BOOST_TEST(records->read().jobs_due(from_nanos(199)).empty());
  const auto node = put<pb::Node>(R"({"ID":"x"})");
  BOOST_TEST(records->read().index_of<pb::JobHead>() == later->modify_index());
  erase(later);
  BOOST_TEST(records->read().jobs_due(from_nanos(999)).empty());
  BOOST_TEST(records->read().index_of<pb::JobHead>() == node->modify_index() + 1);
  BOOST_TEST(records->read().index_of<pb::Deployment>() == 1U);
}

BOOST_AUTO_TEST_CASE(an_impossible_name_is_not_found) {
  put<pb::JobVersion>(R"({"Namespace":"n","JobID":"web","Revision":1})");
  const auto view = records->read();
  for (const auto& name : {std::string(5000, 'w'), std::string("web\0", 4)}) {
    BOOST_TEST(!view.find<pb::JobHead>({"n", name}));
    BOOST_TEST(!view.find_by_id<pb::Evaluation>(name));
    BOOST_TEST(view.all_of<pb::JobVersion>({"n", name}).empty());
    BOOST_TEST(view.allocations_on(name).empty());
    BOOST_TEST(ids<pb::Node>({.prefix = name, .from = name, .reverse = true}).empty());
  }
  BOOST_TEST(!view.find_by_id<pb::Node>(""));
}

BOOST_AUTO_TEST_CASE(the_folder_is_private_and_has_one_user) {
  using std::filesystem::perms;
  BOOST_TEST((std::filesystem::status(folder).permissions() == perms::owner_all));
  BOOST_TEST((std::filesystem::status(folder / "data.mdb").permissions() ==
              (perms::owner_read | perms::owner_write)));
  const auto second = store::open({.folder = folder});
  BOOST_REQUIRE(!second);
  BOOST_TEST(second.error().message == folder.string() + ": the folder is in use by another agent");
}

BOOST_FIXTURE_TEST_CASE(a_newer_format_is_refused_by_name, scratch_folder) {
  BOOST_REQUIRE(lmdb::environment::open({.folder = folder, .format = 99, .sync = false}));
  const auto opened = store::open({.folder = folder});
  BOOST_REQUIRE(!opened);
  BOOST_TEST(opened.error().message.find("format version 99") != std::string::npos);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace troupe::state::testing
