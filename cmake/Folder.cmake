# pcclab_folder(OPTIMIZE FLAG [USES FOLDER...] [LIBRARIES TARGET...] [APART FILE...])
#
# Makes the current folder of harness/ the object library pcclab_FOLDER, as in pcclab_backend_packet. It takes the sources
# of this folder, and of each sub-folder that has no CMakeLists.txt of its own.
#
#   OPTIMIZE   -O3 for code that runs for each packet or byte, -Og for code that only directs other code, and else -O1
#   USES       the folders whose headers it may include, and through them the folders that they use
#   LIBRARIES  other projects' libraries
#   APART      files that are compiled alone and with no precompiled header, so that they can have flags of their own
function(pcclab_folder)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" OPTIMIZE "USES;LIBRARIES;APART")
  file(RELATIVE_PATH folder ${pcclab_include_root} ${CMAKE_CURRENT_SOURCE_DIR})
  pcclab_folder_target(target ${folder})
  pcclab_own_files(files)
  set(sources ${files})
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  list(REMOVE_ITEM sources "" ${arg_APART})

  add_library(${target} OBJECT ${arg_APART})
  target_compile_options(${target} PRIVATE $<IF:$<BOOL:${PCCLAB_OPTIMIZE}>,${PCCLAB_OPTIMIZE},${arg_OPTIMIZE}>)
  if(NOT arg_OPTIMIZE STREQUAL -O3)
    target_compile_options(${target} PRIVATE ${PCCLAB_COLD_FLAGS})
  endif()
  target_link_libraries(${target} PRIVATE pcclab_harness_headers ${arg_LIBRARIES})
  pcclab_sources(${target} ${sources})
  pcclab_reuse_precompiled(${target} pcclab_harness_headers)
  set_source_files_properties(${arg_APART} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
  set_property(GLOBAL APPEND PROPERTY pcclab_folders ${target})

  set(visible ${folder})
  foreach(used IN LISTS arg_USES)
    pcclab_folder_target(other ${used})
    if(NOT TARGET ${other})
      message(FATAL_ERROR "harness/${folder} uses ${used}, which must be added before it")
    endif()
    get_target_property(further ${other} VISIBLE_FOLDERS)
    list(APPEND visible ${further})
  endforeach()
  list(REMOVE_DUPLICATES visible)
  set_target_properties(${target} PROPERTIES VISIBLE_FOLDERS "${visible}")

  # All folders share one include path, so the compiler would not notice a wrong-way include.
  set(script ${PROJECT_SOURCE_DIR}/cmake/check_includes.cmake)
  add_custom_command(OUTPUT includes.checked
    COMMAND ${CMAKE_COMMAND} -D root=${pcclab_include_root} -D folder=${folder} -D "visible=${visible}" -D "files=${files}" -P ${script}
    COMMAND ${CMAKE_COMMAND} -E touch includes.checked
    DEPENDS ${files} ${script}
    COMMENT "Checking the includes of harness/${folder}"
    VERBATIM)
  target_sources(${target} PRIVATE includes.checked)
endfunction()

function(pcclab_folder_target result folder)
  string(MAKE_C_IDENTIFIER pcclab_${folder} name)
  set(${result} ${name} PARENT_SCOPE)
endfunction()

function(pcclab_own_files result)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp *.hpp)
  file(GLOB others RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
  foreach(other IN LISTS others)
    cmake_path(GET other PARENT_PATH other)
    list(FILTER files EXCLUDE REGEX "^${other}/")
  endforeach()
  set(${result} ${files} PARENT_SCOPE)
endfunction()
