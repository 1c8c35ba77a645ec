# Each scenario is the test e2e.AREA.NAME. Those of these areas are also nomad-cli.AREA.NAME.
set(areas_for_both_clis access acls cluster backups core incidents links placement rollouts servers services tenancy tls variables verbs)

set(timeout 240)
if(TROUPE_SANITIZE)
  set(timeout 960)
endif()

function(troupe_scenario prefix scenario)
  add_test(NAME ${prefix}.${scenario}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.py $<TARGET_FILE:troupe> ${scenario} ${ARGN})
  set_tests_properties(${prefix}.${scenario} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT ${timeout})
endfunction()

file(GLOB files CONFIGURE_DEPENDS scenarios/*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
foreach(file IN LISTS files)
  cmake_path(GET file STEM area)
  file(READ ${file} text)
  string(REGEX MATCHALL "@scenario\ndef [a-z0-9_]+" scenarios "${text}")
  list(TRANSFORM scenarios REPLACE "@scenario\ndef " "${area}.")
  foreach(scenario IN LISTS scenarios)
    troupe_scenario(e2e ${scenario})
    if(area IN_LIST areas_for_both_clis)
      troupe_scenario(nomad-cli ${scenario} --nomad-cli)
    endif()
  endforeach()
endforeach()
set_tests_properties(e2e.docker.the_stuck_update_under_forced_collection PROPERTIES TIMEOUT 600)
