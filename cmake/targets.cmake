include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)

# troupe_schema(NAME PROTOS file... [GRPC] [LINKS target...])
# A library of the code generated from .proto files, which are named from the project's root.
function(troupe_schema name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "GRPC" "" "PROTOS;LINKS")
  set(generated ${PROJECT_BINARY_DIR}/generated)
  foreach(proto IN LISTS arg_PROTOS)
    string(REGEX REPLACE "\\.proto$" "" stem ${generated}/${proto})
    set(outputs ${stem}.pb.cc ${stem}.pb.h)
    if(arg_GRPC)
      list(APPEND outputs ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
      set(grpc --grpc_out=${generated} --plugin=protoc-gen-grpc=${GRPC_PLUGIN})
    endif()
    add_custom_command(
      OUTPUT ${outputs}
      COMMAND ${PROTOC} -I${PROJECT_SOURCE_DIR} --cpp_out=${generated} --dependency_out=${stem}.d
              ${grpc} ${PROJECT_SOURCE_DIR}/${proto}
      DEPFILE ${stem}.d
      DEPENDS ${PROJECT_SOURCE_DIR}/${proto})
    list(APPEND sources ${outputs})
  endforeach()
  add_library(${name} STATIC ${sources})
  target_compile_options(${name} PRIVATE -w)
  target_link_libraries(${name} PUBLIC ${arg_LINKS} deps::protobuf)
endfunction()

# Sets `result` to the .cpp files beneath the given folders.
function(troupe_sources result)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${ARGN})
  list(TRANSFORM found REPLACE "/\\./" "/")
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# troupe_library(NAME FOLDERS folder... [LINKS target...] [PRECOMPILED target] [PLAIN folder...])
# The PLAIN folders among them need no records, whose header costs each file half a second.
function(troupe_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PRECOMPILED" "FOLDERS;LINKS;PLAIN")
  if(NOT arg_PRECOMPILED)
    set(arg_PRECOMPILED troupe_headers)
  endif()
  troupe_sources(sources ${arg_FOLDERS})
  if(arg_PLAIN)
    troupe_sources(plain ${arg_PLAIN})
    list(REMOVE_ITEM sources ${plain})
    add_library(${name}_plain OBJECT ${plain})
    target_link_libraries(${name}_plain PRIVATE ${arg_LINKS})
    target_precompile_headers(${name}_plain REUSE_FROM troupe_plain_headers)
    list(APPEND sources $<TARGET_OBJECTS:${name}_plain>)
  endif()
  add_library(${name} STATIC ${sources} ${PROJECT_SOURCE_DIR}/cmake/empty.cpp)
  target_link_libraries(${name} PUBLIC ${arg_LINKS})
  target_precompile_headers(${name} REUSE_FROM ${arg_PRECOMPILED})
endfunction()

# Folders that are on no hot path compile a sixth sooner at -O1.
function(troupe_optimise_less)
  if(CMAKE_CXX_FLAGS_RELEASE MATCHES "-O2")
    troupe_sources(sources ${ARGN})
    set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O1)
  endif()
endfunction()

set(TROUPE_COMMON_HEADERS
    <algorithm> <array> <atomic> <chrono> <filesystem> <functional> <map> <memory> <mutex>
    <optional> <ranges> <set> <span> <string> <string_view> <thread> <unordered_map>
    <unordered_set> <variant> <vector>
    <tl/expected.hpp> <spdlog/spdlog.h>)

# troupe_precompile(NAME SOURCE [header...]): a target whose precompiled header others reuse.
function(troupe_precompile name source)
  add_library(${name} OBJECT ${source})
  target_precompile_headers(${name} PRIVATE ${TROUPE_COMMON_HEADERS} ${ARGN})
  add_dependencies(${name} troupe_records)
  # It names the headers by their full paths, so one from another checkout would mislead ccache.
  set_target_properties(${name} PROPERTIES CXX_COMPILER_LAUNCHER "")
  # GCC's output differs from run to run, so ccache hashes this in its place. It also hashes each
  # header that went into it, which -fpch-deps lists.
  file(CONFIGURE OUTPUT CMakeFiles/${name}.dir/cmake_pch.hxx.gch.sum
       CONTENT "${TROUPE_COMMON_HEADERS};${ARGN}")
endfunction()

troupe_precompile(troupe_plain_headers cmake/empty.cpp)
list(APPEND TROUPE_COMMON_HEADERS <state/schema/records.pb.h>)
troupe_precompile(troupe_headers cmake/empty.cpp)
