# find_package(pcclab [COMPONENTS libraries gtest]). With none named, it gives the libraries, and the fixture if
# GoogleTest is there. Firmware's tests can ask for gtest alone, which needs none of the libraries' dependencies.
cmake_policy(VERSION 3.25)

set(_pcclab_components ${pcclab_FIND_COMPONENTS})
if(NOT _pcclab_components)
  set(_pcclab_components libraries gtest)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/pcclab-program.cmake)

if(libraries IN_LIST _pcclab_components)
  if(NOT TARGET pcclab::harness)
    include(${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake)
    include(${CMAKE_CURRENT_LIST_DIR}/pcclab-libraries.cmake)
  endif()
  set(pcclab_libraries_FOUND TRUE)
endif()

if(gtest IN_LIST _pcclab_components)
  find_package(GTest QUIET)
  set(pcclab_gtest_FOUND ${GTest_FOUND})
  if(GTest_FOUND)
    set_target_properties(pcclab::gtest PROPERTIES
      INTERFACE_LINK_LIBRARIES GTest::gtest
      INTERFACE_COMPILE_DEFINITIONS [[PCCLAB_DEFAULT_PROGRAM="$<TARGET_FILE:pcclab::pcclab>"]])
  endif()
endif()

foreach(_pcclab_component IN LISTS pcclab_FIND_COMPONENTS)
  if(pcclab_FIND_REQUIRED_${_pcclab_component} AND NOT pcclab_${_pcclab_component}_FOUND)
    set(pcclab_FOUND FALSE)
    set(pcclab_NOT_FOUND_MESSAGE
      "No component '${_pcclab_component}'. There are libraries, and gtest, which needs libgtest-dev.")
  endif()
endforeach()
