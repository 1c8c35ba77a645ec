#include <spdlog/cfg/env.h>
#include <spdlog/spdlog.h>
#include <boost/test/unit_test.hpp>
#include <cstdlib>

// Boost.Test's entry point. SPDLOG_LEVEL=debug shows what the code under test logs.
boost::unit_test::test_suite* init_unit_test_suite(int /*argc*/, char** /*argv*/) {
  spdlog::set_level(spdlog::level::off);
  spdlog::cfg::load_env_levels();
  // A client must find no container engine of this machine's.
  for (const char* name : {"DOCKER_HOST", "CONTAINER_HOST"}) ::setenv(name, "unix:///dev/null", 1);
  return nullptr;
}
