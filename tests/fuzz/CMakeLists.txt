if(NOT TROUPE_FUZZ)
  # Never built. It tells clang-tidy and editors how the files compile.
  troupe_sources(targets .)
  add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${targets})
  target_link_libraries(fuzz_sources PRIVATE troupe_spec)
  return()
endif()

set(spec ${PROJECT_SOURCE_DIR}/spec)
set(state ${PROJECT_SOURCE_DIR}/state)
set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)

# Only the parsers are instrumented, which keeps both the build and each run short.
troupe_sources(sources ${spec}/text)
add_library(fuzz_text STATIC ${sources})
target_compile_options(fuzz_text PUBLIC -O1 -gline-tables-only ${sanitizers}
                       -fsanitize=fuzzer-no-link)
target_link_options(fuzz_text PUBLIC ${sanitizers} -fsanitize=fuzzer)
target_link_libraries(fuzz_text PUBLIC troupe_spec_schema deps::absl deps::re2 deps::spdlog
                                       deps::crypto deps::hcl_functions)
target_precompile_headers(fuzz_text PRIVATE <algorithm> <chrono> <functional> <map> <vector>
                          <fmt/format.h> <tl/expected.hpp>)

# troupe_fuzzer(NAME SOURCES file... [LINKS target...]): the program fuzz_NAME, from NAME.cpp.
function(troupe_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINKS")
  add_library(fuzzed_${name} STATIC ${arg_SOURCES})
  target_link_libraries(fuzzed_${name} PUBLIC ${arg_LINKS} fuzz_text)
  target_precompile_headers(fuzzed_${name} REUSE_FROM fuzz_text)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE fuzzed_${name})
endfunction()

troupe_sources(sources ${state}/base ${state}/json ${spec}/schema)
add_library(fuzz_schema STATIC ${sources})
target_link_libraries(fuzz_schema PRIVATE troupe_spec_schema)

troupe_sources(sources ${spec}/cron)
troupe_fuzzer(cron SOURCES ${sources})

troupe_sources(sources ${spec}/hcl)
foreach(name json_file locate parse shorthands variables)
  list(APPEND sources ${spec}/job/${name}.cpp)
endforeach()
troupe_fuzzer(hcl SOURCES ${sources} LINKS fuzz_schema)

troupe_sources(sources ${spec}/filter)
troupe_fuzzer(filter SOURCES ${sources} LINKS fuzzed_hcl)

troupe_sources(sources ${spec}/template)
troupe_fuzzer(template SOURCES ${sources} LINKS fuzzed_hcl)

add_executable(fuzz_address address.cpp)
target_link_libraries(fuzz_address PRIVATE fuzzed_template)

troupe_sources(sources ${state}/base ${state}/json)
troupe_fuzzer(json SOURCES ${sources})

# RapidJSON adds to a null pointer to learn that its stack is empty.
set_source_files_properties(${spec}/hcl/functions/encoding.cpp ${spec}/template/json.cpp
                            ${state}/json/parse.cpp
                            PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
