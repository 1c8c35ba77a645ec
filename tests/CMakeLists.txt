troupe_precompile(troupe_test_main support/main.cpp <boost/test/unit_test.hpp>)
# Optimising the suites' own code would take far longer than running it.
target_compile_options(troupe_test_main PUBLIC -O0)

# troupe_suite(NAME FOLDER library...): the program test_NAME, from the tests beneath FOLDER.
function(troupe_suite name folder)
  troupe_sources(sources ${folder})
  add_executable(test_${name} ${sources} ${PROJECT_SOURCE_DIR}/cmake/empty.cpp)
  target_link_libraries(test_${name} PRIVATE troupe_test_main Boost::unit_test_framework ${ARGN})
  target_precompile_headers(test_${name} REUSE_FROM troupe_test_main)
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

troupe_library(troupe_simulation FOLDERS simulation LINKS troupe_leader troupe_client)
add_executable(troupe-simulate simulate.cpp)
target_link_libraries(troupe-simulate PRIVATE troupe_simulation)
target_precompile_headers(troupe-simulate REUSE_FROM troupe_headers)
add_test(NAME simulation COMMAND troupe-simulate 1 $<IF:$<BOOL:${TROUPE_SANITIZE}>,30,650>)

troupe_suite(state state troupe_state)
troupe_suite(spec spec troupe_spec)
set_source_files_properties(spec/unsupported_test.cpp
                            PROPERTIES COMPILE_DEFINITIONS TROUPE_DOCS="${PROJECT_SOURCE_DIR}/docs")
troupe_suite(drivers drivers troupe_drivers)
troupe_suite(runtime actors/runtime troupe_runtime)
troupe_suite(placer actors/placer troupe_placer)
troupe_suite(leader actors/leader troupe_simulation troupe_why)
set_source_files_properties(net/route_list_test.cpp PROPERTIES COMPILE_DEFINITIONS
                            TROUPE_ROUTE_LIST="${CMAKE_CURRENT_SOURCE_DIR}/e2e/fixtures/routes.txt")
set_source_files_properties(net/openapi_test.cpp PROPERTIES COMPILE_DEFINITIONS
                            TROUPE_GATEWAY_SOURCES="${PROJECT_SOURCE_DIR}/net/gateway")
troupe_suite(client actors/client troupe_client)
troupe_suite(net net troupe_agent)
troupe_suite(cli apps/cli troupe_cli)

# The web UI's pure logic. It needs Playwright's test runner, but no browser.
add_test(NAME web WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/apps/web
         COMMAND npx --no -- playwright test --config tests/unit --workers 1
                 --output ${CMAKE_CURRENT_BINARY_DIR}/web)

add_subdirectory(bench)
add_subdirectory(e2e)
add_subdirectory(fuzz)
