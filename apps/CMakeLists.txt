troupe_optimise_less(agent cli console)
troupe_library(troupe_agent FOLDERS agent LINKS troupe_net)
include(${PROJECT_SOURCE_DIR}/cmake/web.cmake)
troupe_embed_web(troupe_agent ${CMAKE_CURRENT_SOURCE_DIR}/web)
troupe_library(troupe_cli FOLDERS cli console
               LINKS troupe_spec troupe_api troupe_why_schema Boost::program_options Boost::url)
target_link_libraries(troupe_cli PUBLIC troupe_actors_schema troupe_secrets_schema deps::ncurses)
target_link_libraries(troupe_cli PUBLIC troupe_exec_schema troupe_wire)
troupe_schema(troupe_migration_schema PROTOS apps/cli/migrate/report.proto LINKS troupe_job_schema)
# A dry run of `migrate` applies the servers' own rules for namespaces, policies and roles.
target_link_libraries(troupe_cli PRIVATE troupe_migration_schema troupe_leader)
set_source_files_properties(cli/commands/agent.cpp cli/shell/manual.cpp PROPERTIES
                            COMPILE_DEFINITIONS TROUPE_VERSION="${PROJECT_VERSION}")

add_executable(troupe main.cpp)
if(NOT TROUPE_SANITIZE)
  target_sources(troupe PRIVATE allocator.cpp)
  target_link_libraries(troupe PRIVATE deps::jemalloc)
  target_link_options(troupe PRIVATE LINKER:--wrap=mmap)
endif()
# The linker keeps the first copy of an inline function, so the hot libraries come first.
target_link_libraries(troupe PRIVATE troupe_state troupe_placer troupe_leader troupe_net troupe_cli
                                     troupe_agent)
add_dependencies(troupe troupe-fetch)
target_precompile_headers(troupe REUSE_FROM troupe_headers)
