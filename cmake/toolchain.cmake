set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Designated initializers leave the other members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers -ffunction-sections)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)

if(TROUPE_SANITIZE)
  # Warnings are GCC's business. CAF binds references to null, and RapidJSON adds to null pointers.
  add_compile_options(-w -gline-tables-only -fsanitize=address,undefined,float-cast-overflow
                      -fno-sanitize=null,pointer-overflow -fno-sanitize-recover=all
                      -fpch-instantiate-templates)
  add_link_options(-fsanitize=address,undefined)
endif()

find_program(MOLD mold)
if(MOLD)
  # Code that runs only at the start or on a failure stays together, so an agent maps a quarter less.
  add_link_options(-fuse-ld=mold LINKER:-z,keep-text-section-prefix)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # These settings let checkouts in different folders share results, precompiled headers included.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
      CCACHE_DEPEND=1 CCACHE_PCH_EXTSUM=1 CCACHE_INODECACHE=1
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
      ${CCACHE})
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fpch-deps>)
endif()
