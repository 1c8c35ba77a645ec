# Static and without the C++ library, because one copy runs for every task.
troupe_sources(shim_sources shim)
add_executable(troupe-shim ${shim_sources})
target_compile_options(troupe-shim PRIVATE -fno-exceptions -fno-rtti -fno-pie -fno-sanitize=all)
target_link_options(troupe-shim PRIVATE -static -no-pie -fno-sanitize=all)

# The shared library would load a dozen others, for formats that Troupe does not use.
troupe_dependency(archive STATIC archive)

troupe_schema(troupe_engine_schema PROTOS drivers/docker/api.proto LINKS troupe_job_schema)
troupe_schema(troupe_view_schema PROTOS drivers/views.proto LINKS troupe_job_schema)
troupe_schema(troupe_vault_schema PROTOS drivers/vault/wire.proto LINKS troupe_job_schema)
troupe_schema(troupe_consul_schema PROTOS drivers/consul/agent_api.proto LINKS troupe_job_schema)
troupe_schema(troupe_setup_schema PROTOS drivers/fetch/order.proto drivers/network/attachment.proto
              LINKS troupe_records)
troupe_optimise_less(consul docker fetch network vault)
troupe_library(troupe_drivers FOLDERS base consul docker exec files host http network process task vault
               PLAIN base http
               LINKS troupe_spec troupe_view_schema troupe_consul_schema troupe_setup_schema
                     troupe_engine_schema troupe_vault_schema deps::archive Boost::url)
target_sources(troupe_drivers PRIVATE shim/rotating_log.cpp)
add_dependencies(troupe_drivers troupe-shim)

# Coming first, the shared libarchive is the one that is used.
troupe_dependency(fetch SHARED curl archive)
troupe_sources(fetch_sources fetch)
add_executable(troupe-fetch ${fetch_sources})
target_link_libraries(troupe-fetch PRIVATE deps::fetch troupe_drivers)
target_precompile_headers(troupe-fetch REUSE_FROM troupe_headers)
