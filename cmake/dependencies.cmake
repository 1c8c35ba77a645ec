find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(tl-expected REQUIRED)

set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.81 REQUIRED COMPONENTS program_options url unit_test_framework)

# troupe_dependency(NAME [STATIC library...] [SHARED library...] [NEEDS target...]) makes deps::NAME.
# The large C++ libraries are static: loading their dozens of shared objects would dominate each
# CLI call. package/CMakeLists.txt installs the licence of each that is.
function(troupe_dependency name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "STATIC;SHARED;NEEDS")
  list(TRANSFORM arg_STATIC REPLACE "(.+)" "lib\\1.a")
  foreach(library IN LISTS arg_STATIC arg_SHARED)
    find_library(${library}_PATH ${library} REQUIRED)
    list(APPEND paths ${${library}_PATH})
  endforeach()
  add_library(deps::${name} INTERFACE IMPORTED GLOBAL)
  list(JOIN paths "," paths)
  target_link_libraries(deps::${name} INTERFACE "$<LINK_GROUP:RESCAN,${paths}>" ${arg_NEEDS})
endfunction()

# Abseil's many archives depend on each other; the linker takes what it needs.
find_library(ABSL_BASE libabsl_base.a REQUIRED)
cmake_path(GET ABSL_BASE PARENT_PATH absl_folder)
file(GLOB absl_archives RELATIVE ${absl_folder} ${absl_folder}/libabsl_*.a)
list(TRANSFORM absl_archives REPLACE "^lib(.+)\\.a$" "\\1")

troupe_dependency(absl STATIC ${absl_archives})
troupe_dependency(protobuf STATIC protobuf SHARED z)
troupe_dependency(re2 STATIC re2)
troupe_dependency(crypto SHARED ssl crypto)
troupe_dependency(grpc STATIC grpc++ grpc gpr upb address_sorting SHARED cares
                  NEEDS deps::protobuf deps::re2 deps::absl deps::crypto)
troupe_dependency(jemalloc STATIC jemalloc_pic)
troupe_dependency(lmdb SHARED lmdb)
troupe_dependency(ncurses STATIC ncursesw tinfo)
troupe_dependency(caf SHARED caf_core)
troupe_dependency(spdlog SHARED spdlog fmt)
add_compile_definitions(SPDLOG_SHARED_LIB SPDLOG_COMPILED_LIB SPDLOG_FMT_EXTERNAL)

# Earlier releases lack safety fixes and the raft_step interface. It is static because a stock
# Debian 12 has only those.
pkg_check_modules(raft REQUIRED QUIET raft>=0.22.1)
troupe_dependency(raft STATIC raft)

find_program(PROTOC protoc REQUIRED)
find_program(GRPC_PLUGIN grpc_cpp_plugin REQUIRED)
