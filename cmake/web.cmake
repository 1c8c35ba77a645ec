find_program(NPM npm REQUIRED)

# troupe_embed_web(TARGET FOLDER): builds the web UI with Vite, and links its files into TARGET. It
# works on a copy, so the source tree stays clean.
function(troupe_embed_web target folder)
  set(work ${PROJECT_BINARY_DIR}/web)
  set(manifests ${folder}/package.json ${folder}/package-lock.json)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/src/* ${folder}/public/*)
  list(APPEND sources ${folder}/index.html ${folder}/tsconfig.json ${folder}/vite.config.ts)
  # It changes when a file is removed, which no other input would show.
  file(CONFIGURE OUTPUT ${work}/sources.txt CONTENT "${sources}")

  add_custom_command(
    OUTPUT ${work}/installed
    COMMAND ${CMAKE_COMMAND} -E copy ${manifests} ${work}
    COMMAND ${NPM} ci --omit=dev --ignore-scripts --prefer-offline --no-audit --no-fund
            --no-update-notifier --loglevel=error
    COMMAND ${CMAKE_COMMAND} -E touch installed
    WORKING_DIRECTORY ${work}
    DEPENDS ${manifests}
    COMMENT "Installing the web UI's packages")
  add_custom_command(
    OUTPUT ${work}/files.o
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} -DCOMPILER=${CMAKE_C_COMPILER} -P
            ${PROJECT_SOURCE_DIR}/cmake/pack_web.cmake
    WORKING_DIRECTORY ${work}
    DEPENDS ${work}/installed ${work}/sources.txt ${sources}
            ${PROJECT_SOURCE_DIR}/cmake/pack_web.cmake
    COMMENT "Building the web UI")
  target_sources(${target} PRIVATE ${work}/files.o)
endfunction()
