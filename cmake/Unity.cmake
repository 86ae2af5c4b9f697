# pcclab_sources(TARGET FILE...) adds files, named from the current folder, to TARGET.
#
# Most of a file's compile time goes into its headers, so the files of one folder are compiled as one unit. CMake's own
# unity builds mix folders, and leave the files out of compile_commands.json.
option(PCCLAB_UNITY "Compile each folder's files as one unit" ON)

# A larger unit saves little more, and makes every edit slow to build.
set(pcclab_most_files_in_unit 12)

# A unit hides a missing include from its later files, so this target compiles each file alone. tools/apart runs its commands.
add_custom_target(pcclab_apart)

function(pcclab_sources target)
  set(files ${ARGN})
  if(NOT PCCLAB_UNITY)
    target_sources(${target} PRIVATE ${files})
    return()
  endif()

  pcclab_list_apart(${target} ${files})
  list(TRANSFORM files REPLACE "[^/]+$" "." OUTPUT_VARIABLE folders)
  list(REMOVE_DUPLICATES folders)
  foreach(folder IN LISTS folders)
    string(REGEX REPLACE "\\.$" "[^/]+$" pattern "^${folder}")
    set(members ${files})
    list(FILTER members INCLUDE REGEX "${pattern}")
    list(LENGTH members count)
    math(EXPR units "(${count} + ${pcclab_most_files_in_unit} - 1) / ${pcclab_most_files_in_unit}")
    math(EXPR size "(${count} + ${units} - 1) / ${units}")
    math(EXPR last "${count} - 1")
    foreach(first RANGE 0 ${last} ${size})
      list(SUBLIST members ${first} ${size} unit)
      pcclab_add_unit(${target} "${unit}")
    endforeach()
  endforeach()
endfunction()

# pcclab_precompile(TARGET HEADER...) parses those and the standard library once for all of TARGET's units.
function(pcclab_precompile target)
  if(NOT PCCLAB_UNITY OR NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    return()
  endif()
  set(headers algorithm chrono cmath deque filesystem functional map mutex numeric ranges set span thread fmt/core.h ${ARGN})
  list(TRANSFORM headers REPLACE ".+" "<\\0>")
  target_precompile_headers(${target} PRIVATE ${headers})
endfunction()

function(pcclab_reuse_precompiled target owner)
  get_target_property(headers ${owner} PRECOMPILE_HEADERS)
  if(headers)
    target_precompile_headers(${target} REUSE_FROM ${owner})
  endif()
endfunction()

# The unit is named after its first file. Its includes are relative, so that ccache serves any checkout.
function(pcclab_add_unit target files)
  list(GET files 0 first)
  set(unit ${CMAKE_CURRENT_BINARY_DIR}/units/${first})
  if(pcclab_include_root)
    file(RELATIVE_PATH folder ${pcclab_include_root} ${CMAKE_CURRENT_SOURCE_DIR})
    list(TRANSFORM files PREPEND ${folder}/)
  endif()
  list(TRANSFORM files REPLACE ".+" "#include <\\0>\n")
  string(JOIN "" text ${files})
  file(CONFIGURE OUTPUT ${unit} CONTENT "${text}" @ONLY)
  # GCC takes an included file for a header, where a private type in a public one would be a mistake.
  set(options -Wno-subobject-linkage)
  # A unit needs up to 750 MB in all. Collecting garbage before that takes a tenth of the time, and frees little.
  list(APPEND options --param=ggc-min-heapsize=786432)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    set_source_files_properties(${unit} PROPERTIES COMPILE_OPTIONS "${options}")
  endif()
  target_sources(${target} PRIVATE ${unit})
endfunction()

# TARGET_apart is built only by name. It gives each file its entry in compile_commands.json, for clang-tidy and editors.
function(pcclab_list_apart target)
  if(NOT TARGET ${target}_apart)
    add_library(${target}_apart OBJECT EXCLUDE_FROM_ALL)
    add_dependencies(${target}_apart ${target})
    # A test takes several times as long to parse, and nobody else includes it.
    if(NOT target MATCHES "test")
      add_dependencies(pcclab_apart ${target}_apart)
    endif()
    foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS)
      set_property(TARGET ${target}_apart PROPERTY ${property} $<TARGET_PROPERTY:${target},${property}>)
    endforeach()
    target_compile_options(${target}_apart PRIVATE -fsyntax-only)
  endif()
  target_sources(${target}_apart PRIVATE ${ARGN})
endfunction()
