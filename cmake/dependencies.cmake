find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.81 REQUIRED COMPONENTS program_options url unit_test_framework)

# Makes the target deps::NAME from pkg-config modules. The large C++ libraries are linked
# statically, because loading their dozens of shared objects would dominate each CLI call.
function(troupe_dependency name)
  pkg_check_modules(${name} REQUIRED QUIET ${ARGN})
  add_library(deps::${name} INTERFACE IMPORTED GLOBAL)
  foreach(library IN LISTS ${name}_STATIC_LIBRARIES)
    if(library MATCHES "^(absl_.*|grpc.*|gpr|upb|address_sorting|protobuf|re2)$")
      list(APPEND archives -l:lib${library}.a)
    else()
      list(APPEND shared ${library})
    endif()
  endforeach()
  if(archives)
    list(JOIN archives "," archives)
    target_link_libraries(deps::${name} INTERFACE "-Wl,--start-group,${archives},--end-group")
  endif()
  target_link_libraries(deps::${name} INTERFACE ${shared})
endfunction()

troupe_dependency(absl absl_strings absl_time absl_flat_hash_map absl_flat_hash_set absl_cleanup)
troupe_dependency(protobuf protobuf)
troupe_dependency(grpc grpc++ libcares re2 zlib)
troupe_dependency(re2 re2)
troupe_dependency(lmdb lmdb)
troupe_dependency(crypto libcrypto)
troupe_dependency(spdlog spdlog)
add_compile_definitions(SPDLOG_SHARED_LIB SPDLOG_COMPILED_LIB SPDLOG_FMT_EXTERNAL)

# Earlier releases lack safety fixes and the raft_step interface.
pkg_check_modules(raft REQUIRED QUIET IMPORTED_TARGET GLOBAL raft>=0.22.1)

find_package(tl-expected REQUIRED)
find_library(CAF_CORE caf_core REQUIRED)
find_program(PROTOC protoc REQUIRED)
find_program(GRPC_PLUGIN grpc_cpp_plugin REQUIRED)
