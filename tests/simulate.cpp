// troupe-simulate FIRST_SEED [COUNT]
#include <spdlog/cfg/env.h>
#include <spdlog/spdlog.h>
#include <span>

#include "tests/simulation/run.hpp"

int main(int argc, char** argv) {
  const std::span arguments(argv, argc);
  if (argc < 2 || argc > 3) {
    fmt::print(stderr, "Usage: troupe-simulate FIRST_SEED [COUNT]\n");
    return 2;
  }
  spdlog::set_level(spdlog::level::off);
  spdlog::set_pattern("%v");
  spdlog::cfg::load_env_levels();

  const auto first = std::stoull(arguments[1]);
  const auto count = argc == 3 ? std::stoull(arguments[2]) : 1;
  std::size_t failed = 0;
  std::size_t placements = 0;
  for (auto seed = first; seed < first + count; ++seed) {
    try {
      placements += troupe::simulation::run(seed).placements;
    } catch (const std::exception& failure) {
      fmt::print("{}\n", failure.what());
      ++failed;
    }
  }
  fmt::print("{} seeds ran clean and {} did not, over {} allocations\n", count - failed, failed,
             placements);
  return failed == 0 ? 0 : 1;
}
