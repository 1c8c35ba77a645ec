troupe_schema(troupe_api PROTOS net/api.proto net/services.proto net/access_api.proto
                                net/backup.proto net/cluster/cluster.proto
                                net/gateway/access/credentials.proto
              LINKS troupe_spec_schema troupe_view_schema troupe_access_records)
troupe_schema(troupe_actors_schema PROTOS net/actors.proto LINKS troupe_records)
troupe_schema(troupe_relay_schema PROTOS net/probes/health.proto net/rpc/relay.proto)
troupe_schema(troupe_browse_schema PROTOS net/browse.proto LINKS troupe_records)
troupe_schema(troupe_statuses_schema PROTOS net/job_statuses.proto LINKS troupe_records)
troupe_schema(troupe_exec_schema PROTOS net/exec.proto LINKS troupe_records)

# The CLI uses these too, and needs no more of this folder.
set(shared_with_cli backup/archive.cpp http/exchange.cpp http/line.cpp http/websocket.cpp
                    tls/certificate.cpp tls/context.cpp)
list(TRANSFORM shared_with_cli PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
add_library(troupe_wire STATIC ${shared_with_cli})
target_link_libraries(troupe_wire PUBLIC troupe_spec deps::absl deps::crypto)
target_link_libraries(troupe_wire PRIVATE troupe_api troupe_drivers)

# Most files here include these, which would take half of their time to compile.
troupe_precompile(troupe_net_headers ${PROJECT_SOURCE_DIR}/cmake/empty.cpp <net/api.pb.h>
                  <actors/allocation/protocol.hpp> <actors/client/client.hpp>
                  <actors/leader/server.hpp>)
add_dependencies(troupe_net_headers troupe_api troupe_client_schema)

troupe_optimise_less(gateway/inspection gateway/openapi probes)
troupe_library(troupe_net FOLDERS ${CMAKE_CURRENT_SOURCE_DIR} PRECOMPILED troupe_net_headers
               LINKS troupe_api troupe_relay_schema troupe_leader troupe_why troupe_client deps::grpc
                     Boost::url)
target_link_libraries(troupe_net PUBLIC troupe_actors_schema troupe_exec_schema troupe_wire)
target_link_libraries(troupe_net PUBLIC troupe_browse_schema troupe_statuses_schema)
troupe_schema(troupe_handwritten_schema PROTOS net/gateway/openapi/handwritten.proto LINKS troupe_api)
target_link_libraries(troupe_net PRIVATE troupe_handwritten_schema)
get_target_property(sources troupe_net SOURCES)
list(REMOVE_ITEM sources ${shared_with_cli})
set_target_properties(troupe_net PROPERTIES SOURCES "${sources}")
set_source_files_properties(gateway/resources/agent.cpp cluster/membership.cpp
                            gateway/openapi/document.cpp PROPERTIES
                            COMPILE_DEFINITIONS TROUPE_VERSION="${PROJECT_VERSION}")
