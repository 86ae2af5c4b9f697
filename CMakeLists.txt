cmake_minimum_required(VERSION 3.25)
project(pcclab VERSION 0.1.0 LANGUAGES CXX)

option(PCCLAB_TESTS "Build the tests" OFF)
option(PCCLAB_FUZZ "Link the fuzz targets with libFuzzer" OFF)
set(PCCLAB_OPTIMIZE "" CACHE STRING "A flag such as -Og, in place of the one that each folder of harness/ chooses")
set(PCCLAB_COLD_FLAGS "" CACHE STRING "More flags for the tests, and for the folders of harness/ that do not choose -O3")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With these it keeps what uses a precompiled header, and serves any checkout.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

# Settings are aggregates with defaults, so an initialiser names only what differs.
# GCC 12 reports -Wrestrict falsely inside std::string at -O3 (GCC bug 105329).
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)
include(cmake/Folder.cmake)
include(cmake/Library.cmake)
include(cmake/Unity.cmake)

# In the order of dependence: a folder sees only the headers of those that it links.
add_subdirectory(base)
add_subdirectory(pcc-api)
add_subdirectory(firmware)
add_subdirectory(riscv-cores)
add_subdirectory(fabric-model)
add_subdirectory(harness)
add_subdirectory(packaging)

if(PCCLAB_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tests/fuzz)
endif()
