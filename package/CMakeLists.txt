# What `cmake --install` installs, and the Debian package of the same files.

# The three must be in one folder, and people run only the first.
install(TARGETS troupe troupe-shim troupe-fetch DESTINATION libexec/troupe)
file(CREATE_LINK ../libexec/troupe/troupe ${CMAKE_CURRENT_BINARY_DIR}/troupe SYMBOLIC)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/troupe DESTINATION bin)
install(FILES troupe.service DESTINATION lib/systemd/system)

set(docs share/doc/troupe)
install(FILES ../README.md ../CHANGELOG.md copyright DESTINATION ${docs})
install(DIRECTORY ../docs DESTINATION ${docs})
install(DIRECTORY ../configs/agents ../configs/jobs DESTINATION ${docs}/configs)

# The libraries that are linked statically, or whose headers hold much of their code.
foreach(package libabsl-dev libarchive-dev libboost1.81-dev libc6-dev libcaf-dev libcrypt-dev
                libexpected-dev libfmt-dev libgrpc-dev libjemalloc-dev libncurses-dev
                libprotobuf-dev libraft-dev libre2-dev libspdlog-dev libyaml-dev rapidjson-dev)
  file(REAL_PATH /usr/share/doc/${package}/copyright licence)
  install(FILES ${licence} DESTINATION ${docs}/licences RENAME ${package}.txt)
endforeach()

install(CODE "set(troupe [[$<TARGET_FILE:troupe>]])\nset(web [[${PROJECT_BINARY_DIR}/web]])")
install(SCRIPT install.cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME troupe)
set(CPACK_PACKAGE_CONTACT "The Troupe project <troupe@localhost>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "workload orchestrator that is compatible with Nomad")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"Troupe runs services and batch jobs on a cluster of machines, as containers
or as processes. It reads HashiCorp Nomad's job files and agent configs, and
has the same commands and HTTP API.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "containernetworking-plugins, default-jre-headless, docker.io | docker-ce | podman, git, iptables")
set(control_files conffiles postinst postrm prerm)
list(TRANSFORM control_files PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/
     OUTPUT_VARIABLE CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
