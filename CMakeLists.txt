cmake_minimum_required(VERSION 3.25)
project(Troupe VERSION 0.4.0 LANGUAGES C CXX)

option(BUILD_TESTING "Build the tests" ON)
option(TROUPE_SANITIZE "Build with ASan and UBSan, which needs Clang" OFF)
option(TROUPE_FUZZ "Build the libFuzzer targets, which need Clang" OFF)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

# A folder may include only the folders before it.
add_subdirectory(state)
add_subdirectory(spec)
add_subdirectory(drivers)
add_subdirectory(actors)
add_subdirectory(net)
add_subdirectory(apps)
add_subdirectory(package)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
