# The part of installing that needs the built program, or depends on the place.

# install_output(PATH COMMAND word... [COMMAND word...]): what a pipeline prints becomes that file.
function(install_output path)
  set(file ${CMAKE_INSTALL_PREFIX}/${path})
  cmake_path(GET file PARENT_PATH folder)
  message(STATUS "Installing: $ENV{DESTDIR}${file}")
  file(INSTALL DESTINATION ${folder} TYPE DIRECTORY FILES "" MESSAGE_NEVER)
  execute_process(${ARGN} OUTPUT_FILE "$ENV{DESTDIR}${file}" COMMAND_ERROR_IS_FATAL ANY)
  file(CHMOD "$ENV{DESTDIR}${file}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} ${file} PARENT_SCOPE)
endfunction()

# Debian's zsh looks in one folder for packages' completions, and in another for the rest.
set(zsh_folder site-functions)
if(CMAKE_INSTALL_PREFIX STREQUAL "/usr")
  set(zsh_folder vendor-completions)
endif()
install_output(share/zsh/${zsh_folder}/_troupe COMMAND ${troupe} completion zsh)
install_output(share/bash-completion/completions/troupe COMMAND ${troupe} completion bash)
install_output(share/man/man1/troupe.1.gz COMMAND ${troupe} manual COMMAND gzip -9n)

# The licences of what the web UI is made of.
file(READ ${web}/package.json manifest)
string(JSON count LENGTH "${manifest}" dependencies)
math(EXPR last "${count} - 1")
foreach(position RANGE ${last})
  string(JSON package MEMBER "${manifest}" dependencies ${position})
  file(GLOB licence ${web}/node_modules/${package}/LICENSE*)
  if(NOT licence)
    message(FATAL_ERROR "The npm package ${package} has no LICENSE file")
  endif()
  string(REGEX REPLACE "@.*/" "" name ${package})
  install_output(share/doc/troupe/licences/npm-${name}.txt COMMAND cat ${licence})
endforeach()

# Where systemd finds the unit, the config goes where the unit reads it.
set(configs ${CMAKE_INSTALL_PREFIX}/etc/troupe.d)
if(CMAKE_INSTALL_PREFIX MATCHES "^/usr(/local)?$")
  set(configs /etc/troupe.d)
endif()
if(EXISTS "$ENV{DESTDIR}${configs}")
  message(STATUS "Keeping: $ENV{DESTDIR}${configs}")
else()
  file(INSTALL ${CMAKE_CURRENT_LIST_DIR}/troupe.hcl DESTINATION ${configs}
       FILE_PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  # Keys and tokens are kept there.
  file(CHMOD "$ENV{DESTDIR}${configs}" PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endif()
